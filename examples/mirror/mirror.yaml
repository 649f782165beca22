# For the member, beside a Secret lastrites-system/hub that holds the hub's kubeconfig.
apiVersion: lastrites.dev/v1alpha1
kind: Mirror
metadata:
  name: node-sets
spec:
  source:
    kubeconfigSecretRef: { namespace: lastrites-system, name: hub, key: kubeconfig }
    apiVersion: db.example.com/v1
    kind: RemoteNodeSet
    selector: { matchLabels: { db.example.com/cluster: east } }
  copy: { kind: NodeSet }
  companions:
    - { apiVersion: v1, kind: Secret, name: "$(.spec.secrets[*].name)" }
    - { apiVersion: v1, kind: Service, name: $(.spec.database)-grpc }
  missingNamespace: Create
