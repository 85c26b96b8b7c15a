//! How few nodes a pool needs.

use schemars::JsonSchema;
use serde::Serialize;

use super::SimulateReport;
use crate::model::{Sym, WorkloadId};
use crate::report::{Line, Page, Tone, count, some_of};
use crate::simulate;

/// `cluster` and `pools` are as they would be with these nodes gone.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Shrink {
    from: usize,
    /// Enough under both of the tie-breaks that were tried.
    to: usize,
    /// What the luckier tie-break leaves. It differs from `to` only where ties move the answer.
    fewest: usize,
    /// What `to` would be without the edits, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    to_before_edits: Option<usize>,
    /// In the order in which to drain them.
    removed: Vec<Sym>,
    /// What keeps the other nodes, the commonest first.
    stops: Vec<Stop>,
}

#[derive(Serialize, JsonSchema)]
struct Stop {
    #[serde(skip_serializing_if = "Option::is_none")]
    workload: Option<WorkloadId>,
    /// For people.
    reason: String,
    nodes: Vec<Sym>,
}

impl SimulateReport {
    pub fn tell_shrink(&mut self, shrink: &simulate::Shrink, unedited: Option<&simulate::Shrink>) {
        let stops = shrink.stops.iter().map(|stop| Stop {
            workload: stop.workload,
            reason: stop.reason.clone(),
            nodes: stop.nodes.clone(),
        });
        self.shrink = Some(Shrink {
            from: shrink.from,
            to: shrink.to(),
            fewest: shrink.fewest,
            to_before_edits: unedited.map(simulate::Shrink::to),
            removed: shrink.removed(),
            stops: stops.collect(),
        });
    }
}

impl Shrink {
    pub(super) fn headline(&self) -> String {
        let from = count(self.from, "node");
        let answer = match (self.fewest, self.to) {
            (fewest, to) if fewest < to => {
                format!("{fewest} to {to} of {from} would do, as ties fall")
            }
            (_, to) if to == self.from => format!("none of {from} can go"),
            (_, to) => format!("{to} of {from} would do"),
        };
        let before = self.to_before_edits.map(|to| format!(" ({to} without the edits)"));
        answer + &before.unwrap_or_default()
    }

    pub(super) fn draw(&self, page: &mut Page, most: usize) {
        let named = if page.view.verbose { usize::MAX } else { 3 };
        if !self.removed.is_empty() {
            page.blank();
            page.line(Line::of(Tone::Good, "Can go, in this order"));
            page.wrapped("  ", some_of(&self.removed, named.max(most)));
        }
        if self.stops.is_empty() {
            return;
        }
        page.blank();
        page.line(Line::of(Tone::Strong, "What stops the next"));
        for Stop { workload, reason, nodes } in self.stops.iter().take(most) {
            let who = workload.map(|id| format!("{id}  ")).unwrap_or_default();
            let keeps = Line::of(Tone::Dim, format!(" (keeps {})", some_of(nodes, named)));
            page.hanging("  ", 4, Line::of(Tone::Strong, who).plain(reason).join(keeps));
        }
        if self.stops.len() > most {
            page.line(Line::of(
                Tone::Dim,
                format!("  and {} more (-v lists them)", self.stops.len() - most),
            ));
        }
    }
}
