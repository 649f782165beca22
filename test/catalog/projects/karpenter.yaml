controllers: [karpenter]
kinds: [karpenter.sh/v1 NodeClaim Cluster, karpenter.k8s.aws/v1 EC2NodeClass Cluster]
objects:
  EC2NodeClass/small: {finalizers: [karpenter.k8s.aws/termination]}
  NodeClaim/idle: {finalizers: &held [karpenter.sh/termination], spec: {nodeClassRef: {name: small}}, status: {providerID: vm-1, nodeName: idle}}
  Node/idle: {finalizers: *held, owner: NodeClaim/idle, spec: {providerID: vm-1}}
  NodeClaim/busy: {finalizers: *held, status: {providerID: vm-2, nodeName: busy}}
  Node/busy: {finalizers: *held, owner: NodeClaim/busy, spec: {providerID: vm-2}, status: {conditions: [{type: Ready, status: "True"}]}}
  Pod/ledger: {labels: {app: ledger}, spec: {nodeName: busy, tolerations: [{operator: Exists, effect: NoExecute}]}}
  PodDisruptionBudget/ledger: {spec: {minAvailable: 1, selector: {matchLabels: {app: ledger}}}}
plans:
  - {delete: [Node/idle, EC2NodeClass/small], deleted: [NodeClaim/idle], note: the cloud instance}
hang: {delete: [NodeClaim/busy], next: [Node/busy], code: EvictionRefused, culprit: PodDisruptionBudget/ledger}
