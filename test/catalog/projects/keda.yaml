controllers: [keda-operator]
kinds: [keda.sh/v1alpha1 ScaledObject]
objects:
  Deployment/worker:
  ScaledObject/worker: {finalizers: [finalizer.keda.sh], spec: {scaleTargetRef: {name: worker}}}
plans:
  - {delete: [ScaledObject/worker], kept: {Deployment/worker: may be 0}}
hang: {stop: true, delete: [ScaledObject/worker], code: ControllerScaledDown, culprit: Deployment/keda-operator}
