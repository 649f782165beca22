# For the hub: a source, and the two companions that it names.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: v1
kind: Secret
metadata: { namespace: shop, name: orders-login }
stringData: { password: only-an-example }
---
apiVersion: v1
kind: Service
metadata: { namespace: shop, name: orders-grpc }
spec:
  selector: { database: orders }
  ports: [{ name: grpc, port: 2135 }]
---
apiVersion: db.example.com/v1
kind: RemoteNodeSet
metadata:
  namespace: shop
  name: orders-east
  labels: { db.example.com/cluster: east }
spec:
  database: orders
  nodes: 3
  secrets: [{ name: orders-login }]
