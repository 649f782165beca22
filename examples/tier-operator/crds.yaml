apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tiers.tiers.example.com
spec:
  group: tiers.example.com
  scope: Cluster
  names: { kind: Tier, plural: tiers }
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [quota]
              properties:
                quota: { type: object, additionalProperties: { type: string } }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: spaces.tiers.example.com
spec:
  group: tiers.example.com
  scope: Namespaced
  names: { kind: Space, plural: spaces }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [tierName]
              properties:
                tierName: { type: string }
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }
