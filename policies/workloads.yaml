# The custom resources that make pods, and where each keeps its templates and replica counts.
# A policy adds to these under `workloadKinds`; docs/custom-workloads.md explains the keys.

- group: argoproj.io
  kind: Rollout
  plural: rollouts
  pods:
    - template: /spec/template
      templateFrom: /spec/workloadRef
      replicas: [/spec/replicas|1]
      maxSurge: /spec/strategy/canary/maxSurge|25%
      maxUnavailable: /spec/strategy/canary/maxUnavailable|25%
      doublesIf: [/spec/strategy/blueGreen, /spec/strategy/canary/trafficRouting]

- group: apps.kruise.io
  kind: CloneSet
  plural: clonesets
  pods:
    - template: /spec/template
      volumeClaimTemplates: /spec/volumeClaimTemplates
      replicas: [/spec/replicas|1]
      maxSurge: /spec/updateStrategy/maxSurge|0
      maxUnavailable: /spec/updateStrategy/maxUnavailable|20%

- group: apps.kruise.io
  kind: StatefulSet
  plural: statefulsets
  unmodelled: [/spec/reserveOrdinals]
  pods:
    - template: /spec/template
      volumeClaimTemplates: /spec/volumeClaimTemplates
      replicas: [/spec/replicas|1]

- group: apps.openshift.io
  kind: DeploymentConfig
  plural: deploymentconfigs
  pods:
    - template: /spec/template
      replicas: [/spec/replicas|1]
      maxSurge: /spec/strategy/rollingParams/maxSurge
      maxUnavailable: /spec/strategy/rollingParams/maxUnavailable|25%

- group: keda.sh
  kind: ScaledJob
  plural: scaledjobs
  pods:
    - template: /spec/jobTargetRef/template
      replicas: [/spec/jobTargetRef/parallelism|1]
      labels: {scaledjob.keda.sh/name: "{name}"}

- group: serving.knative.dev
  kind: Service
  plural: services
  runsAs: Deployment
  pods:
    - template: /spec/template
      containers:
        - {name: user-container}
        - {name: queue-proxy, defaultRequests: {cpu: 25m}}
      atLeast: /spec/template/metadata/annotations/autoscaling.knative.dev~1min-scale|/spec/template/metadata/annotations/autoscaling.knative.dev~1minScale
      labels: {serving.knative.dev/service: "{name}"}

- group: monitoring.coreos.com
  kind: Prometheus
  plural: prometheuses
  runsAs: StatefulSet
  pods:
    - fieldsAt: /spec
      podLabels: /spec/podMetadata/labels
      containers:
        - {name: prometheus, resources: /spec/resources}
        - {name: config-reloader, defaultRequests: {cpu: 10m, memory: 50Mi}}
      replicas: [/spec/replicas|1, /spec/shards|1]
      labels: {operator.prometheus.io/name: "{name}"}
      otherLabels: {app.kubernetes.io/name: prometheus, app.kubernetes.io/instance: "{name}", prometheus: "{name}"}

- group: monitoring.coreos.com
  kind: Alertmanager
  plural: alertmanagers
  runsAs: StatefulSet
  pods:
    - fieldsAt: /spec
      podLabels: /spec/podMetadata/labels
      containers:
        - {name: alertmanager, resources: /spec/resources, defaultRequests: {memory: 200Mi}}
        - {name: config-reloader, defaultRequests: {cpu: 10m, memory: 50Mi}}
      replicas: [/spec/replicas|1]
      labels: {alertmanager: "{name}"}
      otherLabels: {app.kubernetes.io/name: alertmanager, app.kubernetes.io/instance: "{name}"}

- group: postgresql.cnpg.io
  kind: Cluster
  plural: clusters
  partial: true
  pods:
    - fields:
        /nodeSelector: /spec/affinity/nodeSelector
        /tolerations: /spec/affinity/tolerations
        /affinity/nodeAffinity: /spec/affinity/nodeAffinity
        /affinity/podAffinity: /spec/affinity/additionalPodAffinity
        /affinity/podAntiAffinity: /spec/affinity/additionalPodAntiAffinity
        /topologySpreadConstraints: /spec/topologySpreadConstraints
        /priorityClassName: /spec/priorityClassName
        /schedulerName: /spec/schedulerName
      containers:
        - {name: postgres, resources: /spec/resources}
      replicas: [/spec/instances|1]
      labels: {cnpg.io/cluster: "{name}", cnpg.io/podRole: instance}
      apart:
        topologyKey: /spec/affinity/topologyKey|kubernetes.io/hostname
        requiredIf: /spec/affinity/podAntiAffinityType=required
        unless: /spec/affinity/enablePodAntiAffinity=false

- group: elasticsearch.k8s.elastic.co
  kind: Elasticsearch
  plural: elasticsearches
  runsAs: StatefulSet
  pods:
    - each: /spec/nodeSets
      name: ./name
      template: ./podTemplate
      volumeClaimTemplates: ./volumeClaimTemplates
      containers:
        - {name: elasticsearch, resources: ./resources, defaultRequests: {memory: 2Gi}}
      replicas: [./count|1]
      labels: {elasticsearch.k8s.elastic.co/statefulset-name: "{name}-es-{group}"}
      otherLabels: {elasticsearch.k8s.elastic.co/cluster-name: "{name}"}
      apart:
        topologyKey: kubernetes.io/hostname
        unless: ./podTemplate/spec/affinity

- group: kafka.strimzi.io
  kind: KafkaNodePool
  plural: kafkanodepools
  partial: true
  defaultsFrom: {kind: Kafka, plural: kafkas, label: strimzi.io/cluster, at: /spec/kafka}
  pods:
    - fieldsAt: /spec/template/pod
      podLabels: /spec/template/pod/metadata/labels
      containers:
        - {name: kafka, resources: /spec/resources}
      replicas: [/spec/replicas|1]
      labels: {strimzi.io/pool-name: "{name}"}

- group: ray.io
  kind: RayCluster
  plural: rayclusters
  embeddedIn: {RayJob: /spec/rayClusterSpec, RayService: /spec/rayClusterConfig}
  pods:
    - name: headgroup
      template: /spec/headGroupSpec/template
      replicas: ["1"]
      labels: {ray.io/cluster: "{name}", ray.io/group: "{group}"}
    - each: /spec/workerGroupSpecs
      name: ./groupName
      template: ./template
      replicas: [./replicas|0, ./numOfHosts|1]
      atLeast: ./minReplicas
      atMost: ./maxReplicas
      labels: {ray.io/cluster: "{name}", ray.io/group: "{group}"}

- group: kubeflow.org
  kind: PyTorchJob
  plural: pytorchjobs
  finishes: true
  pods:
    - each: /spec/pytorchReplicaSpecs
      directOwner: true
      template: ./template
      replicas: [./replicas|1]
      labels: {training.kubeflow.org/job-name: "{name}", training.kubeflow.org/replica-type: "{group}"}

- group: jobset.x-k8s.io
  kind: JobSet
  plural: jobsets
  finishes: true
  unmodelled: [/metadata/annotations/alpha.jobset.sigs.k8s.io~1exclusive-topology]
  pods:
    - each: /spec/replicatedJobs
      name: ./name
      template: ./template/spec/template
      replicas: [./replicas|1, ./template/spec/parallelism|1]
      labels: {jobset.sigs.k8s.io/jobset-name: "{name}", jobset.sigs.k8s.io/replicatedjob-name: "{group}"}

- group: leaderworkerset.x-k8s.io
  kind: LeaderWorkerSet
  plural: leaderworkersets
  unmodelled: [/metadata/annotations/leaderworkerset.sigs.k8s.io~1exclusive-topology]
  pods:
    - name: leader
      template: /spec/leaderWorkerTemplate/leaderTemplate|/spec/leaderWorkerTemplate/workerTemplate
      replicas: [/spec/replicas|1]
      labels: {leaderworkerset.sigs.k8s.io/name: "{name}", leaderworkerset.sigs.k8s.io/worker-index: "0"}
    - name: worker
      template: /spec/leaderWorkerTemplate/workerTemplate
      replicas: [/spec/replicas|1, /spec/leaderWorkerTemplate/size|1]
      except: /spec/replicas|1
      labels: {leaderworkerset.sigs.k8s.io/name: "{name}"}

- group: sparkoperator.k8s.io
  kind: SparkApplication
  plural: sparkapplications
  partial: true
  finishes: true
  pods:
    - name: driver
      template: /spec/driver/template
      fieldsAt: /spec/driver
      fields: {/nodeSelector: /spec/driver/nodeSelector|/spec/nodeSelector}
      containers:
        - {name: spark-kubernetes-driver, sparkRole: /spec/driver}
      replicas: ["1"]
      labels: {sparkoperator.k8s.io/app-name: "{name}", spark-role: "{group}"}
    - name: executor
      template: /spec/executor/template
      fieldsAt: /spec/executor
      fields: {/nodeSelector: /spec/executor/nodeSelector|/spec/nodeSelector}
      containers:
        - {name: spark-kubernetes-executor, sparkRole: /spec/executor}
      replicas: [/spec/executor/instances|1]
      labels: {sparkoperator.k8s.io/app-name: "{name}", spark-role: "{group}"}
