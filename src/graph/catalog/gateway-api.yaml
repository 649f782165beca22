apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: gateway-api-class}
    spec:
      target: {apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass}
      finalizer: gateway-exists-finalizer.gateway.networking.k8s.io*
      role: Guard
      controller: {name: the controller of this GatewayClass}
      forcing: {cost: Gateways of this class are left with no controller}
      waitsFor:
        - {kind: Gateway, match: {fields: {.spec.gatewayClassName: $(name)}}}
      source:
        project: Gateway API
        repository: kubernetes-sigs/gateway-api
        commit: 4564255ac
        files: [apis/v1/gatewayclass_types.go]
        checked: Read
      unconfirmed: This is what the API asks of implementations. No implementation was read.
