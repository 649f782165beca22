# Alerts for `lastrites monitor`, as a Prometheus rule file. Scrape the monitor with honor_labels: true, or else the
# stuck object's namespace is in the label exported_namespace.
groups:
  - name: lastrites-monitor
    rules:
      # The second half stands in for `for: 5m`, which would start again whenever the code or the culprit changes.
      - alert: LastritesDeletionStuck
        expr: >-
          max by (kind, group, namespace, exported_namespace, name, code, culprit) (lastrites_stuck_seconds) > 900
          and on (kind, group, namespace, exported_namespace, name) lastrites_stuck_seconds offset 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.kind }} {{ $labels.name }} was deleted {{ $value | humanizeDuration }} ago, and is stuck:
            {{ $labels.code }}, at {{ $labels.culprit }}
          # A name can hold any character, so it is quoted for the shell.
          description: >-
            To see why: kubectl lastrites why
            '{{ $labels.kind }}{{ with $labels.group }}.{{ . }}{{ end }}/{{ reReplaceAll "'" "'\\''" $labels.name }}'
            {{- with or $labels.exported_namespace $labels.namespace }} -n {{ . }}{{ end }}
      - alert: LastritesStuckSeriesDropped
        expr: max(lastrites_stuck_series_dropped) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} stuck deletions are over the monitor's --max-series, and have no alert of their own"
          description: "To see them all: kubectl lastrites why"
      - alert: LastritesMonitorBlind
        expr: absent(lastrites_monitor_ready == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No lastrites monitor is running and can read the cluster, so a stuck deletion raises no alert
          description: "Read the monitor's log. To see what is stuck: kubectl lastrites why"
      - alert: LastritesResourceUnread
        expr: >-
          max by (resource) (lastrites_resource_gap{reason!~"Skipped|Withheld"}) and on () lastrites_monitor_ready == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The lastrites monitor cannot read {{ $labels.resource }}, and may miss a stuck deletion"
          description: "The monitor's log has the reason. To see what is stuck: kubectl lastrites why"
