# ECK puts no finalizer on anything, so it has no hang of its own.
controllers: [elastic-operator]
kinds: [elasticsearch.k8s.elastic.co/v1 Elasticsearch]
objects:
  Elasticsearch/logs:
  PersistentVolumeClaim/logs-0: {owner: Elasticsearch/logs, volume: true}
  Elasticsearch/search: {spec: {volumeClaimDeletePolicy: DeleteOnScaledownOnly}}
  PersistentVolumeClaim/search-0: {labels: {elasticsearch.k8s.elastic.co/cluster-name: search}}
plans:
  - delete: [Elasticsearch/logs, Elasticsearch/search]
    deleted: [PersistentVolumeClaim/logs-0, PersistentVolume/eck-logs-0]
    dataLoss: {PersistentVolume/eck-logs-0: "volumeClaimDeletePolicy: DeleteOnScaledownOnly"}
    kept: {PersistentVolumeClaim/search-0: DeleteOnScaledownOnly}
