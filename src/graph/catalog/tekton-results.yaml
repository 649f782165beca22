apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: tekton-results-run}
    spec:
      target: {apiVersion: tekton.dev/v1, kind: [PipelineRun, TaskRun, CustomRun]}
      finalizer: [results.tekton.dev/pipelinerun, results.tekton.dev/taskrun, results.tekton.dev/customrun]
      role: Record
      controller: {name: the Tekton Results watcher, programs: [tekton-results-watcher]}
      forcing: {cost: the run's record and logs may never be stored}
      note: Tekton Results holds a run until it has stored it, by default for 10 minutes at most
      source:
        project: Tekton Results
        repository: tektoncd/results
        commit: b2abcb690
        files: [pkg/watcher/reconciler/filter.go, cmd/watcher/main.go]
        checked: Read
