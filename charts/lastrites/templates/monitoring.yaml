{{- if include "lastrites.hasOperator" . }}
{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: lastrites
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (include "lastrites.labels" . | fromYaml) .Values.podMonitor.labels | toJson }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "lastrites.labels" . | nindent 6 }}
  podMetricsEndpoints: [{port: metrics}]
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: lastrites
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ merge (include "lastrites.labels" . | fromYaml) .Values.prometheusRule.labels | toJson }}
spec: {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
{{- end }}
