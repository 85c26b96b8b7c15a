//! Claims, volumes and CSI objects, as far as the volume plugins read them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Labels, NodeTerm, ObjectId, Quantity, Selector, Sym, is_default};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Storage {
    pub claims: BTreeMap<ObjectId, Claim>,
    pub volumes: BTreeMap<Sym, PersistentVolume>,
    pub drivers: BTreeMap<Sym, CsiDriver>,
    /// By node, then by installed driver: how many volumes it can attach, if there is a limit.
    pub csi_nodes: BTreeMap<Sym, BTreeMap<Sym, Option<u32>>>,
    pub capacities: BTreeMap<ObjectId, StorageCapacity>,
    pub attachments: BTreeMap<Sym, Attachment>,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Claim {
    /// Absent takes the default class; empty asks for none.
    pub class: Option<Sym>,
    pub request: Quantity,
    pub access_modes: Vec<AccessMode>,
    pub block: bool,
    pub selector: Option<Selector>,
    pub attributes_class: Option<Sym>,
    pub volume_name: Option<Sym>,
    /// It has the annotation `pv.kubernetes.io/bind-completed`.
    pub bind_completed: bool,
    /// The annotation `volume.kubernetes.io/selected-node`.
    pub selected_node: Option<Sym>,
    pub lost: bool,
    pub deleting: bool,
    /// It is yet to be created, so no controller has had the chance to bind it.
    pub planned: bool,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PersistentVolume {
    pub labels: Labels,
    pub class: Option<Sym>,
    pub capacity: Quantity,
    pub access_modes: Vec<AccessMode>,
    pub block: bool,
    pub attributes_class: Option<Sym>,
    pub node_affinity: Option<Vec<NodeTerm>>,
    /// The namespace and name in `claimRef`.
    pub claim: Option<(Sym, Sym)>,
    /// Its phase is Available.
    pub available: bool,
    pub deleting: bool,
    /// Its CSI driver, or the one to which an in-tree disk has migrated.
    pub driver: Option<Sym>,
    pub handle: Sym,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[expect(clippy::enum_variant_names, reason = "these are the API's names")]
pub enum AccessMode {
    ReadWriteOnce,
    ReadOnlyMany,
    ReadWriteMany,
    ReadWriteOncePod,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StorageClass {
    pub provisioner: Sym,
    pub wait_for_first_consumer: bool,
    /// Any one must match; none at all allows every node.
    pub allowed_topologies: Vec<Selector>,
    pub default: bool,
    /// In seconds since the epoch. Absent for a manifest, which is yet to be made.
    pub created: Option<i64>,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CsiDriver {
    pub storage_capacity: bool,
    pub prevent_pod_scheduling_if_missing: bool,
    /// Its `attachRequired` is false, so several nodes can mount one volume whatever its access mode.
    pub attaches_nothing: bool,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StorageCapacity {
    pub class: Sym,
    /// Absent matches no node.
    pub topology: Option<Selector>,
    pub capacity: Option<Quantity>,
    pub maximum_volume_size: Option<Quantity>,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Attachment {
    pub node: Sym,
    pub driver: Sym,
    pub volume: Sym,
}

impl super::Cluster {
    /// The newest of those that are marked as the default, and among equals the first by name.
    pub fn default_storage_class(&self) -> Option<Sym> {
        let marked = self.storage_classes.iter().filter(|(_, class)| class.default);
        marked
            .min_by_key(|(_, class)| std::cmp::Reverse(class.created.unwrap_or(i64::MAX)))
            .map(|(name, _)| *name)
    }
}
