# Stand-ins with no schema, to try the rule where the real definitions are not installed.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: vmagents.operator.victoriametrics.com
spec:
  group: operator.victoriametrics.com
  scope: Namespaced
  names: {kind: VMAgent, plural: vmagents}
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
