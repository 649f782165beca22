apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: keda-scaled-object}
    spec:
      target: {apiVersion: keda.sh/v1alpha1, kind: ScaledObject}
      finalizer: finalizer.keda.sh
      controller: &controller {name: KEDA, programs: [keda-operator]}
      forcing: {cost: the workload stays at the size that it was last scaled to}
      spares:
        - apiVersion: apps/v1
          kind: [Deployment, StatefulSet]
          if: {fields: {.spec.advanced.restoreToOriginalReplicaCount: ["false", ""]}}
          match: {name: $(.spec.scaleTargetRef.name)}
          reason: KEDA leaves it at its present size, which may be 0
      source: &source
        project: KEDA
        repository: kedacore/keda
        commit: 8b4f083ca
        files: [controllers/keda/scaledobject_finalizer.go, controllers/keda/scaledjob_finalizer.go]
        checked: Read
  - metadata: {name: keda-other-kinds}
    spec:
      target: {apiVersion: "*keda.sh/*", kind: "*"}
      finalizer: finalizer.keda.sh
      role: Record
      controller: *controller
      forcing: {cost: KEDA may go on polling for it until KEDA restarts}
      source: *source
