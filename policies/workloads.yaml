# The custom resources that make pods, and what each operator adds to them. Running pods overrule these rows.
# A policy adds to them under `workloadKinds`; docs/custom-workloads.md explains the keys.
#
# The comment on each row names the operator's source that it follows.

# argoproj/argo-rollouts: utils/replicaset/{replicaset,canary}.go, utils/defaults/defaults.go
- group: argoproj.io
  kind: Rollout
  plural: rollouts
  irrelevant: [/spec/strategy/canary/steps]
  pods:
    - template: /spec/template
      templateFrom: /spec/workloadRef
      replicas: [/spec/replicas|1]
      maxSurge: /spec/strategy/canary/maxSurge|25%
      maxUnavailable: /spec/strategy/canary/trafficRouting?0|/spec/strategy/canary/maxUnavailable|25%
      doublesIf:
        - /spec/strategy/blueGreen
        - /spec/strategy/canary/trafficRouting & !/spec/strategy/canary/dynamicStableScale=true
      # antiAffinity keeps a new revision off the nodes of the stable one.
      edits:
        - if: /spec/strategy/*/antiAffinity/requiredDuringSchedulingIgnoredDuringExecution
          append:
            /spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution: &other-revisions
              topologyKey: kubernetes.io/hostname
              labelSelector: "{/spec/selector}"
              mismatchLabelKeys: [rollouts-pod-template-hash]
        - if: /spec/strategy/*/antiAffinity/preferredDuringSchedulingIgnoredDuringExecution
          append:
            /spec/affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution:
              weight: "{/spec/strategy/canary/antiAffinity/preferredDuringSchedulingIgnoredDuringExecution/weight|/spec/strategy/blueGreen/antiAffinity/preferredDuringSchedulingIgnoredDuringExecution/weight|1}"
              podAffinityTerm: *other-revisions

# openkruise/kruise: apis/apps/{v1alpha1,v1beta1}/cloneset_types.go
- group: apps.kruise.io
  kind: CloneSet
  plural: clonesets
  pods:
    - template: /spec/template
      volumeClaimTemplates: /spec/volumeClaimTemplates
      replicas: [/spec/replicas|1]
      maxSurge: /spec/updateStrategy/rollingUpdate/maxSurge|/spec/updateStrategy/maxSurge|0
      maxUnavailable: /spec/updateStrategy/rollingUpdate/maxUnavailable|/spec/updateStrategy/maxUnavailable|20%

# openkruise/kruise: apis/apps/v1beta1/statefulset_types.go
- group: apps.kruise.io
  kind: StatefulSet
  plural: statefulsets
  unmodelled: [/spec/reserveOrdinals]
  pods:
    - template: /spec/template
      volumeClaimTemplates: /spec/volumeClaimTemplates
      replicas: [/spec/replicas|1]
      edits:
        - set: {/ordinals: "{/spec/ordinals}"}

# openshift/api: apps/v1/types.go
- group: apps.openshift.io
  kind: DeploymentConfig
  plural: deploymentconfigs
  unmodelled: [/spec/strategy/type=Custom]
  pods:
    - template: /spec/template
      replicas: [/spec/replicas|1]
      maxSurge: /spec/strategy/type=Recreate?0|/spec/strategy/rollingParams/maxSurge|25%
      maxUnavailable: /spec/strategy/type=Recreate?100%|/spec/strategy/rollingParams/maxUnavailable|25%
      otherLabels: {deploymentconfig: "{name}"}

# kedacore/keda: pkg/scaling/executor/scale_jobs.go
- group: keda.sh
  kind: ScaledJob
  plural: scaledjobs
  irrelevant: [/spec/triggers]
  pods:
    - template: /spec/jobTargetRef/template
      replicas: [/spec/jobTargetRef/parallelism|1, "/spec/minReplicaCount=0?1|/spec/minReplicaCount|1"]
      atMost: /spec/jobTargetRef/completions
      suspendedIf: [/spec/jobTargetRef/suspend=true, /metadata/annotations/autoscaling.keda.sh~1paused=true]
      labels: {scaledjob.keda.sh/name: "{name}"}

# kedacore/keda: apis/keda/v1alpha1/scaledobject_types.go, controllers/keda/hpa.go
- group: keda.sh
  kind: ScaledObject
  plural: scaledobjects
  irrelevant: [/spec/triggers, /spec/fallback]
  makes:
    - apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata:
        name: "{/spec/advanced/horizontalPodAutoscalerConfig/name|keda-hpa-{name}}"
      spec:
        scaleTargetRef: {kind: "{/spec/scaleTargetRef/kind|Deployment}", name: "{/spec/scaleTargetRef/name}"}
        minReplicas: "{#/metadata/annotations/autoscaling.keda.sh~1paused-replicas|/spec/minReplicaCount=0?1|/spec/minReplicaCount|1}"
        maxReplicas: "{#/metadata/annotations/autoscaling.keda.sh~1paused-replicas|/spec/maxReplicaCount|100}"
  wakes:
    kind: /spec/scaleTargetRef/kind|Deployment
    name: /spec/scaleTargetRef/name
    replicas: /metadata/annotations/autoscaling.keda.sh~1paused-replicas|/spec/minReplicaCount

# knative/serving: pkg/reconciler/revision/resources/{deploy,queue}.go
- group: serving.knative.dev
  kind: Service
  plural: services
  runsAs: Deployment
  unmodelled:
    - /spec/template/metadata/annotations/queue.sidecar.serving.knative.dev~1resource-percentage
    - /spec/template/metadata/annotations/queue.sidecar.serving.knative.dev~1resourcePercentage
  pods:
    - template: /spec/template
      containers:
        - {name: user-container}
        - {name: queue-proxy, defaultRequests: {cpu: 25m}}
      edits:
        - set:
            /spec/containers/[queue-proxy]/resources:
              requests:
                cpu: "{/spec/template/metadata/annotations/queue.sidecar.serving.knative.dev~1cpu-resource-request}"
                memory: "{/spec/template/metadata/annotations/queue.sidecar.serving.knative.dev~1memory-resource-request}"
                ephemeral-storage: "{/spec/template/metadata/annotations/queue.sidecar.serving.knative.dev~1ephemeral-storage-resource-request}"
              limits:
                cpu: "{/spec/template/metadata/annotations/queue.sidecar.serving.knative.dev~1cpu-resource-limit}"
                memory: "{/spec/template/metadata/annotations/queue.sidecar.serving.knative.dev~1memory-resource-limit}"
                ephemeral-storage: "{/spec/template/metadata/annotations/queue.sidecar.serving.knative.dev~1ephemeral-storage-resource-limit}"
      atLeast: /spec/template/metadata/annotations/autoscaling.knative.dev~1min-scale|/spec/template/metadata/annotations/autoscaling.knative.dev~1minScale
      labels: {serving.knative.dev/service: "{name}"}
      otherLabels: {serving.knative.dev/configuration: "{name}"}

# prometheus-operator/prometheus-operator: pkg/prometheus/server/statefulset.go, pkg/prometheus/common.go
- group: monitoring.coreos.com
  kind: Prometheus
  plural: prometheuses
  runsAs: StatefulSet
  unmodelled: [/spec/shardingStrategy/mode=Topology, /spec/topologySpreadConstraints/*/additionalLabelSelectors]
  pods:
    - fieldsAt: /spec
      fieldNames: &monitoring-fields
        [nodeSelector, affinity, tolerations, topologySpreadConstraints, priorityClassName, schedulerName, hostNetwork,
         containers, initContainers, volumes]
      podLabels: /spec/podMetadata/labels
      containers:
        - {name: prometheus, resources: /spec/resources}
        - {name: thanos-sidecar, if: /spec/thanos, resources: /spec/thanos/resources}
      edits:
        - &reloaders
          fill:
            /spec/containers/[config-reloader]/resources: &reloader
              {requests: {cpu: 10m, memory: 50Mi}, limits: {cpu: 10m, memory: 50Mi}}
            /spec/initContainers/[init-config-reloader]/resources: *reloader
        - if: "!/spec/storage/emptyDir"
          set:
            "/spec/volumes/[prometheus-{name}-db]/ephemeral": "{/spec/storage/ephemeral}"
        - if: "!/spec/storage/emptyDir & !/spec/storage/ephemeral"
          set:
            "/volumeClaimTemplates/[prometheus-{name}-db]": "{/spec/storage/volumeClaimTemplate}"
        - if: /spec/hostNetwork=true & !/spec/listenLocal=true
          append:
            /spec/containers/[prometheus]/ports: {containerPort: 9090}
      replicas: [/spec/replicas|1, /spec/shards|1]
      labels: {operator.prometheus.io/name: "{name}"}
      otherLabels:
        app.kubernetes.io/name: prometheus
        app.kubernetes.io/instance: "{name}"
        app.kubernetes.io/managed-by: prometheus-operator
        operator.prometheus.io/shard: "{/spec/shards=1?0|!/spec/shards?0}"
        prometheus: "{name}"

# prometheus-operator/prometheus-operator: pkg/alertmanager/statefulset.go
- group: monitoring.coreos.com
  kind: Alertmanager
  plural: alertmanagers
  runsAs: StatefulSet
  pods:
    - fieldsAt: /spec
      fieldNames: *monitoring-fields
      podLabels: /spec/podMetadata/labels
      containers:
        - {name: alertmanager, resources: /spec/resources}
      edits:
        - *reloaders
        - fill:
            /spec/containers/[alertmanager]/resources/requests/memory: 200Mi
        - if: "!/spec/storage/emptyDir"
          set:
            "/spec/volumes/[alertmanager-{name}-db]/ephemeral": "{/spec/storage/ephemeral}"
        - if: "!/spec/storage/emptyDir & !/spec/storage/ephemeral"
          set:
            "/volumeClaimTemplates/[alertmanager-{name}-db]": "{/spec/storage/volumeClaimTemplate}"
        - if: /spec/hostNetwork=true
          append:
            /spec/containers/[alertmanager]/ports: {containerPort: 9094}
      replicas: [/spec/replicas|1]
      labels: {alertmanager: "{name}"}
      otherLabels:
        app.kubernetes.io/name: alertmanager
        app.kubernetes.io/instance: "{name}"
        app.kubernetes.io/managed-by: prometheus-operator

# cloudnative-pg/cloudnative-pg: pkg/specs/{pods,volumes}.go, pkg/reconciler/persistentvolumeclaim/build.go
- group: postgresql.cnpg.io
  kind: Cluster
  plural: clusters
  partial: true
  # A plugin may add any container to the pods, as the one for backups does.
  unmodelled: [/spec/plugins/*/name]
  irrelevant: [/spec/postgresql, /spec/managed, /spec/backup]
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
      podLabels: /spec/inheritedMetadata/labels
      containers:
        - {name: postgres, resources: /spec/resources}
      edits:
        - set:
            /spec/volumes/[scratch-data]/ephemeral: "{/spec/ephemeralVolumeSource}"
            /volumeClaimTemplates/[pgdata]/spec: "{/spec/storage/pvcTemplate}"
            /volumeClaimTemplates/[pgdata]/spec/storageClassName: "{/spec/storage/storageClass}"
            /volumeClaimTemplates/[pgdata]/spec/resources/requests/storage: "{/spec/storage/size}"
            /volumeClaimTemplates/[pg-wal]/spec: "{/spec/walStorage/pvcTemplate}"
            /volumeClaimTemplates/[pg-wal]/spec/storageClassName: "{/spec/walStorage/storageClass}"
            /volumeClaimTemplates/[pg-wal]/spec/resources/requests/storage: "{/spec/walStorage/size}"
        - each: /spec/tablespaces
          set:
            "/volumeClaimTemplates/[tbs-{./name}]/spec": "{./storage/pvcTemplate}"
            "/volumeClaimTemplates/[tbs-{./name}]/spec/storageClassName": "{./storage/storageClass}"
            "/volumeClaimTemplates/[tbs-{./name}]/spec/resources/requests/storage": "{./storage/size}"
      replicas: [/spec/instances|1]
      suspendedIf: [/metadata/annotations/cnpg.io~1hibernation=on]
      labels: {cnpg.io/cluster: "{name}", cnpg.io/podRole: instance}
      otherLabels:
        app.kubernetes.io/name: postgresql
        app.kubernetes.io/instance: "{name}"
        app.kubernetes.io/component: database
        app.kubernetes.io/managed-by: cloudnative-pg
      apart:
        topologyKey: /spec/affinity/topologyKey|kubernetes.io/hostname
        requiredIf: /spec/affinity/podAntiAffinityType=required
        unless: /spec/affinity/enablePodAntiAffinity=false

# elastic/cloud-on-k8s: pkg/controller/elasticsearch/nodespec/{podspec,defaults}.go, pkg/controller/common/defaults
- group: elasticsearch.k8s.elastic.co
  kind: Elasticsearch
  plural: elasticsearches
  runsAs: StatefulSet
  # Stack monitoring adds a Beat to each pod.
  unmodelled: [/spec/monitoring]
  irrelevant: [/spec/nodeSets/*/config, /spec/http, /spec/transport, /spec/remoteClusterServer]
  pods:
    - each: /spec/nodeSets
      name: ./name
      template: ./podTemplate
      volumeClaimTemplates: ./volumeClaimTemplates
      containers:
        - name: elasticsearch
          defaultResources: {requests: {memory: 2Gi}, limits: {memory: 2Gi}}
          sharedWithInit: true
      edits:
        - set:
            /spec/containers/[elasticsearch]/resources: "{./resources}"
        - if: ./zoneAwareness
          append:
            /spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/[*]/matchExpressions:
              key: "{./zoneAwareness/topologyKey|topology.kubernetes.io/zone}"
              operator: "{./zoneAwareness/zones/0?In|Exists}"
              values: "{./zoneAwareness/zones}"
        - if: "./zoneAwareness & !./podTemplate/spec/topologySpreadConstraints/*/topologyKey={./zoneAwareness/topologyKey|topology.kubernetes.io/zone}"
          append:
            /spec/topologySpreadConstraints:
              topologyKey: "{./zoneAwareness/topologyKey|topology.kubernetes.io/zone}"
              maxSkew: 1
              whenUnsatisfiable: DoNotSchedule
              labelSelector:
                matchLabels:
                  elasticsearch.k8s.elastic.co/cluster-name: "{name}"
                  elasticsearch.k8s.elastic.co/statefulset-name: "{name}-es-{group}"
        - if: "!./podTemplate/spec/affinity"
          fill:
            /spec/affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution:
              - weight: 100
                podAffinityTerm:
                  topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels: {elasticsearch.k8s.elastic.co/cluster-name: "{name}"}
        - if: "!./volumeClaimTemplates/0 & !./podTemplate/spec/volumes/*/name=elasticsearch-data"
          fill:
            /volumeClaimTemplates/[elasticsearch-data]/spec/resources/requests/storage: 1Gi
      replicas: [./count|1]
      labels: {elasticsearch.k8s.elastic.co/statefulset-name: "{name}-es-{group}"}
      otherLabels:
        common.k8s.elastic.co/type: elasticsearch
        elasticsearch.k8s.elastic.co/cluster-name: "{name}"
        elasticsearch.k8s.elastic.co/version: "{/spec/version}"
        # A node set that names no roles has them all.
        elasticsearch.k8s.elastic.co/node-master: "{./config/node.roles=master?true|./config/node/roles=master?true|./config/node.roles?false|./config/node/roles?false|./config/node.master|true}"
        elasticsearch.k8s.elastic.co/node-data: "{./config/node.roles=data?true|./config/node/roles=data?true|./config/node.roles?false|./config/node/roles?false|./config/node.data|true}"

# strimzi/strimzi-kafka-operator: cluster-operator, model/{KafkaPool,KafkaCluster,ModelUtils}.java
- group: kafka.strimzi.io
  kind: KafkaNodePool
  plural: kafkanodepools
  partial: true
  defaultsFrom: {kind: Kafka, plural: kafkas, label: strimzi.io/cluster, at: /spec/kafka, merges: [template]}
  unmodelled: [/spec/template/pod/templatedVolumes]
  irrelevant: [/spec/config, /spec/listeners]
  pods:
    - fieldsAt: /spec/template/pod
      fieldNames: &strimzi-fields
        [affinity, tolerations, topologySpreadConstraints, priorityClassName, schedulerName, volumes]
      podLabels: /spec/template/pod/metadata/labels
      containers:
        - {name: kafka, resources: /spec/resources}
      edits:
        - if: /spec/rack/topologyKey & /spec/roles=broker
          append:
            /spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/[*]/matchExpressions:
              {key: "{/spec/rack/topologyKey}", operator: Exists}
        - if: /spec/storage/type=persistent-claim
          set:
            /volumeClaimTemplates/[data]/spec:
              storageClassName: "{/spec/storage/class}"
              selector: {matchLabels: "{/spec/storage/selector}"}
              resources: {requests: {storage: "{/spec/storage/size}"}}
        - each: /spec/storage/volumes
          if: ./type=persistent-claim
          set:
            "/volumeClaimTemplates/[data-{./id|0}]/spec":
              storageClassName: "{./class}"
              selector: {matchLabels: "{./selector}"}
              resources: {requests: {storage: "{./size}"}}
        # The pods get the pool's own labels, but for those that the operator sets.
        - fill:
            /metadata/labels:
              app.kubernetes.io/name: kafka
              app.kubernetes.io/instance: "{/metadata/labels/strimzi.io~1cluster}"
              app.kubernetes.io/managed-by: strimzi-cluster-operator
        - fill: {/metadata/labels: "{/metadata/labels}"}
      replicas: [/spec/replicas|1]
      labels: {strimzi.io/pool-name: "{name}"}
      otherLabels:
        strimzi.io/kind: Kafka
        strimzi.io/name: "{/metadata/labels/strimzi.io~1cluster}-kafka"
        strimzi.io/controller-name: "{/metadata/labels/strimzi.io~1cluster}-{name}"
        strimzi.io/component-type: kafka
        strimzi.io/broker-role: "{/spec/roles=broker?true|false}"
        strimzi.io/controller-role: "{/spec/roles=controller?true|false}"

# strimzi/strimzi-kafka-operator: cluster-operator, model/{CruiseControl,EntityOperator,KafkaExporter}.java
- group: kafka.strimzi.io
  kind: Kafka
  plural: kafkas
  runsAs: Deployment
  unmodelled: [/spec/zookeeper]
  irrelevant: [/spec/kafka/config, /spec/kafka/listeners, /spec/cruiseControl/config]
  pods:
    - name: cruise-control
      if: /spec/cruiseControl
      fieldsAt: /spec/cruiseControl/template/pod
      fieldNames: *strimzi-fields
      podLabels: /spec/cruiseControl/template/pod/metadata/labels
      containers:
        - {name: cruise-control, resources: /spec/cruiseControl/resources}
      labels: &strimzi-component {strimzi.io/name: "{name}-{group}"}
      otherLabels: &strimzi-labels
        {strimzi.io/cluster: "{name}", strimzi.io/kind: Kafka, strimzi.io/component-type: "{group}",
         app.kubernetes.io/name: "{group}", app.kubernetes.io/instance: "{name}"}
    - name: entity-operator
      if: /spec/entityOperator/topicOperator|/spec/entityOperator/userOperator
      fieldsAt: /spec/entityOperator/template/pod
      fieldNames: *strimzi-fields
      podLabels: /spec/entityOperator/template/pod/metadata/labels
      containers:
        - {name: topic-operator, if: /spec/entityOperator/topicOperator, resources: /spec/entityOperator/topicOperator/resources}
        - {name: user-operator, if: /spec/entityOperator/userOperator, resources: /spec/entityOperator/userOperator/resources}
      labels: *strimzi-component
      otherLabels: *strimzi-labels
    - name: kafka-exporter
      if: /spec/kafkaExporter
      fieldsAt: /spec/kafkaExporter/template/pod
      fieldNames: *strimzi-fields
      podLabels: /spec/kafkaExporter/template/pod/metadata/labels
      containers:
        - {name: kafka-exporter, resources: /spec/kafkaExporter/resources}
      labels: *strimzi-component
      otherLabels: *strimzi-labels

# ray-project/kuberay: ray-operator/controllers/ray/common/{pod,job}.go, utils/util.go
- group: ray.io
  kind: RayCluster
  plural: rayclusters
  embeddedIn: {RayJob: /spec/rayClusterSpec, RayService: /spec/rayClusterConfig}
  unmodelled:
    - /spec/historyServerOptions/collectorOptions
    - /spec/gcsFaultToleranceOptions/storage
    - /spec/managedBy=kueue.x-k8s.io/multikueue
    - /owner/spec/managedBy=kueue.x-k8s.io/multikueue
  irrelevant: [/spec/headGroupSpec/headService, /owner/spec/serveService]
  pods:
    - name: headgroup
      template: /spec/headGroupSpec/template
      containers:
        - name: autoscaler
          if: /spec/enableInTreeAutoscaling=true
          resources: /spec/autoscalerOptions/resources
          defaultResources: {requests: {cpu: 500m, memory: 512Mi}, limits: {cpu: 500m, memory: 512Mi}}
        - name: ray-job-submitter
          if: /owner/spec/submissionMode=SidecarMode
          defaultResources: &submitter {requests: {cpu: 500m, memory: 200Mi}, limits: {cpu: "1", memory: 1Gi}}
      edits:
        - set: {/metadata/labels: "{/spec/headGroupSpec/labels}"}
      replicas: ["1"]
      suspendedIf: [/spec/suspend=true, /owner/spec/suspend=true]
      # A RayService brings up a whole new cluster before it lets go of the old one.
      doublesIf: &new-cluster ["/owner/kind=RayService & !/owner/spec/upgradeStrategy/type=None"]
      labels: {ray.io/cluster: "{name}", ray.io/group: "{group}"}
      otherLabels:
        ray.io/node-type: head
        ray.io/is-ray-node: "yes"
        ray.io/identifier: "{name}-head"
        app.kubernetes.io/name: kuberay
        app.kubernetes.io/created-by: kuberay-operator
    - each: /spec/workerGroupSpecs
      name: ./groupName
      template: ./template
      containers:
        - name: wait-gcs-ready
          init: true
          defaultResources: {requests: {cpu: 200m, memory: 256Mi}, limits: {cpu: 200m, memory: 256Mi}}
      edits:
        - set: {/metadata/labels: "{./labels}"}
      replicas: [./replicas|0, ./numOfHosts|1]
      atLeast: ./minReplicas
      atMost: ./maxReplicas
      suspendedIf: [/spec/suspend=true, /owner/spec/suspend=true, ./suspend=true]
      doublesIf: *new-cluster
      labels: {ray.io/cluster: "{name}", ray.io/group: "{group}"}
      otherLabels:
        ray.io/node-type: worker
        ray.io/is-ray-node: "yes"
        ray.io/identifier: "{name}-worker"
        app.kubernetes.io/name: kuberay
        app.kubernetes.io/created-by: kuberay-operator
    - name: submitter
      if: /owner/kind=RayJob & !/exists=true & /owner/spec/submissionMode|K8sJobMode=K8sJobMode
      template: /owner/spec/submitterPodTemplate
      containers:
        - {name: ray-job-submitter, if: "!/owner/spec/submitterPodTemplate", defaultResources: *submitter}
      replicas: ["1"]
      suspendedIf: [/owner/spec/suspend=true]

# kubeflow/trainer, release 1.9: pkg/controller.v1/pytorch, pkg/controller.v1/common/job_controller.go
- group: kubeflow.org
  kind: PyTorchJob
  plural: pytorchjobs
  finishes: true
  unmodelled: [/spec/runPolicy/schedulingPolicy, /spec/runPolicy/managedBy=kueue.x-k8s.io/multikueue]
  irrelevant: [/spec/elasticPolicy]
  pods:
    - each: /spec/pytorchReplicaSpecs
      directOwner: true
      template: ./template
      containers:
        - name: init-pytorch
          init: true
          if: "{group}=worker & /spec/pytorchReplicaSpecs/Master"
          defaultResources: {requests: {cpu: 50m, memory: 10Mi}, limits: {cpu: 100m, memory: 20Mi}}
      replicas: [./replicas|1]
      suspendedIf: [/spec/runPolicy/suspend=true]
      labels: {training.kubeflow.org/job-name: "{name}", training.kubeflow.org/replica-type: "{group}"}
      otherLabels: {training.kubeflow.org/operator-name: pytorchjob-controller}

# kubernetes-sigs/jobset: pkg/controllers/jobset_controller.go, api/jobset/v1alpha2/jobset_types.go
- group: jobset.x-k8s.io
  kind: JobSet
  plural: jobsets
  finishes: true
  unmodelled:
    - /metadata/annotations/alpha.jobset.sigs.k8s.io~1exclusive-topology
    - /spec/replicatedJobs/*/template/metadata/annotations/alpha.jobset.sigs.k8s.io~1exclusive-topology
    - /spec/volumeClaimPolicies
    - /spec/managedBy=kueue.x-k8s.io/multikueue
  pods:
    - each: /spec/replicatedJobs
      name: ./name
      template: ./template/spec/template
      replicas: [./template/spec/parallelism|1, ./replicas|1]
      atMost: ./template/spec/completions
      suspendedIf: [/spec/suspend=true]
      labels: {jobset.sigs.k8s.io/jobset-name: "{name}", jobset.sigs.k8s.io/replicatedjob-name: "{group}"}
      otherLabels: {jobset.sigs.k8s.io/group-name: "{./groupName|default}"}

# kubernetes-sigs/lws: pkg/controllers/{leaderworkerset,pod}_controller.go, pkg/webhooks/pod_webhook.go
- group: leaderworkerset.x-k8s.io
  kind: LeaderWorkerSet
  plural: leaderworkersets
  unmodelled:
    - /metadata/annotations/leaderworkerset.sigs.k8s.io~1exclusive-topology
    - /metadata/annotations/leaderworkerset.sigs.k8s.io~1subgroup-exclusive-topology
  pods:
    - name: leader
      template: /spec/leaderWorkerTemplate/leaderTemplate|/spec/leaderWorkerTemplate/workerTemplate
      volumeClaimTemplates: /spec/leaderWorkerTemplate/volumeClaimTemplates
      replicas: [/spec/replicas|1]
      maxSurge: /spec/rolloutStrategy/rollingUpdateConfiguration/maxSurge
      maxUnavailable: /spec/rolloutStrategy/rollingUpdateConfiguration/maxUnavailable|1
      labels: {leaderworkerset.sigs.k8s.io/name: "{name}", leaderworkerset.sigs.k8s.io/worker-index: "0"}
    - name: worker
      template: /spec/leaderWorkerTemplate/workerTemplate
      volumeClaimTemplates: /spec/leaderWorkerTemplate/volumeClaimTemplates
      replicas: [/spec/replicas|1, /spec/leaderWorkerTemplate/size|1]
      except: /spec/replicas|1
      maxSurge: /spec/rolloutStrategy/rollingUpdateConfiguration/maxSurge
      maxUnavailable: /spec/rolloutStrategy/rollingUpdateConfiguration/maxUnavailable|1
      labels: {leaderworkerset.sigs.k8s.io/name: "{name}"}

# kubeflow/spark-operator: internal/webhook/sparkpod_defaulter.go, api/v1beta2/defaults.go;
# apache/spark: BasicDriverFeatureStep.scala
- group: sparkoperator.k8s.io
  kind: SparkApplication
  plural: sparkapplications
  partial: true
  finishes: true
  unmodelled:
    - /spec/sparkConf/spark.kubernetes.driver.podTemplateFile
    - /spec/sparkConf/spark.kubernetes.executor.podTemplateFile
    - /spec/sparkConf/spark.kubernetes.driver.volumes.persistentVolumeClaim.*
    - /spec/sparkConf/spark.kubernetes.executor.volumes.persistentVolumeClaim.*
  irrelevant: [/spec/sparkConf, /spec/hadoopConf]
  pods:
    - name: driver
      <<: &spark-role
        template: "/spec/{group}/template"
        fieldsAt: "/spec/{group}"
        fieldNames: [affinity, priorityClassName, hostNetwork]
        fields:
          /schedulerName: "/spec/batchScheduler|/spec/{group}/schedulerName|/spec/sparkConf/spark.kubernetes.{group}.scheduler.name|/spec/sparkConf/spark.kubernetes.scheduler.name"
        edits:
          - set: {/spec/nodeSelector: "{/spec/sparkConf/spark.kubernetes.node.selector.*}"}
          - set: {/spec/nodeSelector: "{/spec/nodeSelector}"}
          - set:
              /spec/nodeSelector: "{/spec/sparkConf/spark.kubernetes.{group}.node.selector.*}"
              /metadata/labels: "{/spec/sparkConf/spark.kubernetes.{group}.label.*}"
          - set:
              /spec/nodeSelector: "{/spec/{group}/nodeSelector}"
              /metadata/labels: "{/spec/{group}/labels}"
            append:
              /spec/tolerations: "{/spec/{group}/tolerations}"
              /spec/containers: "{/spec/{group}/sidecars}"
              /spec/initContainers: "{/spec/{group}/initContainers}"
          - each: /spec/volumes
            if: "/spec/{group}/volumeMounts/*/name={./name}"
            append: {/spec/volumes: "{.}"}
        suspendedIf: [/spec/suspend=true]
        labels: {sparkoperator.k8s.io/app-name: "{name}", spark-role: "{group}"}
        otherLabels: {sparkoperator.k8s.io/launched-by-spark-operator: "true"}
      containers:
        - {name: spark-kubernetes-driver, sparkRole: /spec/driver}
      replicas: ["1"]
    - name: executor
      <<: *spark-role
      containers:
        - {name: spark-kubernetes-executor, sparkRole: /spec/executor}
      replicas: [/spec/executor/instances|/spec/sparkConf/spark.executor.instances|1]
      atLeast: >-
        /spec/dynamicAllocation/enabled=true?/spec/dynamicAllocation/initialExecutors|/spec/dynamicAllocation/enabled=true?/spec/dynamicAllocation/minExecutors|/spec/sparkConf/spark.dynamicAllocation.enabled=true?/spec/sparkConf/spark.dynamicAllocation.initialExecutors|/spec/sparkConf/spark.dynamicAllocation.enabled=true?/spec/sparkConf/spark.dynamicAllocation.minExecutors

# NVIDIA/k8s-dra-driver-gpu: templates/compute-domain-workload-claim-template.tmpl.yaml
# The driver makes the template, and publishes its channels only where it runs, so what the claim gets is not known.
- group: resource.nvidia.com
  kind: ComputeDomain
  plural: computedomains
  unmodelled: [/spec/channel/resourceClaimTemplate]
  makes:
    - apiVersion: resource.k8s.io/v1
      kind: ResourceClaimTemplate
      metadata: {name: "{/spec/channel/resourceClaimTemplate/name}"}
