{{/* Names do not follow the release's: a cluster has one installation, and a second must fail. */}}

{{- define "lastrites.labels" -}}
app.kubernetes.io/name: lastrites
app.kubernetes.io/component: operator
{{- end }}

{{/* The name of each Deployment, which is also its Lease's, to its selector. */}}
{{- define "lastrites.shards" -}}
{{- range $name, $selector := .Values.shards }}
lastrites-{{ $name }}: {{ $selector | toJson }}
{{- else }}
lastrites: ""
{{- end }}
{{- end }}

{{- define "lastrites.shardNames" -}}
{{ include "lastrites.shards" . | fromYaml | keys | sortAlpha | toJson }}
{{- end }}

{{- define "lastrites.subjects" -}}
[{kind: ServiceAccount, name: lastrites, namespace: {{ .Release.Namespace | quote }}}]
{{- end }}

{{/* What the operator's Pods and the uninstall hook's have in common. */}}
{{- define "lastrites.pod" -}}
serviceAccountName: lastrites
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
{{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
{{- with get $.Values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "lastrites.container" -}}
{{- with .Values.image -}}
image: {{ printf "%s%s" .repository (empty .digest | ternary (print ":" (.tag | default $.Chart.AppVersion)) (print "@" .digest)) | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
{{- range $field := list "env" "resources" }}
{{- with get $.Values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
