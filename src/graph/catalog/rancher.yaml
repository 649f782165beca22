apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: rancher-project}
    spec:
      target: {apiVersion: management.cattle.io/v3, kind: Project}
      finalizer: controller.cattle.io/mgmt-project-rbac-remove
      controller: &controller {name: Rancher, programs: [rancher, cattle-cluster-agent], outside: true}
      forcing: {cost: its backing namespace and role bindings are left behind}
      takes:
        - {apiVersion: v1, kind: Namespace, match: {name: $(.status.backingNamespace)}, wait: false}
        - {apiVersion: v1, kind: Namespace, if: {fields: {.status.backingNamespace: ""}}, match: {name: $(name)}, wait: false}
      source: &source
        project: Rancher
        repository: rancher/rancher
        commit: 59bd052e44
        files:
          - pkg/controllers/management/auth/project_cluster/project_handler.go
          - pkg/controllers/managementuser/rbac/namespace_handler.go
        checked: Read
      unconfirmed: The finalizer's name is put together from the handler's name and the prefix that Rancher gives its handlers.
  - metadata: {name: rancher-namespace}
    spec:
      target: {apiVersion: v1, kind: Namespace}
      finalizer: controller.cattle.io/namespace-auth
      controller: *controller
      forcing: {cost: Rancher's cluster roles may go on naming this namespace}
      note: only a Rancher that still manages this cluster removes this finalizer
      source: *source
