controllers: [rook-ceph-operator]
kinds: [ceph.rook.io/v1 CephCluster, ceph.rook.io/v1 CephFilesystem]
objects:
  CephCluster/ceph: {finalizers: [cephcluster.ceph.rook.io], spec: {cleanupPolicy: {confirmation: yes-really-destroy-data}}}
  CephFilesystem/shared: {finalizers: &held [cephfilesystem.ceph.rook.io]}
  CephFilesystem/preserved: {finalizers: *held, spec: {preserveFilesystemOnDelete: true}}
  Secret/rook-ceph-mon: {finalizers: [ceph.rook.io/disaster-protection]}
  PersistentVolume/rook-block: {spec: {storageClassName: rook, csi: {driver: rbd.example.com, volumeHandle: "3", volumeAttributes: {clusterID: rook}}}}
plans:
  - delete: [CephCluster/ceph, CephFilesystem/shared, CephFilesystem/preserved, Secret/rook-ceph-mon, PersistentVolume/rook-block]
    dataLoss: {CephCluster/ceph: wiping its disks, CephFilesystem/shared: preserveFilesystemOnDelete}
hang:
  delete: [Secret/rook-ceph-mon, CephCluster/ceph, CephFilesystem/shared, CephFilesystem/preserved]
  release: [CephFilesystem/shared, CephFilesystem/preserved]
  code: InUse
  culprit: PersistentVolume/rook-block
