apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: rabbitmq-cluster}
    spec:
      target: {apiVersion: rabbitmq.com/v1beta1, kind: RabbitmqCluster}
      finalizer: deletion.finalizers.rabbitmqclusters.rabbitmq.com
      controller: {name: the RabbitMQ cluster operator, programs: [rabbitmq-cluster-operator]}
      forcing: {cost: "its pods run their pre-stop checks in full, and may take very long to stop"}
      takes:
        - {apiVersion: apps/v1, kind: StatefulSet, match: {name: $(name)-server}, wait: false}
      source: &source
        project: RabbitMQ
        repository: rabbitmq/cluster-operator
        commit: 06cda8e8
        files: [internal/controller/reconcile_finalizer.go, internal/resource/statefulset.go]
        checked: Read
      unconfirmed: What forcing costs is inferred from the label that the cleanup puts on the pods.
  - metadata: {name: rabbitmq-queue}
    spec:
      target: {apiVersion: rabbitmq.com/v1beta1, kind: [Queue, Vhost]}
      finalizer: [deletion.finalizers.queues.rabbitmq.com, deletion.finalizers.vhosts.rabbitmq.com]
      controller: &topology {name: the RabbitMQ topology operator, programs: [messaging-topology-operator]}
      forcing: &forcing {cost: it stays in RabbitMQ}
      needs: &cluster
        - kind: RabbitmqCluster
          match: {name: $(.spec.rabbitmqClusterReference.name), namespace: $(.spec.rabbitmqClusterReference.namespace)}
          otherwise: Skip
        - kind: RabbitmqCluster
          if: {fields: {.spec.rabbitmqClusterReference.namespace: ""}}
          match: {name: $(.spec.rabbitmqClusterReference.name)}
          otherwise: Skip
      destroys:
        - {what: its messages in RabbitMQ, unless: {fields: {.spec.deletionPolicy: retain}}}
      keep: "set `spec.deletionPolicy: retain`"
      source: &topology-source
        <<: *source
        repository: rabbitmq/messaging-topology-operator
        commit: e736e2d
        files: [internal/controller/topology_controller.go, internal/controller/queue_controller.go, internal/controller/utils.go]
  - metadata: {name: rabbitmq-other-kinds}
    spec:
      target: {apiVersion: rabbitmq.com/v1beta1, kind: "*"}
      finalizer: deletion.finalizers.*.rabbitmq.com
      controller: *topology
      forcing: *forcing
      needs: *cluster
      destroys:
        - {what: its definition in RabbitMQ, data: false, unless: {fields: {.spec.deletionPolicy: retain}}}
      source: *topology-source
