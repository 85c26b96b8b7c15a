//! Which node group made each node. Groups have the cloud's names, and pools those of their labels.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::pools::providers_name;
use crate::model::node_labels::NODE_POOL;
use crate::model::{Cluster, Node, ScalingGroup, Sym, group_stem};

/// The node groups of one cluster, with what their names say.
pub struct Membership {
    pub groups: Vec<NamedGroup>,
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
        Self { groups: groups.collect() }
    }

    /// None if no group is like the node, or if several are.
    pub fn group_of(&self, node: &Node) -> Option<Sym> {
        if node.labels.has(*NODE_POOL) {
            return None;
        }
        let groups = self.groups.iter().filter(|group| group.may_have_nodes);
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

fn has_word(text: &str, word: &str) -> bool {
    let is_edge = |next: Option<char>| next.is_none_or(|it| !it.is_alphanumeric());
    text.match_indices(word).any(|(at, _)| {
        is_edge(text[..at].chars().next_back()) && is_edge(text[at + word.len()..].chars().next())
    })
}
