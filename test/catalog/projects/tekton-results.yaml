controllers: [tekton-results-watcher]
kinds: [tekton.dev/v1 PipelineRun]
objects:
  PipelineRun/build: {finalizers: [results.tekton.dev/pipelinerun]}
plans:
  - {delete: [PipelineRun/build], note: 10 minutes}
hang: {stop: true, delete: [PipelineRun/build], code: ControllerScaledDown, culprit: Deployment/tekton-results-watcher}
