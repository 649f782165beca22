# Replaces Open Cluster Management's controller that keeps a work agent's rights until its cluster's work is gone.
# Because of removeOnly, a RoleBinding that never had the finalizer is not held. ManifestWorks carry a finalizer of the
# same name, which stays the work agent's to remove.
# A RoleBinding that is deleted on its own waits until its cluster or namespace is deleted too. To let it go as soon as no
# ManifestWork is left, remove awaitDeletionOf.
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata:
  name: ocm-work-bindings
spec:
  target: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding}
  finalizer: cluster.open-cluster-management.io/manifest-work-cleanup
  removeOnly: true
  awaitDeletionOf:
    - {apiVersion: v1, kind: Namespace, name: $(namespace)}
    - {apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, name: $(namespace)}
  dependents:
    - {apiVersion: work.open-cluster-management.io/v1, kind: ManifestWork}
---
# Older hubs also put the finalizer on a Role.
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata:
  name: ocm-work-roles
spec:
  target: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role}
  finalizer: cluster.open-cluster-management.io/manifest-work-cleanup
  removeOnly: true
  awaitDeletionOf:
    - {apiVersion: v1, kind: Namespace, name: $(namespace)}
    - {apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, name: $(namespace)}
  dependents:
    - {apiVersion: work.open-cluster-management.io/v1, kind: ManifestWork}
