apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mirrors.lastrites.dev
  labels:
    app.kubernetes.io/name: lastrites
spec:
  group: lastrites.dev
  scope: Cluster
  names:
    kind: Mirror
    plural: mirrors
    singular: mirror
    categories:
      - lastrites
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Source
          type: string
          jsonPath: .spec.source.kind
        - name: Connected
          type: string
          jsonPath: .status.conditions[?(@.type=="Connected")].status
        - name: Sources
          type: integer
          jsonPath: .status.sources
        - name: Copies
          type: integer
          jsonPath: .status.copies
        - name: Held
          type: integer
          jsonPath: .status.heldSources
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
                source:
                  type: object
                  properties:
                    kubeconfigSecretRef:
                      type: object
                      properties:
                        namespace:
                          type: string
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        key:
                          default: kubeconfig
                          type: string
                          minLength: 1
                          maxLength: 253
                      required:
                        - namespace
                        - name
                      description: "The Secret, in this cluster, with the hub's kubeconfig. It must hold its credentials itself: no exec plugin and no file path. It is held until the Mirror is gone; rotate it by updating it."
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
                    namespace:
                      description: "Only this namespace of the hub. Default: all."
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    selector:
                      description: Only objects with these labels. One that stops matching loses its copy.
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
                  required:
                    - kubeconfigSecretRef
                    - apiVersion
                    - kind
                  description: The objects on the hub that are mirrored.
                  x-kubernetes-validations:
                    - rule: self.kind == oldSelf.kind && self.apiVersion.find('^.*/') == oldSelf.apiVersion.find('^.*/')
                      message: the source's kind cannot be changed
                    - rule: "(has(self.__namespace__) ? self.__namespace__ : '') == (has(oldSelf.__namespace__) ? oldSelf.__namespace__ : '')"
                      message: the source's namespace cannot be changed
                copy:
                  description: What a source becomes in this cluster, under the same name and namespace.
                  type: object
                  properties:
                    apiVersion:
                      description: "Group and version. Default: the source's."
                      type: string
                      maxLength: 317
                      pattern: ^([a-z0-9.-]+\/)?[a-z0-9]+$
                    kind:
                      description: "Default: the source's."
                      type: string
                      maxLength: 63
                      pattern: ^[A-Za-z][A-Za-z0-9-]*$
                    omit:
                      description: Paths, such as .spec.replicas, that are not copied and are left to this cluster. With .status, no status flows back.
                      maxItems: 64
                      type: array
                      items:
                        type: string
                        maxLength: 512
                        pattern: ^\.
                companions:
                  description: Objects that are copied from a source's namespace, and live as long as any source of any Mirror needs them.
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
                      name:
                        type: string
                        minLength: 1
                        maxLength: 512
                        pattern: ^([^$]|\$+[^$(]|\$+\((name|namespace|uid|\.[^)]+)\))*\$*$
                        description: "Its name. Placeholders: $(name), $(namespace), $(uid), or a path in the source such as $(.spec.secrets[*].name), which names one for each element. An empty value names none."
                      if:
                        description: Only for sources whose fields match.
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
                      ifNot:
                        description: Only for sources whose fields do not match.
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
                      - name
                retiredFinalizers:
                  description: An older agent's finalizers. They come off a source together with ours, after its teardown.
                  maxItems: 16
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 317
                    description: A finalizer's name.
                    x-kubernetes-validations:
                      - rule: "!self.matches('^(kubernetes|orphan|foregroundDeletion|([^/]*[.])?(kubernetes[.]io|k8s[.]io|lastrites[.]dev)(/.*)?)$')"
                        message: this finalizer is Kubernetes' own, or lastrites', and cannot be taken over
                adopt:
                  description: Selects, by label or annotation, the copies and companions that an older agent made. Only an object that a source names is taken over, and none that has a controller or whose deletion would destroy data.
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
                missingNamespace:
                  default: Wait
                  description: "When this cluster lacks a source's namespace. Wait: report it. Create: create it; it is never deleted."
                  type: string
                  enum:
                    - Wait
                    - Create
                deletionPolicy:
                  default: Orphan
                  description: What deleting the Mirror does to copies and companions. Either way its finalizers come off the hub.
                  type: string
                  enum:
                    - Orphan
                    - Delete
              required:
                - source
              description: What to mirror, and from where.
              x-kubernetes-validations:
                - rule: "(has(self.copy) && has(self.copy.kind) ? self.copy.kind : self.source.kind) == (has(oldSelf.copy) && has(oldSelf.copy.kind) ? oldSelf.copy.kind : oldSelf.source.kind) && (has(self.copy) && has(self.copy.apiVersion) ? self.copy.apiVersion : self.source.apiVersion).find('^.*/') == (has(oldSelf.copy) && has(oldSelf.copy.apiVersion) ? oldSelf.copy.apiVersion : oldSelf.source.apiVersion).find('^.*/')"
                  message: the copy's kind cannot be changed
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
                  description: "Connected: the hub answers, accepts the credential, serves the kind and is the cluster on record; while false, nothing is changed. Ready: every source is mirrored in full."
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
                hub:
                  description: The uid of the hub's kube-system namespace. No other cluster is taken for it.
                  type: string
                finalizer:
                  description: The finalizer on the sources.
                  type: string
                sources:
                  description: Objects on the hub that match the selector.
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                copies:
                  description: Copies in this cluster.
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                companions:
                  description: Companions in this cluster that this Mirror needs.
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                companionStates:
                  description: "How each companion stands: up to 50, starting with those that are not Mirrored."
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
                      reason:
                        type: string
                      message:
                        type: string
                    required:
                      - object
                      - reason
                warnings:
                  description: Parts of the spec that cannot mean what they seem to.
                  type: array
                  items:
                    type: string
                heldSources:
                  description: Sources whose teardown is waiting.
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                held:
                  description: Up to ten of them, with what each waits for.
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
                      - reason
                      - message
                failingSources:
                  description: Sources that are not mirrored in full.
                  type: integer
                  minimum: -9007199254740991
                  maximum: 9007199254740991
                problems:
                  description: Up to ten of the reasons.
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
                      - reason
                      - message
                companionKinds:
                  description: The kinds of which there may be companions. The operator cleans up by this record.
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
                    required:
                      - apiVersion
                      - kind
                heldSecrets:
                  description: The kubeconfig Secrets that may carry this Mirror's finalizer.
                  type: array
                  items:
                    type: object
                    properties:
                      namespace:
                        type: string
                      name:
                        type: string
                    required:
                      - namespace
                      - name
          required:
            - spec
          description: Keeps copies of a hub cluster's objects in this cluster, and tears them down in order across both.
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 63
              message: the name becomes a label's value, so it has at most 63 characters
