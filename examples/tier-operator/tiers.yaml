apiVersion: tiers.example.com/v1
kind: Tier
metadata:
  name: small
spec:
  quota: { pods: "10" }
---
apiVersion: tiers.example.com/v1
kind: Tier
metadata:
  name: large
spec:
  quota: { pods: "100" }
