# Anyone may delete a tier. It goes when no Space uses it, by a label or by its spec.
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata:
  name: tier-in-use
spec:
  target: {apiVersion: toolchain.dev.openshift.com/v1alpha1, kind: NSTemplateTier}
  dependents:
    - apiVersion: toolchain.dev.openshift.com/v1alpha1
      kind: Space
      matchAny:
        - labels: {toolchain.dev.openshift.com/$(name)-tier-hash: "*"}
        - fields: {.spec.tierName: $(name)}
