controllers: [argocd-application-controller]
kinds: [argoproj.io/v1alpha1 Application, argoproj.io/v1alpha1 AppProject, argoproj.io/v1alpha1 ApplicationSet]
objects:
  AppProject/team: {finalizers: &held [resources-finalizer.argocd.argoproj.io]}
  ApplicationSet/all:
  Application/shop: {finalizers: *held, owner: ApplicationSet/all, spec: {project: team}, status: {controllerNamespace: argo-cd}}
  Application/unmanaged: {spec: {project: other}}
plans:
  - delete: [ApplicationSet/all, Application/unmanaged]
    deleted: [Application/shop]
    dataLoss: {Application/shop: --cascade=false}
hang: {delete: [AppProject/team], code: InUse, culprit: Application/shop}
