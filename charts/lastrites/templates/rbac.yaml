{{- if include "lastrites.hasOperator" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: lastrites
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lastrites.labels" . | nindent 4 }}
---
# What it needs with no rule at all. Every right over your objects comes with a rule, from `lastrites rbac`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lastrites-base
  labels: {{- include "lastrites.labels" . | nindent 4 }}
    lastrites.dev/aggregate-to-operator: "true"
rules:
  - {apiGroups: [lastrites.dev], resources: [deletionrules, mirrors, protections], verbs: [get, list, watch, patch]}
  - {apiGroups: [lastrites.dev], resources: [deletionrules/status, mirrors/status, protections/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lastrites
  labels: {{- include "lastrites.labels" . | nindent 4 }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {lastrites.dev/aggregate-to-operator: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lastrites
  labels: {{- include "lastrites.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lastrites}
subjects: {{ include "lastrites.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: lastrites
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lastrites.labels" . | nindent 4 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: {{ include "lastrites.shardNames" . }}
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: lastrites
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "lastrites.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lastrites}
subjects: {{ include "lastrites.subjects" . }}
{{- end }}
