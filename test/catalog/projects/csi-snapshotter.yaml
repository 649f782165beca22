controllers: [snapshot-controller]
kinds: [snapshot.storage.k8s.io/v1 VolumeSnapshot, snapshot.storage.k8s.io/v1 VolumeSnapshotContent Cluster]
objects:
  VolumeSnapshot/first:
    finalizers: &held
      - snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection
      - snapshot.storage.kubernetes.io/volumesnapshot-bound-protection
    status: {boundVolumeSnapshotContentName: first-content}
  VolumeSnapshot/second: {finalizers: *held, status: {boundVolumeSnapshotContentName: second-content}}
  VolumeSnapshotContent/first-content:
    finalizers: &bound [snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection]
    spec: {deletionPolicy: Delete, volumeSnapshotRef: {namespace: csi-snapshotter, name: first, uid: uid(VolumeSnapshot/first)}}
  VolumeSnapshotContent/second-content:
    finalizers: *bound
    spec: {deletionPolicy: Retain, volumeSnapshotRef: {namespace: csi-snapshotter, name: second, uid: uid(VolumeSnapshot/second)}}
  VolumeSnapshot/third: {finalizers: *held}
  PersistentVolumeClaim/restored: {spec: {dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: third}}}
plans:
  - delete: [VolumeSnapshot/first, VolumeSnapshot/second]
    scoped: true
    deleted: [VolumeSnapshotContent/first-content]
    dataLoss: {VolumeSnapshotContent/first-content: "deletionPolicy: Retain"}
    kept: {VolumeSnapshotContent/second-content: Retain}
hang: {delete: [VolumeSnapshot/third], code: InUse, culprit: PersistentVolumeClaim/restored}
