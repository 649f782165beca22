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
                removeOnly:
                  description: Never add the finalizer, and remove it from the targets that have it. With no dependents it is removed at once, from live targets too. Deleting the rule leaves it in place.
                  type: boolean
                deadline:
                  description: What happens to a target that is held for too long.
                  type: object
                  properties:
                    after:
                      type: string
                      maxLength: 24
                      pattern: ^([0-9]{1,5}[dhms]){1,4}$
                      description: Counted from the target's delete, such as 90s, 1h30m or 7d.
                    then:
                      default: Report
                      description: "Report: raises a condition, an Event and a metric. Release: lets the target go, and records what was left."
                      type: string
                      enum:
                        - Report
                        - Release
                  required:
                    - after
                dryRun:
                  description: Change nothing, and show in status.preview what the rule would cover, hold and delete. It cannot be turned on again once off.
                  type: boolean
              required:
                - target
              description: Which objects depend on a target, and what happens to them when it is deleted.
              x-kubernetes-validations:
                - rule: "has(self.finalizer) ? has(oldSelf.finalizer) && self.finalizer == oldSelf.finalizer : !has(oldSelf.finalizer)"
                  message: finalizer cannot be changed
                - rule: has(self.dependents) && size(self.dependents) > 0 || has(self.awaitDeletionOf) && size(self.awaitDeletionOf) > 0 || self.?removeOnly.orValue(false)
                  message: a rule needs dependents or awaitDeletionOf, unless it is removeOnly
                - rule: "!self.?removeOnly.orValue(false) || has(self.finalizer)"
                  message: "removeOnly needs finalizer: the name to remove"
                - rule: "!self.?dryRun.orValue(false) || oldSelf.?dryRun.orValue(false)"
                  message: "dryRun cannot be turned on again: set suspend to stop deleting, or try the change in a rule with another name"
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
                  description: "Ready: every target has its finalizer and the admission policy is in force. If not, the reason and message say what is missing. DeadlineExceeded: a target is held past the deadline."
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
                overdueTargets:
                  description: Held targets that are past the deadline.
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                released:
                  description: How many targets the deadline has released, and the last ten with what still held them.
                  type: object
                  properties:
                    count:
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                    latest:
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
                  required:
                    - count
                    - latest
                preview:
                  description: "Under dryRun: what the rule would do."
                  type: object
                  properties:
                    targets:
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                      description: Objects that the rule would cover.
                    wouldHold:
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                      description: Targets whose deletion would wait, or be refused.
                    wouldDelete:
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                      description: Dependents that Cascade would delete, if every target were deleted.
                    sample:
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
                          message:
                            type: string
                          wouldDelete:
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
                          - message
                          - wouldDelete
                  required:
                    - targets
                    - wouldHold
                    - wouldDelete
                    - sample
                warnings:
                  description: Parts of the rule that cannot mean what they seem to, each with how to write it.
                  type: array
                  items:
                    type: string
                servedKinds:
                  description: The kinds in dependents and awaitDeletionOf that have been served. A kind that never was may be misspelt, and holds.
                  type: array
                  items:
                    type: string
                awaitedKinds:
                  description: The same for awaitDeletionOf alone.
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
                cascade:
                  description: Since when the rule, its Cascade entries and its admission policy have been in force. It cascades only for later deletes.
                  type: object
                  properties:
                    generation:
                      type: integer
                      minimum: -9007199254740991
                      maximum: 9007199254740991
                    policy:
                      type: string
                    scopes:
                      type: array
                      items:
                        type: object
                        properties:
                          scope:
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
                          since:
                            type: string
                        required:
                          - scope
                          - since
                    entries:
                      type: array
                      items:
                        type: object
                        properties:
                          hash:
                            type: string
                          since:
                            type: string
                        required:
                          - hash
                          - since
                    confirmed:
                      type: array
                      items:
                        type: string
                    deletedAtVersion:
                      type: string
                  required:
                    - generation
                    - policy
                    - scopes
                    - entries
                    - confirmed
                supportedFields:
                  description: Fields that the operator understands, and that its first release would ignore.
                  type: array
                  items:
                    type: string
          required:
            - spec
          description: "A foreign key for Kubernetes: it holds the deletion of its targets until their dependents are gone."
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 63
              message: the name becomes part of a finalizer, so it has at most 63 characters
            - rule: "!has(self.status) || has(self.status) && has(self.status.supportedFields) || !(self.spec.?dryRun.orValue(false) || self.spec.?removeOnly.orValue(false) || has(self.spec.deadline) || has(self.spec.target.when) || has(self.spec.target.unless) || has(self.spec.dependents) && self.spec.dependents.exists(d, has(d.when) || has(d.unless)))"
              message: "this rule uses deadline, dryRun, removeOnly, unless or when, and no operator that understands them has seen it: upgrade or start the operator first"
            - rule: self.spec != oldSelf.spec || !(has(self.spec.finalizer) || has(self.spec.dependents) && self.spec.dependents.exists(d, d.onDelete == 'Cascade')) || has(self.status) && has(self.status.supportedFields) || !(self.spec.?dryRun.orValue(false) || self.spec.?removeOnly.orValue(false) || has(self.spec.deadline) || has(self.spec.target.when) || has(self.spec.target.unless) || has(self.spec.dependents) && self.spec.dependents.exists(d, has(d.when) || has(d.unless)))
              message: "this rule uses deadline, dryRun, removeOnly, unless or when, and no operator that understands them has seen it: upgrade or start the operator first"
            - rule: "!self.spec.?dryRun.orValue(false) || !has(self.status) || !has(self.status.covered) || size(self.status.covered) == 0"
              message: a rule under dryRun covers no object
