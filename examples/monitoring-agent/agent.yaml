apiVersion: monitoring.example.com/v1
kind: Agent
metadata:
  name: metrics
spec:
  image: example.com/agent:1.0
  autoscaling: { maxReplicas: 3 }
  disruptionBudget: { maxUnavailable: 1 }
