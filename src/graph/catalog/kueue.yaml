apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: kueue-cluster-queue}
    spec:
      target: {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue}
      finalizer: kueue.x-k8s.io/resource-in-use
      role: Guard
      controller: &controller {name: Kueue, programs: [kueue-controller-manager]}
      forcing: {cost: admitted workloads keep running outside any quota}
      waitsFor:
        - kind: Workload
          match: {fields: {.status.admission.clusterQueue: $(name)}}
          unless: {fields: {".status.conditions[*].type": Finished, ".status.conditions[*].status": "True"}}
          remedy: Let the workload finish.
      source: &source
        project: Kueue
        repository: kubernetes-sigs/kueue
        commit: ff69552e79
        files: [pkg/controller/core/clusterqueue_controller.go, pkg/controller/core/resourceflavor_controller.go]
        checked: Read
  - metadata: {name: kueue-resource-flavor}
    spec:
      target: {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor}
      finalizer: kueue.x-k8s.io/resource-in-use
      role: Guard
      controller: *controller
      forcing: {cost: the ClusterQueues that use it stop admitting workloads}
      waitsFor:
        - {kind: ClusterQueue, match: {fields: {".spec.resourceGroups[*].flavors[*].name": $(name)}}}
      source: *source
