apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: strimzi-topic}
    spec:
      target: {apiVersion: kafka.strimzi.io/v1, kind: KafkaTopic}
      finalizer: strimzi.io/topic-operator
      controller: {name: Strimzi's Topic Operator, programs: [entity-operator, topic-operator]}
      forcing: {cost: the topic and its messages stay in Kafka}
      needs:
        - {kind: Kafka, match: {name: $(.metadata.labels.strimzi\.io/cluster), namespace: "*"}}
      destroys:
        - {what: the Kafka topic and its messages, unless: {fields: {.metadata.annotations.strimzi\.io/managed: "false"}}}
      keep: annotate it strimzi.io/managed=false, and wait for `status.observedGeneration` to catch up
      wayOut:
        how: mark it as unmanaged, and the Topic Operator releases it without deleting the topic
        cost: the topic and its messages stay in Kafka
        patch: {metadata: {annotations: {strimzi.io/managed: "false"}}}
      source: &source
        project: Strimzi
        repository: strimzi/strimzi-kafka-operator
        commit: 8541da1e33
        files:
          - topic-operator/src/main/java/io/strimzi/operator/topic/KubernetesHandler.java
          - api/src/main/java/io/strimzi/api/kafka/model/kafka/PersistentClaimStorage.java
        checked: Read
      unconfirmed: The Topic Operator usually runs as part of its Kafka. A standalone one needs no Kafka object.
  - metadata: {name: strimzi-kafka}
    spec:
      target: {apiVersion: kafka.strimzi.io/v1, kind: [Kafka, KafkaNodePool]}
      controller: {name: Strimzi, programs: [strimzi-cluster-operator]}
      keep: "set `deleteClaim: false` in its storage"
      source: *source
