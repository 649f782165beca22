apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: olm-cluster-service-version}
    spec:
      target: {apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion}
      finalizer: operators.coreos.com/csv-cleanup
      controller: &controller {name: OLM, programs: [olm-operator]}
      forcing: {cost: the operator's cluster roles and webhook configurations are left behind}
      takes:
        - apiVersion: "*.k8s.io/*"
          kind: [ClusterRole, ClusterRoleBinding, MutatingWebhookConfiguration, ValidatingWebhookConfiguration]
          match: {labels: {olm.owner: $(name), olm.owner.namespace: $(namespace)}}
      spares:
        - apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          match: {name: "$(.spec.customresourcedefinitions.owned[*].name)"}
          reason: OLM leaves an operator's CRDs and their objects, which then have no controller
      source: &source
        project: OLM
        repository: operator-framework/operator-lifecycle-manager
        commit: 992bb0977
        files: [pkg/controller/operators/olm/operator.go, pkg/lib/ownerutil/util.go]
        checked: Read
  - metadata: {name: olm-subscription}
    spec:
      target: {apiVersion: operators.coreos.com/v1alpha1, kind: Subscription}
      controller: *controller
      spares:
        - kind: ClusterServiceVersion
          match: {name: $(.status.installedCSV)}
          reason: without its Subscription the operator keeps running, and only stops being upgraded
      source: *source
      unconfirmed: The controller for Subscriptions was not read.
