//! `misplaced`: pods run on nodes that would no longer accept them.

use crate::audit::count;
use crate::trial::Trial;
use crate::trial::obstacle::{self, because};

pub fn message(now: &Trial) -> Option<String> {
    let eligibility = now.eligibility()?;
    let accepts = |node| {
        eligibility.tolerated.contains(node)
            && eligibility.matching.contains(node)
            && eligibility.allowed.contains(node)
    };
    let running = now.case.worlds.running(now.case.workload.id).map(|(.., node)| node);
    let astray: Vec<_> = running.filter(|node| !accepts(*node)).collect();
    (!astray.is_empty()).then(|| {
        let effect =
            format!("{} on nodes that would not take it again", count(astray.len(), "pod"));
        because(effect, obstacle::on_nodes(now, &now.world.nodes.only(astray)))
    })
}
