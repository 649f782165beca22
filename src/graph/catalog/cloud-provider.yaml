apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: cloud-provider-load-balancer}
    spec:
      target: {apiVersion: v1, kind: Service}
      finalizer: service.kubernetes.io/load-balancer-cleanup
      controller: {name: the cloud provider's service controller, programs: [cloud-controller-manager], outside: true}
      forcing: {cost: "the cloud's load balancer is left behind, and may go on being billed"}
      destroys:
        - {what: the cloud's load balancer and its address, data: false}
      source:
        project: Kubernetes cloud-provider
        repository: kubernetes/cloud-provider
        commit: "4666611"
        files: [service/helpers/helper.go]
        checked: Read
