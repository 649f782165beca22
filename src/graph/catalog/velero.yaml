apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: velero-backup}
    spec:
      target: {apiVersion: velero.io/v1, kind: Backup}
      controller: &controller {name: Velero, programs: [velero]}
      note: deleting a Backup object leaves its data in storage, from where Velero may restore the object; `velero backup delete` destroys the data
      source: &source
        project: Velero
        repository: vmware-tanzu/velero
        commit: d30d389b5
        files: [pkg/controller/restore_controller.go]
        checked: Read
      unconfirmed: This is what Velero's docs say. The controller that syncs Backups was not read.
  - metadata: {name: velero-restore}
    spec:
      target: {apiVersion: velero.io/v1, kind: Restore}
      finalizer: restores.velero.io/external-resources-finalizer
      controller: *controller
      forcing: {cost: the restore's logs and results stay in object storage}
      waitsFor:
        - kind: BackupStorageLocation
          via: &backup {kind: Backup, match: {name: $(.spec.backupName)}}
          match: {name: $(.spec.storageLocation)}
          when: {fields: {.status.phase: Unavailable}}
          remedy: Make the storage location available again.
      needs:
        - {<<: *backup, otherwise: Skip}
        - {kind: BackupStorageLocation, via: *backup, match: {name: $(.spec.storageLocation)}, otherwise: Skip}
      destroys:
        - {what: the restore's logs and results in object storage, data: false}
      source: *source
