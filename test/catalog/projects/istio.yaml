controllers: [istio-operator]
kinds: [install.istio.io/v1alpha1 IstioOperator]
objects:
  IstioOperator/mesh: {finalizers: [istio-finalizer.install.istio.io]}
  ServiceAccount/istiod: {labels: &mesh {install.operator.istio.io/owning-resource: mesh, install.operator.istio.io/owning-resource-namespace: istio}}
  ClusterRole/istio-reader: {labels: *mesh}
  ConfigMap/unrelated:
plans:
  - {delete: [IstioOperator/mesh], deleted: [ClusterRole/istio-reader, ServiceAccount/istiod]}
hang: {stop: true, delete: [IstioOperator/mesh], code: ControllerScaledDown, culprit: Deployment/istio-operator}
