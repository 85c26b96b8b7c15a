//! `unschedulable`: fewer replicas are placed, no node is eligible, or the pods never reach a scheduler.

use super::{Basis, Check, Harm, Luck, rolls_out, safe_until_restart};
use crate::audit::judge::Judgement;
use crate::audit::{Emphasis, Finding, Rule};
use crate::change::Scenario;
use crate::drift::Drift;
use crate::model::Origin;
use crate::provision::Launch;
use crate::sim::{NodeId, Reason};
use crate::trial::elastic;
use crate::trial::landing::must_surge;
use crate::trial::obstacle::{self, because};
use crate::trial::{Schedulability, Trial};

pub const CHECK: Check = Check {
    running_pods: safe_until_restart,
    rolled_out,
    emphasis,
    ..Check::new(Rule::Unschedulable, Basis::Room, holds, message)
};

/// The grades of harm above that of replicas without room.
const NOWHERE_TO_GO: u8 = 1;
const NEVER_SCHEDULED: u8 = 2;

fn holds(before: &Trial, after: &Trial) -> bool {
    let is_new = matches!(before.schedulability, Schedulability::Absent);
    if is_new && after.admitted().is_some() && !after.is_daemon_set() && after.wanted() == 0 {
        return false;
    }
    Harm::grew(measure, before, after) || daemon_set_lost_nodes(before, after)
}

/// A pod of negative priority is there to give way, so it is no alarm that one finds no room.
fn emphasis(after: &Trial, _: &[&Drift]) -> Emphasis {
    let gives_way = after.pod().is_some_and(|pod| pod.priority() < 0);
    Emphasis::expected_if(gives_way && !after.is_daemon_set() && !after.eligible().is_clear())
}

fn measure(trial: &Trial, luck: Luck) -> Harm {
    let (wanted, is_worst) = (trial.wanted(), luck == Luck::Worst);
    match &trial.schedulability {
        Schedulability::Absent => Harm::NONE,
        Schedulability::Refused(_) | Schedulability::Unserved(_) => {
            Harm::graded(NEVER_SCHEDULED, 0)
        }
        _ if trial.is_daemon_set() => Harm::of(short_as_applied(trial)),
        _ if !elastic::has_somewhere_to_go(trial) => Harm::graded(NOWHERE_TO_GO, wanted),
        Schedulability::Unsimulated(_) => Harm::of(if is_worst { wanted } else { 0 }),
        _ if !is_worst && trial.all_may_fit() => Harm::of(short_as_applied(trial)),
        _ => {
            let on_restart = luck.pick(trial.outcomes(), |it| wanted.saturating_sub(it.expected()));
            Harm::of(on_restart.max(short_as_applied(trial)))
        }
    }
}

/// The workloads that fit in the end, and have nowhere to go while a plan makes their pool anew.
pub fn in_gaps(scenario: &Scenario, judgements: &[Judgement]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for gap in &scenario.gaps {
        let is_told = |id| {
            let mut all = judgements.iter().flat_map(|judgement| &judgement.findings);
            all.any(|finding| finding.rule == Rule::Unschedulable && finding.workload == Some(id))
        };
        for workload in
            scenario.subjects.iter().filter(|it| gap.dark.contains(&it.id) && !is_told(it.id))
        {
            let message = format!(
                "has no pod from when {} is destroyed until it is made again; set create_before_destroy",
                gap.address
            );
            let origin = Some(Origin::new(gap.file, None));
            findings
                .push(Finding { origin, ..Finding::about(workload, Rule::Unschedulable, message) });
        }
    }
    findings
}

/// The pods that get no node as a change is applied. A rollout that stalls has its own rule.
fn short_as_applied(trial: &Trial) -> u32 {
    if trial.played().is_rollout { 0 } else { trial.played().short }
}

/// A DaemonSet is judged node by node. It is made for nodes that exist, and may well be there before them.
fn daemon_set_lost_nodes(before: &Trial, after: &Trial) -> bool {
    let is_new = matches!(before.schedulability, Schedulability::Absent);
    if !after.is_daemon_set()
        || after.admitted().is_none()
        || !(is_new || before.admitted().is_some())
    {
        return false;
    }
    let has_lost_all = after.really_eligible().is_clear()
        && !before.really_eligible().is_clear()
        && elastic::retiring(before, after).is_clear();
    has_lost_all || newly_stuck(before, after).next().is_some()
}

fn rolled_out(after: &Trial) -> Option<String> {
    let fate = if must_surge(after.case.workload, after.wanted()) {
        "A rollout of this template stalls, and leaves the old pods in place."
    } else {
        "A rollout of this template takes running pods down, and stalls."
    };
    rolls_out(after).then(|| fate.to_owned())
}

fn newly_stuck<'a>(
    before: &'a Trial,
    after: &'a Trial,
) -> impl Iterator<Item = (NodeId, &'a Reason)> {
    let stuck = after.daemon_fit().stuck.iter().map(|(node, reason)| (*node, reason));
    stuck.filter(move |(node, _)| !before.daemon_fit().stuck.contains_key(node))
}

fn message(before: &Trial, after: &Trial) -> String {
    let mut lost = before.really_eligible();
    lost.difference_with(after.eligible());
    match &after.schedulability {
        Schedulability::Refused(refusal) => format!("new pods are refused: {refusal}"),
        Schedulability::Unserved(name) => obstacle::unserved(*name, &after.world),
        _ if fits_only_on_restart(before, after) => {
            let (short, wanted) = (after.played().short, after.played().wanted);
            because(
                format!("{short} of {wanted} pods find no node as it is applied"),
                after.played().reason.clone(),
            )
        }
        _ if after.is_daemon_set() => match (
            newly_stuck(before, after).min_by_key(|(_, reason)| format!("{reason:?}")),
            after.pod(),
        ) {
            (Some((node, reason)), Some(pod)) => {
                let (stuck, all) = (newly_stuck(before, after).count(), after.daemon_fit().targets);
                format!(
                    "does not fit on {stuck} of {all} nodes; {}",
                    obstacle::phrase(reason, node, pod, &after.world)
                )
            }
            _ => because(
                format!("{} → 0 nodes", lost.count_ones(..)),
                obstacle::on_nodes(after, &lost),
            ),
        },
        _ if has_lost_its_nodes(before, after) => {
            let reason = "the nodes that it could use are gone, and the others are tainted";
            because(replicas(before, after), Some(reason.to_owned()))
        }
        _ => {
            let launch =
                after.outcomes().shown().launch.as_ref().filter(|launch| launch.was_asked());
            let on_nodes = if elastic::retiring(before, after).is_clear() {
                obstacle::of_left_over(after, &lost, 0)
            } else {
                Some("Karpenter will remove nodes that it can use now".to_owned())
            };
            because(because(replicas(before, after), on_nodes), launch.map(Launch::obstacle))
        }
    }
}

fn fits_only_on_restart(before: &Trial, after: &Trial) -> bool {
    let fits = || {
        if after.is_daemon_set() {
            !daemon_set_lost_nodes(before, after)
        } else {
            after.all_may_fit()
        }
    };
    short_as_applied(after) > 0 && fits()
}

/// The taints of pools that were never meant for it would only distract from that.
fn has_lost_its_nodes(before: &Trial, after: &Trial) -> bool {
    let Some(now) = after.eligibility() else { return false };
    let suited = &now.matching & &now.reaching_volumes;
    let (pools, eligible) = (&before.world.nodes.pools, before.eligible());
    let launch = after.outcomes().shown().launch.as_ref();
    let mut groups = launch.into_iter().flat_map(|it| &it.refusals).filter_map(|it| it.group);
    !eligible.is_clear()
        && before.really_eligible().is_clear()
        && !suited.is_clear()
        && suited.is_disjoint(&now.tolerated)
        && !groups.any(|group| pools.has_value_among(group, eligible))
}

fn replicas(before: &Trial, after: &Trial) -> String {
    let placed =
        |trial: &Trial| format!("{}/{}", trial.outcomes().shown().expected(), trial.wanted());
    match before.schedulability {
        _ if !after.is_placed() || after.wanted() == 0 => "no eligible node".to_owned(),
        Schedulability::Absent => format!("new, {} replicas", placed(after)),
        _ if placed(before) == placed(after) => format!("{} replicas", placed(after)),
        _ => format!("{} → {} replicas", placed(before), placed(after)),
    }
}
