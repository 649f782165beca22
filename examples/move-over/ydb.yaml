# Replaces the YDB operator's remote controllers in the member cluster "east".
# A source that was deleted while no agent ran is torn down in order, and loses the old finalizer.
# status.remoteResources stays on each source as it was last written: see the Mirror's status.companionStates instead.
# The -interconnect Services keep the address that the old controllers gave them, although they are headless on the hub.
# To make one headless, delete it in the member, and the Mirror creates it again.
apiVersion: lastrites.dev/v1alpha1
kind: Mirror
metadata:
  name: ydb-storage
spec:
  source:
    kubeconfigSecretRef: { namespace: lastrites-system, name: ydb-hub }
    apiVersion: ydb.tech/v1alpha1
    kind: RemoteStorageNodeSet
    selector: { matchLabels: { ydb.tech/remote-cluster: east } }
  copy: { kind: StorageNodeSet }
  companions:
    - { apiVersion: v1, kind: Secret, name: "$(.spec.secrets[*].name)" }
    - { apiVersion: v1, kind: ConfigMap, name: $(.spec.storageRef.name) }
    - { apiVersion: v1, kind: Service, name: $(.spec.storageRef.name)-grpc }
    - { apiVersion: v1, kind: Service, name: $(.spec.storageRef.name)-interconnect }
    - { apiVersion: v1, kind: Service, name: $(.spec.storageRef.name)-status }
  retiredFinalizers: [ydb.tech/remote-finalizer]
  adopt:
    matchExpressions: [{ key: ydb.tech/primary-resource-storage, operator: Exists }]
---
apiVersion: lastrites.dev/v1alpha1
kind: Mirror
metadata:
  name: ydb-databases
spec:
  source:
    kubeconfigSecretRef: { namespace: lastrites-system, name: ydb-hub }
    apiVersion: ydb.tech/v1alpha1
    kind: RemoteDatabaseNodeSet
    selector: { matchLabels: { ydb.tech/remote-cluster: east } }
  copy: { kind: DatabaseNodeSet }
  companions:
    - { apiVersion: v1, kind: Secret, name: "$(.spec.secrets[*].name)" }
    # A database with no configuration of its own uses its storage's.
    - apiVersion: v1
      kind: ConfigMap
      name: $(.spec.storageClusterRef.name)
      if: { fields: { .spec.configuration: "" } }
    - apiVersion: v1
      kind: ConfigMap
      name: $(.spec.databaseRef.name)
      ifNot: { fields: { .spec.configuration: "" } }
    - { apiVersion: v1, kind: Service, name: $(.spec.databaseRef.name)-grpc }
    - { apiVersion: v1, kind: Service, name: $(.spec.databaseRef.name)-interconnect }
    - { apiVersion: v1, kind: Service, name: $(.spec.databaseRef.name)-status }
    - apiVersion: v1
      kind: Service
      name: $(.spec.databaseRef.name)-datastreams
      if: { fields: { .spec.datastreams.enabled: "true" } }
  retiredFinalizers: [ydb.tech/remote-finalizer]
  adopt:
    matchExpressions: [{ key: ydb.tech/primary-resource-database, operator: Exists }]
