controllers: [azureserviceoperator-controller-manager]
kinds: [resources.azure.com/v1api20200601 ResourceGroup]
objects:
  ResourceGroup/misspelt: {finalizers: &held [serviceoperator.azure.com/finalizer], annotations: {serviceoperator.azure.com/reconcile-policy: Skip}}
  ResourceGroup/detached: {finalizers: *held, annotations: {serviceoperator.azure.com/reconcile-policy: detach-on-delete}}
plans:
  - delete: [ResourceGroup/misspelt, ResourceGroup/detached]
    dataLoss: {ResourceGroup/misspelt: detach-on-delete}
hang: {stop: true, delete: [ResourceGroup/misspelt], code: ControllerScaledDown, culprit: Deployment/azureserviceoperator-controller-manager}
