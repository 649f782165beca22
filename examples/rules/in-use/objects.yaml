apiVersion: v1
kind: Namespace
metadata: {name: toolchain}
---
apiVersion: toolchain.dev.openshift.com/v1alpha1
kind: NSTemplateTier
metadata: {name: base, namespace: toolchain}
spec:
  namespaces: [{templateRef: base-dev-1}]
---
apiVersion: toolchain.dev.openshift.com/v1alpha1
kind: Space
metadata: {name: alice, namespace: toolchain}
spec: {tierName: base}
---
# On its way to another tier: the label shows that it still runs on base.
apiVersion: toolchain.dev.openshift.com/v1alpha1
kind: Space
metadata:
  name: bob
  namespace: toolchain
  labels: {toolchain.dev.openshift.com/base-tier-hash: 5d41402a}
spec: {tierName: large}
