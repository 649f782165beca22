controllers: [messaging-topology-operator]
kinds: [rabbitmq.com/v1beta1 RabbitmqCluster, rabbitmq.com/v1beta1 Queue]
objects:
  RabbitmqCluster/broker:
  Queue/orders: {finalizers: &held [deletion.finalizers.queues.rabbitmq.com], spec: {rabbitmqClusterReference: {name: broker}}}
  Queue/audit: {finalizers: *held, spec: {rabbitmqClusterReference: {name: broker}, deletionPolicy: retain}}
plans:
  - {delete: [Queue/orders, Queue/audit], dataLoss: {Queue/orders: "deletionPolicy: retain"}}
  - delete: [Queue/orders, RabbitmqCluster/broker]
    dataLoss: {Queue/orders: its messages}
    leaked: {Queue/orders: RabbitmqCluster rabbitmq/broker}
hang: {stop: true, delete: [Queue/orders], code: ControllerScaledDown, culprit: Deployment/messaging-topology-operator}
