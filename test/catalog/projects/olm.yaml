controllers: [olm-operator]
kinds: [operators.coreos.com/v1alpha1 ClusterServiceVersion, operators.coreos.com/v1alpha1 Subscription]
objects:
  ClusterServiceVersion/etcd.v1: {finalizers: [operators.coreos.com/csv-cleanup]}
  Subscription/etcd: {status: {installedCSV: etcd.v1}}
  ClusterRole/etcd.v1-abc: {labels: {olm.owner: etcd.v1, olm.owner.namespace: olm}}
  ClusterRole/etcd.v1-elsewhere: {labels: {olm.owner: etcd.v1, olm.owner.namespace: other}}
plans:
  - {delete: [Subscription/etcd], kept: {ClusterServiceVersion/etcd.v1: keeps running}}
  - {delete: [ClusterServiceVersion/etcd.v1], deleted: [ClusterRole/etcd.v1-abc]}
hang: {stop: true, delete: [ClusterServiceVersion/etcd.v1], code: ControllerScaledDown, culprit: Deployment/olm-operator}
