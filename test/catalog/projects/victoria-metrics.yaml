controllers: [victoria-metrics-operator]
kinds: [operator.victoriametrics.com/v1beta1 VMSingle]
objects:
  VMSingle/metrics: {finalizers: &held [apps.victoriametrics.com/finalizer], spec: {removePvcAfterDelete: true}}
  PersistentVolumeClaim/metrics: {owner: VMSingle/metrics, volume: true}
  ConfigMap/metrics: {owner: VMSingle/metrics, finalizers: *held}
plans:
  - delete: [VMSingle/metrics]
    deleted: [ConfigMap/metrics, PersistentVolumeClaim/metrics, PersistentVolume/victoria-metrics-metrics]
    dataLoss: {PersistentVolume/victoria-metrics-metrics: "removePvcAfterDelete: false"}
hang: {stop: true, delete: [ConfigMap/metrics], code: ControllerScaledDown, culprit: Deployment/victoria-metrics-operator}
