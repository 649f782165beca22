controllers: [kustomize-controller]
kinds: [kustomize.toolkit.fluxcd.io/v1 Kustomization]
objects:
  Secret/remote:
  Kustomization/pruning: {finalizers: &held [finalizers.fluxcd.io], spec: {prune: true, kubeConfig: {secretRef: {name: remote}}}}
  Kustomization/orphaning: {finalizers: *held, spec: {prune: true, deletionPolicy: Orphan}}
  Kustomization/suspended: {finalizers: *held, spec: {prune: true, suspend: true}}
  Kustomization/accountless: {finalizers: *held, spec: {prune: true, serviceAccountName: gone}}
plans:
  - delete: [Kustomization/pruning, Kustomization/orphaning, Kustomization/suspended, Kustomization/accountless]
    dataLoss: {Kustomization/pruning: "deletionPolicy: Orphan"}
    leaked: {Kustomization/suspended: spec.suspend, Kustomization/accountless: ServiceAccount flux/gone}
hang: {lose: [Secret/remote], delete: [Kustomization/pruning], code: DependencyMissing, culprit: Secret/remote}
