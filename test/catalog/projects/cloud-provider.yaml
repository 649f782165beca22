controllers: [cloud-controller-manager]
objects:
  Service/front: {finalizers: [service.kubernetes.io/load-balancer-cleanup], spec: {type: LoadBalancer}}
plans:
  - {delete: [Service/front], note: load balancer and its address}
hang: {stop: true, delete: [Service/front], code: ControllerScaledDown, culprit: Deployment/cloud-controller-manager}
