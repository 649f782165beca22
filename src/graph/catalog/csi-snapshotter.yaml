apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: csi-snapshot-as-source}
    spec:
      target: &snapshot {apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot}
      finalizer: snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection
      role: Guard
      controller: &controller {name: the snapshot controller, programs: [snapshot-controller], outside: true}
      forcing: {cost: a restore from it may fail}
      waitsFor: &restores
        - apiVersion: v1
          kind: PersistentVolumeClaim
          match: {fields: {.spec.dataSource.kind: VolumeSnapshot, .spec.dataSource.name: $(name)}}
          when: {fields: {.status.phase: Pending}}
          remedy: Let the restore finish. If the claim's class waits for a first consumer, start a pod that uses it.
      source: &source
        project: CSI external-snapshotter
        repository: kubernetes-csi/external-snapshotter
        commit: afb2f0d85
        files: [pkg/common-controller/snapshot_controller.go, pkg/sidecar-controller/snapshot_controller.go, pkg/utils/util.go]
        checked: Read
  - metadata: {name: csi-snapshot}
    spec:
      target: *snapshot
      finalizer: snapshot.storage.kubernetes.io/volumesnapshot-bound-protection
      controller: *controller
      forcing: &left {cost: the snapshot is left in the storage system}
      waitsFor: *restores
      takes:
        - kind: VolumeSnapshotContent
          match: &content {name: $(.status.boundVolumeSnapshotContentName), fields: {.spec.volumeSnapshotRef.uid: $(uid)}}
          when: &delete {fields: {.spec.deletionPolicy: Delete}}
      spares:
        - {kind: VolumeSnapshotContent, match: *content, unless: *delete, reason: its deletionPolicy is Retain}
      source: *source
  - metadata: {name: csi-snapshot-in-group}
    spec:
      target: *snapshot
      finalizer: snapshot.storage.kubernetes.io/volumesnapshot-in-group-protection
      role: Guard
      controller: *controller
      forcing: {cost: its group snapshot is left incomplete}
      waitsFor:
        - apiVersion: groupsnapshot.storage.k8s.io/*
          kind: VolumeGroupSnapshot
          match: {name: $(.status.volumeGroupSnapshotName)}
      source: *source
  - metadata: {name: csi-snapshot-content}
    spec:
      target: {apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshotContent}
      finalizer: snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection
      controller: {name: the snapshot controller, programs: [csi-snapshotter, snapshot-controller], outside: true}
      forcing: *left
      waitsFor:
        - kind: VolumeSnapshot
          match: {namespace: $(.spec.volumeSnapshotRef.namespace), name: $(.spec.volumeSnapshotRef.name), fields: {.metadata.uid: $(.spec.volumeSnapshotRef.uid)}}
          until: Terminating
      needs:
        - apiVersion: v1
          kind: Secret
          if: *delete
          match:
            namespace: $(.metadata.annotations.snapshot\.storage\.kubernetes\.io/deletion-secret-namespace)
            name: $(.metadata.annotations.snapshot\.storage\.kubernetes\.io/deletion-secret-name)
      destroys:
        - {what: the snapshot in the storage system, when: *delete}
      keep: "set `spec.deletionPolicy: Retain`"
      wayOut:
        how: set its deletionPolicy to Retain, and the driver releases it without deleting the snapshot
        cost: the snapshot is left in the storage system
        patch: {spec: {deletionPolicy: Retain}}
      source: *source
  - metadata: {name: csi-snapshot-source-claim}
    spec:
      target: {apiVersion: v1, kind: PersistentVolumeClaim}
      finalizer: snapshot.storage.kubernetes.io/pvc-as-source-protection
      role: Guard
      controller: *controller
      forcing: {cost: a snapshot that is being taken may fail}
      waitsFor:
        - <<: *snapshot
          match: {fields: {.spec.source.persistentVolumeClaimName: $(name)}}
          unless: {fields: {.status.readyToUse: "true"}}
          remedy: Let the snapshot finish.
      source: *source
