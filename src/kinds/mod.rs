//! The Kubernetes kinds that affect scheduling, a file each, and the store that holds objects by key.
//!
//! Nodes, pods, namespaces and workloads have code of their own in later layers. Every other kind
//! implements [`Stored`], and is then read, laid over, borrowed, compared and edited alike.

mod admission_policy;
pub mod api;
mod autoscaler_group;
mod claim;
mod compute_class;
mod csi_driver;
mod csi_node;
mod device_class;
mod device_taint_rule;
mod disruption_budget;
mod field;
mod limit_range;
mod machine;
mod machine_autoscaler;
mod machine_group;
mod managed_fields;
pub mod manifest;
mod namespace;
mod node;
mod node_claim;
mod node_class;
mod node_pool;
mod object;
mod persistent_volume;
mod pod;
mod pod_autoscaler;
mod policy_binding;
mod priority_class;
mod resource_claim;
mod resource_quota;
mod resource_slice;
mod runtime_class;
mod service;
mod service_account;
mod storage_capacity;
mod storage_class;
mod store;
mod table;
mod trouble;
mod volume_attachment;
mod webhook;
mod workload;
mod written;

pub use autoscaler_group::{STATUS_NAME, groups_in_status, mentions_status};
pub use field::{Copier, FieldOf, Place, Repair};
pub use namespace::{annotated_selector, annotated_tolerations};
pub use object::{Body, Object, PodBody, Presence, kind_by_shape, name_in, read};
pub use pod::template_of_pod;
pub use store::Store;
pub use table::{Held, Role, Stored, Table};
pub use trouble::{Event, Failure, Tally, Trouble};

use crate::model::Kind;
use object::{Parse, parse};

/// How the objects of a kind are read and kept.
enum Handling {
    Own(Parse),
    Table(&'static dyn Table),
}

/// The one list of kinds.
fn handling(kind: Kind) -> Handling {
    use Handling::Own;
    use table::handled_by;
    match kind {
        Kind::Node => Own(parse::<node::Node>),
        Kind::Pod => Own(parse::<pod::Pod>),
        Kind::Namespace => Own(parse::<namespace::Namespace>),
        Kind::Deployment => Own(parse::<workload::Deployment>),
        Kind::ReplicaSet | Kind::StatefulSet | Kind::DaemonSet => Own(parse::<workload::Set>),
        Kind::ReplicationController => Own(parse::<workload::ReplicationController>),
        Kind::Job => Own(parse::<workload::Job>),
        Kind::CronJob => Own(parse::<workload::CronJob>),
        Kind::Service => handled_by::<service::Service>(),
        Kind::PriorityClass => handled_by::<priority_class::PriorityClass>(),
        Kind::RuntimeClass => handled_by::<runtime_class::RuntimeClass>(),
        Kind::LimitRange => handled_by::<limit_range::LimitRange>(),
        Kind::PodDisruptionBudget => handled_by::<disruption_budget::Budget>(),
        Kind::PersistentVolumeClaim => handled_by::<claim::Claim>(),
        Kind::PersistentVolume => handled_by::<persistent_volume::PersistentVolume>(),
        Kind::StorageClass => handled_by::<storage_class::StorageClass>(),
        Kind::CsiDriver => handled_by::<csi_driver::CsiDriver>(),
        Kind::CsiNode => handled_by::<csi_node::CsiNode>(),
        Kind::CsiStorageCapacity => handled_by::<storage_capacity::Capacity>(),
        Kind::ResourceQuota => handled_by::<resource_quota::ResourceQuota>(),
        Kind::HorizontalPodAutoscaler => handled_by::<pod_autoscaler::PodAutoscaler>(),
        Kind::DeviceClass => handled_by::<device_class::DeviceClass>(),
        Kind::DeviceTaintRule => handled_by::<device_taint_rule::DeviceTaintRule>(),
        Kind::ResourceSlice => handled_by::<resource_slice::ResourceSlice>(),
        Kind::ResourceClaim => handled_by::<resource_claim::ResourceClaim>(),
        Kind::ResourceClaimTemplate => handled_by::<resource_claim::ClaimTemplate>(),
        Kind::VolumeAttachment => handled_by::<volume_attachment::Attachment>(),
        Kind::NodePool => handled_by::<node_pool::NodePool>(),
        Kind::NodeClaim => handled_by::<node_claim::NodeClaim>(),
        Kind::Ec2NodeClass => handled_by::<node_class::Ec2>(),
        Kind::AksNodeClass => handled_by::<node_class::Aks>(),
        Kind::AutoModeNodeClass => handled_by::<node_class::AutoMode>(),
        Kind::AutoscalerGroup => handled_by::<autoscaler_group::AutoscalerGroup>(),
        Kind::MachineDeployment => handled_by::<machine_group::MachineDeployment>(),
        Kind::MachinePool => handled_by::<machine_group::MachinePool>(),
        Kind::MachineSet => handled_by::<machine_group::MachineSet>(),
        Kind::OpenShiftMachineSet => handled_by::<machine_group::OpenShiftMachineSet>(),
        Kind::Machine => handled_by::<machine::Machine>(),
        Kind::OpenShiftMachine => handled_by::<machine::OpenShiftMachine>(),
        Kind::MachineAutoscaler => handled_by::<machine_autoscaler::MachineAutoscaler>(),
        Kind::ComputeClass => handled_by::<compute_class::ComputeClass>(),
        Kind::ServiceAccount => handled_by::<service_account::ServiceAccount>(),
        Kind::ValidatingAdmissionPolicy => handled_by::<admission_policy::Validating>(),
        Kind::MutatingAdmissionPolicy => handled_by::<admission_policy::Mutating>(),
        Kind::ValidatingAdmissionPolicyBinding => handled_by::<policy_binding::Validating>(),
        Kind::MutatingAdmissionPolicyBinding => handled_by::<policy_binding::Mutating>(),
        Kind::ValidatingWebhookConfiguration => handled_by::<webhook::Validating>(),
        Kind::MutatingWebhookConfiguration => handled_by::<webhook::Mutating>(),
    }
}

/// None for the kinds that have code of their own.
pub fn table(kind: Kind) -> Option<&'static dyn Table> {
    match handling(kind) {
        Handling::Table(table) => Some(table),
        Handling::Own(_) => None,
    }
}

/// Every kind that has a table.
pub fn tables() -> impl Iterator<Item = (Kind, &'static dyn Table)> + Clone {
    Kind::ALL.into_iter().filter_map(|kind| Some((kind, table(kind)?)))
}

pub fn tables_of(role: Role) -> impl Iterator<Item = (Kind, &'static dyn Table)> + Clone {
    tables().filter(move |(_, table)| table.role() == role)
}

/// How drift ids name the kind, as in `priorityclass/high:value`.
pub fn id_prefix(kind: Kind) -> String {
    let own = table(kind).and_then(Table::id_prefix);
    own.map_or_else(|| kind.api_name().to_lowercase(), str::to_owned)
}
