# Deleting a CRD deletes every instance at once, so waiting would come too late.
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata:
  name: crd-in-use
spec:
  target: {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, names: [databases.example.com]}
  dependents:
    - {apiVersion: example.com/v1, kind: Database, onDelete: Refuse}
