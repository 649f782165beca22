controllers: [ack-s3-controller]
kinds: [s3.services.k8s.aws/v1alpha1 Bucket]
objects:
  Bucket/logs: {finalizers: &held [finalizers.s3.services.k8s.aws/Bucket]}
  Bucket/archive: {finalizers: *held, annotations: {services.k8s.aws/deletion-policy: retain}}
plans:
  - delete: [Bucket/logs, Bucket/archive]
    dataLoss: {Bucket/logs: services.k8s.aws/deletion-policy=retain}
hang: {stop: true, delete: [Bucket/logs], code: ControllerScaledDown, culprit: Deployment/ack-s3-controller}
