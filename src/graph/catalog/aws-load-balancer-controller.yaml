apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: aws-load-balancer-ingress}
    spec:
      target: {apiVersion: networking.k8s.io/v1, kind: Ingress}
      finalizer: [ingress.k8s.aws/resources, group.ingress.k8s.aws/*]
      controller: &controller {name: the AWS Load Balancer Controller, programs: [aws-load-balancer-controller]}
      forcing: &forcing {cost: "the load balancer, or its rules and security groups, may be left in AWS"}
      destroys:
        - {what: "the load balancer in AWS, or this Ingress's rules if others share it", data: false}
      paused: &protected
        annotation: alb.ingress.kubernetes.io/load-balancer-attributes=*deletion_protection.enabled=true*
        reason: its load balancer has deletion protection
        remedy: Set deletion_protection.enabled=false in that annotation.
      source: &source
        project: AWS Load Balancer Controller
        repository: kubernetes-sigs/aws-load-balancer-controller
        commit: 225f44568
        files: [pkg/shared_constants/finalizers.go, pkg/ingress/model_builder.go, pkg/service/model_builder.go]
        checked: Read
  - metadata: {name: aws-load-balancer-service}
    spec:
      target: {apiVersion: v1, kind: Service}
      finalizer: service.k8s.aws/resources
      controller: *controller
      forcing: *forcing
      destroys: &balancer
        - {what: the load balancer in AWS and its address, data: false}
      paused:
        <<: *protected
        annotation: service.beta.kubernetes.io/aws-load-balancer-attributes=*deletion_protection.enabled=true*
      source: *source
  - metadata: {name: aws-load-balancer-gateway}
    spec:
      target: {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway}
      finalizer: [gateway.k8s.aws/alb, gateway.k8s.aws/nlb]
      controller: *controller
      forcing: *forcing
      destroys: *balancer
      source: *source
      unconfirmed: Only the finalizers' names were read.
  - metadata: {name: aws-load-balancer-target-group-binding}
    spec:
      target: {apiVersion: elbv2.k8s.aws/v1beta1, kind: TargetGroupBinding}
      finalizer: elbv2.k8s.aws/resources
      controller: *controller
      forcing: {cost: its targets may stay registered in AWS}
      source: *source
      unconfirmed: The controller for this kind was not read.
