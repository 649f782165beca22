controllers: [registration-controller]
kinds: [cluster.open-cluster-management.io/v1 ManagedCluster Cluster, work.open-cluster-management.io/v1 ManifestWork]
objects:
  ManagedCluster/open-cluster-management: {finalizers: [cluster.open-cluster-management.io/resource-cleanup]}
  ManifestWork/app: {finalizers: [cluster.open-cluster-management.io/manifest-work-cleanup]}
plans:
  - delete: [ManagedCluster/open-cluster-management]
    deleted: [ManifestWork/app]
    dataLoss: {ManifestWork/app: managed cluster open-cluster-management}
hang:
  patch:
    ManagedCluster/open-cluster-management: {status: {conditions: [{type: ManagedClusterConditionAvailable, status: Unknown}]}}
  delete: [ManifestWork/app]
  code: ControllerPaused
  culprit: ManagedCluster/open-cluster-management
