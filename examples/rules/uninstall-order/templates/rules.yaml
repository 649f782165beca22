# Helm deletes kinds that it does not know last, so these rules are still there when their targets are deleted.
# A deleted rule then stays until it has seen those through.
{{- range $kind, $apiVersion := dict "Deployment" "apps/v1" "Role" "rbac.authorization.k8s.io/v1" "RoleBinding" "rbac.authorization.k8s.io/v1" }}
---
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata:
  name: {{ $.Release.Namespace }}.queue-operator.{{ lower $kind }}
spec:
  target:
    apiVersion: {{ $apiVersion }}
    kind: {{ $kind }}
    names: [queue-operator]
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ $.Release.Namespace | quote }}}
  dependents:
    - {apiVersion: example.com/v1, kind: Queue}
{{- end }}
