# For the hub: a set of database nodes that some other cluster is to run.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: remotenodesets.db.example.com
spec:
  group: db.example.com
  scope: Namespaced
  names: { kind: RemoteNodeSet, plural: remotenodesets }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      additionalPrinterColumns:
        - { name: Nodes, type: integer, jsonPath: .spec.nodes }
        - { name: State, type: string, jsonPath: .status.state }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                database: { type: string }
                nodes: { type: integer }
                secrets:
                  type: array
                  items: { type: object, properties: { name: { type: string } } }
            status:
              type: object
              properties:
                state: { type: string }
