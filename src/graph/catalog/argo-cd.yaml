apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: argo-cd-application}
    spec:
      target: {apiVersion: argoproj.io/v1alpha1, kind: Application}
      finalizer: resources-finalizer.argocd.argoproj.io*
      controller: &controller {name: Argo CD, programs: [argocd-application-controller]}
      forcing: {cost: "what it deployed keeps running, unmanaged"}
      needs: &project
        - kind: AppProject
          match: {name: $(.spec.project), namespace: $(.status.controllerNamespace)}
        # Until an Application is first reconciled, it does not say where Argo CD keeps its projects.
        - kind: AppProject
          if: {fields: {.status.controllerNamespace: ""}}
          match: {name: $(.spec.project), namespace: "*"}
      keep: remove its resources-finalizer, as `argocd app delete --cascade=false` does
      paused: &skipped {annotation: argocd.argoproj.io/skip-reconcile=true}
      source: &run
        project: Argo CD
        repository: argoproj/argo-cd
        commit: 37ee0097cf
        files: [controller/appcontroller.go, applicationset/utils/utils.go, gitops-engine/pkg/sync/hook/hook.go]
        checked: Run
      unconfirmed: What it deletes, spares and waits for was run with Argo CD 3.4.3. Its need of the AppProject and its pause were only read.
  - metadata: {name: argo-cd-delete-hooks}
    spec:
      target: {apiVersion: argoproj.io/v1alpha1, kind: Application}
      finalizer: [pre-delete-finalizer.argocd.argoproj.io*, post-delete-finalizer.argocd.argoproj.io*]
      controller: *controller
      forcing: {cost: its delete hooks never run}
      needs: *project
      paused: *skipped
      incomplete: true
      note: Argo CD runs the Application's delete hooks, and what those do is not known
      source: &source {<<: *run, checked: Read}
  - metadata: {name: argo-cd-project}
    spec:
      target: {apiVersion: argoproj.io/v1alpha1, kind: AppProject}
      finalizer: resources-finalizer.argocd.argoproj.io
      role: Guard
      controller: *controller
      forcing: {cost: its Applications can no longer be synced or deleted}
      waitsFor:
        - kind: Application
          matchAny:
            - fields: {.spec.project: $(name)}
            - {namespace: "*", fields: {.spec.project: $(name), .status.controllerNamespace: $(namespace)}}
      source: *source
  - metadata: {name: argo-cd-application-set}
    spec:
      target: {apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet}
      controller: &sets {name: Argo CD, programs: [argocd-applicationset-controller]}
      keep: delete it with --cascade=orphan, which keeps its Applications
      source: *source
  - metadata: {name: argo-cd-application-set-in-order}
    spec:
      target: {apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet}
      finalizer: resources-finalizer.argocd.argoproj.io
      controller: *sets
      forcing: {cost: "its Applications are deleted all at once, in no order"}
      source: *source
      unconfirmed: The controller adds and removes this finalizer. That its purpose is an ordered deletion was not read.
  - metadata: {name: argo-cd-hook}
    spec:
      target: {apiVersion: "*", kind: "*"}
      finalizer: argocd.argoproj.io/hook-finalizer
      role: Record
      controller: *controller
      forcing: {cost: a sync may miss this hook's result}
      source: *source
