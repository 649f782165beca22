apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: external-secrets-external-secret}
    spec:
      target: {apiVersion: external-secrets.io/v1, kind: ExternalSecret}
      finalizer: externalsecrets.external-secrets.io/externalsecret-cleanup
      controller: &controller {name: External Secrets, programs: [external-secrets]}
      forcing: {cost: "nothing is lost, since the collector deletes the Secret that it owns"}
      takes:
        - apiVersion: v1
          kind: Secret
          if: {fields: {.spec.target.deletionPolicy: Delete}}
          match: {fields: {".metadata.ownerReferences[*].uid": $(uid), ".metadata.ownerReferences[*].controller": "true"}}
          wait: false
      source: &source
        project: External Secrets
        repository: external-secrets/external-secrets
        commit: cc5bfbc22
        files:
          - pkg/controllers/externalsecret/externalsecret_controller.go
          - pkg/controllers/pushsecret/pushsecret_controller.go
          - pkg/controllers/secretstore/common.go
        checked: Read
  - metadata: {name: external-secrets-push-secret}
    spec:
      target: {apiVersion: external-secrets.io/v1alpha1, kind: PushSecret}
      finalizer: pushsecret.externalsecrets.io/finalizer
      controller: *controller
      forcing: {cost: the pushed secrets stay at the provider}
      needs:
        - kind: [SecretStore, ClusterSecretStore]
          if: &delete {fields: {.spec.deletionPolicy: Delete}}
          match: {name: "$(.spec.secretStoreRefs[*].name)"}
      destroys:
        - {what: the secrets that it pushed to the provider, when: *delete}
      keep: "set `spec.deletionPolicy: None`"
      source: *source
  - metadata: {name: external-secrets-store}
    spec:
      target: {apiVersion: external-secrets.io/v1, kind: [SecretStore, ClusterSecretStore]}
      finalizer: secretstore.externalsecrets.io/finalizer
      role: Guard
      controller: *controller
      forcing: {cost: "its PushSecrets can no longer delete what they pushed, and hang in turn"}
      waitsFor:
        - kind: PushSecret
          matchAny:
            - fields: {".spec.secretStoreRefs[*].name": $(name), ".spec.secretStoreRefs[*].kind": $(.kind)}
          when: *delete
      source: *source
      unconfirmed: A PushSecret that picks its stores by label holds them too, which is not described here.
