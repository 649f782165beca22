apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agents.monitoring.example.com
spec:
  group: monitoring.example.com
  scope: Namespaced
  names: { kind: Agent, plural: agents }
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
              required: [image]
              properties:
                image: { type: string }
                autoscaling:
                  type: object
                  required: [maxReplicas]
                  properties:
                    maxReplicas: { type: integer, minimum: 1 }
                disruptionBudget:
                  type: object
                  required: [maxUnavailable]
                  properties:
                    maxUnavailable: { type: integer, minimum: 0 }
            status: { type: object, x-kubernetes-preserve-unknown-fields: true }
