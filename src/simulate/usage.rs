//! How full each pool is.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::model::Sym;
use crate::sim::Scheduler;

/// Over the nodes that take pods: room on a cordoned node is of no use.
#[derive(Default)]
pub struct PoolUsage {
    pub nodes: usize,
    pub cordoned: usize,
    /// Those on which only their own agents run.
    pub empty: usize,
    /// By resource: what pods request, and what the nodes offer.
    pub resources: BTreeMap<Sym, (i64, i64)>,
}

pub fn pool_usage(scheduler: &Scheduler) -> BTreeMap<Sym, PoolUsage> {
    let table = &scheduler.world().nodes;
    let resources = table.nodes.iter().flat_map(|node| node.allocatable.keys()).unique();
    let columns =
        resources.map(|it| (it, scheduler.requested(it), table.offered(it))).collect_vec();
    let mut pools = BTreeMap::<Sym, PoolUsage>::new();
    for (id, node) in table.nodes.iter().enumerate() {
        let pool = pools.entry(node.pool.name).or_default();
        if node.cordoned {
            pool.cordoned += 1;
            continue;
        }
        pool.nodes += 1;
        pool.empty +=
            usize::from(scheduler.on_node(id).all(|pod| scheduler.pod(pod).belongs_to_node()));
        for (resource, requested, offered) in columns.iter().filter(|it| it.2[id] > 0) {
            let total = pool.resources.entry(*resource).or_default();
            *total = (total.0.saturating_add(requested[id]), total.1.saturating_add(offered[id]));
        }
    }
    pools
}
