//! Nodes, with what the scheduler reads from them.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Labels, Map, Pool, Published, Resources, Sym, is_default, well_known};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    pub name: Sym,
    pub pool: Pool,
    /// The node group that made it, by the name that `NodeGroups::scaling_groups` gives. A copy is in the same one.
    pub group: Option<Sym>,
    /// `NS/NAME` of the MachineSet or MachinePool that its annotations name.
    pub machine_set: Option<Sym>,
    pub labels: Labels,
    /// In the order of the Node's spec, which decides the taint that a message names.
    pub taints: Vec<Taint>,
    pub cordoned: bool,
    /// An annotation tells its autoscaler not to remove it.
    pub is_kept: bool,
    /// The keys of the taints that come and go by themselves, yet have outlived the grace here.
    pub overdue_taints: Vec<Sym>,
    pub allocatable: Resources,
    /// Each name of each image, with its size in bytes.
    pub images: Arc<[(Sym, i64)]>,
    pub declared_features: Vec<Sym>,
    /// The devices that only this node can use. A copy of the node has devices like them.
    pub slices: Arc<[Published]>,
    /// By CSI driver, how many volumes it can attach.
    pub attach_limits: Map<u32>,
    pub undo_state: UndoState,
    /// What a node that has grown offered before. Undoing growth counts for eligibility only, since
    /// shrinking a node under its running pods would prove nothing.
    pub allocatable_before_growth: Option<Resources>,
}

/// What a node is in a world where drift is undone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UndoState {
    #[default]
    Real,
    /// In a pool that the baseline lacks: it keeps its pods and takes no new ones.
    Closed,
    /// An empty copy of a baseline node that is gone.
    Restored,
    /// Its NodePool could not launch it again. Like a closed one, it keeps its pods and takes no new ones.
    Retiring,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Taint {
    pub key: Sym,
    pub value: Sym,
    #[serde_with(skip_apply)]
    pub effect: Effect,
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
pub enum Effect {
    #[default]
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

impl Node {
    pub fn zone(&self) -> Option<Sym> {
        self.labels.get(*well_known::ZONE).or_else(|| self.labels.get(*well_known::BETA_ZONE))
    }
}

impl Taint {
    /// Whether it keeps pods off, rather than only lowering a score.
    pub fn is_hard(&self) -> bool {
        self.effect != Effect::PreferNoSchedule
    }
}

/// As `kubectl taint` takes it.
impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{:?}", self.key, self.value, self.effect)
    }
}
