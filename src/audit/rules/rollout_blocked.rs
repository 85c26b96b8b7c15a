//! `rollout-blocked`: every replica would fit, but a rolling update cannot get there beside the old pods.

use super::{Basis, Check, Harm, Luck};
use crate::audit::Rule;
use crate::model::words::count;
use crate::trial::Trial;
use crate::trial::obstacle::{self, because};
use crate::trial::played::Played;

pub const CHECK: Check = Check {
    running_pods,
    rolled_out: running_pods,
    ..Check::new(Rule::RolloutBlocked, Basis::Room, holds, message)
};

/// The rollout that a change starts cannot finish. That is worse than an obstacle to some later one, however old.
const STALLS: Harm = Harm::graded(1, 0);

fn holds(before: &Trial, after: &Trial) -> bool {
    if stalls(after) {
        return !is_no_shorter(before, after);
    }
    // A workload that is new, or was short already, had no rollout to lose.
    Harm::grew(measure, before, after)
        && before.is_placed()
        && before.real_outcomes().iter().all(|outcome| outcome.placed() == before.wanted())
}

fn measure(trial: &Trial, luck: Luck) -> Harm {
    if stalls(trial) {
        return STALLS;
    }
    Harm::of(luck.pick(trial.real_outcomes(), |outcome| outcome.surge_blocked.into()))
}

fn stalls(trial: &Trial) -> bool {
    trial.played().is_rollout && trial.played().short > 0
}

/// Whether it is short of pods already, and the rollout leaves it no shorter.
fn is_no_shorter(before: &Trial, after: &Trial) -> bool {
    let (played, case) = (after.played(), after.case);
    let wanted = if after.is_daemon_set() { played.wanted } else { before.wanted() };
    let lacking = wanted.saturating_sub(case.worlds.running(case.workload.id).count() as u32);
    lacking > 0 && played.lacking() <= lacking
}

fn message(_: &Trial, after: &Trial) -> String {
    if stalls(after) {
        return about_stall("its rollout", after.played());
    }
    about_surge(after)
}

pub fn about_surge(after: &Trial) -> String {
    let effect =
        format!("maxUnavailable is 0 and pod {} does not fit", u64::from(after.wanted()) + 1);
    because(effect, obstacle::of_left_over(after, &after.world.nodes.none(), 1))
}

pub fn about_stall(rollout: &str, played: &Played) -> String {
    let (updated, wanted) = (played.wanted.saturating_sub(played.short), played.wanted);
    because(format!("{rollout} stalls with {updated}/{wanted} pods updated"), played.reason.clone())
}

fn running_pods(after: &Trial) -> Option<String> {
    if !stalls(after) {
        return super::about_running_pods(
            after,
            "keeps running; the next rollout stalls",
            "keep running; the next rollout stalls",
        );
    }
    Some(match after.played().lacking() {
        0 => "Old pods keep serving in the place of those that are not updated.".to_owned(),
        lacking => format!("It is left {} short.", count(lacking as usize, "pod")),
    })
}
