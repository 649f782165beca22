controllers: [crossplane]
kinds:
  - apiextensions.crossplane.io/v1 CompositeResourceDefinition Cluster
  - platform.example.org/v1 Store
  - platform.example.org/v1 XStore Cluster
  - rds.aws.upbound.io/v1beta1 Instance Cluster
  - aws.upbound.io/v1beta1 ProviderConfig Cluster
  - aws.upbound.io/v1beta1 ProviderConfigUsage Cluster
objects:
  CompositeResourceDefinition/xstores: {finalizers: [defined.apiextensions.crossplane.io], spec: {group: platform.example.org, names: {kind: XStore}}}
  ProviderConfig/aws: {finalizers: [in-use.crossplane.io]}
  Store/orders:
    finalizers: [finalizer.apiextensions.crossplane.io]
    spec: {resourceRef: {apiVersion: platform.example.org/v1, kind: XStore, name: orders-x}}
  XStore/orders-x: {finalizers: [composite.apiextensions.crossplane.io], spec: {claimRef: {namespace: crossplane, name: orders}}}
  Instance/db: {finalizers: &held [finalizer.managedresource.crossplane.io], owner: XStore/orders-x, spec: {providerConfigRef: {name: aws}}}
  Instance/orphaned: {finalizers: *held, spec: {deletionPolicy: Orphan, managementPolicies: ["*"]}}
  Instance/overridden: {finalizers: *held, spec: {deletionPolicy: Orphan, managementPolicies: [Observe, Delete]}}
  Instance/observed: {finalizers: *held, spec: {deletionPolicy: Delete, managementPolicies: [Observe]}}
  ProviderConfigUsage/by-db: {owner: Instance/db, labels: {crossplane.io/provider-config: aws}}
plans:
  - delete: [Store/orders]
    scoped: true
    deleted: &below [XStore/orders-x, Instance/db, ProviderConfigUsage/by-db]
    dataLoss: &db {Instance/db: "spec.deletionPolicy: Orphan"}
  - {delete: [CompositeResourceDefinition/xstores], deleted: *below, dataLoss: *db}
  - delete: [Instance/orphaned, Instance/overridden, Instance/observed]
    dataLoss: {Instance/overridden: the external resource}
hang: {delete: [ProviderConfig/aws], code: InUse, culprit: Instance/db}
