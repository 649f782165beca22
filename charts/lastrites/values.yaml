# No image is published: build one from the Dockerfile, and name it here.
image:
  repository: lastrites
  # Default: the chart's appVersion.
  tag: ""
  # sha256:…, in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Enforces DeletionRules, Mirrors and Protections. replicas, shards, resources, env and Pod affinities are for it alone.
operator:
  enabled: true

# Serves each stuck deletion as a metric. It works with or without the operator.
monitor:
  enabled: false
  # true lets it list and watch every kind, which gives its ServiceAccount the values of all Secrets. With false it may
  # watch Kubernetes' other kinds, ours, and those of apiGroups, such as [cert-manager.io].
  readSecrets: true
  apiGroups: []
  # Resources not to watch, such as [reports.example.com].
  skip: []
  # Write an Event on each stuck object. That adds the right to create Events.
  events: false
  maxSeries: 500
  # With prometheusRule: how old a stuck deletion must be to raise an alert.
  alertAfterSeconds: 900
  # Your DeletionProfiles, as one YAML text: --set-file monitor.profiles=profiles.yaml
  profiles: ""
  # Enough for 100,000 objects.
  resources:
    requests: {cpu: 50m, memory: 256Mi}
    limits: {memory: 512Mi}
  env: []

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
