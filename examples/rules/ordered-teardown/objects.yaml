apiVersion: v1
kind: Namespace
metadata: {name: edge-1}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata: {name: edge-1}
spec: {hubAcceptsClient: true}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: work-agent
  namespace: edge-1
  labels: {open-cluster-management.io/cluster-name: edge-1}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "agents:edge-1"}]
---
apiVersion: work.open-cluster-management.io/v1
kind: ManifestWork
metadata: {name: ingress, namespace: edge-1}
spec:
  workload:
    manifests: [{apiVersion: v1, kind: Namespace, metadata: {name: ingress}}]
