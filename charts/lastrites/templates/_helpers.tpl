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

{{/* Empty if the operator is turned off. Values that are reused from a chart without that switch mean on. */}}
{{- define "lastrites.hasOperator" -}}
{{ if dig "enabled" true (.Values.operator | default dict) }}true{{ end }}
{{- end }}

{{/* What every Pod of the chart has. */}}
{{- define "lastrites.pod" -}}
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
