//! `unschedulable`: fewer replicas are placed, no node is eligible, or the pods never reach a scheduler.

use super::{Basis, Check, safe_until_restart, under_all_ties};
use crate::audit::Rule;
use crate::provision::Launch;
use crate::sim::{NodeId, Reason};
use crate::trial::elastic;
use crate::trial::obstacle::{self, because};
use crate::trial::{Schedulability, Trial};

pub const CHECK: Check = Check {
    rule: Rule::Unschedulable,
    basis: Basis::Placement,
    holds,
    message,
    running_pods: safe_until_restart,
};

fn holds(before: &Trial, after: &Trial) -> bool {
    let is_new = matches!(before.schedulability, Schedulability::Absent);
    match &after.schedulability {
        Schedulability::Absent => false,
        _ if !is_new && before.admitted().is_none() => false,
        Schedulability::Refused(_) | Schedulability::Unserved(_) => true,
        // A DaemonSet is made for nodes that exist, and may well be there before them.
        _ if after.is_daemon_set() => {
            (after.really_eligible().is_clear()
                && !before.really_eligible().is_clear()
                && elastic::retiring(before, after).is_clear())
                || newly_stuck(before, after).next().is_some()
        }
        _ if !elastic::has_somewhere_to_go(after) => {
            if is_new {
                after.wanted() > 0
            } else {
                after.wanted() > before.wanted() || elastic::has_somewhere_to_go(before)
            }
        }
        _ if !after.is_placed() || after.all_may_fit() => false,
        _ => {
            let (wanted_before, wanted) = (before.wanted(), after.wanted());
            is_new
                || under_all_ties(before.outcomes(), after.outcomes(), |before, after| {
                    after.expected() < before.expected()
                        || wanted.saturating_sub(after.expected())
                            > wanted_before.saturating_sub(before.expected())
                })
        }
    }
}

fn newly_stuck<'a>(
    before: &'a Trial,
    after: &'a Trial,
) -> impl Iterator<Item = (NodeId, &'a Reason)> {
    let stuck = after.daemon_fit().stuck.iter().map(|(node, reason)| (*node, reason));
    stuck.filter(move |(node, reason)| {
        let only_full = after.world.nodes.elastic.contains(*node)
            && matches!(reason, Reason::Insufficient { requested, allocatable, .. } if requested <= allocatable);
        !only_full && !before.daemon_fit().stuck.contains_key(node)
    })
}

fn message(before: &Trial, after: &Trial) -> String {
    let mut lost = before.really_eligible();
    lost.difference_with(after.eligible());
    match &after.schedulability {
        Schedulability::Refused(refusal) => format!("new pods are refused: {refusal}"),
        Schedulability::Unserved(name) => format!("no scheduler has the profile {name}"),
        _ if after.is_daemon_set() => match (
            newly_stuck(before, after).min_by_key(|(_, reason)| format!("{reason:?}")),
            after.pod(),
        ) {
            (Some((node, reason)), Some(pod)) => {
                let (stuck, all) = (newly_stuck(before, after).count(), after.daemon_fit().targets);
                format!(
                    "does not fit on {stuck} of {all} nodes; {}",
                    obstacle::phrase(reason, node, pod, after)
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
            let on_nodes = match elastic::retiring(before, after).is_clear() {
                true => obstacle::of_left_over(after, &lost, 0),
                false => Some("Karpenter will remove nodes that it can use now".to_owned()),
            };
            because(because(replicas(before, after), on_nodes), launch.map(Launch::obstacle))
        }
    }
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
