apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deletionrules.lastrites.dev
  labels:
    app.kubernetes.io/name: lastrites
spec:
  group: lastrites.dev
  scope: Cluster
  names:
    kind: DeletionRule
    plural: deletionrules
    singular: deletionrule
    shortNames:
      - drule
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
        - name: Targets
          type: integer
          jsonPath: .status.targets
        - name: Held
          type: integer
          jsonPath: .status.heldTargets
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
                  required:
                    - apiVersion
                    - kind
                  description: The objects that get the finalizer.
                  x-kubernetes-validations:
                    - rule: self.kind == oldSelf.kind && self.apiVersion.find('^.*/') == oldSelf.apiVersion.find('^.*/')
                      message: the target's kind cannot be changed
                dependents:
                  description: "What depends on a target. Runs top to bottom: an entry starts when those above it have no objects left."
                  maxItems: 32
                  type: array
                  items:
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
                      match:
                        description: "How a dependent points at the target; all clauses must hold. Placeholders: $(name), $(namespace), $(uid), or a path in the target such as $(.spec.secretName). Without it, every object of the kind in the default namespace is a dependent."
                        type: object
                        properties:
                          namespace:
                            description: "Where dependents live. \"*\" is all. Default: the target's namespace (for a Namespace, itself), else all."
                            type: string
                            minLength: 1
                            maxLength: 512
                            pattern: ^([^$]|\$+[^$(]|\$+\((name|namespace|uid|\.[^)]+)\))*\$*$
                          name:
                            description: The dependent's name.
                            type: string
                            minLength: 1
                            maxLength: 512
                            pattern: ^([^$]|\$+[^$(]|\$+\((name|namespace|uid|\.[^)]+)\))*\$*$
                          labels:
                            description: Label key to value. "*" is any value. Keys can have placeholders too.
                            type: object
                            additionalProperties:
                              type: string
                              maxLength: 512
                              pattern: ^([^$]|\$+[^$(]|\$+\((name|namespace|uid|\.[^)]+)\))*\$*$
                            maxProperties: 16
                          fields:
                            description: Path in the dependent (.a.b, .a[*].b, .a.b\.c) to value. Paths under the same [*] apply to one element. "" matches an absent field.
                            x-kubernetes-validations:
                              - rule: self.all(path, path.startsWith('.'))
                                message: a path starts with a dot, as in .spec.tierName
                            type: object
                            additionalProperties:
                              type: string
                              maxLength: 512
                              pattern: ^([^$]|\$+[^$(]|\$+\((name|namespace|uid|\.[^)]+)\))*\$*$
                            maxProperties: 16
                      matchAny:
                        description: "In place of match: several, of which any may hold."
                        minItems: 1
                        maxItems: 32
                        type: array
                        items:
                          type: object
                          properties:
                            namespace:
                              description: "Where dependents live. \"*\" is all. Default: the target's namespace (for a Namespace, itself), else all."
                              type: string
                              minLength: 1
                              maxLength: 512
                              pattern: ^([^$]|\$+[^$(]|\$+\((name|namespace|uid|\.[^)]+)\))*\$*$
                            name:
                              description: The dependent's name.
                              type: string
                              minLength: 1
                              maxLength: 512
                              pattern: ^([^$]|\$+[^$(]|\$+\((name|namespace|uid|\.[^)]+)\))*\$*$
                            labels:
                              description: Label key to value. "*" is any value. Keys can have placeholders too.
                              type: object
                              additionalProperties:
                                type: string
                                maxLength: 512
                                pattern: ^([^$]|\$+[^$(]|\$+\((name|namespace|uid|\.[^)]+)\))*\$*$
                              maxProperties: 16
                            fields:
                              description: Path in the dependent (.a.b, .a[*].b, .a.b\.c) to value. Paths under the same [*] apply to one element. "" matches an absent field.
                              x-kubernetes-validations:
                                - rule: self.all(path, path.startsWith('.'))
                                  message: a path starts with a dot, as in .spec.tierName
                              type: object
                              additionalProperties:
                                type: string
                                maxLength: 512
                                pattern: ^([^$]|\$+[^$(]|\$+\((name|namespace|uid|\.[^)]+)\))*\$*$
                              maxProperties: 16
                      onDelete:
                        default: Wait
                        description: "Wait: the delete completes when the last dependent is gone. Cascade: deletes the dependents, then waits. Refuse: the delete is rejected while dependents exist."
                        type: string
                        enum:
                          - Wait
                          - Cascade
                          - Refuse
                    required:
                      - apiVersion
                      - kind
                    description: Objects of one kind that depend on the target.
                    x-kubernetes-validations:
                      - rule: "!has(self.match) || !has(self.matchAny)"
                        message: give match or matchAny, not both
                      - rule: "self.onDelete != 'Cascade' || (has(self.matchAny) ? self.matchAny.all(m, (has(m.labels) && m.labels.exists(k, k.contains('$(') || m.labels[k].contains('$(')) || has(m.fields) && m.fields.exists(k, m.fields[k].contains('$(')) || has(m.name) && m.name.contains('$(') && has(self.selector))) : has(self.match) && (has(self.match.labels) && self.match.labels.exists(k, k.contains('$(') || self.match.labels[k].contains('$(')) || has(self.match.fields) && self.match.fields.exists(k, self.match.fields[k].contains('$(')) || has(self.match.name) && self.match.name.contains('$(') && has(self.selector)))"
                        message: "Cascade needs dependents that point at the target: a placeholder in match.labels or match.fields, or in match.name together with a selector"
                awaitDeletionOf:
                  description: The target is also held, before any entry runs, until at least one of these is terminating or gone.
                  maxItems: 16
                  type: array
                  items:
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
                      name:
                        type: string
                        minLength: 1
                        maxLength: 512
                        pattern: ^([^$]|\$+[^$(]|\$+\((name|namespace|uid|\.[^)]+)\))*\$*$
                        description: Its name, with placeholders.
                      namespace:
                        description: "Its namespace, with placeholders. Default: the target's."
                        type: string
                        minLength: 1
                        maxLength: 512
                        pattern: ^([^$]|\$+[^$(]|\$+\((name|namespace|uid|\.[^)]+)\))*\$*$
                    required:
                      - apiVersion
                      - kind
                      - name
                finalizer:
                  description: "Another name for the finalizer, to take over from an existing controller. Default: lastrites.dev/<rule>."
                  x-kubernetes-validations:
                    - rule: "!self.matches('^(kubernetes|orphan|foregroundDeletion|([^/]*[.])?(kubernetes[.]io|k8s[.]io|lastrites[.]dev)(/.*)?)$')"
                      message: this finalizer is Kubernetes' own, or lastrites', and cannot be taken over
                  type: string
                  minLength: 1
                  maxLength: 317
                suspend:
                  description: Keep holding, and delete nothing.
                  type: boolean
              required:
                - target
              description: Which objects depend on a target, and what happens to them when it is deleted.
              x-kubernetes-validations:
                - rule: "has(self.finalizer) ? has(oldSelf.finalizer) && self.finalizer == oldSelf.finalizer : !has(oldSelf.finalizer)"
                  message: finalizer cannot be changed
                - rule: has(self.dependents) && size(self.dependents) > 0 || has(self.awaitDeletionOf) && size(self.awaitDeletionOf) > 0
                  message: a rule needs dependents or awaitDeletionOf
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
                  description: "Ready: every target has its finalizer and the admission policy is in force. If not, the reason and message say what is missing."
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
                  description: Objects that carry the finalizer.
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                heldTargets:
                  description: Targets that are being deleted, and that the rule holds.
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                held:
                  description: The nine oldest holds and the newest, each with up to three of the objects that hold it.
                  type: array
                  items:
                    type: object
                    properties:
                      object:
                        type: object
                        properties:
                          apiVersion:
                            type: string
                          kind:
                            type: string
                          namespace:
                            type: string
                          name:
                            type: string
                          uid:
                            type: string
                        required:
                          - apiVersion
                          - kind
                          - name
                      since:
                        type: string
                      reason:
                        type: string
                      message:
                        type: string
                      heldBy:
                        type: array
                        items:
                          type: object
                          properties:
                            apiVersion:
                              type: string
                            kind:
                              type: string
                            namespace:
                              type: string
                            name:
                              type: string
                            uid:
                              type: string
                          required:
                            - apiVersion
                            - kind
                            - name
                    required:
                      - object
                      - since
                      - reason
                      - message
                      - heldBy
                awaitedKinds:
                  description: The kinds in awaitDeletionOf that have been served. One that never was cannot be resolved, and holds.
                  type: array
                  items:
                    type: string
                covered:
                  description: The scopes under which objects may carry the finalizer. The operator withdraws by this record.
                  type: array
                  items:
                    type: object
                    properties:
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
          required:
            - spec
          description: "A foreign key for Kubernetes: it holds the deletion of its targets until their dependents are gone."
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 63
              message: the name becomes part of a finalizer, so it has at most 63 characters
