apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: flux-kustomization}
    spec:
      target: {apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization}
      finalizer: finalizers.fluxcd.io
      controller: {name: Flux's kustomize-controller, programs: [kustomize-controller]}
      forcing: &forcing {cost: "what it installed keeps running, unmanaged"}
      needs:
        - &account {apiVersion: v1, kind: ServiceAccount, match: {name: $(.spec.serviceAccountName)}, otherwise: Skip}
        - {apiVersion: v1, kind: Secret, match: {name: $(.spec.kubeConfig.secretRef.name)}, if: &pruning {fields: {.spec.prune: "true", .spec.deletionPolicy: [MirrorPrune, ""]}}}
        - {apiVersion: v1, kind: Secret, match: {name: $(.spec.kubeConfig.secretRef.name)}, if: &deleting {fields: {.spec.deletionPolicy: [Delete, WaitForTermination]}}}
      destroys:
        - {what: what it applied, data: false, when: *pruning}
        - {what: what it applied, data: false, when: *deleting}
      keep: "set `spec.deletionPolicy: Orphan`"
      paused: &suspended {when: {fields: {.spec.suspend: "true"}}, outcome: Skip}
      wayOut: &suspend
        how: suspend it, and Flux releases it without deleting anything
        cost: what it installed keeps running, unmanaged
        patch: {spec: {suspend: true}}
      source: &source
        project: Flux
        repository: fluxcd/kustomize-controller
        commit: 186fb3b
        files: [internal/controller/kustomization_controller.go]
        checked: Read
  - metadata: {name: flux-helm-release}
    spec:
      target: {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease}
      finalizer: finalizers.fluxcd.io
      controller: {name: Flux's helm-controller, programs: [helm-controller]}
      forcing: *forcing
      needs:
        - <<: *account
          if: {fields: {.spec.kubeConfig.secretRef.name: ""}}
        - {apiVersion: v1, kind: Secret, match: {name: $(.spec.kubeConfig.secretRef.name)}, otherwise: Skip}
      destroys:
        - {what: its Helm release, data: false}
      keep: "set `spec.suspend: true`"
      paused: *suspended
      wayOut: *suspend
      source:
        <<: *source
        repository: fluxcd/helm-controller
        commit: "0f61a86"
        files: [internal/controller/helmrelease_controller.go]
  - metadata: {name: flux-other-kinds}
    spec:
      target: {apiVersion: "*.toolkit.fluxcd.io/*", kind: "*"}
      finalizer: finalizers.fluxcd.io
      role: Record
      controller: {name: the Flux controller for this kind}
      forcing: {cost: the controller may keep its cached artifacts and metrics for this object}
      source: *source
      unconfirmed: The source, image and notification controllers were not read.
