controllers: [cnpg-controller-manager]
kinds: [postgresql.cnpg.io/v1 Cluster, postgresql.cnpg.io/v1 Database]
objects:
  Cluster/pg:
  PersistentVolumeClaim/pg-1: {owner: Cluster/pg, volume: true}
  Database/orders: {finalizers: &held [cnpg.io/deleteDatabase], spec: {cluster: {name: pg}, databaseReclaimPolicy: delete}}
  Database/books: {finalizers: *held, spec: {cluster: {name: pg}}}
  Database/stray: {finalizers: *held, spec: {cluster: {name: gone}, databaseReclaimPolicy: delete}}
plans:
  - delete: [Cluster/pg]
    deleted: [PersistentVolumeClaim/pg-1, PersistentVolume/cloudnative-pg-pg-1]
    dataLoss: {PersistentVolume/cloudnative-pg-pg-1: Retain}
  - delete: [Database/orders, Database/books, Database/stray]
    dataLoss: {Database/orders: "databaseReclaimPolicy: retain"}
    leaked: {Database/stray: Cluster cloudnative-pg/gone}
hang: {stop: true, delete: [Database/books], code: ControllerScaledDown, culprit: Deployment/cnpg-controller-manager}
