apiVersion: v2
name: lastrites
description: Foreign keys for Kubernetes. The operator that enforces DeletionRules, Mirrors and Protections, and a monitor of stuck deletions.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
