apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: crossplane-managed-resource}
    spec:
      target: {apiVersion: "*", kind: "*"}
      finalizer: finalizer.managedresource.crossplane.io
      controller: &provider {name: its Crossplane provider}
      forcing: {cost: the external resource is left behind}
      needs:
        - kind: ProviderConfig
          match: {name: $(.spec.providerConfigRef.name)}
          if: {fields: {.spec.providerConfigRef.kind: "", .spec.deletionPolicy: [Delete, ""], ".spec.managementPolicies[*]": ["*", Delete, ""]}}
        - kind: $(.spec.providerConfigRef.kind)
          match: {name: $(.spec.providerConfigRef.name)}
          if: &deletes {fields: {.spec.deletionPolicy: [Delete, ""], ".spec.managementPolicies[*]": ["*", Delete, ""]}}
      destroys:
        - {what: the external resource that it manages, when: *deletes}
        # An explicit Delete among the management policies wins over Orphan.
        - {what: the external resource that it manages, when: {fields: {".spec.managementPolicies[*]": Delete}}}
      keep: "set `spec.deletionPolicy: Orphan` and take any Delete out of `spec.managementPolicies`, or set those to `[Observe]`"
      paused:
        - &paused {annotation: crossplane.io/paused=true}
        - when: {fields: {".status.conditions[*].reason": ReconcilePaused}}
          unless: {fields: {.metadata.annotations.crossplane\.io/paused: "true"}}
          remedy: Give it `spec.managementPolicies` again, since an empty list pauses it.
      wayOut:
        how: let the provider only observe it, and the provider releases it without calling the external API
        cost: the external resource is left behind
        patch: {spec: {managementPolicies: [Observe]}}
      source: &runtime
        project: Crossplane
        repository: crossplane/crossplane-runtime
        commit: 4e7ed235
        files: [pkg/reconciler/managed/reconciler.go, pkg/reconciler/managed/policies.go, pkg/reconciler/providerconfig/reconciler.go]
        checked: Read
      unconfirmed: A provider that runs without management policies ignores them, and a provider's flags are not read.
  - metadata: {name: crossplane-provider-config}
    spec:
      target: {apiVersion: "*", kind: "*ProviderConfig"}
      finalizer: in-use.crossplane.io
      role: Guard
      controller: *provider
      forcing: {cost: "the resources that use it lose their credentials, and hang in turn"}
      waitsFor:
        # Each use is recorded in a ProviderConfigUsage, which the managed resource owns.
        - via:
            kind: "*ProviderConfigUsage"
            matchAny:
              - labels: {crossplane.io/provider-config: $(name), crossplane.io/provider-config-kind: $(.kind)}
              - labels: {crossplane.io/provider-config: $(name)}
                fields: {.metadata.labels.crossplane\.io/provider-config-kind: ""}
          apiVersion: $(.metadata.ownerReferences[0].apiVersion)
          kind: $(.metadata.ownerReferences[0].kind)
          match: {name: "$(.metadata.ownerReferences[0].name)"}
      source: *runtime
  - metadata: {name: crossplane-claim}
    spec:
      target: {apiVersion: "*", kind: "*"}
      finalizer: finalizer.apiextensions.crossplane.io
      controller: &controller {name: Crossplane, programs: [crossplane]}
      forcing: {cost: the composite and all that it made are left behind}
      takes:
        - &composite
          apiVersion: $(.spec.resourceRef.apiVersion)
          kind: $(.spec.resourceRef.kind)
          match: {name: $(.spec.resourceRef.name), fields: {.spec.claimRef.name: $(name), .spec.claimRef.namespace: $(namespace)}}
          if: {fields: {.spec.compositeDeletePolicy: Foreground}}
          propagation: Foreground
        - <<: *composite
          if: {fields: {.spec.compositeDeletePolicy: [Background, ""]}}
          propagation: Background
          wait: false
      paused: *paused
      source: &source
        <<: *runtime
        repository: crossplane/crossplane
        commit: 2d040d2da
        files:
          - internal/controller/apiextensions/claim/reconciler.go
          - internal/controller/apiextensions/composite/reconciler.go
          - internal/controller/apiextensions/definition/reconciler.go
          - internal/controller/apiextensions/offered/reconciler.go
          - internal/controller/protection/usage/reconciler.go
  - metadata: {name: crossplane-composite}
    spec:
      target: {apiVersion: "*", kind: "*"}
      finalizer: composite.apiextensions.crossplane.io
      controller: *controller
      forcing: {cost: "the collector still deletes what it composed, and connection details published elsewhere may stay"}
      paused: *paused
      source: *source
  - metadata: {name: crossplane-definition}
    spec:
      target: &definition {apiVersion: apiextensions.crossplane.io/v1, kind: CompositeResourceDefinition}
      finalizer: defined.apiextensions.crossplane.io
      controller: *controller
      forcing: &stranded {cost: its instances are left with no controller}
      takes:
        - {apiVersion: $(.spec.group)/*, kind: $(.spec.names.kind)}
      source: *source
  - metadata: {name: crossplane-definition-claims}
    spec:
      target: *definition
      finalizer: offered.apiextensions.crossplane.io
      controller: *controller
      forcing: *stranded
      takes:
        - {apiVersion: $(.spec.group)/*, kind: $(.spec.claimNames.kind)}
      source: *source
  - metadata: {name: crossplane-usage}
    spec:
      target: {apiVersion: "*.crossplane.io/*", kind: [Usage, ClusterUsage]}
      finalizer: usage.apiextensions.crossplane.io
      role: Guard
      controller: *controller
      forcing: {cost: what it protects can be deleted while in use}
      waitsFor:
        # Only a Usage that a composite made waits for the object that uses.
        - apiVersion: $(.spec.by.apiVersion)
          kind: $(.spec.by.kind)
          via: {kind: [Usage, ClusterUsage], match: {name: $(name), labels: {crossplane.io/composite: "*"}, fields: {.metadata.uid: $(uid)}}}
          match: {name: $(.spec.by.resourceRef.name)}
      takes:
        - apiVersion: $(.spec.of.apiVersion)
          kind: $(.spec.of.kind)
          if: {fields: {.spec.replayDeletion: "true"}}
          match: {name: $(.spec.of.resourceRef.name)}
          unless: {fields: {.metadata.annotations.usage\.crossplane\.io/deletion-attempt-with-policy: ""}}
          wait: false
      source: *source
