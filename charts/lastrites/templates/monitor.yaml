{{- /* `helm upgrade --reuse-values` brings no defaults of a newer chart, so each has to be repeated here. */}}
{{- $monitor := .Values.monitor | default dict }}
{{- if $monitor.enabled }}
{{- if and (include "lastrites.hasOperator" .) (hasKey .Values.shards "monitor") }}
{{- fail "A shard cannot be called monitor while monitor.enabled is true: both Deployments would be lastrites-monitor." }}
{{- end }}
{{- $readSecrets := dig "readSecrets" true $monitor }}
{{- $skip := concat ($monitor.skip | default list) ($readSecrets | ternary list (list "secrets")) }}
{{- $resources := dig "resources" (fromYaml "{requests: {cpu: 50m, memory: 256Mi}, limits: {memory: 512Mi}}") $monitor }}
{{- $labels := dict "app.kubernetes.io/name" "lastrites" "app.kubernetes.io/component" "monitor" }}
{{- $pods := merge (dict "app.kubernetes.io/instance" "lastrites-monitor") $labels }}
{{- $metadata := dict "name" "lastrites-monitor" "labels" $labels }}
{{- $namespaced := merge (dict "namespace" .Release.Namespace) $metadata }}
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $namespaced }}
---
# No get: on every resource, that verb would also open pods/exec, pods/log and nodes/proxy.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{ toJson $metadata }}
rules:
  {{- if $readSecrets }}
  - {apiGroups: ["*"], resources: ["*"], verbs: [list, watch]}
  {{- else }}
  - apiGroups: [""]
    resources: [configmaps, endpoints, events, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes,
      pods, podtemplates, replicationcontrollers, resourcequotas, serviceaccounts, services]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io, apiextensions.k8s.io, apiregistration.k8s.io, apps, autoscaling, batch,
      certificates.k8s.io, coordination.k8s.io, discovery.k8s.io, flowcontrol.apiserver.k8s.io, lastrites.dev,
      networking.k8s.io, node.k8s.io, policy, rbac.authorization.k8s.io, resource.k8s.io, scheduling.k8s.io,
      storage.k8s.io{{ range $monitor.apiGroups }}, {{ quote . }}{{ end }}]
    resources: ["*"]
    verbs: [list, watch]
  {{- end }}
  {{- if $monitor.events }}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lastrites-monitor}
subjects: [{kind: ServiceAccount, name: lastrites-monitor, namespace: {{ .Release.Namespace | quote }}}]
{{- with $monitor.profiles }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ toJson $namespaced }}
data:
  profiles.yaml: {{ toJson . }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ toJson $namespaced }}
spec:
  replicas: 1
  selector:
    matchLabels: {{ toJson $pods }}
  template:
    metadata:
      labels: {{ toJson $pods }}
      {{- $digest := empty $monitor.profiles | ternary dict (dict "checksum/profiles" (sha256sum ($monitor.profiles | default ""))) }}
      {{- with merge $digest (.Values.podAnnotations | default dict) }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: lastrites-monitor
      {{- include "lastrites.pod" . | nindent 6 }}
      {{- with .Values.affinity.nodeAffinity }}
      affinity: {nodeAffinity: {{ toJson . }}}
      {{- end }}
      containers:
        - name: monitor
          {{- include "lastrites.container" (dict "Chart" .Chart "Values" (dict "image" .Values.image "env" $monitor.env "resources" $resources)) | nindent 10 }}
          args:
            - monitor
            - --log-level={{ .Values.logLevel }}
            - --metrics-address=:8080
            - --max-series={{ dig "maxSeries" 500 $monitor | int }}
            {{- with $skip }}
            - {{ print "--skip=" (join "," .) | toJson }}
            {{- end }}
            {{- if $monitor.events }}
            - --events
            {{- end }}
            {{- if $monitor.profiles }}
            - --profiles=/etc/lastrites/profiles.yaml
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          {{- if $monitor.profiles }}
          volumeMounts: [{name: profiles, mountPath: /etc/lastrites, readOnly: true}]
      volumes: [{name: profiles, configMap: {name: lastrites-monitor}}]
          {{- end }}
{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{ merge (deepCopy $namespaced) (dict "labels" .Values.podMonitor.labels) | toJson }}
spec:
  jobLabel: app.kubernetes.io/instance
  selector:
    matchLabels: {{ toJson $labels }}
  # The label namespace is that of the stuck object, and not that of this Pod.
  podMetricsEndpoints: [{port: metrics, honorLabels: true}]
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ merge (deepCopy $namespaced) (dict "labels" .Values.prometheusRule.labels) | toJson }}
spec: {{- .Files.Get "monitor-alerts.yaml" | replace "> 900" (print "> " (dig "alertAfterSeconds" 900 $monitor | int)) | nindent 2 }}
{{- end }}
{{- end }}
