controllers: [knative-operator]
kinds: [operator.knative.dev/v1beta1 KnativeServing]
objects:
  KnativeServing/serving: {finalizers: [knativeservings.operator.knative.dev]}
plans:
  - {delete: [KnativeServing/serving], note: the Knative installation}
hang: {stop: true, delete: [KnativeServing/serving], code: ControllerScaledDown, culprit: Deployment/knative-operator}
