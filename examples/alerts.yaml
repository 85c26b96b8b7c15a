# Prometheus rules for the metrics of cronjob.yaml. Scrape the Pushgateway with honor_labels: true.
groups:
  - name: schedrift
    rules:
      - alert: SchedulingDrifted
        expr: schedrift_audit_passed == 0
        labels: {severity: warning}
        annotations:
          summary: A change to the cluster harms a workload. The last Job's log says which.
      - alert: WorkloadCannotRestart
        # One alert for each workload. Alertmanager can route it by its label `owner`.
        expr: schedrift_finding{rule=~"stranded|unschedulable|evicted", severity="error"} > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ or $labels.workload `A workload` }} is down, is evicted, or would find no node ({{ $labels.rule }})."
      - alert: SchedulingAuditStopped
        expr: time() - push_time_seconds{job="schedrift"} > 3 * 3600 or absent(schedrift_audit_passed)
        labels: {severity: warning}
        annotations:
          summary: No audit has finished for three hours, so the other two alerts are blind.
