apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: ack-resource}
    spec:
      target: {apiVersion: "*.services.k8s.aws/*", kind: "*"}
      finalizer: finalizers.*.services.k8s.aws/*
      controller: {name: its ACK controller}
      forcing: {cost: the resource is left in AWS}
      destroys:
        - what: the resource in AWS, unless its namespace or the controller's flags say to retain it
          unless: {fields: {.metadata.annotations.services\.k8s\.aws/deletion-policy: retain}}
      keep: annotate it services.k8s.aws/deletion-policy=retain
      wayOut:
        how: set its deletion policy to retain, and the controller releases it without deleting the resource
        cost: the resource is left in AWS
        patch: {metadata: {annotations: {services.k8s.aws/deletion-policy: retain}}}
      source:
        project: ACK
        repository: aws-controllers-k8s/runtime
        commit: "95428e7"
        files: [pkg/runtime/reconciler.go, apis/core/v1alpha1/annotations.go]
        checked: Read
      unconfirmed: The finalizer's pattern was seen in other programs and in dumps of objects, and not in ACK's own source.
