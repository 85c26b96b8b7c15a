//! How each provider labels its nodes.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provider {
    Eks,
    Eksctl,
    Karpenter,
    Gke,
    Aks,
    Kops,
    DigitalOcean,
    Gardener,
    Oke,
    OpenShift,
    ClusterApi,
    Kubeadm,
    K3s,
}

use Provider::*;

impl Provider {
    pub const ALL: [Self; 13] = [
        Eks,
        Eksctl,
        Karpenter,
        Gke,
        Aks,
        Kops,
        DigitalOcean,
        Gardener,
        Oke,
        OpenShift,
        ClusterApi,
        Kubeadm,
        K3s,
    ];

    /// Those whose pools have the size, zones and machines that someone chose.
    pub fn fixed() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|provider| *provider != Karpenter)
    }

    /// `KEY=VALUE` words, in which POOL, ZONE, NODE and IMAGE stand for a node's own.
    pub fn labels(self) -> &'static str {
        match self {
            Eks => {
                "eks.amazonaws.com/nodegroup=POOL eks.amazonaws.com/capacityType=ON_DEMAND \
                 eks.amazonaws.com/nodegroup-image=ami-IMAGE k8s.io/cloud-provider-aws=IMAGE \
                 eks.amazonaws.com/sourceLaunchTemplateVersion=IMAGE topology.k8s.aws/zone-id=id-ZONE"
            }
            Eksctl => {
                "alpha.eksctl.io/nodegroup-name=POOL alpha.eksctl.io/instance-id=i-NODE \
                 alpha.eksctl.io/cluster-name=prod topology.ebs.csi.aws.com/zone=ZONE"
            }
            Karpenter => {
                "karpenter.sh/nodepool=POOL karpenter.sh/registered=true karpenter.sh/initialized=true \
                 karpenter.k8s.aws/instance-generation=IMAGE karpenter.k8s.aws/ec2nodeclass=default"
            }
            Gke => {
                "cloud.google.com/gke-nodepool=POOL cloud.google.com/gke-os-distribution=cos \
                 cloud.google.com/gke-cpu-scaling-level=IMAGE topology.gke.io/zone=ZONE \
                 failure-domain.beta.kubernetes.io/zone=ZONE"
            }
            Aks => {
                "kubernetes.azure.com/agentpool=POOL agentpool=POOL kubernetes.azure.com/mode=user \
                 kubernetes.azure.com/node-image-version=Ubuntu-IMAGE topology.disk.csi.azure.com/zone=ZONE \
                 kubernetes.azure.com/consolidated-additional-properties=POOL-IMAGE"
            }
            Kops => "kops.k8s.io/instancegroup=POOL node-role.kubernetes.io/node=",
            DigitalOcean => {
                "doks.digitalocean.com/node-pool=POOL doks.digitalocean.com/node-id=id-NODE \
                 doks.digitalocean.com/node-pool-id=id-POOL doks.digitalocean.com/version=1.IMAGE"
            }
            Gardener => {
                "worker.gardener.cloud/pool=POOL worker.garden.sapcloud.io/group=POOL \
                 worker.gardener.cloud/image-version=IMAGE node.gardener.cloud/machine-name=shoot-NODE"
            }
            Oke => {
                "name=POOL node-role.kubernetes.io/node= displayName=oke-NODE internal_addr=NODE \
                 oke.oraclecloud.com/node.info.private_worker=true oci.oraclecloud.com/fault-domain=FAULT-DOMAIN-IMAGE"
            }
            OpenShift => {
                "node-role.kubernetes.io/POOL= node-role.kubernetes.io/worker= node.openshift.io/os_id=rhcos"
            }
            ClusterApi => "node-role.kubernetes.io/POOL= topology.topolvm.io/node=NODE",
            Kubeadm => "node-role.kubernetes.io/POOL=",
            K3s => {
                "node-role.kubernetes.io/POOL=true k3s.io/hostname=NODE k3s.io/internal-ip=ip-NODE"
            }
        }
    }

    /// A taint that it puts on a node for a while.
    pub fn passing_taint(self) -> &'static str {
        match self {
            Eks => "eks.amazonaws.com/nodegroup=unschedulable:NoSchedule",
            Eksctl => "aws-node-termination-handler/spot-itn=1:NoSchedule",
            Karpenter => "karpenter.sh/disrupted:NoSchedule",
            Gke => "cloud.google.com/impending-node-termination:NoSchedule",
            Aks => "remediator.kubernetes.azure.com/unschedulable:NoSchedule",
            Kops => "kops.k8s.io/scheduled-for-update:PreferNoSchedule",
            DigitalOcean => "ToBeDeletedByClusterAutoscaler=1766649600:NoSchedule",
            Gardener => "deployment.machine.sapcloud.io/prefer-no-schedule=True:PreferNoSchedule",
            Oke => "node.kubernetes.io/memory-pressure:NoSchedule",
            OpenShift => "UpdateInProgress:PreferNoSchedule",
            ClusterApi => "node.cluster.x-k8s.io/outdated-revision:PreferNoSchedule",
            Kubeadm => "node.kubernetes.io/unreachable:NoExecute",
            K3s => "node.kubernetes.io/disk-pressure:NoSchedule",
        }
    }
}
