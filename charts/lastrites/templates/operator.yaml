{{- if include "lastrites.hasOperator" . }}
{{- range $name, $selector := include "lastrites.shards" . | fromYaml }}
{{- $pods := include "lastrites.labels" $ | fromYaml | merge (dict "app.kubernetes.io/instance" $name) | toJson }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "lastrites.labels" $ | nindent 4 }}
spec:
  replicas: {{ $.Values.replicas }}
  selector:
    matchLabels: {{ $pods }}
  template:
    metadata:
      labels: {{ $pods }}
      {{- with $.Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: lastrites
      {{- include "lastrites.pod" $ | nindent 6 }}
      {{- with $.Values.affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ $pods }}
      containers:
        - name: operator
          {{- include "lastrites.container" $ | nindent 10 }}
          args:
            - operator
            - --lease-name={{ $name }}
            - --log-level={{ $.Values.logLevel }}
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            {{- with $selector }}
            - {{ print "--selector=" . | toJson }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "lastrites.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ $pods }}
{{- end }}
{{- else if eq .Release.Name (lookup "v1" "ServiceAccount" .Release.Namespace "lastrites" | dig "metadata" "annotations" "meta.helm.sh/release-name" "") }}
{{- /* An upgrade runs no uninstall hook, so nothing would remove the finalizers and policies that the operator leaves. */}}
{{- range $kind := list "DeletionRule" "Mirror" "Protection" }}
{{- if and ($.Capabilities.APIVersions.Has (print "lastrites.dev/v1alpha1/" $kind)) (lookup "lastrites.dev/v1alpha1" $kind "" "").items }}
{{- fail (printf "operator.enabled=false would remove the operator while a %s exists. Delete every %s first, while the operator runs." $kind $kind) }}
{{- end }}
{{- end }}
{{- end }}
