# Lets the claims in a namespace that is labelled tier=staging be deleted, and keeps their disks for a week.
apiVersion: lastrites.dev/v1alpha1
kind: Protection
metadata:
  name: staging-disks
spec:
  target:
    apiVersion: v1
    kind: PersistentVolumeClaim
    namespaceSelector: { matchLabels: { tier: staging } }
  onDelete: Retain
  retainFor: 168h
