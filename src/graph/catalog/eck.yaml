apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: eck-elasticsearch}
    spec:
      target: {apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch}
      controller: {name: ECK, programs: [elastic-operator]}
      spares:
        - apiVersion: v1
          kind: PersistentVolumeClaim
          if: {fields: {.spec.volumeClaimDeletePolicy: DeleteOnScaledownOnly}}
          match: {labels: {elasticsearch.k8s.elastic.co/cluster-name: $(name)}}
          reason: volumeClaimDeletePolicy is DeleteOnScaledownOnly
      keep: "set `spec.volumeClaimDeletePolicy: DeleteOnScaledownOnly`"
      source:
        project: ECK
        repository: elastic/cloud-on-k8s
        commit: 7b93383d8
        files: [pkg/controller/elasticsearch/driver/stateful/pvc_owner.go, pkg/apis/elasticsearch/v1/elasticsearch_types.go]
        checked: Read
