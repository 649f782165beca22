apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: percona-xtradb-pods}
    spec:
      target: &xtradb {apiVersion: pxc.percona.com/v1, kind: PerconaXtraDBCluster}
      finalizer: percona.com/delete-pxc-pods-in-order
      controller: &controller {name: Percona's XtraDB operator, programs: [percona-xtradb-cluster-operator, pxc-operator]}
      forcing: &unordered {cost: "its pods stop in no order, so the next start may need a recovery"}
      spares:
        - apiVersion: v1
          kind: PersistentVolumeClaim
          match: &pxc {labels: {app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/instance: $(name), app.kubernetes.io/component: pxc}}
          reason: the cluster has no finalizer percona.com/delete-pxc-pvc
      source: &source
        project: Percona
        repository: percona/percona-xtradb-cluster-operator
        commit: b3b0b10a7
        files: [pkg/controller/pxc/controller.go, pkg/naming/naming.go, pkg/naming/labels.go, pkg/pxc/backup/storage/options.go]
        checked: Read
  - metadata: {name: percona-xtradb-claims}
    spec:
      target: *xtradb
      finalizer: percona.com/delete-pxc-pvc
      controller: *controller
      forcing: &stay {cost: its claims and Secrets stay}
      takes:
        - {apiVersion: v1, kind: PersistentVolumeClaim, match: *pxc, wait: false}
        - apiVersion: v1
          kind: Secret
          matchAny: [{name: $(.spec.secretsName)}, {name: internal-$(name)}, {name: $(name)-mysql-init}]
          wait: false
      keep: remove its finalizer percona.com/delete-pxc-pvc, which is the switch that deletes the claims
      source: *source
  - metadata: {name: percona-xtradb-proxysql-claims}
    spec:
      target: *xtradb
      finalizer: percona.com/delete-proxysql-pvc
      controller: *controller
      forcing: {cost: ProxySQL's claims stay}
      takes:
        - apiVersion: v1
          kind: PersistentVolumeClaim
          match: {labels: {app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/instance: $(name), app.kubernetes.io/component: proxysql}}
          wait: false
      keep: remove its finalizer percona.com/delete-proxysql-pvc
      source: *source
  - metadata: {name: percona-xtradb-certificates}
    spec:
      target: *xtradb
      finalizer: percona.com/delete-ssl
      controller: *controller
      forcing: {cost: its certificates stay}
      takes:
        - {apiVersion: cert-manager.io/v1, kind: Issuer, matchAny: [{name: $(name)-pxc-ca-issuer}, {name: $(name)-pxc-issuer}], wait: false}
        - apiVersion: cert-manager.io/v1
          kind: Certificate
          matchAny: &certificates [{name: $(name)-ssl}, {name: $(name)-ssl-internal}, {name: $(name)-ca-cert}]
          wait: false
        - {apiVersion: v1, kind: Secret, matchAny: *certificates, wait: false}
      source: *source
  - metadata: {name: percona-backup}
    spec:
      target: {apiVersion: "*.percona.com/*", kind: "*Backup"}
      finalizer: percona.com/delete-backup
      controller: {name: its Percona operator}
      forcing: {cost: the backup stays in its storage}
      needs:
        - {apiVersion: v1, kind: Secret, matchAny: [{name: $(.status.s3.credentialsSecret)}, {name: $(.status.azure.credentialsSecret)}]}
      destroys:
        - what: the backup in its storage
      keep: remove its finalizer percona.com/delete-backup, which is the switch that deletes the backup
      source: *source
      unconfirmed: That a missing Secret makes the cleanup hang, and does not skip it, was not read.
  - metadata: {name: percona-mongodb-claims}
    spec:
      target: &mongodb {apiVersion: psmdb.percona.com/v1, kind: PerconaServerMongoDB}
      finalizer: percona.com/delete-psmdb-pvc
      controller: &mongodb-controller {name: Percona's MongoDB operator, programs: [percona-server-mongodb-operator, psmdb-operator]}
      forcing: *stay
      takes:
        - apiVersion: v1
          kind: PersistentVolumeClaim
          match: {labels: {app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/instance: $(name)}}
          wait: false
      keep: remove its finalizer percona.com/delete-psmdb-pvc, which is the switch that deletes the claims
      note: Percona's operator also deletes the cluster's Secrets, which are not listed here
      source: &mongodb-source
        <<: *source
        repository: percona/percona-server-mongodb-operator
        commit: b15af5003
        files: [pkg/controller/perconaservermongodb/finalizers.go, pkg/naming/naming.go]
  - metadata: {name: percona-mongodb-pods}
    spec:
      target: *mongodb
      finalizer: percona.com/delete-psmdb-pods-in-order
      controller: *mongodb-controller
      forcing: *unordered
      source: *mongodb-source
  - metadata: {name: percona-mongodb-recovery-chunks}
    spec:
      target: *mongodb
      finalizer: percona.com/delete-pitr-chunks
      controller: *mongodb-controller
      forcing: {cost: the point-in-time recovery files stay in their storage}
      destroys:
        - what: the point-in-time recovery files
      keep: remove its finalizer percona.com/delete-pitr-chunks
      source: *mongodb-source
      unconfirmed: Only the finalizer's name was read.
