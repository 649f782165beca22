apiVersion: tiers.example.com/v1
kind: Space
metadata:
  name: dev
spec:
  tierName: large
