//! `shifted`: at least a quarter of the replicas land in other pools.

use std::collections::BTreeMap;

use super::{Basis, Check, expected_if_bound_to_move, moves};
use crate::audit::{Rule, named};
use crate::model::Sym;
use crate::trial::Trial;

pub const CHECK: Check = Check {
    emphasis: expected_if_bound_to_move,
    ..Check::new(Rule::Shifted, Basis::Placement, holds, message)
};

/// By pool, how many more replicas `these` have than `those`.
fn excess(these: &BTreeMap<Sym, u32>, those: &BTreeMap<Sym, u32>) -> BTreeMap<Sym, u32> {
    let more = these
        .iter()
        .map(|(pool, count)| (*pool, count.saturating_sub(those.get(pool).copied().unwrap_or(0))));
    more.filter(|(_, more)| *more > 0).collect()
}

fn holds(before: &Trial, after: &Trial) -> bool {
    moves(before, after, |then, now| {
        let moved: u32 =
            excess(&then.pools(&before.world.nodes), &now.pools(&after.world.nodes)).values().sum();
        4 * moved >= now.placed()
    })
}

fn message(before: &Trial, after: &Trial) -> String {
    let [then, now] =
        [before, after].map(|trial| trial.real_outcomes().shown().pools(&trial.world.nodes));
    let (from, to) = (excess(&then, &now), excess(&now, &then));
    let (moved, placed): (u32, u32) = (from.values().sum(), now.values().sum());
    format!(
        "{moved}/{placed} replicas move from {} to {}",
        named("pool", from.into_keys()),
        named("pool", to.into_keys())
    )
}
