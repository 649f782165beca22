controllers: [aws-load-balancer-controller]
objects:
  Service/front: {finalizers: [service.k8s.aws/resources]}
plans:
  - {delete: [Service/front], note: the load balancer in AWS}
hang:
  patch:
    Service/front: {metadata: {annotations: {service.beta.kubernetes.io/aws-load-balancer-attributes: "a=b,deletion_protection.enabled=true"}}}
  delete: [Service/front]
  code: ControllerPaused
  culprit: Service/front
