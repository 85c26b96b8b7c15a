//! `survives`: whether all replicas find a node again when a zone or a node is lost.

use itertools::Itertools;

use crate::audit::rules::Harm;
use crate::audit::{Emphasis, Finding, Rule};
use crate::model::Sym;
use crate::policy::Outage;
use crate::provision::{Launch, Outlook};
use crate::sim::{NodeId, Scheduler, TieBreak};
use crate::trial::landing::{self, ReplicaPlacements};
use crate::trial::obstacle::because;
use crate::trial::{Trial, elastic};

/// `expectation` where it does not survive, and `unverified` where that depends on machines that were never seen.
pub fn check(outage: Outage, now: &Trial) -> Option<(Harm, Finding)> {
    let (nodes, workload) = (&now.world.nodes, now.case.workload);
    if !now.is_placed() || !elastic::has_somewhere_to_go(now) {
        return None;
    }
    let worst = |losses: Vec<(ReplicaPlacements, String)>| {
        losses.into_iter().min_by_key(|(outcome, what)| (outcome.expected(), what.clone()))
    };
    let (outcome, what) = match outage {
        Outage::Zone if nodes.zones.values.is_empty() => {
            let message = "no node has a zone, so none can be spared".to_owned();
            return Some((Harm::of(1), Finding::about(workload, Rule::Expectation, message)));
        }
        Outage::Zone => {
            let losses = nodes.zones.values.iter().zip(0..).filter_map(|(name, zone)| {
                let members = nodes.zones.members(zone).collect_vec();
                Some((shortfall(now, &members, Some(*name))?, format!("zone {name}")))
            });
            worst(losses.collect())?
        }
        Outage::Node => {
            // Losing a node that a full placement does not use is harmless, and so is any, given two placements
            // that share none.
            let used = now.outcomes().shown().nodes.iter().copied().sorted().dedup().collect_vec();
            let elsewhere = shortfall(now, &used, None)?;
            let mut each = used.iter().filter_map(|&node| {
                Some((shortfall(now, &[node], None)?, format!("node {}", nodes.get(node).name)))
            });
            if used.is_empty() { (elsewhere, "any node".to_owned()) } else { each.next()? }
        }
    };
    let is_open = outcome.outlook() == Outlook::Open;
    let placed = if is_open { outcome.placed() } else { outcome.expected() };
    let effect = format!("{placed}/{} replicas fit without {what}", now.wanted());
    let message =
        because(effect, outcome.launch.as_ref().filter(|it| it.was_asked()).map(Launch::obstacle));
    let finding = if is_open {
        Finding {
            emphasis: Emphasis::Raised,
            ..Finding::about(workload, Rule::Unverified, message)
        }
    } else {
        Finding::about(workload, Rule::Expectation, message)
    };
    Some((Harm::of(now.wanted().saturating_sub(placed)), finding))
}

/// How the replicas fare without these nodes, unless they are all expected to find another.
fn shortfall(now: &Trial, gone: &[NodeId], zone: Option<Sym>) -> Option<ReplicaPlacements> {
    let take_away = |scheduler: &mut Scheduler| {
        for &node in gone {
            for pod_id in scheduler.on_node(node).collect_vec() {
                scheduler.remove_pod(pod_id);
            }
            scheduler.close(node);
        }
    };
    // One run settles the usual case, in which all fit.
    landing::run(now, now.admitted()?, take_away).1.stuck?;
    let outcomes = TieBreak::BOTH.map(|tie| landing::place_without_zone(now, tie, zone, take_away));
    let best = outcomes.into_iter().max_by_key(|it| (it.expected(), it.outlook()))?;
    (best.outlook() < Outlook::Likely).then_some(best)
}
