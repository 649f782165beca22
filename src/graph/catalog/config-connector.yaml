apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: config-connector-resource}
    spec:
      target: &target {apiVersion: "*.cnrm.cloud.google.com/*", kind: "*"}
      finalizer: cnrm.cloud.google.com/finalizer
      controller: {name: Config Connector, programs: [cnrm-controller-manager]}
      forcing: {cost: the resource is left in Google Cloud}
      destroys:
        - what: the resource in Google Cloud, unless its CRD is being deleted
          unless: {fields: {.metadata.annotations.cnrm\.cloud\.google\.com/deletion-policy: abandon}}
      keep: annotate it cnrm.cloud.google.com/deletion-policy=abandon
      wayOut:
        how: set its deletion policy to abandon, and the controller releases it without deleting the resource
        cost: the resource is left in Google Cloud
        patch: {metadata: {annotations: {cnrm.cloud.google.com/deletion-policy: abandon}}}
      source: &source
        project: Config Connector
        repository: GoogleCloudPlatform/k8s-config-connector
        commit: cdb85ecf17
        files: [pkg/k8s/constants.go, pkg/controller/deletiondefender/controller.go]
        checked: Read
      unconfirmed: In namespaced mode it also needs a ConfigConnectorContext, which is not described here.
  - metadata: {name: config-connector-deletion-defender}
    spec:
      target: *target
      finalizer: cnrm.cloud.google.com/deletion-defender
      controller: {name: Config Connector's deletion defender, programs: [cnrm-deletiondefender]}
      forcing: {cost: "the resource in Google Cloud is deleted, even if Config Connector is only being uninstalled", destroys: true}
      source: *source
