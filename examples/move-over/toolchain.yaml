# Replaces the deletion code of the toolchain host operator's NSTemplateTier controller.
# The operator's other kinds use a finalizer of the same name, which this rule does not touch.
# The old code deleted a dropped tier's templates at once. This rule keeps them until no Space uses the tier, and it also
# deletes them when a person deletes a bundled tier.
# Confine the first sync's --adopt-selector to tiers: earlier revisions of a shipped tier's templates have the annotation
# too, and Spaces may still use them.
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata:
  name: tier-in-use
spec:
  finalizer: finalizer.toolchain.dev.openshift.com
  target: { apiVersion: toolchain.dev.openshift.com/v1alpha1, kind: NSTemplateTier }
  dependents:
    # A Space that is moving to another tier keeps the old tier's label until it has arrived.
    - apiVersion: toolchain.dev.openshift.com/v1alpha1
      kind: Space
      matchAny:
        - labels: { toolchain.dev.openshift.com/$(name)-tier-hash: "*" }
        - fields: { .spec.tierName: $(name) }
    - apiVersion: toolchain.dev.openshift.com/v1alpha1
      kind: TierTemplate
      onDelete: Cascade
      match:
        fields:
          .spec.tierName: $(name)
          .metadata.annotations.toolchain\.dev\.openshift\.com/bundled-with: host-operator
