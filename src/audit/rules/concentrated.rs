//! `concentrated`: the replicas land in fewer zones, or on at most half as many nodes.

use super::{Basis, Check, expected_if_bound_to_move, moves};
use crate::audit::{Rule, count};
use crate::trial::Trial;

pub const CHECK: Check = Check {
    emphasis: expected_if_bound_to_move,
    ..Check::new(Rule::Concentrated, Basis::Placement, holds, message)
};

fn holds(before: &Trial, after: &Trial) -> bool {
    moves(before, after, |then, now| {
        now.zone_count(&after.world.nodes) < then.zone_count(&before.world.nodes)
            || 2 * now.node_count() <= then.node_count()
    })
}

fn message(before: &Trial, after: &Trial) -> String {
    let extent = |trial: &Trial| {
        let outcome = trial.real_outcomes().shown();
        match (count(outcome.node_count(), "node"), outcome.zone_count(&trial.world.nodes)) {
            (nodes, 0) => nodes,
            (nodes, zones) => format!("{nodes} in {}", count(zones, "zone")),
        }
    };
    format!(
        "{} on {} → {}",
        count(after.real_outcomes().shown().nodes.len(), "replica"),
        extent(before),
        extent(after)
    )
}
