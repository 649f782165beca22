controllers: [postgres-operator]
kinds: [acid.zalan.do/v1 postgresql]
objects:
  postgresql/main:
  PersistentVolumeClaim/pgdata: {labels: {application: spilo, cluster-name: main}, volume: true}
  Secret/main-login: {labels: {application: spilo, cluster-name: main}}
  postgresql/held: {finalizers: [postgres-operator.acid.zalan.do]}
plans:
  - delete: [postgresql/main]
    scoped: true
    deleted: [PersistentVolumeClaim/pgdata, PersistentVolume/zalando-postgres-pgdata, Secret/main-login]
    dataLoss: {PersistentVolume/zalando-postgres-pgdata: enable_persistent_volume_claim_deletion}
hang: {stop: true, delete: [postgresql/held], code: ControllerScaledDown, culprit: Deployment/postgres-operator}
