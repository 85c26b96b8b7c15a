//! A cloud names a node group after its cluster and a hash, so the same group has another name in staging, and after
//! it is replaced. What identifies it is its pool and its zone.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use crate::model::{Cluster, Sym};

/// One of cluster-autoscaler's groups that only one side lists.
struct Unmatched {
    name: Sym,
    bounds: (u32, u32),
    /// Empty where that side does not show them.
    zones: BTreeSet<Sym>,
}

/// Gives the baseline's groups the names that they have now, so that only their settings are compared.
pub fn follow_renamed_groups(baseline: &mut Cluster, current: &Cluster) {
    for &pool in current.pools.keys() {
        let mut gone = unmatched(pool, baseline, current);
        let mut new = unmatched(pool, current, baseline);
        let tests: [fn(&Unmatched, &Unmatched) -> bool; 3] = [
            |old, new| old.bounds == new.bounds && old.may_share_zones(new),
            |old, new| !old.zones.is_empty() && old.zones == new.zones,
            Unmatched::may_share_zones,
        ];
        for is_same in tests {
            gone.retain(|old| {
                let Some(found) = new.iter().position(|it| is_same(old, it)) else { return true };
                rename(baseline, pool, old.name, new.remove(found).name);
                false
            });
        }
    }
}

impl Unmatched {
    fn may_share_zones(&self, other: &Self) -> bool {
        self.zones.is_empty() || other.zones.is_empty() || !self.zones.is_disjoint(&other.zones)
    }
}

fn unmatched(pool: Sym, side: &Cluster, other: &Cluster) -> Vec<Unmatched> {
    let names = side.pools.get(&pool).into_iter().flat_map(|entry| entry.groups.keys());
    let names = names.filter(|name| !other.node_groups.autoscaler_groups.contains_key(name));
    let groups = names.filter_map(|&name| {
        let group = side.node_groups.autoscaler_groups.get(&name)?;
        let members = side.nodes_of(pool).filter(|node| node.group == Some(name));
        let zones = members.filter_map(|node| node.zone()).collect();
        Some(Unmatched { name, bounds: (group.min_size, group.max_size), zones })
    });
    groups.collect_vec()
}

fn rename(cluster: &mut Cluster, pool: Sym, old: Sym, new: Sym) {
    let groups = &mut Arc::make_mut(&mut cluster.node_groups).autoscaler_groups;
    if let Some(group) = groups.remove(&old) {
        groups.insert(new, group);
    }
    if let Some(entry) = Arc::make_mut(&mut cluster.pools).get_mut(&pool)
        && let Some(unseen) = entry.groups.remove(&old)
    {
        entry.groups.insert(new, unseen);
    }
    for node in Arc::make_mut(&mut cluster.nodes).iter_mut().filter(|it| it.group == Some(old)) {
        Arc::make_mut(node).group = Some(new);
    }
}
