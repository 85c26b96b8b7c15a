//! `unverified`, of one workload: it now needs a new node, and whether one would come is not known.

use super::{Basis, Check, safe_until_restart};
use crate::audit::{Emphasis, Rule};
use crate::provision::Outlook;
use crate::sim::{Footprint, amount_of};
use crate::trial::landing::ReplicaPlacements;
use crate::trial::{Schedulability, Trial, obstacle};

pub const CHECK: Check = Check {
    running_pods: safe_until_restart,
    emphasis: |_, _| Emphasis::Raised,
    ..Check::new(Rule::Unverified, Basis::Placement, holds, message)
};

fn holds(before: &Trial, after: &Trial) -> bool {
    let was_sure = || {
        matches!(before.schedulability, Schedulability::Absent)
            || (before.is_placed()
                && before.outcomes().iter().all(|it| outlook(before, it) > Outlook::Open))
    };
    after.outcomes().iter().all(|it| outlook(after, it) == Outlook::Open) && was_sure()
}

/// An elastic pool whose definition was not read is trusted to add nodes like those that it has. That it has others
/// too is trusted only once a pod has been seen to get one, which a proposed template has not.
fn outlook(trial: &Trial, outcome: &ReplicaPlacements) -> Outlook {
    let worlds = trial.case.worlds;
    let mut own =
        worlds.own_drifts(trial.case.workload).iter().filter(|it| !trial.undone.contains(**it));
    let mut is_untried = || {
        !suits_a_node_of_today(trial)
            && own
                .any(|it| worlds.drifts[*it].is_proposed() && !worlds.drifts[*it].is_only_a_cause())
    };
    match outcome.outlook() {
        Outlook::Likely if is_untried() => Outlook::Open,
        outlook => outlook,
    }
}

/// Eligibility takes the nodes of an elastic pool to be of any size, so their real sizes are looked at here.
fn suits_a_node_of_today(trial: &Trial) -> bool {
    let Some(pod) = trial.pod() else { return false };
    let requests = Footprint::of(&pod.spec, &trial.world.behaviour).requests;
    trial.eligible().ones().any(|node| {
        let offered = &trial.world.nodes.get(node).allocatable;
        requests.iter().all(|(name, request)| {
            *request <= amount_of(*name, offered.get(*name).unwrap_or_default())
        })
    })
}

fn message(_: &Trial, after: &Trial) -> String {
    let outcome = after.outcomes().shown();
    let effect =
        format!("{}/{} replicas fit on the nodes that stay", outcome.placed(), after.wanted());
    match &outcome.launch {
        Some(launch) if launch.outlook == Outlook::Open => format!("{effect}; {}", launch.reason),
        _ => {
            let effect = obstacle::because(
                effect,
                obstacle::of_left_over(after, &after.world.nodes.none(), 0),
            );
            format!("{effect}; no node shows that its autoscaler can launch such a one")
        }
    }
}
