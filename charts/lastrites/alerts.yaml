# Example alerts, as a Prometheus rule file. They expect the operator's Pods to be scraped as the job "lastrites".
groups:
  - name: lastrites
    rules:
      - alert: LastritesDown
        expr: absent(leader_election_master_status{job="lastrites"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No lastrites operator is running, so deletions of guarded objects hang
      - alert: LastritesNoLeader
        expr: max by (name) (leader_election_master_status{job="lastrites"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Nobody holds the Lease {{ $labels.name }}, so deletions of guarded objects hang"
      - alert: LastritesRuleNotReady
        expr: max by (rule) (lastrites_rule_ready) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "DeletionRule {{ $labels.rule }} is not ready"
          description: "For the reason: kubectl get deletionrule {{ $labels.rule }} -o wide"
      - alert: LastritesMirrorNotReady
        expr: max by (mirror) (lastrites_mirror_ready) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Mirror {{ $labels.mirror }} is not ready"
          description: "For the reason: kubectl describe mirror {{ $labels.mirror }}"
      - alert: LastritesProtectionNotReady
        expr: max by (protection) (lastrites_protection_ready) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Protection {{ $labels.protection }} is not ready, and may not protect all of its targets"
          description: "For the reason: kubectl describe protection {{ $labels.protection }}"
      - alert: LastritesLongHold
        expr: max by (rule) (lastrites_rule_oldest_hold_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "DeletionRule {{ $labels.rule }} has held a deletion for {{ $value | humanizeDuration }}"
          description: "For what it waits: kubectl lastrites why"
      - alert: LastritesDeadlineExceeded
        expr: max by (rule) (lastrites_rule_overdue_objects) > 0
        labels: {severity: warning}
        annotations:
          summary: "DeletionRule {{ $labels.rule }} holds {{ $value }} deletions past its deadline"
          description: "For what they wait: kubectl lastrites why"
      - alert: LastritesFailing
        expr: sum by (controller) (rate(controller_runtime_reconcile_errors_total{job="lastrites"}[5m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "The work of {{ $labels.controller }} keeps failing"
          description: The operator's log names the objects.
      - alert: LastritesBacklog
        expr: min_over_time(workqueue_depth{job="lastrites"}[15m]) > 100
        labels: {severity: warning}
        annotations:
          summary: "The queue of {{ $labels.controller }} does not drain, so new objects are guarded late"
