apiVersion: apps/v1
kind: Deployment
metadata:
  name: queue-operator
spec:
  selector:
    matchLabels: {app: queue-operator}
  template:
    metadata:
      labels: {app: queue-operator}
    spec:
      serviceAccountName: queue-operator
      containers: [{name: operator, image: example.com/queue-operator:1}]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: queue-operator
  # No finalizer can hold this one: its tokens stop working a minute after the delete. So it is left behind.
  annotations: {helm.sh/resource-policy: keep}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: queue-operator
rules: [{apiGroups: [example.com], resources: [queues], verbs: [get, list, watch, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: queue-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: queue-operator}
subjects: [{kind: ServiceAccount, name: queue-operator, namespace: {{ .Release.Namespace | quote }}}]
