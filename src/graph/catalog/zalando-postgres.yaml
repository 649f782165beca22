apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: zalando-postgres}
    spec:
      target: &target {apiVersion: acid.zalan.do/v1, kind: postgresql}
      controller: &controller {name: Zalando's Postgres operator, programs: [postgres-operator]}
      takes:
        - &parts
          apiVersion: apps/v1
          kind: StatefulSet
          match: {labels: {application: spilo, cluster-name: $(name)}}
        - <<: *parts
          apiVersion: v1
          kind: [PersistentVolumeClaim, Secret, Service]
      keep: "set `enable_persistent_volume_claim_deletion: false` and `enable_secrets_deletion: false` in the operator's configuration"
      note: what Zalando's operator deletes depends on its own configuration, whose defaults are assumed here
      source: &source
        project: Zalando postgres-operator
        repository: zalando/postgres-operator
        commit: a7aaad0a
        files: [pkg/cluster/cluster.go, pkg/cluster/resources.go, pkg/util/config/config.go]
        checked: Read
  - metadata: {name: zalando-postgres-finalizer}
    spec:
      target: *target
      finalizer: postgres-operator.acid.zalan.do
      controller: *controller
      forcing: {cost: "if the operator is not running, the database's pods, claims and Secrets are left behind"}
      source: *source
