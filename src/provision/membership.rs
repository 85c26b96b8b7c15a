//! Which nodes belong to which of cluster-autoscaler's groups. Groups have the cloud's names, and only those tell.

use std::sync::Arc;

use itertools::Itertools;

use crate::model::node_labels::NODE_POOL;
use crate::model::{Cluster, Node, Pool, ScalingGroup, Sym, UndoState};

pub struct Members {
    pub group: Sym,
    pub definition: ScalingGroup,
    pub pool: Pool,
    /// Its nodes, or else its former ones.
    pub models: Vec<Arc<Node>>,
    pub size: usize,
    /// A new node whose name starts with this is found in the group again.
    pub stem: Sym,
}

pub fn of_scaling_groups(cluster: &Cluster) -> Vec<Members> {
    let (groups, former) =
        (cluster.node_groups.scaling_groups(), &cluster.launch_context.former_nodes);
    if groups.is_empty() {
        return Vec::new();
    }
    let nodes = cluster.nodes.iter().chain(former.iter());
    let pools = nodes.map(|node| node.pool.name).unique().collect_vec();
    let named = groups.keys().map(|name| pool_named_in(name, &pools)).collect_vec();
    let stems = groups.keys().map(|name| stem_of(name)).collect_vec();
    let members = groups.iter().zip(&named).map(|((&group, definition), &pool)| {
        let is_sole = named.iter().filter(|it| **it == pool).count() == 1;
        let stem = stem_of(&group);
        let is_named_after = |node: &&Arc<Node>| {
            let longest =
                stems.iter().filter(|it| node.name.starts_with(**it)).max_by_key(|it| it.len());
            longest == Some(&stem)
        };
        let among = |nodes: &[Arc<Node>]| {
            let nodes = nodes.iter().filter(|it| !it.labels.has(*NODE_POOL));
            let mut found = nodes.clone().filter(is_named_after).cloned().collect_vec();
            if is_sole || found.is_empty() {
                let alike = nodes.filter(|it| Some(it.pool.name) == pool && !is_named_after(it));
                found.extend(narrowed(alike.cloned().collect(), &group, definition));
            }
            found
        };
        let mut models = among(&cluster.nodes);
        let real = models.iter().filter(|node| node.undo_state == UndoState::Real);
        let size = match is_sole && pool.is_some() {
            true => real.count(),
            false => definition.size as usize + real.filter(|it| it.name.contains("-new-")).count(),
        };
        if models.is_empty() {
            models = among(former);
        }
        let unseen = Pool { name: pool.unwrap_or(stem.into()), ..Pool::default() };
        Members {
            group,
            definition: definition.clone(),
            pool: models.first().map_or(unseen, |node| node.pool),
            stem: pool.filter(|_| is_sole).unwrap_or(stem.into()),
            models,
            size,
        }
    });
    members.collect()
}

/// Several groups may share a pool, one for each zone or role.
fn narrowed(mut nodes: Vec<Arc<Node>>, group: &str, definition: &ScalingGroup) -> Vec<Arc<Node>> {
    let is_in_named_zone =
        |node: &Arc<Node>| node.zone().is_some_and(|zone| has_word(group, &zone));
    if nodes.iter().any(is_in_named_zone) {
        nodes.retain(is_in_named_zone);
    }
    nodes.retain(|node| definition.labels.iter().all(|(key, it)| node.labels.get(key) == Some(it)));
    nodes
}

/// The pool whose name is inside a group's. Where the provider's pattern is known, it need not be among `pools`.
pub fn pool_named_in(group: &str, pools: &[Sym]) -> Option<Sym> {
    let stem = stem_of(group);
    let inside = || pools.iter().copied().filter(|it| has_word(stem, it)).max_by_key(|it| it.len());
    by_pattern(stem).map(Sym::new).or_else(inside)
}

/// `eks-NAME-UUID`, `eksctl-CLUSTER-nodegroup-NAME-NodeGroup-ID` or `aks-NAME-ID-vmss`.
fn by_pattern(group: &str) -> Option<&str> {
    const UUID: usize = "-00000000-0000-0000-0000-000000000000".len();
    if let Some(rest) = group.strip_prefix("eks-") {
        let (name, uuid) = rest.split_at_checked(rest.len().checked_sub(UUID)?)?;
        return uuid.chars().all(|it| it == '-' || it.is_ascii_hexdigit()).then_some(name);
    }
    if let Some(rest) = group.strip_prefix("eksctl-") {
        return Some(rest.split_once("-nodegroup-")?.1.rsplit_once("-NodeGroup-")?.0);
    }
    Some(group.strip_prefix("aks-")?.strip_suffix("-vmss")?.split_once('-')?.0)
}

/// GKE names a group by a URL that ends in `-grp`, and Cluster API by `KIND/NAMESPACE/NAME`.
fn stem_of(group: &str) -> &str {
    let last = group.rsplit('/').next().unwrap_or(group);
    last.strip_suffix("-grp").unwrap_or(last)
}

fn has_word(text: &str, word: &str) -> bool {
    let is_edge = |next: Option<char>| next.is_none_or(|it| !it.is_alphanumeric());
    text.match_indices(word).any(|(at, _)| {
        is_edge(text[..at].chars().next_back()) && is_edge(text[at + word.len()..].chars().next())
    })
}

/// The groups that resize a pool, by the names that `NodeGroups::scaling_groups` gives. It need not have nodes.
pub fn groups_of_pool(pool: Sym, cluster: &Cluster) -> Vec<(Sym, ScalingGroup)> {
    let pools =
        cluster.nodes.iter().map(|node| node.pool.name).chain([pool]).unique().collect_vec();
    let groups = cluster.node_groups.scaling_groups().into_iter();
    groups.filter(|(name, _)| pool_named_in(name, &pools) == Some(pool)).collect()
}

/// Whether a NodePool or one of cluster-autoscaler's groups decides the pool's size.
pub fn is_defined(pool: Sym, cluster: &Cluster) -> bool {
    cluster.node_groups.node_pools.contains_key(&pool) || !groups_of_pool(pool, cluster).is_empty()
}
