controllers: [longhorn-manager]
kinds: [longhorn.io/v1beta2 Volume, longhorn.io/v1beta2 Replica]
objects:
  PersistentVolumeClaim/data:
  PersistentVolume/longhorn-data: {spec: {persistentVolumeReclaimPolicy: Retain, storageClassName: longhorn}}
  Volume/data:
    finalizers: &held [longhorn.io]
    status: {kubernetesStatus: {pvName: longhorn-data, namespace: longhorn, pvcName: data}}
  Replica/data-r1: {finalizers: *held, labels: {longhornvolume: data}}
plans:
  - delete: [Volume/data]
    deleted: [PersistentVolumeClaim/data, PersistentVolume/longhorn-data, Replica/data-r1]
    dataLoss: {Volume/data: whatever the reclaim policy}
hang: {stop: true, delete: [Volume/data], code: ControllerScaledDown, culprit: Deployment/longhorn-manager}
