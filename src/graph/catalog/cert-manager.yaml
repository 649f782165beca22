apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: cert-manager-challenge}
    spec:
      target: {apiVersion: acme.cert-manager.io/v1, kind: Challenge}
      finalizer: [acme.cert-manager.io/finalizer, finalizer.acme.cert-manager.io]
      controller: &controller {name: cert-manager, programs: [cert-manager-controller]}
      forcing: {cost: the challenge's DNS record may be left behind}
      destroys:
        - {what: the DNS record or HTTP solver of the challenge, data: false}
      source: &source
        project: cert-manager
        repository: cert-manager/cert-manager
        commit: 2d0d7f7f7
        files: [pkg/controller/acmechallenges/sync.go, pkg/apis/acme/v1/const.go]
        checked: Read
      unconfirmed: This version keeps the finalizer when the cleanup fails. Older ones drop it, and need the Issuer.
  - metadata: {name: cert-manager-certificate}
    spec:
      target: {apiVersion: cert-manager.io/v1, kind: Certificate}
      controller: *controller
      spares:
        - apiVersion: v1
          kind: Secret
          match: {name: $(.spec.secretName)}
          reason: cert-manager leaves a Certificate's Secret, and no longer renews it
      source: *source
