controllers: [capi-controller-manager, capa-controller-manager]
kinds:
  - cluster.x-k8s.io/v1beta2 Cluster
  - cluster.x-k8s.io/v1beta2 Machine
  - infrastructure.cluster.x-k8s.io/v1beta2 AWSCluster
  - infrastructure.cluster.x-k8s.io/v1beta2 AWSMachine
objects:
  Cluster/lab: {finalizers: [cluster.cluster.x-k8s.io], spec: {infrastructureRef: {kind: AWSCluster, name: net}}}
  AWSCluster/net: {owner: Cluster/lab, finalizers: [awscluster.infrastructure.cluster.x-k8s.io], labels: &lab {cluster.x-k8s.io/cluster-name: lab}}
  Machine/one: {owner: Cluster/lab, finalizers: [machine.cluster.x-k8s.io], labels: *lab, spec: {infrastructureRef: {kind: AWSMachine, name: vm}}}
  AWSMachine/vm: {owner: Machine/one, finalizers: [awsmachine.infrastructure.cluster.x-k8s.io], labels: *lab}
plans:
  - delete: [Cluster/lab]
    deleted: [Machine/one, AWSMachine/vm, AWSCluster/net]
    dataLoss: {Cluster/lab: the workload cluster}
hang:
  delete: [Cluster/lab, AWSCluster/net]
  next: [Machine/one, AWSMachine/vm]
  release: [AWSCluster/net]
  code: DependencyMissing
  culprit: AWSCluster/net
