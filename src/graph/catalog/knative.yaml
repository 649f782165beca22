apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: knative-installation}
    spec:
      target: {apiVersion: operator.knative.dev/v1beta1, kind: [KnativeServing, KnativeEventing]}
      finalizer: [knativeservings.operator.knative.dev, knativeeventings.operator.knative.dev]
      controller: {name: the Knative operator, programs: [knative-operator]}
      forcing: {cost: Knative's webhook configurations and cluster roles are left behind}
      destroys:
        - {what: "the Knative installation but for its CRDs, which is not listed here", data: false}
      note: Knative's own objects outlive the controllers that finalize them, so delete those objects first
      source:
        project: Knative
        repository: knative/operator
        commit: b4f2c2549
        files: [pkg/reconciler/knativeserving/knativeserving.go]
        checked: Read
      unconfirmed: For KnativeEventing only the finalizer's name was read.
