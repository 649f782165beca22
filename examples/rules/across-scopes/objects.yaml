# Two agents of one name. Each must take only its own rights with it.
apiVersion: v1
kind: Namespace
metadata: {name: team-a}
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMAgent
metadata: {name: main, namespace: team-a}
spec:
  remoteWrite: [{url: "http://metrics.example.com/write"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: monitoring:team-a:vmagent-main
  labels: {app.kubernetes.io/name: vmagent}
rules: [{apiGroups: [""], resources: [nodes], verbs: [list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: monitoring:team-a:vmagent-main
  labels: {app.kubernetes.io/name: vmagent, app.kubernetes.io/instance: main, example.com/namespace: team-a}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "monitoring:team-a:vmagent-main"}
subjects: [{kind: ServiceAccount, name: vmagent-main, namespace: team-a}]
---
apiVersion: v1
kind: Namespace
metadata: {name: team-b}
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMAgent
metadata: {name: main, namespace: team-b}
spec:
  remoteWrite: [{url: "http://metrics.example.com/write"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: monitoring:team-b:vmagent-main
  labels: {app.kubernetes.io/name: vmagent}
rules: [{apiGroups: [""], resources: [nodes], verbs: [list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: monitoring:team-b:vmagent-main
  labels: {app.kubernetes.io/name: vmagent, app.kubernetes.io/instance: main, example.com/namespace: team-b}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "monitoring:team-b:vmagent-main"}
subjects: [{kind: ServiceAccount, name: vmagent-main, namespace: team-b}]
