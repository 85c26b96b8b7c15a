# What an edit to an object means, if its kind is neither read nor a custom workload. docs/edits.md has the order in which
# these lists are asked. A policy adds to `irrelevantKinds`.
#
# An entry is a glob of KIND, which stands for that kind in every API group, or of KIND.GROUP.

# Objects of an irrelevant kind that steer pods all the same, as KIND/NAME.
steeringObjects:
  - ConfigMap/cluster-autoscaler-priority-expander
  - ConfigMap/*volcano-scheduler*
  - ConfigMap/koord-scheduler*
  - ConfigMap/*descheduler*
  - ConfigMap/kueue-manager-config
  - ConfigMap/yunikorn-configs
  - ConfigMap/yunikorn-defaults
  - ConfigMap/karpenter-global-settings
  - ConfigMap/*nvidia-device-plugin*
  - ConfigMap/*time-slicing*
  - ConfigMap/istio-sidecar-injector*
  - ConfigMap/cluster-monitoring-config
  - ConfigMap/user-workload-monitoring-config
  - ConfigMap/amazon-vpc-cni

# What these stand for is rendered, and judged in their place.
renderedKinds:
  - "*.kustomize.config.k8s.io"
  - "*.kustomize.toolkit.fluxcd.io"
  - "*.helm.toolkit.fluxcd.io"
  - "*.source.toolkit.fluxcd.io"
  - HelmRelease.helm.fluxcd.io
  - HelmChart.helm.cattle.io
  - Release.helm.crossplane.io
  - Application.argoproj.io
  - ApplicationSet.argoproj.io
  - Template.template.openshift.io

irrelevantKinds:
  # Kubernetes' own
  - ConfigMap
  - Secret
  - "*.rbac.authorization.k8s.io"
  - "*.networking.k8s.io"
  - "*.networking.x-k8s.io"
  - "*.certificates.k8s.io"
  - "*.flowcontrol.apiserver.k8s.io"
  - "*.snapshot.storage.k8s.io"
  - Ingress
  - Endpoints
  - EndpointSlice
  - Event
  - Lease
  - ControllerRevision
  - CustomResourceDefinition
  - APIService
  # Traffic
  - "*NetworkPolicy"
  - Route.route.openshift.io
  - "*.networking.istio.io"
  - "*.security.istio.io"
  - "*.telemetry.istio.io"
  - "*.extensions.istio.io"
  - "*.linkerd.io"
  - "*.traefik.io"
  - "*.traefik.containo.us"
  - "*.configuration.konghq.com"
  - HTTPProxy.projectcontour.io
  - "*Policy.gateway.envoyproxy.io"
  - "*.metallb.io"
  - "*.elbv2.k8s.aws"
  - "*.networking.gke.io"
  - BackendConfig.cloud.google.com
  - DNSEndpoint.externaldns.k8s.io
  - CiliumL2AnnouncementPolicy
  - CiliumLoadBalancerIPPool
  - CiliumBGP*
  # Secrets, certificates and identities
  - "*.external-secrets.io"
  - "*.cert-manager.io"
  - SealedSecret
  - SecretProviderClass
  - "*.secrets.hashicorp.com"
  - OnePasswordItem
  - "*.iam.services.k8s.aws"
  - "*.iam.aws.*upbound.io"
  - "*.iam.cnrm.cloud.google.com"
  # Monitoring
  - ServiceMonitor
  - PodMonitor
  - Probe.monitoring.coreos.com
  - ScrapeConfig
  - PrometheusRule
  - AlertmanagerConfig
  - "*PodMonitoring.monitoring.googleapis.com"
  - "*Rules.monitoring.googleapis.com"
  - VM*Scrape
  - VMRule
  - VMProbe
  - Grafana?*.grafana.integreatly.org
  - PodLogs
  - "*Flow.logging.banzaicloud.io"
  - "*Output.logging.banzaicloud.io"
  # Delivery and backup
  - "*.notification.toolkit.fluxcd.io"
  - "*.image.toolkit.fluxcd.io"
  - AppProject.argoproj.io
  - ImageStream.image.openshift.io
  - "*.velero.io"
  - "*Backup.postgresql.cnpg.io"
  # What an operator keeps inside the software that it runs
  - KafkaTopic
  - KafkaUser
  - Database.postgresql.cnpg.io
  # The parts of steering systems that only hold credentials or observe
  - "*TriggerAuthentication.keda.sh"
  - "*Identity.infrastructure.cluster.x-k8s.io"
  - "*PolicyReport.wgpolicyk8s.io"

# Irrelevant, unless the edit lies under this field.
irrelevantExcept:
  Cluster.cluster.x-k8s.io: spec.topology

# Any edit to these, other than to their metadata, is not judged. Each key completes the sentence "it ...".
steeringKinds:
  decides which jobs may start:
    - "*.kueue.x-k8s.io"
    - "*.scheduling.volcano.sh"
    - "*.scheduling.run.ai"
    - "*.yunikorn.apache.org"
    - ClusterResourceQuota.quota.openshift.io
    - HierarchicalResourceQuota
    - Tenant.capsule.clastix.io
  scales or resizes workloads:
    - "*.keda.sh"
    - "*.autoscaling.k8s.io"
    - "*.autoscaling.x-k8s.io"
    - "*.autoscaling.gke.io"
    - "*.autoscaling.openshift.io"
    - "*Autoscaler"
    - Canary.flagger.app
  defines nodes:
    - "*NodeGroup"
    - "*Nodegroup"
    - "*NodePool"
    - "*AgentPool"
    - "*MachinePool"
    - "*InstanceGroup"
    - "*NodeClass"
    - "*NodeTemplate"
    - "*FargateProfile"
    - "*.karpenter.*"
    - "*.eksctl.io"
    - "*.kops.k8s.io"
    - "*.cluster.x-k8s.io"
    - "*.machine.openshift.io"
    - "*.machineconfiguration.openshift.io"
    - "*.performance.openshift.io"
    - "*.machine.sapcloud.io"
    - Shoot.core.gardener.cloud
    - Cluster.provisioning.cattle.io
    - "*.nfd.k8s-sigs.io"
    - "*.nvidia.com"
    - ENIConfig
  configures scheduling:
    - "*Scheduler"
    - "*Descheduler*"
    - "*.scheduling.k8s.io"
    - "*.scheduling.x-k8s.io"
    - "*.scheduling.sigs.k8s.io"
    - "*.koordinator.sh"
    - "*.resource.k8s.io"
    - WorkloadSpread.apps.kruise.io

# Policies that can refuse or rewrite pods. Each is not judged if its text shows that it does.
podPolicyKinds:
  - "*Policy.kyverno.io"
  - "*Policy.policies.kyverno.io"
  - "*.gatekeeper.sh"
  - "*Policy.policies.kubewarden.io"

# An edit to any other kind or Terraform resource is not judged if a key on the way to it is one of these, and is passed over
# otherwise. Keys are compared in lower case, without dashes and underscores.
signs:
  # Counts
  - "*replicas"
  - "*count"
  - instances
  - parallelism
  - shards
  - "*nodes"
  - workers
  - "*autoscal*"
  # Sizes
  - "*size"
  - "*sizeg?"
  - "*capacity"
  - "*quota"
  - "*cpu"
  - "*cpus"
  - cores
  - memory
  - "*gpu*"
  - requests
  - "*maxpods*"
  # Pods, and where they may run
  - "*containers"
  - "*podtemplate"
  - "*selector"
  - "*affinity"
  - "*tolerations"
  - topologyspreadconstraints
  - priorityclassname
  - runtimeclassname
  - schedulername
  # Nodes
  - "*taint"
  - "*taints"
  - nodelabels
  - "*nodepool*"
  - "*nodegroup*"
  - "*agentpool*"
  - zone
  - "*zones"
  - "*availabilityzone"
  - "*failuredomain*"
  - "*instancetype"
  - "*instancetypes"
  - "*machinetype"
  - "*servertype"
  - "*nodetype"
  - "*flavor"
# Keys that look like a sign, and are none.
notSigns: ["*account", "*discount", "*retrycount", "*fontsize", "*pagesize", "*batchsize", "*buffersize", "*keysize", "*bodysize", "*filesize"]
