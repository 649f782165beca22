apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: istio-operator}
    spec:
      target: {apiVersion: install.istio.io/v1alpha1, kind: IstioOperator}
      finalizer: istio-finalizer.install.istio.io
      controller: {name: the in-cluster Istio operator, programs: [istio-operator]}
      forcing: {cost: "the Istio installation keeps running, unmanaged"}
      takes:
        - apiVersion: "*"
          kind:
            [ClusterRole, ClusterRoleBinding, ConfigMap, DaemonSet, Deployment, EnvoyFilter, HorizontalPodAutoscaler,
             MutatingWebhookConfiguration, PodDisruptionBudget, Role, RoleBinding, Service, ServiceAccount,
             ValidatingWebhookConfiguration]
          match:
            namespace: "*"
            labels:
              install.operator.istio.io/owning-resource: $(name)
              install.operator.istio.io/owning-resource-namespace: $(namespace)
          wait: false
      note: Istio 1.24 and later have no in-cluster operator, so only an older one removes this finalizer
      source:
        project: Istio
        repository: istio/istio
        commit: d0ca037e58f
        files: [operator/pkg/controller/istiocontrolplane/istiocontrolplane_controller.go, operator/pkg/helmreconciler/prune.go]
        checked: Read
      unconfirmed: The labels were read in version 1.23. The list of kinds is the usual content of an installation.
