controllers: [csi-attacher]
objects:
  Secret/login:
  PersistentVolume/attached:
    finalizers: &held [external-attacher/disks-example-com]
    spec: {csi: {driver: disks.example.com, volumeHandle: "2", controllerPublishSecretRef: {namespace: csi-attacher, name: login}}}
  VolumeAttachment/attached-1:
    finalizers: *held
    spec: {attacher: disks.example.com, nodeName: elsewhere, source: {persistentVolumeName: attached}}
plans:
  - delete: [VolumeAttachment/attached-1]
hang: {lose: [Secret/login], delete: [VolumeAttachment/attached-1], code: DependencyMissing, culprit: Secret/login}
