# Replaces the finalizer code of the VictoriaMetrics operator for VMAgents.
# A namespaced object cannot own cluster-scoped objects, so this rule deletes those.
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata:
  name: vmagent
spec:
  target: {apiVersion: operator.victoriametrics.com/v1beta1, kind: VMAgent}
  finalizer: apps.victoriametrics.com/finalizer
  dependents:
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      selector: {matchLabels: {app.kubernetes.io/name: vmagent}}
      match: {name: "monitoring:$(namespace):vmagent-$(name)"}
      onDelete: Cascade
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      selector: {matchLabels: {app.kubernetes.io/name: vmagent}}
      match: {name: "monitoring:$(namespace):vmagent-$(name)"}
      onDelete: Cascade
---
# The children need no finalizer. One rule for each kind takes the old one off.
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata: {name: vm-retire-deployments, labels: {retires: victoriametrics}}
spec:
  target: {apiVersion: apps/v1, kind: Deployment}
  finalizer: apps.victoriametrics.com/finalizer
  removeOnly: true
---
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata: {name: vm-retire-statefulsets, labels: {retires: victoriametrics}}
spec:
  target: {apiVersion: apps/v1, kind: StatefulSet}
  finalizer: apps.victoriametrics.com/finalizer
  removeOnly: true
---
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata: {name: vm-retire-daemonsets, labels: {retires: victoriametrics}}
spec:
  target: {apiVersion: apps/v1, kind: DaemonSet}
  finalizer: apps.victoriametrics.com/finalizer
  removeOnly: true
---
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata: {name: vm-retire-services, labels: {retires: victoriametrics}}
spec:
  target: {apiVersion: v1, kind: Service}
  finalizer: apps.victoriametrics.com/finalizer
  removeOnly: true
---
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata: {name: vm-retire-secrets, labels: {retires: victoriametrics}}
spec:
  target: {apiVersion: v1, kind: Secret}
  finalizer: apps.victoriametrics.com/finalizer
  removeOnly: true
---
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata: {name: vm-retire-configmaps, labels: {retires: victoriametrics}}
spec:
  target: {apiVersion: v1, kind: ConfigMap}
  finalizer: apps.victoriametrics.com/finalizer
  removeOnly: true
---
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata: {name: vm-retire-serviceaccounts, labels: {retires: victoriametrics}}
spec:
  target: {apiVersion: v1, kind: ServiceAccount}
  finalizer: apps.victoriametrics.com/finalizer
  removeOnly: true
---
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata: {name: vm-retire-poddisruptionbudgets, labels: {retires: victoriametrics}}
spec:
  target: {apiVersion: policy/v1, kind: PodDisruptionBudget}
  finalizer: apps.victoriametrics.com/finalizer
  removeOnly: true
---
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata: {name: vm-retire-roles, labels: {retires: victoriametrics}}
spec:
  target: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role}
  finalizer: apps.victoriametrics.com/finalizer
  removeOnly: true
---
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata: {name: vm-retire-rolebindings, labels: {retires: victoriametrics}}
spec:
  target: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding}
  finalizer: apps.victoriametrics.com/finalizer
  removeOnly: true
---
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata: {name: vm-retire-clusterroles, labels: {retires: victoriametrics}}
spec:
  target: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}
  finalizer: apps.victoriametrics.com/finalizer
  removeOnly: true
---
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata: {name: vm-retire-clusterrolebindings, labels: {retires: victoriametrics}}
spec:
  target: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding}
  finalizer: apps.victoriametrics.com/finalizer
  removeOnly: true
