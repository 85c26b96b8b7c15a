//! `concentrated`: the replicas land in fewer zones, or on at most half as many nodes.

use itertools::Itertools;

use super::{Basis, Check, expected_if_bound_to_move, moves, restarts};
use crate::audit::{Emphasis, Finding, Rule, count};
use crate::model::{Pod, WhenUnsatisfiable};
use crate::trial::{Case, Trial};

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

/// A note where the pods that really run have moved closer together, though a restart may spread them again.
pub fn crowded_since_baseline(case: &Case) -> Option<Finding> {
    let (worlds, workload) = (case.worlds, case.workload);
    let (baseline, current) = (worlds.baseline?, &worlds.current.cluster);
    if worlds.scenario.is_proposal || workload.is_daemon_set() || !restarts(workload) {
        return None;
    }
    let then =
        baseline.pods_as_read(workload.id).iter().filter(|pod| pod.has_started()).collect_vec();
    let now = worlds.running(workload.id).map(|(_, pod, _)| pod);
    let now = now.filter(|pod| current.stranding.is_settled(pod)).collect_vec();
    if now.len() < then.len() || then.len() < 2 {
        return None;
    }
    let nodes = |pods: &[&Pod]| pods.iter().map(|pod| pod.node).sorted_unstable().dedup().count();
    let (nodes_then, nodes_now) = (nodes(&then), nodes(&now));
    let mut spread = workload.template.spec.spread.iter();
    let must_spread = spread.any(|it| it.when_unsatisfiable == WhenUnsatisfiable::DoNotSchedule);
    if 2 * nodes_now > nodes_then && !(must_spread && nodes_now < nodes_then) {
        return None;
    }
    let message = format!(
        "its {} run on {}; at the baseline they ran on {nodes_then}",
        count(now.len(), "pod"),
        count(nodes_now, "node")
    );
    Some(Finding {
        emphasis: Emphasis::Expected,
        ..Finding::about(workload, Rule::Concentrated, message)
    })
}
