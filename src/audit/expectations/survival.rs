//! `survives`: whether all replicas find a node again when a zone or a node is lost.

use itertools::Itertools;

use crate::audit::rules::Harm;
use crate::audit::{Emphasis, Finding, Rule};
use crate::policy::Outage;
use crate::provision::{Launch, Outlook};
use crate::sim::{Scheduler, TieBreak};
use crate::trial::landing::{self, ReplicaPlacements};
use crate::trial::loss::{Extent, Loss};
use crate::trial::obstacle::because;
use crate::trial::{Trial, elastic};

/// A loss after which not all of a workload's replicas are sure of a node.
pub struct Shortfall {
    extent: Extent,
    outcome: ReplicaPlacements,
}

/// `expectation` where it does not survive, and `unverified` where that depends on machines that were never seen.
pub fn check(outage: Outage, now: &Trial) -> Option<(Harm, Finding)> {
    let workload = now.case.workload;
    if !now.is_placed() || !elastic::has_somewhere_to_go(now) {
        return None;
    }
    if outage == Outage::Zone && now.world.nodes.zones.values.is_empty() {
        let message = "no node has a zone, so none can be spared".to_owned();
        return Some((Harm::of(1), Finding::about(workload, Rule::Expectation, message)));
    }
    let worst = worst(outage, now)?;
    let finding = if worst.outcome.outlook() == Outlook::Open {
        Finding {
            emphasis: Emphasis::Raised,
            ..Finding::about(workload, Rule::Unverified, worst.message(now))
        }
    } else {
        Finding::about(workload, Rule::Expectation, worst.message(now))
    };
    Some((Harm::of(now.wanted().saturating_sub(worst.placed())), finding))
}

pub fn worst(outage: Outage, now: &Trial) -> Option<Shortfall> {
    let world = &now.world;
    if outage == Outage::Zone {
        let each = Loss::of_each_zone(world).into_iter().filter_map(|loss| shortfall(now, loss));
        return each.min_by_key(|it| (it.outcome.expected(), it.extent.to_string()));
    }
    // Losing a node that a full placement does not use is harmless, and so is any, given two placements that share none.
    let used = now.outcomes().shown().nodes.iter().copied().sorted().dedup().collect_vec();
    let elsewhere =
        shortfall(now, Loss { extent: Extent::Node("of any kind".into()), nodes: used.clone() })?;
    if used.is_empty() {
        return Some(elsewhere);
    }
    used.into_iter().find_map(|node| shortfall(now, Loss::of_node(node, world)))
}

/// Nothing if the replicas are all expected to find another node.
pub fn shortfall(now: &Trial, loss: Loss) -> Option<Shortfall> {
    let take_away = |scheduler: &mut Scheduler| loss.take_from(scheduler);
    // One run settles the usual case, in which all fit.
    landing::run(now, now.admitted()?, take_away).1.stuck?;
    let outcomes = TieBreak::BOTH.map(|tie| landing::place_after(now, tie, Some(&loss), take_away));
    let outcome = outcomes.into_iter().max_by_key(|it| (it.expected(), it.outlook()))?;
    (outcome.outlook() < Outlook::Likely).then_some(Shortfall { extent: loss.extent, outcome })
}

impl Shortfall {
    fn placed(&self) -> u32 {
        let outcome = &self.outcome;
        if outcome.outlook() == Outlook::Open { outcome.placed() } else { outcome.expected() }
    }

    pub fn message(&self, now: &Trial) -> String {
        let effect =
            format!("{}/{} replicas fit without {}", self.placed(), now.wanted(), self.extent);
        because(
            effect,
            self.outcome.launch.as_ref().filter(|it| it.was_asked()).map(Launch::obstacle),
        )
    }
}
