//! The API kinds that affect scheduling.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! kinds {
    ($($variant:ident = $name:literal in $group:literal, namespaced: $namespaced:literal $(, optional: $versions:expr)?;)*) => {
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
        )]
        pub enum Kind {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Kind {
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// Unique: where two groups have a kind of one name, it is `KIND.GROUP`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// Its API group: empty for the core group.
            pub fn group(self) -> &'static str {
                match self {
                    $(Self::$variant => $group,)*
                }
            }

            pub fn is_namespaced(self) -> bool {
                match self {
                    $(Self::$variant => $namespaced,)*
                }
            }

            /// For a kind that a server may lack, the API versions that are understood, best first.
            fn optional_versions(self) -> Option<&'static [&'static str]> {
                match self {
                    $($(Self::$variant => Some(&$versions),)?)*
                    _ => None,
                }
            }
        }
    };
}

// Their order is that of messages and snapshots, so a new kind goes last.
kinds! {
    Node = "Node" in "", namespaced: false;
    Pod = "Pod" in "", namespaced: true;
    Namespace = "Namespace" in "", namespaced: false;
    Service = "Service" in "", namespaced: true;
    Deployment = "Deployment" in "apps", namespaced: true;
    ReplicaSet = "ReplicaSet" in "apps", namespaced: true;
    ReplicationController = "ReplicationController" in "", namespaced: true;
    StatefulSet = "StatefulSet" in "apps", namespaced: true;
    DaemonSet = "DaemonSet" in "apps", namespaced: true;
    Job = "Job" in "batch", namespaced: true;
    CronJob = "CronJob" in "batch", namespaced: true;
    PriorityClass = "PriorityClass" in "scheduling.k8s.io", namespaced: false;
    RuntimeClass = "RuntimeClass" in "node.k8s.io", namespaced: false;
    LimitRange = "LimitRange" in "", namespaced: true;
    PodDisruptionBudget = "PodDisruptionBudget" in "policy", namespaced: true;
    PersistentVolumeClaim = "PersistentVolumeClaim" in "", namespaced: true;
    PersistentVolume = "PersistentVolume" in "", namespaced: false;
    StorageClass = "StorageClass" in "storage.k8s.io", namespaced: false;
    CsiDriver = "CSIDriver" in "storage.k8s.io", namespaced: false;
    CsiNode = "CSINode" in "storage.k8s.io", namespaced: false;
    CsiStorageCapacity = "CSIStorageCapacity" in "storage.k8s.io", namespaced: true;
    VolumeAttachment = "VolumeAttachment" in "storage.k8s.io", namespaced: false;
    NodePool = "NodePool" in "karpenter.sh", namespaced: false, optional: ["v1"];
    NodeClaim = "NodeClaim" in "karpenter.sh", namespaced: false, optional: ["v1"];
    Ec2NodeClass = "EC2NodeClass" in "karpenter.k8s.aws", namespaced: false, optional: ["v1"];
    AksNodeClass = "AKSNodeClass" in "karpenter.azure.com", namespaced: false, optional: ["v1beta1", "v1alpha2"];
    AutoModeNodeClass = "NodeClass" in "eks.amazonaws.com", namespaced: false, optional: ["v1"];
    AutoscalerGroup = "NodeGroup.cluster-autoscaler" in "status.cluster-autoscaler", namespaced: false, optional: ["v1"];
    MachineDeployment = "MachineDeployment" in "cluster.x-k8s.io", namespaced: true, optional: ["v1beta2", "v1beta1"];
    MachinePool = "MachinePool" in "cluster.x-k8s.io", namespaced: true, optional: ["v1beta2", "v1beta1"];
    MachineSet = "MachineSet.cluster.x-k8s.io" in "cluster.x-k8s.io", namespaced: true, optional: ["v1beta2", "v1beta1"];
    OpenShiftMachineSet = "MachineSet.machine.openshift.io" in "machine.openshift.io", namespaced: true, optional: ["v1beta1"];
    ComputeClass = "ComputeClass" in "cloud.google.com", namespaced: false, optional: ["v1"];
    ResourceQuota = "ResourceQuota" in "", namespaced: true;
    HorizontalPodAutoscaler = "HorizontalPodAutoscaler" in "autoscaling", namespaced: true;
    DeviceClass = "DeviceClass" in "resource.k8s.io", namespaced: false, optional: ["v1", "v1beta2", "v1beta1"];
    ResourceSlice = "ResourceSlice" in "resource.k8s.io", namespaced: false, optional: ["v1", "v1beta2", "v1beta1"];
    ResourceClaim = "ResourceClaim" in "resource.k8s.io", namespaced: true, optional: ["v1", "v1beta2", "v1beta1"];
    ResourceClaimTemplate = "ResourceClaimTemplate" in "resource.k8s.io", namespaced: true, optional: ["v1", "v1beta2", "v1beta1"];
    DeviceTaintRule = "DeviceTaintRule" in "resource.k8s.io", namespaced: false, optional: ["v1", "v1beta2", "v1alpha3"];
    ServiceAccount = "ServiceAccount" in "", namespaced: true;
    ValidatingAdmissionPolicy = "ValidatingAdmissionPolicy" in "admissionregistration.k8s.io", namespaced: false, optional: ["v1", "v1beta1"];
    ValidatingAdmissionPolicyBinding = "ValidatingAdmissionPolicyBinding" in "admissionregistration.k8s.io", namespaced: false, optional: ["v1", "v1beta1"];
    MutatingAdmissionPolicy = "MutatingAdmissionPolicy" in "admissionregistration.k8s.io", namespaced: false, optional: ["v1", "v1beta1", "v1alpha1"];
    MutatingAdmissionPolicyBinding = "MutatingAdmissionPolicyBinding" in "admissionregistration.k8s.io", namespaced: false, optional: ["v1", "v1beta1", "v1alpha1"];
    ValidatingWebhookConfiguration = "ValidatingWebhookConfiguration" in "admissionregistration.k8s.io", namespaced: false;
    MutatingWebhookConfiguration = "MutatingWebhookConfiguration" in "admissionregistration.k8s.io", namespaced: false;
    Machine = "Machine.cluster.x-k8s.io" in "cluster.x-k8s.io", namespaced: true, optional: ["v1beta2", "v1beta1"];
    OpenShiftMachine = "Machine.machine.openshift.io" in "machine.openshift.io", namespaced: true, optional: ["v1beta1"];
    MachineAutoscaler = "MachineAutoscaler" in "autoscaling.openshift.io", namespaced: true, optional: ["v1beta1"];
}

impl Kind {
    /// The kind itself, and not a custom resource of the same name such as Knative's Service.
    /// A custom group always has a dot, which `extensions` and the other old groups do not.
    pub fn of(group: &str, name: &str) -> Option<Self> {
        let is_old_group = !group.contains('.');
        let by_name = Self::named(name).filter(|kind| kind.group() == group || is_old_group);
        let is_it = |kind: &Self| kind.group() == group && kind.api_name() == name;
        by_name.or_else(|| Self::ALL.into_iter().find(is_it))
    }

    /// Those that an API server lists. cluster-autoscaler's groups are lines in a ConfigMap.
    pub fn listed() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.into_iter().filter(|kind| *kind != Self::AutoscalerGroup)
    }

    /// Whether it is an admission policy, a binding of one, or a configuration of webhooks.
    pub fn configures_admission(self) -> bool {
        self.group() == "admissionregistration.k8s.io"
    }

    /// Whether it is a set of machines of Cluster API or OpenShift.
    pub fn is_machine_set(self) -> bool {
        use Kind::{MachineDeployment, MachinePool, MachineSet, OpenShiftMachineSet};
        matches!(self, MachineDeployment | MachinePool | MachineSet | OpenShiftMachineSet)
    }

    /// As a manifest's `kind` has it.
    pub fn api_name(self) -> &'static str {
        self.name().split_once('.').map_or(self.name(), |(name, _)| name)
    }

    /// Whether a server may lack it, as it does a custom resource that is not installed.
    pub fn is_optional(self) -> bool {
        self.optional_versions().is_some()
    }

    /// The API versions that are understood, best first.
    pub fn versions(self) -> &'static [&'static str] {
        self.optional_versions().unwrap_or(&["v1"])
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}
