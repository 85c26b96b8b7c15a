//! Choosing among nodes that score the same, without looking at names or input order.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use super::pod_index::CohortId;
use super::world::Load;
use super::{NodeId, NodeTable, World};
use crate::model::{Pod, Sym};

/// The real scheduler picks at random. What holds under both of these opposite choices does not depend on luck.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TieBreak {
    /// Beside the replicas already placed, else the first node in rank order.
    Together,
    /// Away from the replicas already placed, else the last node in rank order.
    Apart,
}

/// The nodes in an order that only their content decides: pool, zone, then labels, size and pods.
pub struct Ranks {
    rank_of: Vec<u32>,
    by_rank: Vec<u32>,
}

/// Ranks fit below a score in one sortable word.
pub const RANK_BITS: u32 = 24;
const LAST_RANK: u32 = (1 << RANK_BITS) - 1;

impl TieBreak {
    pub const BOTH: [Self; 2] = [Self::Together, Self::Apart];

    /// Turns a count of replicas into a preference: higher wins.
    pub(super) fn preference(self, replicas: u32) -> i64 {
        match self {
            Self::Together => i64::from(replicas),
            Self::Apart => -i64::from(replicas),
        }
    }

    fn orient(self, rank: u32) -> u32 {
        match self {
            Self::Together => LAST_RANK - rank,
            Self::Apart => rank,
        }
    }
}

/// Where the replicas of the workload in hand have gone so far.
#[derive(Default)]
pub struct OwnCounts {
    by_node: FxHashMap<NodeId, u32>,
    by_zone: FxHashMap<Option<u32>, u32>,
}

impl OwnCounts {
    pub fn add(&mut self, node: NodeId, world: &World) {
        *self.by_node.entry(node).or_default() += 1;
        *self.by_zone.entry(world.nodes.zones.domain_of(node)).or_default() += 1;
    }

    pub fn on(&self, node: NodeId) -> u32 {
        self.by_node.get(&node).copied().unwrap_or(0)
    }

    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.by_node.keys().copied()
    }

    /// Among nodes that score the same, the highest wins.
    pub fn preference(&self, node: NodeId, tie: TieBreak, world: &World) -> (i64, i64, u32) {
        let in_zone = self.by_zone.get(&world.nodes.zones.domain_of(node)).copied().unwrap_or(0);
        (
            tie.preference(in_zone),
            tie.preference(self.on(node)),
            world.ranks().preference(node, tie),
        )
    }
}

impl Ranks {
    pub(super) fn new(nodes: &NodeTable, load: &Load, pods: &[Pod]) -> Self {
        let mut content = fingerprints(nodes);
        for (id, cohort) in load.pod_index.cohorts.iter().enumerate() {
            let workload = pods[cohort.members[0].pod_id as usize].workload;
            let mark = digest([workload.namespace, workload.kind, workload.name].map(Sym::as_str));
            for node in load.bound_nodes(id as CohortId) {
                content[node] = content[node].wrapping_add(mark);
            }
        }
        let mut by_rank: Vec<u32> = (0..nodes.count() as u32).collect();
        by_rank.sort_by_cached_key(|id| {
            let node = nodes.get(*id as NodeId);
            (node.pool.name, node.zone(), content[*id as usize])
        });
        let mut rank_of = vec![0; by_rank.len()];
        for (rank, node) in by_rank.iter().enumerate() {
            rank_of[*node as usize] = rank as u32;
        }
        Self { rank_of, by_rank }
    }

    /// Higher wins. Nodes that a world appended keep their index as their rank.
    #[inline]
    pub(super) fn preference(&self, node: NodeId, tie: TieBreak) -> u32 {
        tie.orient(self.rank_of.get(node).copied().unwrap_or(node as u32))
    }

    #[inline]
    pub(super) fn node_with(&self, preference: u32, tie: TieBreak) -> NodeId {
        let rank = tie.orient(preference & LAST_RANK);
        self.by_rank.get(rank as usize).copied().unwrap_or(rank) as NodeId
    }
}

/// A hash of each node's own content. A label value that only one node has is as good as a name, and is left out.
fn fingerprints(nodes: &NodeTable) -> Vec<u64> {
    let mut holders: FxHashMap<(Sym, Sym), u32> = FxHashMap::default();
    for label in nodes.nodes.iter().flat_map(|node| node.labels.iter()) {
        *holders.entry(label).or_default() += 1;
    }
    let fingerprint = |id: NodeId| {
        let node = nodes.get(id);
        let shared = |label: (Sym, Sym)| if holders[&label] > 1 { label.1.as_str() } else { "" };
        let labels = node.labels.iter().map(|label| digest((label.0.as_str(), shared(label))));
        let taints = node
            .taints
            .iter()
            .map(|taint| digest((taint.key.as_str(), taint.value.as_str(), taint.effect)));
        let room = node
            .allocatable
            .iter()
            .map(|(resource, quantity)| digest((resource.as_str(), quantity)));
        let images = node.images.iter().map(|(_, size)| digest(size));
        labels
            .chain(taints)
            .chain(room)
            .chain(images)
            .fold(digest(node.cordoned), u64::wrapping_add)
    };
    (0..nodes.count()).map(fingerprint).collect()
}

/// Takes text, not symbols, whose hashes differ from run to run.
fn digest(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}
