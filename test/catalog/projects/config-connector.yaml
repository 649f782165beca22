controllers: [cnrm-controller-manager, cnrm-deletiondefender]
kinds: [sql.cnrm.cloud.google.com/v1beta1 SQLInstance]
objects:
  SQLInstance/main: {finalizers: &held [cnrm.cloud.google.com/finalizer, cnrm.cloud.google.com/deletion-defender]}
  SQLInstance/spare: {finalizers: *held, annotations: {cnrm.cloud.google.com/deletion-policy: abandon}}
plans:
  - delete: [SQLInstance/main, SQLInstance/spare]
    dataLoss: {SQLInstance/main: deletion-policy=abandon}
hang: {stop: true, delete: [SQLInstance/main], code: ControllerScaledDown, culprit: Deployment/cnrm-controller-manager}
