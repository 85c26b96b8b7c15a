//! Edits to a cluster. Undoing a drift and trying a what-if are both made of these.

use std::sync::Arc;

use super::objects::ObjectChange;
use super::scheduler::SchedulerUndo;
use super::workloads::WorkloadChange;
use crate::model::{Cluster, Node, Published, Quantity, Sym, Taint, UndoState, well_known};

/// The edit that takes one drift back. It copies only the part of the cluster that it touches.
#[derive(Clone, Debug)]
pub enum Undo {
    Scheduler(SchedulerUndo),
    Pool(PoolChange),
    Workload(WorkloadChange),
    Object(ObjectChange),
}

#[derive(Clone, Debug, Default)]
pub struct PoolChange {
    /// The pool's current name.
    pub pool: Sym,
    pub event: PoolEvent,
    /// By index into `Cluster::nodes`.
    pub edits: Vec<(usize, NodeEdit)>,
    /// Empty copies of baseline nodes, to append. Two drifts may bring back the same one.
    pub restored: Vec<Arc<Node>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PoolEvent {
    #[default]
    Changed,
    Added,
    Removed,
    RoleVanished,
    /// It is to have fewer nodes, and which of them go is a guess.
    Shrunk,
}

#[derive(Clone, Debug)]
pub enum NodeEdit {
    Label(Sym, Option<Sym>),
    Taints {
        remove: Vec<Taint>,
        add: Vec<Taint>,
    },
    Allocatable(Sym, Option<Quantity>),
    /// What the node offered before it grew, which counts for eligibility only.
    BeforeGrowth(Sym, Option<Quantity>),
    /// All the slices of one driver.
    Devices(Sym, Vec<Published>),
    AttachLimit(Sym, Option<u32>),
    Close,
    Uncordon,
}

impl Undo {
    pub fn apply(&self, world: &mut Cluster) {
        match self {
            Self::Scheduler(undo) => undo.apply(world),
            Self::Pool(change) => change.apply(world),
            Self::Workload(change) => change.apply(world),
            Self::Object(change) => change.apply(world),
        }
    }
}

impl PoolChange {
    pub fn apply(&self, world: &mut Cluster) {
        if self.edits.is_empty() && self.restored.is_empty() {
            return;
        }
        let nodes = Arc::make_mut(&mut world.nodes);
        for (index, edit) in &self.edits {
            edit.apply(Arc::make_mut(&mut nodes[*index]));
        }
        let restored = nodes.iter().rev().take_while(|node| node.undo_state == UndoState::Restored);
        let present: rustc_hash::FxHashSet<Sym> = restored.map(|node| node.name).collect();
        nodes.extend(self.restored.iter().filter(|node| !present.contains(&node.name)).cloned());
    }
}

impl NodeEdit {
    pub fn apply(&self, node: &mut Node) {
        match *self {
            Self::Label(key, value) => node.labels = node.labels.with(key, value),
            Self::Taints { ref remove, ref add } => {
                node.taints.retain(|taint| !remove.contains(taint) && !add.contains(taint));
                node.taints.extend_from_slice(add);
                // So that the order of two edits leaves no trace.
                node.taints.sort();
            }
            Self::Allocatable(resource, amount) => {
                node.allocatable = node.allocatable.with(resource, amount);
                if let Some(former) = &mut node.allocatable_before_growth {
                    *former = former.with(resource, amount);
                }
            }
            Self::BeforeGrowth(resource, amount) => {
                let former = node.allocatable_before_growth.as_ref().unwrap_or(&node.allocatable);
                node.allocatable_before_growth = Some(former.with(resource, amount));
            }
            Self::Devices(driver, ref slices) => {
                let others = node.slices.iter().filter(|it| it.slice.driver != driver);
                let mut all: Vec<_> = others.chain(slices).cloned().collect();
                all.sort_by_key(|it| it.slice.driver);
                node.slices = all.into();
            }
            Self::AttachLimit(driver, limit) => {
                node.attach_limits = node.attach_limits.with(driver, limit);
            }
            Self::Close => node.undo_state = UndoState::Closed,
            Self::Uncordon => {
                node.cordoned = false;
                node.taints.retain(|taint| taint.key != *well_known::UNSCHEDULABLE);
            }
        }
    }
}
