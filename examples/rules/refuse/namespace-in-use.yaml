# A namespace cannot be deleted while it holds a Database.
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata:
  name: namespace-in-use
spec:
  target: {apiVersion: v1, kind: Namespace}
  dependents:
    - {apiVersion: example.com/v1, kind: Database, onDelete: Refuse}
