controllers: [rancher]
kinds: [management.cattle.io/v3 Project]
objects:
  Namespace/rancher-backing:
  Namespace/rancher-managed: {finalizers: [controller.cattle.io/namespace-auth]}
  Project/p-1: {finalizers: [controller.cattle.io/mgmt-project-rbac-remove], status: {backingNamespace: rancher-backing}}
plans:
  - {delete: [Project/p-1], deleted: [Namespace/rancher-backing]}
hang: {stop: true, delete: [Namespace/rancher-managed], code: ControllerScaledDown, culprit: Deployment/rancher}
