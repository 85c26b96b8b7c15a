//! Which pool a node belongs to, and the table of pools.

use std::sync::Arc;

use itertools::Itertools;

use super::membership::Membership;
use crate::model::node_labels::NODE_POOL;
use crate::model::{
    Cluster, Kind, Labels, Node, Pool, PoolEntry, PoolTable, Scaling, Sym, group_stem,
};
use crate::policy::{Policy, PoolLabel};

const ROLE_PREFIX: &str = "node-role.kubernetes.io/";

/// Puts a node in the pool that its labels name. Nothing else decides that a pool is elastic. A node that was so
/// stays so, since a config-only snapshot stores such a pool without its sizes.
pub fn assign_pool(node: &mut Node, policy: &Policy) {
    let labels = &node.labels;
    let named_by = |key: &Sym| Some((labels.get(*key).filter(|name| !name.is_empty())?, *key));
    let mut of_providers = PoolLabel::all().iter().filter_map(|row| row.pool_of(labels));
    let is_autoscaled = of_providers.clone().any(|pool| pool.elastic);
    let (name, label) = (policy.pool_labels.iter().find_map(named_by))
        .or_else(|| of_providers.find_map(|pool| Some((pool.name, pool.label?))))
        .or_else(|| role(labels))
        .unzip();
    let name = name.unwrap_or_else(|| "workers".into());
    let elastic = is_autoscaled || policy.is_elastic(name);
    if name != node.pool.name {
        node.group = None;
    }
    node.pool = Pool { name, label, elastic: elastic || node.pool.elastic };
}

/// What the provider calls a node's pool, whatever labels the policy prefers.
pub(super) fn providers_name(labels: &Labels) -> Option<Sym> {
    PoolLabel::all().iter().find_map(|row| Some(row.pool_of(labels)?.name))
}

/// Works out `Cluster::pools`, and the group of each node that has none yet. `other_nodes` are those of the other
/// side, or from before an edit.
pub fn list_pools(cluster: &mut Cluster, other_nodes: &[Arc<Node>]) {
    let nodes = cluster.nodes.iter().chain(other_nodes).map(|node| &**node).collect_vec();
    let membership = Membership::new(cluster, &nodes);
    for index in 0..cluster.nodes.len() {
        let node = &cluster.nodes[index];
        if node.group.is_none()
            && let Some(group) = membership.group_of(node)
        {
            Arc::make_mut(&mut Arc::make_mut(&mut cluster.nodes)[index]).group = Some(group);
        }
    }

    let mut table = PoolTable::new();
    let homes = cluster.nodes.iter().map(|node| (node.group, node.pool.name));
    let homes = homes.unique().into_group_map();
    for group in &membership.groups {
        let (pools, unseen) = match homes.get(&Some(group.name)) {
            Some(pools) => (pools.clone(), 0),
            None => {
                let pool = group.pool.unwrap_or_else(|| group_stem(&group.name).into());
                let before = cluster.pools.get(&pool).and_then(|it| it.groups.get(&group.name));
                let unseen =
                    if membership.tells_all_nodes_of(group) { 0 } else { group.definition.size };
                (vec![pool], before.copied().unwrap_or(unseen))
            }
        };
        for pool in pools {
            let entry = table.entry(pool).or_default();
            entry.groups.insert(group.name, unseen);
            if group.definition.min_size < group.definition.max_size {
                entry.scaling = Scaling::Resized;
            }
        }
    }
    let capacity_type = Sym::new("eks.amazonaws.com/capacityType");
    for (pool, nodes) in cluster.nodes.iter().into_group_map_by(|node| node.pool.name) {
        let entry = table.entry(pool).or_default();
        if nodes.iter().any(|node| node.pool.elastic) {
            entry.scaling = Scaling::Provisioned;
        } else if nodes.iter().all(|node| node.labels.get(capacity_type) == Some("SPOT".into())) {
            entry.scaling = Scaling::Spot;
        }
    }
    // An elastic pool that has just lost its last node is still there, unless its NodePool is gone.
    let lists_node_pools = cluster.coverage.holds_all(Kind::NodePool);
    let emptied = other_nodes.iter().map(|node| node.pool);
    let emptied = emptied
        .filter(|pool| pool.elastic && !(lists_node_pools && pool.label == Some(*NODE_POOL)));
    for name in cluster.node_groups.node_pools.keys().copied().chain(emptied.map(|pool| pool.name))
    {
        table.entry(name).or_insert(PoolEntry { scaling: Scaling::Provisioned, groups: [].into() });
    }
    cluster.pools = Arc::new(table);
}

/// Of several roles, the one that says most: every OpenShift infra node is also a worker.
fn role(labels: &Labels) -> Option<(Sym, Sym)> {
    let roles =
        labels.keys().filter_map(|key| Some((key.as_str().strip_prefix(ROLE_PREFIX)?, key)));
    let rank = |role: &str| match role {
        "control-plane" => 0,
        "controlplane" | "master" => 1,
        "worker" | "node" => 3,
        _ => 2,
    };
    let (role, key) =
        roles.filter(|(role, _)| !role.is_empty()).min_by_key(|(role, _)| rank(role))?;
    Some((role.into(), key))
}
