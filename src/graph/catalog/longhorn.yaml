apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: longhorn-volume}
    spec:
      target: {apiVersion: longhorn.io/v1beta2, kind: Volume}
      finalizer: longhorn.io
      controller: &controller {name: Longhorn, programs: [longhorn-manager]}
      forcing: {cost: the replicas' data may be left on the nodes' disks}
      takes:
        - {apiVersion: v1, kind: PersistentVolume, match: {name: $(.status.kubernetesStatus.pvName)}, wait: false}
        - apiVersion: v1
          kind: PersistentVolumeClaim
          if: {fields: {.status.kubernetesStatus.lastPVCRefAt: ""}}
          match: {namespace: $(.status.kubernetesStatus.namespace), name: $(.status.kubernetesStatus.pvcName)}
          wait: false
        - {kind: [Snapshot, Engine, Replica], match: {labels: {longhornvolume: $(name)}}}
      destroys:
        - what: the volume's data, whatever the reclaim policy of its PersistentVolume
      source: &source
        project: Longhorn
        repository: longhorn/longhorn-manager
        commit: 5ddaa369f
        files: [controller/volume_controller.go, controller/backup_volume_controller.go, datastore/longhorn.go]
        checked: Read
  - metadata: {name: longhorn-backup-volume}
    spec:
      target: {apiVersion: longhorn.io/v1beta2, kind: BackupVolume}
      finalizer: longhorn.io
      controller: *controller
      forcing: {cost: the backups stay in the backup store}
      takes:
        - {kind: Backup, match: {labels: {backup-volume: $(.spec.volumeName)}}, wait: false}
      destroys:
        - what: every backup of the volume in the backup store
          when: {fields: {.metadata.labels.longhorn\.io/delete-custom-resource-only: ""}}
      keep: label it longhorn.io/delete-custom-resource-only=true
      source: *source
      unconfirmed: The label that keeps the backups is Longhorn's internal one. The query that finds the Backups was not read.
  - metadata: {name: longhorn-volume-parts}
    spec:
      target: {apiVersion: longhorn.io/v1beta2, kind: [Engine, Replica, Snapshot]}
      finalizer: longhorn.io
      controller: *controller
      forcing: {cost: its process or its data may be left on the node}
      source: *source
      unconfirmed: The controllers for these kinds were not read.
