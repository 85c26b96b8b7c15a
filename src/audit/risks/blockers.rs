//! What is blocked today: a drain by a budget, and a workload's next rollout.

use super::Fate;
use crate::audit::rules::{drain_blocked, no_room, rollout_blocked};
use crate::audit::{Emphasis, Finding, Rule};
use crate::settle::can_roll;
use crate::trial::landing::must_surge;
use crate::trial::{Schedulability, Trial, played};

/// For an audit without a baseline. It asks only what the audit has worked out anyway.
pub fn as_notes(now: &Trial) -> Vec<Finding> {
    let is_blocked = now.is_placed()
        && now.outcomes().iter().all(|it| it.surge_blocked && it.placed() == now.wanted());
    let rollout = is_blocked.then(|| (Rule::RolloutBlocked, rollout_blocked::about_surge(now)));
    let drain =
        drain_blocked::obstacle(now).map(|why| (Rule::DrainBlocked, drain_blocked::about(&why)));
    let note = |(rule, message)| Finding {
        emphasis: Emphasis::Expected,
        ..Finding::about(now.case.workload, rule, message)
    };
    drain.into_iter().chain(rollout).map(note).collect()
}

pub fn as_risks(now: &Trial) -> Vec<Finding> {
    let drain =
        drain_blocked::obstacle(now).map(|why| {
            let cure =
                "give it a single budget that allows a disruption, such as maxUnavailable: 1";
            Finding::about(now.case.workload, Rule::DrainBlocked, drain_blocked::about(&why))
                .with_risk(Fate::Blocked, Some(why), cure)
        });
    drain.into_iter().chain(next_rollout(now)).collect()
}

fn next_rollout(now: &Trial) -> Option<Finding> {
    let workload = now.case.workload;
    let running = now.case.worlds.running(workload.id).count() as u32;
    // One that is short of pods already has a finding for that.
    if !can_roll(workload) || now.is_daemon_set() || running == 0 || running < now.wanted() {
        return None;
    }
    let finding = |message| Finding::about(workload, Rule::RolloutBlocked, message);
    if let Schedulability::Refused(refusal) = &now.schedulability {
        let cure = "change its template or what refuses it; schedrift explain says which";
        let message = format!("its next rollout cannot start; new pods are refused: {refusal}");
        return Some(finding(message).with_risk(Fate::Blocked, Some(refusal.cause.clone()), cure));
    }
    // Otherwise each new pod can take the place of an old one.
    let needs_more_room = must_surge(workload, now.wanted());
    if !now.is_placed() || !(needs_more_room || no_room::lacks_room(now)) {
        return None;
    }
    let played = Some(played::of_next_rollout(now)).filter(|it| it.short > 0)?;
    let cure = match &played.stall {
        Some(stall) if stall.disk.is_some() => {
            "use the Recreate strategy, so that the old pod gives up its disk first"
        }
        _ if no_room::lacks_room(now) => {
            "give its template a node again; schedrift explain says how"
        }
        _ => "allow maxUnavailable: 1, or make room for one more pod",
    };
    let message = rollout_blocked::about_stall("its next rollout", &played);
    Some(finding(message).with_risk(Fate::Blocked, played.reason, cure))
}
