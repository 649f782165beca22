controllers: [csi-provisioner]
objects:
  PersistentVolumeClaim/original: {finalizers: [provisioner.storage.kubernetes.io/cloning-protection]}
  PersistentVolumeClaim/clone: {spec: {dataSource: {kind: PersistentVolumeClaim, name: original}}}
plans:
  - delete: [PersistentVolumeClaim/original, PersistentVolumeClaim/clone]
hang: {delete: [PersistentVolumeClaim/original], code: InUse, culprit: PersistentVolumeClaim/clone}
