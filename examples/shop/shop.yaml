# The namespace of "Five minutes in the sandbox": a disk, and an operator that runs beside the object that it cleans up.
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: disk-7
  annotations: {pv.kubernetes.io/provisioned-by: disks.example.com}
spec:
  storageClassName: ssd
  accessModes: [ReadWriteOnce]
  capacity: {storage: 200Gi}
  persistentVolumeReclaimPolicy: Delete
  csi: {driver: disks.example.com, volumeHandle: disk-7}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: database, namespace: shop}
spec:
  storageClassName: ssd
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 200Gi}}
  volumeName: disk-7
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: queue-operator, namespace: shop}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: queue-operator}
rules: [{apiGroups: [example.com], resources: [queues], verbs: [get, list, watch, patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: queue-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: queue-operator}
subjects: [{kind: ServiceAccount, name: queue-operator, namespace: shop}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: queue-operator, namespace: shop}
spec:
  selector:
    matchLabels: {app: queue-operator}
  template:
    metadata:
      labels: {app: queue-operator}
    spec:
      serviceAccountName: queue-operator
      containers: [{name: operator, image: example.com/queue-operator:1}]
---
apiVersion: example.com/v1
kind: Queue
metadata:
  name: orders
  namespace: shop
  # A real operator would add this itself.
  finalizers: [example.com/drain]
