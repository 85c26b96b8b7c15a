//! Whose pool it is. One plan can span clusters, and the names of pools repeat.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::collect::terraform::{ClusterClues, PlannedPool, Provider};
use crate::model::well_known::REGION;
use crate::model::{Cluster, Node, Sym};

/// GKE cuts a long cluster name in its nodes' names, to no less than this.
const SHORTEST_CUT: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    This,
    Another,
    Unclear,
}

type Key<'a> = (Provider, &'a str, &'a str, Option<&'a str>);

/// The owner of each pool, in order.
pub fn owners(pools: &[PlannedPool], cluster: &Cluster) -> Vec<Owner> {
    let by_cluster = pools.iter().into_group_map_by(|pool| key(&pool.cluster));
    let mut owners = BTreeMap::new();
    let mut agreeing = Vec::new();
    for (key, pools) in &by_cluster {
        let proofs = pools.iter().filter_map(|pool| proof(&pool.cluster, cluster)).collect_vec();
        let existing = pools.iter().filter_map(|pool| agrees(pool, cluster)).collect_vec();
        let has_nodes_elsewhere = |pool: &&PlannedPool| {
            pool.before.as_ref().and_then(|it| it.size).is_some_and(|size| size.in_zones(1) > 0)
        };
        let owner = match () {
            _ if proofs.contains(&true) => Owner::This,
            _ if !proofs.is_empty() => Owner::Another,
            _ if existing.contains(&true) => {
                agreeing.push((existing.iter().filter(|it| **it).count(), *key));
                Owner::Another
            }
            _ if !existing.is_empty() => Owner::Unclear,
            _ if pools.iter().any(has_nodes_elsewhere) => Owner::Another,
            // Only new or empty pools, of a cluster that the nodes say nothing against.
            _ if by_cluster.keys().all(|other| other.0 != key.0 || other.1 == key.1) => Owner::This,
            _ => Owner::Unclear,
        };
        owners.insert(*key, owner);
    }
    // Without proof, it is the cluster whose pools are most like the nodes.
    if !owners
        .iter()
        .any(|(key, owner)| *owner == Owner::This && agreeing.iter().all(|it| it.1.1 != key.1))
    {
        let best = agreeing.into_iter().max_set_by_key(|(pools, _)| *pools);
        let owner = if best.len() == 1 { Owner::This } else { Owner::Unclear };
        owners.extend(best.into_iter().map(|(_, key)| (key, owner)));
    }
    // A new pool may not say where it is, and goes with the other pools of a cluster of that name.
    let settled = |key: Key| {
        let is_namesake = |other: &Key| (other.0, other.1) == (key.0, key.1) && other.3.is_some();
        let namesakes = owners.iter().filter(|(other, _)| key.3.is_none() && is_namesake(other));
        namesakes.map(|(_, owner)| *owner).all_equal_value().unwrap_or(owners[&key])
    };
    pools.iter().map(|pool| settled(key(&pool.cluster))).collect()
}

fn key(clues: &ClusterClues) -> Key<'_> {
    (clues.provider, clues.name.expose(), clues.scope.expose(), clues.location.as_deref())
}

/// Whether the nodes show that it is this cluster, or that it is not.
fn proof(clues: &ClusterClues, cluster: &Cluster) -> Option<bool> {
    let nodes = || cluster.nodes.iter();
    let label = |key: &str| nodes().find_map(|node| node.labels.get(key.into()));
    let region = nodes().find_map(|node| node.labels.get(*REGION));
    let is_elsewhere = |place: &String| region.is_some_and(|region| !place.starts_with(&*region));
    // A cluster's id is not known before it is made.
    if clues.is_new
        || clues.name.expose().is_empty()
        || clues.location.as_ref().is_some_and(is_elsewhere)
        || !nodes().any(|node| is_of(clues.provider, node))
    {
        return Some(false);
    }
    match clues.provider {
        Provider::Eks => {
            label("alpha.eksctl.io/cluster-name").map(|name| name == clues.name.expose().as_str())
        }
        Provider::Aks => {
            let group = label("kubernetes.azure.com/cluster")?.to_lowercase();
            let usual =
                format!("mc_{}_{}_", clues.scope.expose(), clues.name.expose()).to_lowercase();
            // A label holds 63 characters at most.
            let is_cut_from =
                |whole: &str| group.len() >= 63 && whole.starts_with(&group[..group.len() - 1]);
            match clues.node_group.as_ref().map(|stated| stated.to_lowercase()) {
                Some(stated) => Some(stated == group || is_cut_from(&stated)),
                None => group
                    .starts_with("mc_")
                    .then(|| group.starts_with(&usual) || is_cut_from(&usual)),
            }
        }
        Provider::Gke => {
            let mut named = nodes().filter(|node| node.name.starts_with("gke-")).peekable();
            named.peek()?;
            if named.clone().any(|node| clues.node_stems.iter().any(|it| node.name.starts_with(it)))
            {
                return Some(true);
            }
            if !named.clone().any(|node| is_named_after(clues.name.expose(), node)) {
                return Some(false);
            }
            // The same pool of a cluster with the same name, but other instance groups.
            let pool_part = |name: &str| name.rsplitn(3, '-').nth(2).map(str::to_owned);
            let mut stems = clues.node_stems.iter().filter_map(|stem| pool_part(stem));
            let has_namesake = stems
                .any(|stem| named.clone().any(|it| pool_part(&it.name).as_ref() == Some(&stem)));
            has_namesake.then_some(false)
        }
    }
}

fn is_of(provider: Provider, node: &Node) -> bool {
    let domains: &[&str] = match provider {
        Provider::Eks => &["amazonaws.com/", "k8s.aws/", "aws.com/", "eksctl.io/"],
        Provider::Gke => &["cloud.google.com/"],
        Provider::Aks => &["azure.com/", "agentpool"],
    };
    node.labels.keys().any(|key| domains.iter().any(|domain| key.contains(domain)))
}

/// A node is `gke-CLUSTER-POOL-HASH-ID`, with long names cut.
fn is_named_after(cluster: &str, node: &Node) -> bool {
    let pool = node.labels.get(Provider::Gke.pool_label()).unwrap_or_default();
    let Some(names) = node.name["gke-".len()..].rsplitn(3, '-').nth(2) else { return false };
    names.match_indices('-').any(|(at, _)| {
        let (first, second) = (&names[..at], &names[at + 1..]);
        let is_cut = first.len() >= SHORTEST_CUT && cluster.starts_with(first);
        (first == cluster || is_cut) && pool.starts_with(second.trim_end_matches('-'))
    })
}

/// Whether the nodes of that name are as the plan says they are now. None if there are none.
fn agrees(pool: &PlannedPool, cluster: &Cluster) -> Option<bool> {
    let before = pool.before.as_ref()?;
    let members = super::members(pool.cluster.provider, before.name, cluster);
    let is_alike = |node: &Node| {
        let machine = node.labels.get(Sym::new(super::machine::INSTANCE_TYPE));
        let is_written = |key: &&Sym| !key.contains('/') || node.labels.has(**key);
        before
            .labels
            .keys()
            .filter(is_written)
            .all(|key| node.labels.get(*key) == Some(before.labels[key]))
            && machine.is_none_or(|it| {
                before.machine_types.is_empty() || before.machine_types.contains(&it)
            })
    };
    (!members.is_empty()).then(|| members.iter().any(|index| is_alike(&cluster.nodes[*index])))
}
