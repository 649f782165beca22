# All that the operator needs. Bind it to the ServiceAccount that runs it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: monitoring-agent-operator
rules:
  - { apiGroups: [monitoring.example.com], resources: [agents], verbs: [get, list, watch, patch] }
  - { apiGroups: [monitoring.example.com], resources: [agents/status], verbs: [patch] }
  - { apiGroups: [monitoring.example.com], resources: [agents/finalizers], verbs: [update] }
  - { apiGroups: [""], resources: [events], verbs: [create] }
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, patch] }
  - apiGroups: [""]
    resources: [serviceaccounts, services]
    verbs: &children [get, list, watch, create, patch, delete]
  - { apiGroups: [apps], resources: [deployments], verbs: *children }
  - { apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: *children }
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: *children }
  - { apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings], verbs: *children }
  # It can grant agents only what it has itself.
  - { apiGroups: [""], resources: [nodes, pods], verbs: [get, list, watch] }
