//! The rules, a file each. One that needs a cause compares a trial with all drift undone to another trial.

mod concentrated;
mod drain_blocked;
mod evicted;
mod launch_unknown;
pub mod misplaced;
mod narrowed;
pub mod no_room;
mod preempts;
pub mod priority_inverted;
mod rollout_blocked;
mod runtime_unknown;
mod selector_dead;
mod shifted;
pub mod stranded;
mod unschedulable;
mod widened;

use crate::model::{UndoState, WorkloadKind};
use crate::policy::Rule;
use crate::trial::candidates::Basis;
use crate::trial::landing::{ReplicaPlacements, must_surge};
use crate::trial::outcomes::Outcomes;
use crate::trial::{Trial, elastic};

pub struct Check {
    pub rule: Rule,
    pub basis: Basis,
    pub holds: fn(before: &Trial, after: &Trial) -> bool,
    /// What was and what is, for trials of which it holds.
    pub message: fn(before: &Trial, after: &Trial) -> String,
    /// What becomes of the pods that run now.
    pub running_pods: fn(after: &Trial) -> Option<String>,
}

pub const UNSCHEDULABLE: &Check = &unschedulable::CHECK;
/// Nothing hides it.
pub const EVICTED: &Check = &evicted::CHECK;
/// Hidden by `unschedulable`.
pub const PLACEMENT: [&Check; 8] = [
    &launch_unknown::CHECK,
    &runtime_unknown::CHECK,
    &rollout_blocked::CHECK,
    &drain_blocked::CHECK,
    &preempts::CHECK,
    &narrowed::CHECK,
    &widened::CHECK,
    &selector_dead::CHECK,
];
/// Hidden by any other.
pub const MOVES: [&Check; 2] = [&concentrated::CHECK, &shifted::CHECK];

/// Ties never decide a finding: it must hold however they break on either side.
fn under_all_ties(
    before: Outcomes,
    after: Outcomes,
    holds: impl Fn(&ReplicaPlacements, &ReplicaPlacements) -> bool,
) -> bool {
    before.iter().all(|before| after.iter().all(|after| holds(before, after)))
}

/// For rules that compare where the same number of replicas land.
fn moves(
    before: &Trial,
    after: &Trial,
    holds: impl Fn(&ReplicaPlacements, &ReplicaPlacements) -> bool,
) -> bool {
    let comparable = |before: &ReplicaPlacements, after: &ReplicaPlacements| {
        before.placed() == after.placed() && after.placed() > 0
    };
    before.is_placed()
        && after.is_placed()
        && elastic::retiring(before, after).is_clear()
        && under_all_ties(before.real_outcomes(), after.real_outcomes(), |a, b| {
            comparable(a, b) && holds(a, b)
        })
}

fn about_running_pods(after: &Trial, one: &str, many: &str) -> Option<String> {
    match after.case.worlds.running(after.case.workload.id).count() {
        0 => None,
        1 => Some(format!("Its pod {one}.")),
        count => Some(format!("Its {count} pods {many}.")),
    }
}

/// A changed template does not wait for a restart: its controller replaces the pods.
pub fn rolled_out(rule: Rule, after: &Trial) -> Option<String> {
    use WorkloadKind::{Custom, DaemonSet, Deployment, StatefulSet};
    let workload = after.case.workload;
    if !matches!(workload.id.class(), Deployment | StatefulSet | DaemonSet | Custom) {
        return None;
    }
    after.case.worlds.running(workload.id).next()?;
    let fate = match rule {
        Rule::Unschedulable | Rule::Stranded if must_surge(workload) => {
            "A rollout of this template stalls, and leaves the old pods in place."
        }
        Rule::Unschedulable | Rule::Stranded => {
            "A rollout of this template takes running pods down, and stalls."
        }
        _ => "Its pods follow as the template rolls out.",
    };
    Some(fate.to_owned())
}

fn safe_until_restart(after: &Trial) -> Option<String> {
    about_running_pods(after, "keeps running until it restarts", "keep running until they restart")
}

fn staying_until_restart(after: &Trial) -> Option<String> {
    let mut running = after.case.worlds.running(after.case.workload.id);
    if running.any(|(.., node)| after.world.nodes.get(node).undo_state == UndoState::Retiring) {
        return Some("Its pods move as Karpenter replaces their nodes.".to_owned());
    }
    about_running_pods(
        after,
        "stays where it is until it restarts",
        "stay where they are until they restart",
    )
}
