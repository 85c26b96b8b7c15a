//! Which node group made each node. Groups have the cloud's names, and pools those of their labels.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::pools::providers_name;
use crate::model::node_labels::NODE_POOL;
use crate::model::words::has_word;
use crate::model::{Cluster, MachinesId, Node, ScalingGroup, Sym, group_stem};

/// The node groups of one cluster, with what their names say.
pub struct Membership {
    pub groups: Vec<NamedGroup>,
    /// By node, the set that its Machine names.
    machine_sets: FxHashMap<Sym, Sym>,
    /// Nodes name their sets here.
    has_sets: bool,
}

pub struct NamedGroup {
    pub name: Sym,
    pub definition: ScalingGroup,
    /// The pool that its name points to.
    pub pool: Option<Sym>,
    /// Whether nodes may be taken for its own by their names and labels. An empty group borrows none.
    may_have_nodes: bool,
}

impl Membership {
    /// `nodes` are those of both sides, so that a pool is known by name while it is empty.
    pub fn new(cluster: &Cluster, nodes: &[&Node]) -> Self {
        let pools: BTreeSet<Sym> = nodes.iter().map(|node| node.pool.name).collect();
        let groups = cluster.node_groups.scaling_groups();
        let certain = groups.keys().map(|name| pool_by_pattern(name, &pools)).collect_vec();
        let groups = groups.into_iter().zip(&certain).map(|((name, definition), &pool)| {
            let is_sole = pool.is_some() && certain.iter().filter(|it| **it == pool).count() == 1;
            let inside = pools.iter().copied().filter(|pool| has_word(group_stem(&name), pool));
            NamedGroup {
                may_have_nodes: definition.size > 0 || is_sole || cluster.coverage.config_only,
                pool: pool.or_else(|| inside.max_by_key(|it| it.len())),
                name,
                definition,
            }
        });
        let machine_sets: FxHashMap<_, _> = machine_sets(cluster).collect();
        let has_sets =
            !machine_sets.is_empty() || cluster.nodes.iter().any(|node| node.machine_set.is_some());
        Self { groups: groups.collect(), machine_sets, has_sets }
    }

    /// Whether a node of the group would say so. Those that its size counts and none shows are then still to come.
    pub fn tells_all_nodes_of(&self, group: &NamedGroup) -> bool {
        self.has_sets && group.name.contains('/')
    }

    /// The one that its annotations or its Machine name. Failing that, the only one whose name is like its own.
    pub fn group_of(&self, node: &Node) -> Option<Sym> {
        if node.labels.has(*NODE_POOL) {
            return None;
        }
        let set = node.machine_set.or_else(|| self.machine_sets.get(&node.name).copied());
        if let Some(set) = set {
            let named = names_of(&set)
                .find_map(|name| self.groups.iter().find(|it| last_part(&it.name) == name));
            if let Some(group) = named {
                return Some(group.name);
            }
        }
        // A group of Cluster API that a node's set does not name is not its group. One of the cloud's may be.
        let groups = self
            .groups
            .iter()
            .filter(|it| it.may_have_nodes && !(set.is_some() && it.name.contains('/')));
        let namesakes = groups.clone().filter(|it| node.name.starts_with(group_stem(&it.name)));
        if let Some(group) = namesakes.max_by_key(|it| group_stem(&it.name).len()) {
            return Some(group.name);
        }
        let names = [Some(node.pool.name), providers_name(&node.labels)];
        let mut alike = groups
            .filter(|group| group.pool.is_some() && names.contains(&group.pool))
            .collect_vec();
        // Several groups may share a pool, one for each zone or role.
        prefer(&mut alike, |group| node.zone().is_some_and(|zone| has_word(&group.name, &zone)));
        prefer(&mut alike, |group| {
            group.definition.labels.iter().all(|(key, value)| node.labels.get(key) == Some(value))
        });
        alike.into_iter().exactly_one().ok().map(|group| group.name)
    }
}

/// Whether a node is one of the machines of a set, which no autoscaler need manage.
pub fn made_by(node: &Node, MachinesId(id): MachinesId, cluster: &Cluster) -> bool {
    let of_machine =
        || machine_sets(cluster).find(|(name, _)| *name == node.name).map(|(_, set)| set);
    // Without either, a node that is named after its Machine has one suffix more than its set.
    let of_name = || Some(node.name.rsplit_once('-')?.0.into());
    let set = node.machine_set.or_else(of_machine).or_else(of_name);
    set.is_some_and(|set| names_of(&set).any(|name| id.name == name))
}

fn machine_sets(cluster: &Cluster) -> impl Iterator<Item = (Sym, Sym)> {
    let groups = &cluster.node_groups;
    groups.machines.values().chain(groups.openshift_machines.values()).map(|it| (it.node, it.set))
}

/// The name of a set, and that of the MachineDeployment that may have made it and added a hash.
fn names_of(set: &str) -> impl Iterator<Item = &str> {
    let name = last_part(set);
    [Some(name), name.rsplit_once('-').map(|(deployment, _)| deployment)].into_iter().flatten()
}

fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

/// Keeps those that pass the test, unless none does.
fn prefer(groups: &mut Vec<&NamedGroup>, test: impl Fn(&NamedGroup) -> bool) {
    if groups.iter().any(|group| test(group)) {
        groups.retain(|group| test(group));
    }
}

/// The pool of `eks-POOL-UUID`, `eksctl-CLUSTER-nodegroup-POOL-NodeGroup-ID` or `aks-POOL-ID-vmss`, or the one
/// that has the group's very name.
fn pool_by_pattern(group: &str, pools: &BTreeSet<Sym>) -> Option<Sym> {
    const UUID: usize = "-00000000-0000-0000-0000-000000000000".len();
    let stem = group_stem(group);
    if pools.contains(&Sym::new(stem)) {
        return Some(stem.into());
    }
    if let Some(rest) = stem.strip_prefix("eks-") {
        let (name, uuid) = rest.split_at_checked(rest.len().checked_sub(UUID)?)?;
        return uuid.chars().all(|it| it == '-' || it.is_ascii_hexdigit()).then(|| name.into());
    }
    if let Some(rest) = stem.strip_prefix("eksctl-") {
        return Some(rest.split_once("-nodegroup-")?.1.rsplit_once("-NodeGroup-")?.0.into());
    }
    Some(stem.strip_prefix("aks-")?.strip_suffix("-vmss")?.split_once('-')?.0.into())
}
