apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: azure-service-operator-resource}
    spec:
      target: {apiVersion: "*.azure.com/*", kind: "*"}
      finalizer: serviceoperator.azure.com/finalizer
      controller: {name: Azure Service Operator, programs: [azureserviceoperator-controller-manager, azure-service-operator]}
      forcing: {cost: the resource is left in Azure}
      destroys:
        # Any other value, a misspelt one included, means "manage".
        - what: the resource in Azure, and all that is inside it
          unless: {fields: {.metadata.annotations.serviceoperator\.azure\.com/reconcile-policy: [detach-on-delete, skip]}}
      keep: annotate it serviceoperator.azure.com/reconcile-policy=detach-on-delete
      wayOut:
        how: set its reconcile policy to detach-on-delete, and the operator releases it without deleting the resource
        cost: the resource is left in Azure
        patch: {metadata: {annotations: {serviceoperator.azure.com/reconcile-policy: detach-on-delete}}}
      source:
        project: Azure Service Operator
        repository: Azure/azure-service-operator
        commit: 0e5770d37d
        files: [docs/hugo/content/guide/annotations.md]
        checked: Read
      unconfirmed: Only an old copy of the docs and the finalizer's name were read. Newer versions may take the policy from the namespace.
