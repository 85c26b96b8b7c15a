//! The nodes of NodePools as they will be once Karpenter has acted on the definitions.
//!
//! A node that lacks only a label or a taint gets it, since its replacement can be the same machine. One that the
//! pool could not launch again is retiring: it keeps its pods for now, and takes none.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use super::node_pools::{Capacities, image_labels, requirements_of, unused_limits, why_not_ready};
use super::sizing::{self, sized};
use crate::model::node_labels::{self, ARCH, NODE_POOL, OS};
use crate::model::{Cluster, InstanceType, Node, NodeClass, NodePool, Resources, Sym, UndoState};
use crate::provision::group::amount;
use crate::provision::requirements::Requirements;

/// Nothing if no node changes. It depends only on the definitions, so it can be applied to its own result
/// after they were edited or a drift was undone.
pub fn as_replaced(cluster: &Cluster) -> Option<Arc<Vec<Arc<Node>>>> {
    let sides = &cluster.launch_context.known_definitions;
    let names = sides.iter().chain([&cluster.node_groups]).flat_map(|side| side.node_pools.keys());
    let names: BTreeSet<Sym> = names.copied().collect();
    if names.is_empty() {
        return None;
    }
    let (mut nodes, capacities) = (cluster.nodes.to_vec(), Capacities::new(cluster));
    let members = (0..nodes.len())
        .filter(|index| matches!(nodes[*index].undo_state, UndoState::Real | UndoState::Retiring))
        .into_group_map_by(|index| nodes[*index].labels.get(*NODE_POOL));
    for name in names {
        let Some(members) = members.get(&Some(name)) else { continue };
        let mut replaced = members.iter().map(|index| Node::clone(&nodes[*index])).collect_vec();
        replace_pool(name, &mut replaced, cluster, &capacities);
        for (index, node) in members.iter().zip(replaced) {
            if *nodes[*index] != node {
                nodes[*index] = Arc::new(node);
            }
        }
    }
    let is_same = nodes.iter().zip(cluster.nodes.iter()).all(|(new, old)| Arc::ptr_eq(new, old));
    (!is_same).then(|| Arc::new(nodes))
}

fn replace_pool(name: Sym, nodes: &mut [Node], cluster: &Cluster, capacities: &Capacities) {
    let sides = &cluster.launch_context.known_definitions;
    let versions = sides.iter().filter_map(|side| side.node_pools.get(&name)).collect_vec();
    let pool = cluster.node_groups.node_pools.get(&name);
    // A pool that a change adds has no nodes of its own yet, and one that is deleted takes its nodes along.
    let is_deleted = sides.first().is_some_and(|baseline| baseline.node_pools.contains_key(&name));
    let Some(pool) = pool.filter(|pool| why_not_ready(pool, cluster).is_none()) else {
        let state =
            if pool.is_some() || is_deleted { UndoState::Retiring } else { UndoState::Real };
        return nodes.iter_mut().for_each(|node| node.undo_state = state);
    };
    let (requirements, class) =
        (requirements_of(name, pool, cluster), cluster.node_groups.class_of(pool));
    let is_resized =
        sides.iter().filter_map(|side| side.class_of(pool)).any(|it| Some(it) != class)
            || versions.iter().any(|it| it.node_class != pool.node_class);
    let sizing = sizing::class_of(pool, cluster);
    for node in nodes.iter_mut() {
        node.undo_state = UndoState::Real;
        apply_template(node, pool, &versions);
        if is_resized {
            node.labels = image_labels(pool, class).or(&node.labels);
        }
        let keeps_size = |class| {
            !is_resized || capacities.of(node).is_none_or(|it| is_as_large(node, it, pool, class))
        };
        let is_of_class =
            sizing.as_ref().is_none_or(|class| suits_class(node, class) && keeps_size(class));
        if !is_of_class || !meets(node, pool, &requirements) {
            node.undo_state = UndoState::Retiring;
        }
    }
    retire_excess(nodes, pool, capacities);
}

/// `versions` are the pool's definitions on each side of a comparison. What they agree on replaces no node, so
/// a node that differs there was edited by hand.
fn apply_template(node: &mut Node, pool: &NodePool, versions: &[&NodePool]) {
    let definitions = || versions.iter().copied().chain([pool]);
    for key in definitions().flat_map(|it| it.labels.keys()).unique() {
        let value = pool.labels.get(key);
        let is_settled =
            !versions.is_empty() && definitions().all(|it| it.labels.get(key) == value);
        let is_picked = value.is_none() && pool.requirements.contains_key(&key);
        if !is_settled && !is_picked && node.labels.get(key) != value {
            node.labels = node.labels.with(key, value);
        }
    }
    for taint in definitions().flat_map(|it| &it.taints).unique() {
        let is_settled = !versions.is_empty() && definitions().all(|it| it.taints.contains(taint));
        if !is_settled && !pool.taints.contains(taint) {
            node.taints.retain(|it| it != taint);
        } else if !is_settled && !node.taints.contains(taint) {
            node.taints.push(taint.clone());
        }
    }
}

fn meets(node: &Node, pool: &NodePool, requirements: &Requirements) -> bool {
    let mut stated = pool.requirements.keys().map(|key| node_labels::canonical(*key));
    stated.all(|key| match (requirements.get(key), node.labels.get(key)) {
        // Every machine has one, so this node's labels were not all read.
        (_, None) if node_labels::is_on_every_machine(key) => true,
        (allowed, value) => allowed.is_none_or(|allowed| allowed.admits(value)),
    })
}

fn suits_class(node: &Node, class: &NodeClass) -> bool {
    let is_windows = node.labels.get(*OS).is_some_and(|system| system == "windows");
    (class.zones.is_empty() || node.zone().is_none_or(|zone| class.zones.has(zone)))
        && (class.architectures.is_empty()
            || node.labels.get(*ARCH).is_none_or(|it| class.architectures.contains(&it)))
        && (class.image_family.is_none() || class.is_windows() == is_windows)
}

/// Whether the same machine would offer as much under this class. The formula is right to a few percent.
fn is_as_large(node: &Node, capacity: Resources, pool: &NodePool, class: &NodeClass) -> bool {
    let machine = InstanceType {
        labels: node.labels.clone(),
        capacity,
        allocatable: node.allocatable.clone(),
        ..InstanceType::default()
    };
    let [_, allocatable] = sized(&machine, pool.provider, class);
    node.allocatable
        .keys()
        .all(|it| amount(&allocatable, it) * 100 >= amount(&node.allocatable, it) * 95)
}

/// A pool that is over its limits launches no replacement until it is under them. The nodes that it keeps are
/// spread over its zones.
fn retire_excess(nodes: &mut [Node], pool: &NodePool, capacities: &Capacities) {
    let mut limits = unused_limits(pool).collect_vec();
    if limits.is_empty() {
        return;
    }
    let zones = nodes.iter_mut().into_group_map_by(|node| node.zone()).into_iter();
    let turns = zones.flat_map(|(zone, nodes)| {
        nodes.into_iter().enumerate().map(move |(turn, node)| ((turn, zone), node))
    });
    for (_, node) in turns.sorted_by_key(|(turn, _)| *turn) {
        let Some(capacity) = capacities.of(node) else { continue };
        if limits.iter().all(|limit| limit.charge_for(&capacity) <= limit.left()) {
            limits.iter_mut().for_each(|limit| limit.used += limit.charge_for(&capacity));
        } else {
            node.undo_state = UndoState::Retiring;
        }
    }
}
