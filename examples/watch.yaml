# Watches the cluster from inside, and serves metrics and the report on port 9090, with no authentication.
# Set the image, which baseline.Dockerfile makes. The role is in watch-role.yaml.
apiVersion: v1
kind: ServiceAccount
metadata: {name: schedrift-watch, namespace: monitoring}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: schedrift-watch}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: schedrift}
subjects: [{kind: ServiceAccount, name: schedrift-watch, namespace: monitoring}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: schedrift-watch, namespace: monitoring}
spec:
  replicas: 1
  selector: {matchLabels: {app.kubernetes.io/name: schedrift-watch}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: schedrift-watch}
    spec:
      serviceAccountName: schedrift-watch
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: watch
          image: registry.example.com/schedrift-baseline:1
          command: [schedrift, watch, --baseline, /etc/schedrift/baseline.yaml, --listen, ":9090"]
          ports: [{name: http, containerPort: 9090}]
          # A restart does not bring the API server back, so only readiness fails while the cluster cannot be seen.
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: schedrift-watch
  namespace: monitoring
  labels: {app.kubernetes.io/name: schedrift-watch}
spec:
  selector: {app.kubernetes.io/name: schedrift-watch}
  ports: [{name: http, port: 9090, targetPort: http}]
  # The metrics and the page that say "stale" matter most when the pod is not ready.
  publishNotReadyAddresses: true
