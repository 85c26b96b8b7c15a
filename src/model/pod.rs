//! Pods that exist or are about to: bound ones, pending ones, and the ones that admission makes from templates.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Labels, PodSpec, Sym, WorkloadId, WorkloadKind, is_default};

/// An admitted pod that has not finished.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pod {
    pub id: ObjectId,
    pub workload: WorkloadId,
    /// The direct controller, such as the ReplicaSet, whose selector drives default spreading.
    pub controller: Option<Controller>,
    pub labels: Labels,
    /// Shared by all pods of one shape. A DaemonSet pod's pin to its node is in `daemon_node` instead.
    pub spec: Arc<PodSpec>,
    pub volumes: Arc<[Volume]>,
    pub node: Option<Sym>,
    /// The node that the DaemonSet controller made this pod for. It replaces the required node affinity.
    pub daemon_node: Option<Sym>,
    pub nominated_node: Option<Sym>,
    /// Seconds since the epoch: `status.startTime`, or the creation time while it is pending.
    pub start_time: Option<i64>,
    pub phase: Phase,
    pub health: Health,
    /// What the real scheduler last said about a pod that it could not place.
    pub scheduler_message: Option<Sym>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
)]
pub enum Phase {
    #[default]
    Active,
    Terminating,
    /// Terminating because the scheduler preempted it.
    Preempted,
}

/// What the eviction API reads from a pod's status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Health {
    #[default]
    Ready,
    NotReady,
    /// It has a node, and its containers have not started.
    Pending,
}

/// The name of an object. Its namespace is empty if its kind has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId {
    pub namespace: Sym,
    pub name: Sym,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(deny_unknown_fields)]
pub struct Controller {
    pub kind: Sym,
    pub name: Sym,
}

/// The volumes that scheduling depends on.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum Volume {
    /// A PersistentVolumeClaim, by name.
    Claim(Sym),
    /// A generic ephemeral volume, by the volume's name. Its claim is `POD-VOLUME`.
    Ephemeral(Sym),
    Inline(InlineDisk),
}

/// An in-tree disk named in the pod itself.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct InlineDisk {
    /// The CSI driver that serves this kind of disk, or `iscsi` or `rbd`.
    pub driver: Sym,
    /// Equal for two mounts of one disk.
    pub handle: Sym,
    pub read_only: bool,
}

impl Pod {
    pub fn is_terminating(&self) -> bool {
        self.phase != Phase::Active
    }

    /// Whether it is one of its node's own agents, which a drain leaves alone.
    pub fn belongs_to_node(&self) -> bool {
        matches!(self.workload.class(), WorkloadKind::DaemonSet | WorkloadKind::StaticPod)
    }

    /// Whether a controller makes another for the scheduler to place, once it is evicted.
    pub fn is_recreated_elsewhere(&self) -> bool {
        self.controller.is_some() && !self.belongs_to_node() && !self.is_terminating()
    }

    /// The lowest stay. A StatefulSet keeps its first ordinals; the others give up Pending pods, then the youngest.
    pub fn rank_in_scaling_down(&self) -> impl Ord + use<> {
        if self.workload.class() == WorkloadKind::StatefulSet {
            return (false, Some(self.id.name.len() as i64), self.id.name);
        }
        (self.node.is_none(), self.start_time, self.id.name)
    }

    /// A copy that is bound to the node.
    pub fn on_node(&self, node: Sym) -> Self {
        Self { node: Some(node), nominated_node: None, ..self.clone() }
    }

    /// Equal for pods that the scheduler cannot tell apart. A pod with claims is like no other.
    pub fn scheduling_key(&self) -> impl Eq + std::hash::Hash + use<> {
        let has_claims = !self.volumes.is_empty() || !self.spec.claim_sources.is_empty();
        let name = has_claims.then_some(self.id.name);
        let shape = Arc::as_ptr(&self.spec) as usize;
        let pins = (self.daemon_node, self.nominated_node);
        (self.workload, self.controller, shape, self.labels.clone(), name, pins)
    }

    pub fn priority(&self) -> i32 {
        self.spec.priority.unwrap_or(0)
    }

    /// The claims that it mounts, in order.
    pub fn claims(&self) -> impl Iterator<Item = ObjectId> + '_ {
        self.volumes.iter().filter_map(|volume| self.claim_of(volume))
    }

    pub fn claim_of(&self, volume: &Volume) -> Option<ObjectId> {
        let name = match volume {
            Volume::Claim(name) => *name,
            Volume::Ephemeral(name) => format!("{}-{name}", self.id.name).into(),
            Volume::Inline(_) => return None,
        };
        Some(ObjectId { namespace: self.id.namespace, name })
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.namespace.is_empty() {
            return write!(f, "{}", self.name);
        }
        write!(f, "{}/{}", self.namespace, self.name)
    }
}
