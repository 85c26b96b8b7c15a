//! The rules, a file each.
//!
//! A rule holds if a trial has more of some [`Harm`] than the trial with all drift undone. Those about where pods may
//! land, such as `shifted`, have no amount and compare the two. Each states its own exceptions.

mod concentrated;
pub mod drain_blocked;
mod evicted;
mod launch_unknown;
mod margin_lost;
mod misplaced;
mod narrowed;
mod new_platform;
pub mod no_room;
mod preempts;
pub mod priority_inverted;
pub mod rollout_blocked;
mod runtime_unknown;
pub mod scale_blocked;
mod selector_dead;
mod shifted;
pub mod stranded;
mod unschedulable;
mod widened;

use crate::audit::Emphasis;
use crate::drift::Drift;
use crate::model::well_known::UNREACHABLE;
use crate::model::{UndoState, Workload, WorkloadKind};
use crate::policy::Rule;
use crate::trial::candidates::Basis;
use crate::trial::landing::ReplicaPlacements;
use crate::trial::outcomes::Outcomes;
use crate::trial::{Trial, elastic};

pub use concentrated::crowded_since_baseline;
pub use unschedulable::in_gaps;

pub struct Check {
    pub rule: Rule,
    pub basis: Basis,
    pub holds: fn(before: &Trial, after: &Trial) -> bool,
    /// What was and what is, for trials of which it holds.
    pub message: fn(before: &Trial, after: &Trial) -> String,
    /// What becomes of the pods that run now.
    pub running_pods: fn(after: &Trial) -> Option<String>,
    /// The same, where a cause is an edit of the workload's template.
    pub rolled_out: fn(after: &Trial) -> Option<String>,
    /// Where the circumstances or the causes move it off its usual severity.
    pub emphasis: fn(after: &Trial, causes: &[&Drift]) -> Emphasis,
}

impl Check {
    /// What most rules say beyond these four.
    const fn new(
        rule: Rule,
        basis: Basis,
        holds: fn(&Trial, &Trial) -> bool,
        message: fn(&Trial, &Trial) -> String,
    ) -> Self {
        Self {
            rule,
            basis,
            holds,
            message,
            running_pods: staying_until_restart,
            rolled_out: following_the_template,
            emphasis: |_, _| Emphasis::Usual,
        }
    }
}

/// How badly one trial fares by one rule. Any amount of a higher grade is worse than all of a lower.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Harm {
    grade: u8,
    amount: u32,
}

/// Which tie-break to go by. The real scheduler picks at random among equals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Luck {
    Best,
    Worst,
}

impl Harm {
    pub const NONE: Self = Self::of(0);

    pub const fn of(amount: u32) -> Self {
        Self { grade: 0, amount }
    }

    const fn graded(grade: u8, amount: u32) -> Self {
        Self { grade, amount }
    }

    /// Whether `after` at its luckiest has more than `before` at its unluckiest, so that ties never decide a finding.
    pub fn grew(measure: fn(&Trial, Luck) -> Self, before: &Trial, after: &Trial) -> bool {
        let now = measure(after, Luck::Best);
        now > Self::NONE && now > measure(before, Luck::Worst)
    }
}

impl Luck {
    /// The least or the greatest of some count. The second tie-break is not tried where the first gives none.
    fn pick(self, outcomes: Outcomes, count: impl Fn(&ReplicaPlacements) -> u32) -> u32 {
        match self {
            Self::Best if count(outcomes.shown()) == 0 => 0,
            Self::Best => outcomes.iter().map(count).min().unwrap_or(0),
            Self::Worst => outcomes.iter().map(count).max().unwrap_or(0),
        }
    }
}

/// Trouble that a workload can have with no drift at all. A proposed change answers only for making it worse.
pub struct Standing {
    pub rule: Rule,
    pub measure: fn(&Trial, Luck) -> Harm,
    /// For a trial that has some of it.
    pub message: fn(&Trial) -> Option<String>,
}

pub const MISPLACED: &Standing = &misplaced::STANDING;
pub const NO_ROOM: &Standing = &no_room::STANDING;
pub const UNSCHEDULABLE: &Check = &unschedulable::CHECK;
/// Nothing hides it.
pub const EVICTED: &Check = &evicted::CHECK;
/// Hidden by `unschedulable`.
pub const PLACEMENT: [&Check; 10] = [
    &launch_unknown::CHECK,
    &runtime_unknown::CHECK,
    &rollout_blocked::CHECK,
    &drain_blocked::CHECK,
    &scale_blocked::CHECK,
    &preempts::CHECK,
    &narrowed::CHECK,
    &widened::CHECK,
    &new_platform::CHECK,
    &selector_dead::CHECK,
];
/// Hidden by any other.
pub const MOVES: [&Check; 2] = [&concentrated::CHECK, &shifted::CHECK];

/// Of a proposed change, the smallest loss that a workload no longer survives.
pub const MARGINS: [&Check; 3] = [&margin_lost::NODE, &margin_lost::ZONE, &margin_lost::SPOT];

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
    restarts(after.case.workload)
        && before.is_placed()
        && after.is_placed()
        && elastic::retiring(before, after).is_clear()
        && under_all_ties(before.real_outcomes(), after.real_outcomes(), |a, b| {
            comparable(a, b) && holds(a, b)
        })
}

/// A Job's pods end, and nothing brings a bare pod back, so neither ever moves.
fn restarts(workload: &Workload) -> bool {
    !matches!(workload.id.class(), WorkloadKind::Job | WorkloadKind::Pod)
}

fn about_running_pods(after: &Trial, one: &str, many: &str) -> Option<String> {
    let is_reachable =
        |node| after.world.nodes.get(node).taints.iter().all(|it| it.key != *UNREACHABLE);
    let running = after.case.worlds.running(after.case.workload.id);
    match running.filter(|(.., node)| is_reachable(*node)).count() {
        0 => None,
        1 => Some(format!("Its pod {one}.")),
        count => Some(format!("Its {count} pods {many}.")),
    }
}

/// Whether it has pods that its controller replaces when the template changes, without waiting for a restart.
fn rolls_out(after: &Trial) -> bool {
    use WorkloadKind::{Custom, DaemonSet, Deployment, StatefulSet};
    let workload = after.case.workload;
    matches!(workload.id.class(), Deployment | StatefulSet | DaemonSet | Custom)
        && after.case.worlds.running(workload.id).next().is_some()
}

fn following_the_template(after: &Trial) -> Option<String> {
    rolls_out(after).then(|| "Its pods follow as the template rolls out.".to_owned())
}

/// A move is only a note where its causes were bound to bring it.
fn expected_if_bound_to_move(_: &Trial, causes: &[&Drift]) -> Emphasis {
    let is_bound_to_move_pods = |drift: &&Drift| {
        drift.is_requests() || drift.is_allocatable() || drift.is_version() || drift.is_added_pool()
    };
    Emphasis::expected_if(causes.iter().all(is_bound_to_move_pods))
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
