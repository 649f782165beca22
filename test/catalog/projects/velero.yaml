controllers: [velero]
kinds: [velero.io/v1 Backup, velero.io/v1 Restore, velero.io/v1 BackupStorageLocation]
objects:
  BackupStorageLocation/s3: {status: {phase: Available}}
  Backup/nightly: {spec: {storageLocation: s3}}
  Restore/trial: {finalizers: &held [restores.velero.io/external-resources-finalizer], spec: {backupName: nightly}}
  Restore/old: {finalizers: *held, spec: {backupName: expired}}
plans:
  - {delete: [Backup/nightly], note: leaves its data in storage}
  - {delete: [Restore/trial, Restore/old], leaked: {Restore/old: Backup velero/expired}}
hang:
  patch: {BackupStorageLocation/s3: {status: {phase: Unavailable}}}
  delete: [Restore/trial]
  code: InUse
  culprit: BackupStorageLocation/s3
