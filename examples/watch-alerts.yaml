# Prometheus rules for the metrics of watch.yaml. While the cluster cannot be seen, only the last one fires.
groups:
  - name: schedrift-watch
    rules:
      - alert: SchedulingDrifted
        expr: schedrift_audit_passed == 0 and schedrift_watch_stale == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A change to the cluster harms a workload. The watch's page says which.
      - alert: WorkloadDownOrCannotRestart
        # One alert for each workload. Alertmanager can route it by its label `owner`.
        expr: >-
          schedrift_finding{rule=~"stranded|unschedulable|evicted", severity="error"} > 0
          and on (job, instance) schedrift_watch_stale == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ or $labels.workload `A workload` }} is down, is evicted, or would find no node ({{ $labels.rule }})."
      - alert: SchedulerDiverges
        expr: schedrift_findings{rule="scheduler-diverges"} > 0 and ignoring (rule, severity) schedrift_watch_stale == 0
        labels: {severity: warning}
        annotations:
          summary: The scheduler no longer places pods as its expected configuration would.
      - alert: SchedulingWatchBlind
        expr: schedrift_watch_stale == 1 or absent(schedrift_watch_stale)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The cluster has not been seen for ten minutes, so the other alerts are blind.
