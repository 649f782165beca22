controllers: [percona-xtradb-cluster-operator]
kinds: [pxc.percona.com/v1 PerconaXtraDBCluster, pxc.percona.com/v1 PerconaXtraDBClusterBackup]
objects:
  PerconaXtraDBCluster/plain: {finalizers: [percona.com/delete-pxc-pods-in-order]}
  PersistentVolumeClaim/datadir-plain:
    labels: &labels {app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/component: pxc, app.kubernetes.io/instance: plain}
  PerconaXtraDBCluster/wiped: {finalizers: [percona.com/delete-pxc-pods-in-order, percona.com/delete-pxc-pvc]}
  PersistentVolumeClaim/datadir-wiped: {labels: {<<: *labels, app.kubernetes.io/instance: wiped}, volume: true}
  Secret/internal-wiped:
  Secret/s3:
  PerconaXtraDBClusterBackup/nightly: {finalizers: [percona.com/delete-backup], status: {s3: {credentialsSecret: s3}}}
plans:
  - delete: [PerconaXtraDBCluster/plain, PerconaXtraDBCluster/wiped]
    deleted: [PersistentVolumeClaim/datadir-wiped, PersistentVolume/percona-datadir-wiped, Secret/internal-wiped]
    dataLoss: {PersistentVolume/percona-datadir-wiped: remove its finalizer percona.com/delete-pxc-pvc}
    kept: {PersistentVolumeClaim/datadir-plain: no finalizer}
hang: {lose: [Secret/s3], delete: [PerconaXtraDBClusterBackup/nightly], code: DependencyMissing, culprit: Secret/s3}
