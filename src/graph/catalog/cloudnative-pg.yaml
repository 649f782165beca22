apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: cloudnative-pg-cluster}
    spec:
      target: {apiVersion: postgresql.cnpg.io/v1, kind: Cluster}
      controller: &controller {name: CloudNativePG, programs: [cloudnative-pg, cnpg-controller-manager]}
      keep: set the reclaim policy of its volumes to Retain, since it always owns its claims
      source: &source
        project: CloudNativePG
        repository: cloudnative-pg/cloudnative-pg
        commit: a95a534db
        files: [pkg/utils/finalizers.go, internal/controller/finalizers_delete.go, api/v1/database_types.go]
        checked: Read
  - metadata: {name: cloudnative-pg-database}
    spec:
      target: {apiVersion: postgresql.cnpg.io/v1, kind: Database}
      finalizer: cnpg.io/deleteDatabase
      controller: *controller
      forcing: {cost: the database stays in PostgreSQL}
      needs: &cluster
        - {kind: Cluster, match: {name: $(.spec.cluster.name)}, otherwise: Skip}
      destroys:
        - {what: the PostgreSQL database, when: {fields: {.spec.databaseReclaimPolicy: delete}}}
      keep: "set `spec.databaseReclaimPolicy: retain`"
      wayOut:
        how: set its reclaim policy to retain, and the operator releases it without dropping the database
        cost: the database stays in PostgreSQL
        patch: {spec: {databaseReclaimPolicy: retain}}
      source: *source
  - metadata: {name: cloudnative-pg-replication}
    spec:
      target: {apiVersion: postgresql.cnpg.io/v1, kind: [Publication, Subscription]}
      finalizer: [cnpg.io/deletePublication, cnpg.io/deleteSubscription]
      controller: *controller
      forcing: {cost: the publication or subscription stays in PostgreSQL}
      needs: *cluster
      destroys:
        - {what: the publication in PostgreSQL, data: false, when: {fields: {.spec.publicationReclaimPolicy: delete}}}
        - {what: the subscription in PostgreSQL, data: false, when: {fields: {.spec.subscriptionReclaimPolicy: delete}}}
      source: *source
