# A namespaced object cannot own cluster-scoped ones. This takes them with it all the same.
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata:
  name: vmagent-rbac
spec:
  target: {apiVersion: operator.victoriametrics.com/v1beta1, kind: VMAgent}
  dependents:
    # Found by labels. One of them has to tell the namespace, or the uid.
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      match:
        labels:
          app.kubernetes.io/name: vmagent
          app.kubernetes.io/instance: $(name)
          example.com/namespace: $(namespace)
      onDelete: Cascade
    # Found by name, which needs a selector too.
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      selector:
        matchLabels: {app.kubernetes.io/name: vmagent}
      match:
        name: monitoring:$(namespace):vmagent-$(name)
      onDelete: Cascade
