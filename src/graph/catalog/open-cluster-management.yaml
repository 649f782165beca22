apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: ocm-manifest-work}
    spec:
      target: {apiVersion: work.open-cluster-management.io/v1, kind: ManifestWork}
      finalizer: cluster.open-cluster-management.io/manifest-work-cleanup
      controller: {name: the work agent on the managed cluster, outside: true}
      forcing: {cost: what it applied may stay on the managed cluster}
      keep: "set `spec.deleteOption.propagationPolicy: Orphan`"
      paused:
        via: {apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, match: {name: $(namespace)}}
        when: {fields: {".status.conditions[*].type": ManagedClusterConditionAvailable, ".status.conditions[*].status": Unknown}}
        reason: the agent on the managed cluster has stopped reporting
        remedy: Bring the agent on the managed cluster back.
      source: &source
        project: Open Cluster Management
        repository: open-cluster-management-io/ocm
        commit: 00f84c32b
        files: [pkg/registration/hub/gc/controller.go, pkg/registration/hub/managedcluster/controller.go, pkg/registration/hub/manager.go]
        checked: Read
      unconfirmed: That the work agent is down when its cluster's availability is Unknown is inferred.
  - metadata: {name: ocm-applied-manifest-work}
    spec:
      target: {apiVersion: work.open-cluster-management.io/v1, kind: AppliedManifestWork}
      finalizer: cluster.open-cluster-management.io/applied-manifest-work-cleanup
      controller: {name: the work agent, programs: [klusterlet-work-agent, klusterlet-agent]}
      forcing: {cost: "the collector still deletes what it applied, but nothing waits for that"}
      keep: "set `spec.deleteOption.propagationPolicy: Orphan` in its ManifestWork on the hub"
      source:
        <<: *source
        files: [pkg/work/helper/helpers.go, pkg/work/spoke/controllers/finalizercontroller/appliedmanifestwork_finalize_controller.go]
  - metadata: {name: ocm-managed-cluster}
    spec:
      target: {apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster}
      finalizer: [cluster.open-cluster-management.io/resource-cleanup, cluster.open-cluster-management.io/api-resource-cleanup]
      controller: {name: the Open Cluster Management hub, programs: [registration-controller]}
      forcing: {cost: its ManifestWorks and add-ons are left with no agent to release them}
      takes:
        - {apiVersion: addon.open-cluster-management.io/*, kind: ManagedClusterAddOn, match: {namespace: $(name)}}
        - {apiVersion: work.open-cluster-management.io/v1, kind: ManifestWork, match: {namespace: $(name)}}
      note: the hub deletes a cluster's add-ons and ManifestWorks only if its ResourceCleanup feature is on, as is assumed here
      source: *source
