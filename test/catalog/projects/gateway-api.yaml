controllers: [gateway-controller]
kinds: [gateway.networking.k8s.io/v1 GatewayClass Cluster, gateway.networking.k8s.io/v1 Gateway]
objects:
  GatewayClass/edge: {finalizers: [gateway-exists-finalizer.gateway.networking.k8s.io]}
  Gateway/public: {spec: {gatewayClassName: edge}}
  Gateway/other: {spec: {gatewayClassName: inner}}
plans:
  - delete: [GatewayClass/edge, Gateway/public]
hang: {delete: [GatewayClass/edge], code: InUse, culprit: Gateway/public}
