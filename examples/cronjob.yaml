# Audits the cluster from inside every hour, and sends the metrics to a Pushgateway.
# Set the image, which baseline.Dockerfile makes, and PUSHGATEWAY. docs/ci.md has the commands.
apiVersion: v1
kind: ServiceAccount
metadata: {name: schedrift, namespace: monitoring}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: schedrift}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: schedrift}
subjects: [{kind: ServiceAccount, name: schedrift, namespace: monitoring}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: schedrift, namespace: monitoring}
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 900
      template:
        spec:
          serviceAccountName: schedrift
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: audit
              image: registry.example.com/schedrift-baseline:1
              workingDir: /work
              command: [sh, -ec]
              # Exit 1 is a finding, which the alert reports. Only exit 2 fails the Job.
              args:
                - |
                  schedrift audit --baseline "$BASELINE" --report prometheus=metrics || [ $? = 1 ]
                  curl -fsS -X PUT --data-binary @metrics "$PUSHGATEWAY/metrics/job/schedrift"
              env:
                - {name: BASELINE, value: /etc/schedrift/baseline.yaml}
                - {name: PUSHGATEWAY, value: "http://pushgateway.monitoring:9091"}
              resources:
                requests: {cpu: 500m, memory: 256Mi}
                limits: {memory: 1Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: work, mountPath: /work}
          volumes:
            - {name: work, emptyDir: {}}
