# An agent keeps its rights until its cluster is leaving and its work is cleaned up.
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata:
  name: agent-rights
spec:
  target:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    selector:
      matchExpressions: [{key: open-cluster-management.io/cluster-name, operator: Exists}]
  awaitDeletionOf:
    - {apiVersion: v1, kind: Namespace, name: $(namespace)}
    - {apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, name: $(namespace)}
  dependents:
    - {apiVersion: work.open-cluster-management.io/v1, kind: ManifestWork}
