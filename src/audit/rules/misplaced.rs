//! `misplaced`: pods run on nodes that would no longer accept them.

use super::{Harm, Luck, Standing};
use crate::audit::{Rule, count};
use crate::sim::NodeId;
use crate::trial::Trial;
use crate::trial::obstacle::{self, because};

pub const STANDING: Standing = Standing { rule: Rule::Misplaced, measure, message };

fn measure(trial: &Trial, _: Luck) -> Harm {
    Harm::of(astray(trial).len() as u32)
}

fn message(now: &Trial) -> Option<String> {
    let astray = astray(now);
    let effect = format!("{} on nodes that would not take it again", count(astray.len(), "pod"));
    Some(because(effect, obstacle::on_nodes(now, &now.world.nodes.only(astray))))
}

/// The node of each such pod.
fn astray(trial: &Trial) -> Vec<NodeId> {
    let Some(eligibility) = trial.eligibility() else { return Vec::new() };
    let accepts = |node| {
        eligibility.tolerated.contains(node)
            && eligibility.matching.contains(node)
            && eligibility.allowed.contains(node)
    };
    let running = trial.case.worlds.running(trial.case.workload.id).map(|(.., node)| node);
    running.filter(|node| !accepts(*node)).collect()
}
