# The labels by which providers name a node's pool. The first that a node has decides, after the policy's `poolLabels`.
#
#   label    Its value is the pool's name.
#   called   What a remedy calls the pool.
#   elastic  A glob of the names of the pools whose size, zones and machines an autoscaler picks.
#   value    It names a pool only with this value.
#   beside   It is too common a word to name a pool on a node with no label that matches this glob.
#            That label must not be noise, which a config-only snapshot leaves out.

- {label: karpenter.sh/nodepool, called: "Karpenter NodePool {name}", elastic: "*"}
- {label: karpenter.sh/provisioner-name, called: "Karpenter Provisioner {name}", elastic: "*"}
- {label: eks.amazonaws.com/nodegroup, called: "EKS node group {name}"}
- {label: alpha.eksctl.io/nodegroup-name, called: "eksctl node group {name}"}
# GKE makes and deletes its auto-provisioned pools by itself.
- {label: cloud.google.com/gke-nodepool, called: "GKE node pool {name}", elastic: "nap-*"}
- {label: kubernetes.azure.com/agentpool, called: "AKS node pool {name}"}
- {label: agentpool, called: "AKS node pool {name}"}
- {label: kops.k8s.io/instancegroup, called: "kops InstanceGroup {name}"}
- {label: hypershift.openshift.io/nodePool, called: "HyperShift NodePool {name}"}
- {label: doks.digitalocean.com/node-pool, called: "DigitalOcean node pool {name}"}
- {label: worker.gardener.cloud/pool, called: "Gardener worker pool {name}"}
- {label: worker.garden.sapcloud.io/group, called: "Gardener worker pool {name}"}
# Oracle's Terraform module sets the first, and its console the second.
- {label: oke.oraclecloud.com/pool.name, called: "OKE node pool {name}"}
- {label: name, beside: "oke.oraclecloud.com/*", called: "OKE node pool {name}"}
- {label: ibm-cloud.kubernetes.io/worker-pool-name, called: "IBM Cloud worker pool {name}"}
- {label: lke.linode.com/pool-id, called: "LKE node pool {name}"}
- {label: k8s.scaleway.com/pool-name, called: "Scaleway pool {name}"}
- {label: nodepool, beside: node.k8s.ovh/type, called: "OVHcloud node pool {name}"}
- {label: vke.vultr.com/node-pool, called: "Vultr node pool {name}"}
- {label: kubernetes.civo.com/civo-node-pool, called: "Civo node pool {name}"}
- {label: node.exoscale.net/nodepool-id, called: "Exoscale node pool {name}"}
- {label: alibabacloud.com/nodepool-id, called: "ACK node pool {name}"}
- {label: tke.cloud.tencent.com/nodepool-id, called: "TKE node pool {name}"}
- {label: cce.cloud.com/cce-nodepool, called: "CCE node pool {name}"}
- {label: yandex.cloud/node-group-id, called: "Yandex Cloud node group {name}"}
- {label: magnum.openstack.org/nodegroup, called: "Magnum node group {name}"}
- {label: hcloud/node-group, called: "Hetzner node group {name}"}
# Fargate makes a node to measure for each pod.
- {label: eks.amazonaws.com/compute-type, value: fargate, called: the Fargate profile, elastic: "*"}
