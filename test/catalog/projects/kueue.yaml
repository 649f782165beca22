controllers: [kueue-controller-manager]
kinds: [kueue.x-k8s.io/v1beta2 ClusterQueue Cluster, kueue.x-k8s.io/v1beta2 ResourceFlavor Cluster, kueue.x-k8s.io/v1beta2 Workload]
objects:
  ResourceFlavor/gpu: {finalizers: &held [kueue.x-k8s.io/resource-in-use]}
  ClusterQueue/batch: {finalizers: *held, spec: {resourceGroups: [{flavors: [{name: gpu}]}]}}
  Workload/done: {status: {admission: {clusterQueue: batch}, conditions: [{type: Finished, status: "True"}]}}
  Workload/training: {status: {admission: {clusterQueue: batch}}}
plans:
  - delete: [ResourceFlavor/gpu, ClusterQueue/batch, Workload/training]
hang: {delete: [ResourceFlavor/gpu, ClusterQueue/batch], code: InUse, culprit: Workload/training}
