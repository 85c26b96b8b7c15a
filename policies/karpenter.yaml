# What Karpenter's providers put on a node without a NodePool stating it.

# Labels that come with the machine, so that a pod may select them in any pool. Each entry is the start of a key.
pickedLabels:
  - node.kubernetes.io/windows-build
  - karpenter.k8s.aws/capacity-reservation-
  - karpenter.azure.com/placement-scope
  - karpenter.azure.com/sku-
  - kubernetes.azure.com/cluster
  - kubernetes.azure.com/fips_enabled
  - kubernetes.azure.com/os-sku
  - kubernetes.azure.com/priority
  - kubernetes.azure.com/scalesetpriority
  - kubernetes.azure.com/sku-

# What AWS says about an instance type, after `instance-` in a label's name.
awsTraits:
  - accelerator-count
  - accelerator-manufacturer
  - accelerator-name
  - capability-flex
  - category
  - cpu
  - cpu-manufacturer
  - cpu-sustained-clock-speed-mhz
  - ebs-bandwidth
  - encryption-in-transit-supported
  - family
  - generation
  - gpu-count
  - gpu-manufacturer
  - gpu-memory
  - gpu-name
  - hypervisor
  - local-nvme
  - memory
  - network-bandwidth
  - nitro-enclaves-supported
  - size
  - tenancy

# What follows from a NodeClass's image. The first row whose `family` begins the class's, in lower case, applies.
#
#   podsDevice  The block device that holds the pods' files, unless another is marked as the root volume.
#   labels      Every node has them.
images:
  - {family: ubuntu, podsDevice: /dev/sda1, labels: {kubernetes.azure.com/os-sku: Ubuntu}}
  - {family: azurelinux, labels: {kubernetes.azure.com/os-sku: AzureLinux}}
  - {family: al2, podsDevice: /dev/xvda}
  - {family: bottlerocket, podsDevice: /dev/xvdb}
  - {family: windows, podsDevice: /dev/sda1}
