apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: protections.lastrites.dev
  labels:
    app.kubernetes.io/name: lastrites
spec:
  group: lastrites.dev
  scope: Cluster
  names:
    kind: Protection
    plural: protections
    singular: protection
    categories:
      - lastrites
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Target
          type: string
          jsonPath: .spec.target.kind
        - name: On Delete
          type: string
          jsonPath: .spec.onDelete
        - name: Targets
          type: integer
          jsonPath: .status.targets
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                target:
                  type: object
                  properties:
                    apiVersion:
                      type: string
                      maxLength: 317
                      pattern: ^([a-z0-9.-]+\/)?[a-z0-9]+$
                      description: Group and version, such as v1 or apps/v1.
                    kind:
                      type: string
                      maxLength: 63
                      pattern: ^[A-Za-z][A-Za-z0-9-]*$
                      description: Kind, such as Secret.
                    selector:
                      description: Only objects with these labels.
                      type: object
                      properties:
                        matchLabels:
                          description: Labels that must all be present with these values.
                          type: object
                          additionalProperties:
                            type: string
                            maxLength: 63
                        matchExpressions:
                          description: Requirements that must all hold.
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                                maxLength: 317
                              operator:
                                type: string
                                enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                              values:
                                type: array
                                items:
                                  type: string
                                  maxLength: 63
                            required:
                              - key
                              - operator
                    namespaceSelector:
                      description: Only objects in namespaces with these labels.
                      type: object
                      properties:
                        matchLabels:
                          description: Labels that must all be present with these values.
                          type: object
                          additionalProperties:
                            type: string
                            maxLength: 63
                        matchExpressions:
                          description: Requirements that must all hold.
                          type: array
                          items:
                            type: object
                            properties:
                              key:
                                type: string
                                maxLength: 317
                              operator:
                                type: string
                                enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                              values:
                                type: array
                                items:
                                  type: string
                                  maxLength: 63
                            required:
                              - key
                              - operator
                    names:
                      description: Only objects with these names.
                      minItems: 1
                      maxItems: 1000
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 253
                    when:
                      description: Only objects whose own fields have these values.
                      type: object
                      properties:
                        fields:
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          minProperties: 1
                          maxProperties: 16
                          description: Path in the object to a value, or to a list of which any value will do. All paths must hold. "" matches an absent field.
                      required:
                        - fields
                    unless:
                      description: No objects whose own fields have these values.
                      type: object
                      properties:
                        fields:
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          minProperties: 1
                          maxProperties: 16
                          description: Path in the object to a value, or to a list of which any value will do. All paths must hold. "" matches an absent field.
                      required:
                        - fields
                  required:
                    - apiVersion
                    - kind
                  description: The objects to protect. Annotating one lastrites.dev/release=<name of the Protection> lifts the Protection for that object.
                  x-kubernetes-validations:
                    - rule: self.kind == oldSelf.kind && self.apiVersion.find('^.*/') == oldSelf.apiVersion.find('^.*/')
                      message: the target's kind cannot be changed
                onDelete:
                  default: Refuse
                  description: "Refuse: rejects the delete of a target and of whatever would take it. Retain, only for claims: lets the delete through and keeps the disk for retainFor. It cannot be changed."
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: "onDelete cannot be changed: make another Protection"
                  type: string
                  enum:
                    - Refuse
                    - Retain
                retainFor:
                  description: "Under Retain: how long the disk of a deleted claim is kept, such as 168h or 7d. Where several Protections cover a claim, the longest time counts."
                  x-kubernetes-validations:
                    - rule: self.matches('[1-9]')
                      message: retainFor must be above zero
                  type: string
                  maxLength: 24
                  pattern: ^([0-9]{1,5}[dhms]){1,4}$
                reach:
                  description: "Under Refuse: how far it follows what would take a target. Namespace, the default: the target's namespace, its owners in that namespace, a volume's claim, and the CRDs of these. Cluster: also owners and deployers outside that namespace, which whoever can edit a target can then make undeletable."
                  type: string
                  enum:
                    - Namespace
                    - Cluster
                message:
                  description: "Under Refuse: text that is added to each refusal, such as whom to ask."
                  type: string
                  minLength: 1
                  maxLength: 512
              required:
                - target
              description: Which objects are protected, and how.
              x-kubernetes-validations:
                - rule: "!(self.onDelete == 'Retain') || self.target.apiVersion == 'v1' && self.target.kind == 'PersistentVolumeClaim'"
                  message: "onDelete: Retain is only for the kind PersistentVolumeClaim"
                - rule: "!(self.onDelete == 'Retain') || has(self.retainFor)"
                  message: "onDelete: Retain needs retainFor, such as 168h"
                - rule: self.onDelete == 'Retain' || !has(self.retainFor)
                  message: "retainFor needs onDelete: Retain"
                - rule: "!(self.onDelete == 'Retain') || !has(self.reach) && !has(self.message)"
                  message: "reach and message are only for onDelete: Refuse"
            status:
              description: What the operator last saw.
              type: object
              properties:
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                conditions:
                  description: "Ready: the Protection is in force for every target. If not, the reason and message say what is missing."
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                      observedGeneration:
                        type: integer
                        minimum: -9007199254740991
                        maximum: 9007199254740991
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                targets:
                  description: Objects that the Protection protects.
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                covered:
                  description: "Under Refuse: objects whose delete is refused. These are the targets and whatever would take a target."
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                retainedVolumes:
                  description: "Under Retain: volumes that the Protection has set to Retain, and whose claims are still there."
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                releasedVolumes:
                  description: "Under Retain: volumes whose claims have gone, and that the Protection keeps until they expire."
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
          required:
            - spec
          description: "Guards objects against the wrong delete: it refuses the delete, or keeps a deleted claim's disk for a while."
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 63
              message: the name becomes the value of a label, so it has at most 63 characters
