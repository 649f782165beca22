# For the hub: the least that mirror.yaml needs there. The kubeconfig is to be this ServiceAccount's.
apiVersion: v1
kind: ServiceAccount
metadata: { namespace: default, name: member-east }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: member-east }
rules:
  - { apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get] }
  - { apiGroups: [db.example.com], resources: [remotenodesets], verbs: [get, list, watch, patch] }
  - { apiGroups: [db.example.com], resources: [remotenodesets/status], verbs: [patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: member-east }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: member-east }
subjects: [{ kind: ServiceAccount, namespace: default, name: member-east }]
---
# One in each namespace that has sources.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { namespace: shop, name: member-east }
rules:
  - { apiGroups: [""], resources: [secrets, services], resourceNames: [orders-login, orders-grpc], verbs: [get, list, watch] }
  - { apiGroups: [""], resources: [events], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { namespace: shop, name: member-east }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: member-east }
subjects: [{ kind: ServiceAccount, namespace: default, name: member-east }]
