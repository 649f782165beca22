# No image is published: build one from the Dockerfile, and name it here.
image:
  repository: lastrites
  # Default: the chart's appVersion.
  tag: ""
  # sha256:…, in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# For each shard. One leads, and the others stand by.
replicas: 2

# Name to label selector. Each gets a Deployment and a Lease, and takes the DeletionRules and Mirrors that it selects.
# Every rule must match exactly one, as with {east: region=east, rest: region!=east}. Default: one that takes all.
shards: {}

# debug, info, warn or error.
logLevel: info

resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 512Mi}

env: []
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

# How long the Job of `helm uninstall` may take. Raise it together with Helm's --timeout.
uninstallSeconds: 300

# These two need the Prometheus operator's definitions. The labels are for its selectors.
podMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
