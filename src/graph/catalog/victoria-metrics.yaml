apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: victoria-metrics-single}
    spec:
      target: {apiVersion: operator.victoriametrics.com/v1beta1, kind: [VMSingle, VLogs]}
      finalizer: apps.victoriametrics.com/finalizer
      controller: &controller {name: the VictoriaMetrics operator, programs: [victoria-metrics-operator, vm-operator]}
      forcing: &forcing {cost: "its parts keep the same finalizer, and hang in turn"}
      keep: "set `spec.removePvcAfterDelete: false`"
      source: &source
        project: VictoriaMetrics
        repository: VictoriaMetrics/operator
        commit: d0d258c8
        files: [internal/controller/operator/factory/finalize/vmsingle.go, internal/controller/operator/factory/vmsingle/rbac.go]
        checked: Read
  - metadata: {name: victoria-metrics-other-kinds}
    spec:
      target: {apiVersion: operator.victoriametrics.com/v1beta1, kind: "*"}
      finalizer: apps.victoriametrics.com/finalizer
      controller: *controller
      forcing: *forcing
      source: *source
      unconfirmed: Only the cleanup of a VMSingle was read.
  - metadata: {name: victoria-metrics-part}
    spec:
      target: {apiVersion: "*", kind: "*"}
      finalizer: apps.victoriametrics.com/finalizer
      controller: *controller
      forcing: {cost: "the part goes at once, and the operator makes it again if its parent still exists"}
      source: *source
      unconfirmed: Which of a parent's parts carry the finalizer differs between versions.
