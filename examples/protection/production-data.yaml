# Refuses the delete of each claim in a namespace that is labelled tier=production, and of whatever would take such a claim.
apiVersion: lastrites.dev/v1alpha1
kind: Protection
metadata:
  name: production-data
spec:
  target:
    apiVersion: v1
    kind: PersistentVolumeClaim
    namespaceSelector: { matchLabels: { tier: production } }
  message: Ask the storage team first.
