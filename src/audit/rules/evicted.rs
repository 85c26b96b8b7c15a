//! `evicted`: a NoExecute taint removes running pods.

use super::{Basis, Check};
use crate::audit::{Rule, count};
use crate::model::{Effect, Pod, Taint};
use crate::sim::NodeId;
use crate::trial::Trial;

pub const CHECK: Check =
    Check { running_pods, ..Check::new(Rule::Evicted, Basis::Taints, holds, message) };

/// The taint that evicts the pod first, and after how many seconds.
fn eviction<'a>(pod: &Pod, node: NodeId, trial: &'a Trial) -> Option<(i64, &'a Taint)> {
    let taints =
        trial.world.nodes.get(node).taints.iter().filter(|taint| taint.effect == Effect::NoExecute);
    // Karpenter replaces a node to give it a taint, and drains it first.
    let pool =
        trial.world.cluster.node_groups.node_pools.get(&trial.world.nodes.get(node).pool.name);
    let evictions = taints
        .filter(|taint| pool.is_none_or(|pool| !pool.taints.contains(taint)))
        .filter(|taint| !trial.case.worlds.policy.noise.is_transient(taint))
        .filter_map(|taint| {
            // The first toleration that matches decides, and one without a limit keeps the pod for good.
            match pod.spec.tolerations.iter().find(|toleration| toleration.tolerates(taint)) {
                Some(toleration) => Some((toleration.seconds?.max(0), taint)),
                None => Some((0, taint)),
            }
        });
    evictions.min()
}

fn evictions<'a>(before: &'a Trial, after: &'a Trial) -> impl Iterator<Item = (i64, &'a Taint)> {
    let running = after.case.worlds.running(after.case.workload.id);
    running.filter_map(move |(_, pod, node)| {
        eviction(pod, node, after).filter(|_| eviction(pod, node, before).is_none())
    })
}

fn holds(before: &Trial, after: &Trial) -> bool {
    evictions(before, after).next().is_some()
}

fn message(before: &Trial, after: &Trial) -> String {
    let pods = count(evictions(before, after).count(), "running pod");
    match evictions(before, after).min() {
        Some((0, taint)) => format!("{pods} evicted at once by {taint}"),
        Some((seconds, taint)) => format!("{pods} evicted after {seconds}s by {taint}"),
        None => pods,
    }
}

fn running_pods(_: &Trial) -> Option<String> {
    Some("Running pods on those nodes are not safe.".to_owned())
}
