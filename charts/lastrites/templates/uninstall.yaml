{{- /*
Before Helm removes the operator, this takes every finalizer of ours off. It runs under the operator's account, which
reaches whatever the operator could have written to. The rights that it adds exist only while it runs.
*/}}
{{- define "lastrites.hook" -}}
name: lastrites-uninstall
labels:
  app.kubernetes.io/name: lastrites
  app.kubernetes.io/component: uninstall
annotations:
  helm.sh/hook: pre-delete
  helm.sh/hook-weight: {{ . | quote }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
{{- /* `helm template` looks nothing up, and whoever applies its output would run the Job at once. */}}
{{- if and (include "lastrites.hasOperator" .) (lookup "v1" "Namespace" "" "kube-system") }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "lastrites.hook" 0 | nindent 2 }}
rules:
  - {apiGroups: [lastrites.dev], resources: [deletionrules, mirrors, protections], verbs: [delete]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "lastrites.hook" 1 | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lastrites-uninstall}
subjects: {{ include "lastrites.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "lastrites.hook" 0 | nindent 2 }}
  namespace: {{ .Release.Namespace | quote }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list]}
  - apiGroups: [apps]
    resources: [deployments/scale]
    resourceNames: {{ include "lastrites.shardNames" . }}
    verbs: [patch]
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "lastrites.hook" 1 | nindent 2 }}
  namespace: {{ .Release.Namespace | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lastrites-uninstall}
subjects: {{ include "lastrites.subjects" . }}
---
apiVersion: batch/v1
kind: Job
metadata: {{- include "lastrites.hook" 2 | nindent 2 }}
  namespace: {{ .Release.Namespace | quote }}
spec:
  backoffLimit: 1
  {{- /* A Pod that could not start must not do so later, under the next installation. */}}
  activeDeadlineSeconds: {{ int .Values.uninstallSeconds }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: lastrites
        app.kubernetes.io/component: uninstall
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: lastrites
      {{- include "lastrites.pod" . | nindent 6 }}
      {{- with .Values.affinity.nodeAffinity }}
      affinity: {nodeAffinity: {{ toJson . }}}
      {{- end }}
      restartPolicy: Never
      containers:
        - name: uninstall
          {{- include "lastrites.container" . | nindent 10 }}
          args: [uninstall, --yes, --helm-hook, --namespace={{ .Release.Namespace }}]
{{- end }}
