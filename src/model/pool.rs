//! Pools: the sets of nodes that are compared as one, and who decides how many nodes each has.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Cluster, Node, ScalingGroup, Sym};

/// Every pool by name, also those that have a definition and no node.
pub type PoolTable = BTreeMap<Sym, PoolEntry>;

#[derive(Clone, Debug, Default)]
pub struct PoolEntry {
    pub scaling: Scaling,
    /// The node groups that make its nodes, by the names that `NodeGroups::scaling_groups` gives. Each has the
    /// number of its nodes that could not be told from others; the rest name it in `Node::group`.
    pub groups: BTreeMap<Sym, u32>,
}

/// What changes in a pool without anyone editing it. A pool has the last of these that applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scaling {
    #[default]
    Fixed,
    /// cluster-autoscaler picks its size, and removes whichever node is idle, also the last of a zone.
    Resized,
    /// The cloud picks its machine types, from those that are to be had.
    Spot,
    /// It is elastic: an autoscaler picks its size, zones and machine types.
    Provisioned,
}

/// The pool that a node belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Pool {
    pub name: Sym,
    /// The label that gave the name: a pool label, a role label, or none for `workers`.
    pub label: Option<Sym>,
    /// An autoscaler picks its size, zones and machine types.
    pub elastic: bool,
}

impl Cluster {
    pub fn scaling_of(&self, pool: Sym) -> Scaling {
        self.pools.get(&pool).map(|entry| entry.scaling).unwrap_or_default()
    }

    /// A pool's nodes. The table does not list them, since every what-if and every world edits them.
    pub fn nodes_of(&self, pool: Sym) -> impl Iterator<Item = &Arc<Node>> + Clone {
        self.nodes.iter().filter(move |node| node.pool.name == pool)
    }

    /// The node groups that make a pool's nodes, as they are defined now.
    pub fn groups_of(&self, pool: Sym) -> Vec<(Sym, ScalingGroup)> {
        let Some(entry) = self.pools.get(&pool).filter(|it| !it.groups.is_empty()) else {
            return Vec::new();
        };
        let groups = self.node_groups.scaling_groups().into_iter();
        groups.filter(|(name, _)| entry.groups.contains_key(name)).collect()
    }

    /// Whether the definition from which an autoscaler sizes the pool was read.
    pub fn has_autoscaler(&self, pool: Sym) -> bool {
        self.node_groups.node_pools.contains_key(&pool) || !self.groups_of(pool).is_empty()
    }

    pub fn runs_cluster_autoscaler(&self) -> bool {
        self.workloads.keys().any(|id| id.name.contains("cluster-autoscaler"))
    }

    /// Whether cluster-autoscaler has a choice of sizes for the pool, which a Spot pool may have too.
    pub fn is_resized(&self, pool: Sym) -> bool {
        self.groups_of(pool).iter().any(|(_, group)| group.min_size < group.max_size)
    }
}
