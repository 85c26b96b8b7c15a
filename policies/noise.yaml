# Node labels and taints that are state rather than configuration. A policy adds to these lists
# under `noise:`. Each entry is a glob of a key; a taint entry may also be KEY=VALUE.

# Different on every node, so never compared. So is a label whose value is the node's own name.
machineLabels:
  - kubernetes.io/hostname
  - alpha.eksctl.io/instance-id
  - k3s.io/hostname
  - k3s.io/internal-ip
  - k3s.io/external-ip
  - rke2.io/hostname
  - rke2.io/internal-ip
  - doks.digitalocean.com/node-id
  - rke.cattle.io/machine
  - node.gardener.cloud/machine-name
  - topology.topolvm.io/node
  - topology.hostpath.csi/node
  - openebs.io/nodename
  - openebs.io/nodeid
  - cloud.google.com/gce-topology-host
  - topology.k8s.aws/network-node-layer-*

# Changed by upgrades, replacement, start-up or maintenance. Compared only when something selects on them.
# So is a label whose value differs on every node of a pool.
volatileLabels:
  # EKS
  - eks.amazonaws.com/nodegroup-image
  - eks.amazonaws.com/sourceLaunchTemplateId
  - eks.amazonaws.com/sourceLaunchTemplateVersion
  - k8s.io/cloud-provider-aws
  - node.kubernetes.io/exclude-from-external-load-balancers
  - aws-node-termination-handler/*
  - vpc.amazonaws.com/has-trunk-attached
  - bottlerocket.aws/updater-interface-version
  # Karpenter
  - karpenter.sh/registered
  - karpenter.sh/initialized
  - karpenter.sh/do-not-sync-taints
  - karpenter.k8s.aws/capacity-reservation-*
  # GKE
  - cloud.google.com/gke-boot-disk
  - cloud.google.com/gke-container-runtime
  - cloud.google.com/gke-cpu-scaling-level
  - cloud.google.com/gke-logging-variant
  - cloud.google.com/gke-max-pods-per-node
  - cloud.google.com/gke-memory-gb-scaling-level
  - cloud.google.com/gke-netd-ready
  - cloud.google.com/gke-provisioning
  - cloud.google.com/gke-stack-type
  - cloud.google.com/private-node
  - cloud.google.com/active-node-maintenance
  - addon.gke.io/*
  # AKS
  - kubernetes.azure.com/node-image-version
  - kubernetes.azure.com/consolidated-additional-properties
  - kubernetes.azure.com/os-sku-effective
  - kubernetes.azure.com/kubelet-identity-client-id
  - kubernetes.azure.com/upgrade-status
  - aksEngineVersion
  - creationSource
  - resourceNameSuffix
  # minikube, DigitalOcean
  - minikube.k8s.io/commit
  - minikube.k8s.io/version
  - minikube.k8s.io/updated_at
  - doks.digitalocean.com/version
  - doks.digitalocean.com/node-pool-id
  # Gardener
  - worker.gardener.cloud/kubernetes-version
  - worker.gardener.cloud/image-version
  - worker.gardener.cloud/gardener-node-agent-secret-name
  # OKE, IBM Cloud, Linode, Scaleway. Several machines may share a fault domain or a host.
  - oci.oraclecloud.com/fault-domain
  - oci.oraclecloud.com/host.*
  - ibm-cloud.kubernetes.io/worker-pool-id
  - ibm-cloud.kubernetes.io/worker-version
  - node.k8s.linode.com/host-uuid
  - k8s.scaleway.com/pool
  # Add-ons
  - feature.node.kubernetes.io/kernel-version.*
  - feature.node.kubernetes.io/system-os_release.*VERSION*
  - nvidia.com/cuda.driver*
  - nvidia.com/cuda.runtime*
  - nvidia.com/gfd.timestamp
  - nvidia.com/gpu-driver-upgrade-state
  - plan.upgrade.cattle.io/*

# Compared together, as the field `zones`.
zoneLabels:
  - topology.kubernetes.io/zone
  - failure-domain.beta.kubernetes.io/zone
  - topology.gke.io/zone
  - topology.*csi*/zone
  - topology.k8s.aws/zone-id
  - k8s.amazonaws.com/eniConfig

# Carry a pool's name, and are compared together as the field `name`. So are the labels in pools.yaml.
nameLabels:
  - node.alibabacloud.com/nodepool-id

# Describe the machine type, which an autoscaler picks in an elastic pool.
instanceLabels:
  - node.kubernetes.io/instance-type
  - beta.kubernetes.io/instance-type
  - karpenter.sh/capacity-type
  - kubernetes.azure.com/priority
  - kubernetes.azure.com/scalesetpriority
  - karpenter.k8s.aws/instance-*
  - karpenter.azure.com/sku-*
  - eks.amazonaws.com/instance-*
  - cloud.google.com/machine-family
  - kubernetes.azure.com/sku-*
  - cloud.google.com/gke-accelerator*
  - k8s.amazonaws.com/accelerator
  - feature.node.kubernetes.io/cpu-*
  - feature.node.kubernetes.io/memory-*
  - feature.node.kubernetes.io/pci-*
  - feature.node.kubernetes.io/storage-*
  - nvidia.com/gpu.compute.*
  - nvidia.com/gpu.count
  - nvidia.com/gpu.family
  - nvidia.com/gpu.machine
  - nvidia.com/gpu.memory
  - nvidia.com/gpu.product

# On a node that has not finished starting. What such a node still lacks is not drift.
startupTaints:
  - node.kubernetes.io/not-ready
  - node.kubernetes.io/network-unavailable
  - node.cloudprovider.kubernetes.io/uninitialized
  - node.cluster.x-k8s.io/uninitialized
  - karpenter.sh/unregistered
  - startup-taint.cluster-autoscaler.kubernetes.io/*
  - ignore-taint.cluster-autoscaler.kubernetes.io/*
  - readiness.k8s.io/*
  - "*/agent-not-ready"
  - cni.istio.io/not-ready
  - node.gardener.cloud/critical-components-not-ready

# Set for a while by health checks, cordons, autoscalers and upgrades.
passingTaints:
  - node.kubernetes.io/unreachable
  - node.kubernetes.io/disk-pressure
  - node.kubernetes.io/memory-pressure
  - node.kubernetes.io/pid-pressure
  - node.kubernetes.io/unschedulable
  - node.kubernetes.io/out-of-service
  - node.cloudprovider.kubernetes.io/shutdown
  - ToBeDeletedByClusterAutoscaler
  - DeletionCandidateOfClusterAutoscaler
  - status-taint.cluster-autoscaler.kubernetes.io/*
  - karpenter.sh/disrupted
  - karpenter.sh/disruption
  - eks.amazonaws.com/nodegroup=unschedulable
  - NodeWithImpairedVolumes
  - aws-node-termination-handler/*
  - cloud.google.com/impending-node-termination
  - remediator.kubernetes.azure.com/unschedulable
  - UpdateInProgress
  - kops.k8s.io/scheduled-for-update
  - node.cluster.x-k8s.io/outdated-revision
  - weave.works/kured-node-reboot
  - deployment.machine.sapcloud.io/prefer-no-schedule

# Facts about the machine, and what a provider or an operator sets. A remedy never edits these, nor
# any label of the lists above: the node would claim what is not so, or the owner would undo the edit.
managedKeys:
  - kubernetes.io/*
  - beta.kubernetes.io/*
  - failure-domain.beta.kubernetes.io/*
  - node.kubernetes.io/*
  - topology.kubernetes.io/*
  - "*.amazonaws.com/*"
  - "*.k8s.aws/*"
  - alpha.eksctl.io/*
  - karpenter.sh/*
  - "*.azure.com/*"
  - cloud.google.com/*
  - "*.gke.io/*"
  - doks.digitalocean.com/*
  - "*.gardener.cloud/*"
  - "*.oraclecloud.com/*"
  - ibm-cloud.kubernetes.io/*
  - "*.openshift.io/*"
  - cattle.io/*
  - "*.cattle.io/*"
  - feature.node.kubernetes.io/*
  - nvidia.com/gpu.*
  - nvidia.com/mig.*
  - nvidia.com/cuda.*

# Mark a machine that the cloud may take back at any time. `risks` tries the loss of all of them.
spotLabels:
  karpenter.sh/capacity-type: spot
  eks.amazonaws.com/capacityType: SPOT
  cloud.google.com/gke-spot: "true"
  cloud.google.com/gke-preemptible: "true"
  kubernetes.azure.com/scalesetpriority: spot
  node.kubernetes.io/lifecycle: spot
  node-lifecycle: spot
  node-role.kubernetes.io/spot-worker: "true"
  cluster.x-k8s.io/interruptible: ""
  machine.openshift.io/interruptible-instance: ""
  oci.oraclecloud.com/oke-is-preemptible: "true"
