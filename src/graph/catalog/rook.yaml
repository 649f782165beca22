apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: rook-cluster}
    spec:
      target: {apiVersion: ceph.rook.io/v1, kind: CephCluster}
      finalizer: cephcluster.ceph.rook.io
      role: Guard
      controller: &controller {name: Rook, programs: [rook-ceph-operator]}
      forcing: {cost: Ceph stops while its pools and volumes are in use, destroys: true}
      waitsFor:
        - kind:
            [CephBlockPool, CephBlockPoolRadosNamespace, CephBucketNotification, CephBucketTopic, CephClient, CephFilesystem,
             CephFilesystemMirror, CephFilesystemSubVolumeGroup, CephNFS, CephObjectRealm, CephObjectStore,
             CephObjectStoreUser, CephObjectZone, CephObjectZoneGroup, CephRBDMirror]
        - apiVersion: v1
          kind: PersistentVolume
          if: {fields: {.spec.cleanupPolicy.allowUninstallWithVolumes: ["false", ""]}}
          match: {fields: {.spec.csi.volumeAttributes.clusterID: $(namespace)}}
      destroys:
        - what: all that Ceph stores, by wiping its disks on every node
          when: {fields: {.spec.cleanupPolicy.confirmation: yes-really-destroy-data}}
      keep: remove `spec.cleanupPolicy.confirmation`
      source: &source
        project: Rook
        repository: rook/rook
        commit: d0c3b9ce6
        files:
          - pkg/operator/ceph/cluster/controller.go
          - pkg/operator/ceph/cluster/dependents.go
          - pkg/operator/ceph/file/filesystem.go
          - pkg/operator/ceph/object/dependents.go
          - pkg/operator/ceph/pool/dependents.go
        checked: Read
  - metadata: {name: rook-disaster-protection}
    spec:
      target: {apiVersion: v1, kind: [Secret, ConfigMap]}
      finalizer: ceph.rook.io/disaster-protection
      role: Guard
      controller: *controller
      forcing: {cost: the Ceph cluster's identity may be lost for good, destroys: true}
      waitsFor:
        - {apiVersion: ceph.rook.io/v1, kind: CephCluster}
      source: *source
  - metadata: {name: rook-block-pool}
    spec:
      target: {apiVersion: ceph.rook.io/v1, kind: CephBlockPool}
      finalizer: cephblockpool.ceph.rook.io
      controller: *controller
      forcing: &pools {cost: its pools stay in Ceph}
      waitsFor:
        - {kind: CephBlockPoolRadosNamespace, match: {fields: {.spec.blockPoolName: $(name)}}}
      destroys:
        - what: the Ceph pool, with every image and snapshot in it
          when: {fields: {.metadata.annotations.rook\.io/force-deletion: "true"}}
        - {what: "the Ceph pool, once it is empty", data: false}
      keep: remove the annotation rook.io/force-deletion
      note: Rook also waits until the pool has no images, which are not seen from here
      source: *source
  - metadata: {name: rook-filesystem}
    spec:
      target: {apiVersion: ceph.rook.io/v1, kind: CephFilesystem}
      finalizer: cephfilesystem.ceph.rook.io
      controller: *controller
      forcing: *pools
      waitsFor:
        - {kind: CephFilesystemSubVolumeGroup, match: {fields: {.spec.filesystemName: $(name)}}}
      destroys:
        - what: the CephFS filesystem and its files
          when: {fields: {.spec.preserveFilesystemOnDelete: ["false", ""], .spec.preservePoolsOnDelete: ["false", ""]}}
      keep: "set `spec.preserveFilesystemOnDelete: true`"
      note: Rook also waits until the filesystem has no subvolumes, which are not seen from here
      source: *source
  - metadata: {name: rook-object-store}
    spec:
      target: {apiVersion: ceph.rook.io/v1, kind: CephObjectStore}
      finalizer: cephobjectstore.ceph.rook.io
      controller: *controller
      forcing: *pools
      waitsFor:
        - {kind: CephObjectStoreUser, match: {fields: {.spec.store: $(name)}}}
      destroys:
        - {what: the store's Ceph pools, unless: {fields: {.spec.preservePoolsOnDelete: "true"}}}
      keep: "set `spec.preservePoolsOnDelete: true`"
      note: Rook also waits until the store has no buckets, which are not seen from here
      source: *source
