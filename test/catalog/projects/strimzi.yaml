controllers: [events-entity-operator]
kinds: [kafka.strimzi.io/v1 Kafka, kafka.strimzi.io/v1 KafkaTopic]
objects:
  Kafka/events:
  KafkaTopic/orders: {finalizers: &held [strimzi.io/topic-operator], labels: &events {strimzi.io/cluster: events}}
  KafkaTopic/audit: {finalizers: *held, labels: *events, annotations: {strimzi.io/managed: "false"}}
plans:
  - {delete: [KafkaTopic/orders, KafkaTopic/audit], dataLoss: {KafkaTopic/orders: strimzi.io/managed=false}}
hang: {delete: [KafkaTopic/orders, Kafka/events], code: DependencyMissing, culprit: Kafka/events}
