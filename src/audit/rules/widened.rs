//! `widened`: the workload can reach nodes that were fenced off from it.

use super::{Basis, Check};
use crate::audit::{Rule, count, named};
use crate::sim::NodeSet;
use crate::trial::Trial;
use crate::trial::landing::by_pool;

pub const CHECK: Check = Check::new(Rule::Widened, Basis::Eligibility, holds, message);

/// A taint fences any node. A selector fences whole pools: one more matching node in a pool is no news.
/// Size, spread keys and volumes fence nothing.
fn gained(before: &Trial, after: &Trial) -> NodeSet {
    let nodes = &before.world.nodes;
    // A workload that had nowhere to go has been mended.
    let Some(former) = before.eligibility().filter(|former| !former.nodes.is_clear()) else {
        return nodes.none();
    };
    let mut gained = after.really_eligible();
    gained.intersect_with(&nodes.open);
    gained.difference_with(&former.nodes);
    if gained.is_clear() {
        return gained;
    }
    let selected = &former.matching & &former.allowed;
    let mut in_selected_pools = nodes.none();
    nodes
        .pools
        .domains_among(&selected)
        .for_each(|pool| nodes.pools.add_domain(pool, &mut in_selected_pools));
    gained.difference_with(&(&in_selected_pools & &former.tolerated));
    gained
}

fn holds(before: &Trial, after: &Trial) -> bool {
    !gained(before, after).is_clear()
}

fn message(before: &Trial, after: &Trial) -> String {
    let gained = gained(before, after);
    let pools = named("pool", by_pool(gained.ones(), &after.world.nodes).into_keys());
    format!("can now land on {pools} ({})", count(gained.count_ones(..), "node"))
}
