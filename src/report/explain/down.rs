//! The workloads that are down now. A pod may well fit, and still not run.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::ExplainReport;
use crate::model::{Hindrance, WorkloadId};
use crate::report::{Line, Page, Tone, count, some_of};
use crate::trial::down::Down;

/// A workload that has had fewer started pods than it wants for longer than the policy's `pendingGrace`.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DownWorkload {
    workload: WorkloadId,
    hindrance: Hindrance,
    /// How many of its pods that holds up.
    pods: u32,
    /// Only a rollout is held up: the pods of the revision before still run.
    stalled: bool,
    /// Nothing is wrong in that, as for a Job in a queue.
    pub meant_to_wait: bool,
    /// For people; its wording may change.
    message: String,
}

impl DownWorkload {
    pub fn of(down: &Down) -> Self {
        Self {
            workload: down.workload.id,
            hindrance: down.stranded.hindrance,
            pods: down.stranded.pods,
            stalled: down.stranded.is_stalled,
            meant_to_wait: down.is_meant_to_wait(),
            message: [down.effect()].into_iter().chain(down.reason()).join("; "),
        }
    }
}

/// Such as `2 workloads down; 1 rollout stalled`, where nothing else explains why the report fails.
pub(super) fn headline(report: &ExplainReport) -> Option<String> {
    if report.passed || report.items.iter().any(|item| !item.answer.passes()) {
        return None;
    }
    let failing = report.down.iter().filter(|it| !it.meant_to_wait);
    let stalled = failing.clone().filter(|it| it.stalled).count();
    let parts = [(failing.count() - stalled, "workload", "down"), (stalled, "rollout", "stalled")];
    let parts = parts.into_iter().filter(|(number, ..)| *number > 0);
    let words = parts.map(|(number, noun, state)| format!("{} {state}", count(number, noun)));
    words.reduce(|first, second| format!("{first}; {second}"))
}

/// Names every one. Those that lack a node share a line where the answers already say why.
pub(super) fn draw(page: &mut Page, report: &ExplainReport) {
    let is_explained = report.items.iter().any(|item| !item.answer.passes());
    let (brief, full): (Vec<_>, Vec<_>) =
        report.down.iter().partition(|it| is_explained && it.hindrance == Hindrance::NoNode);
    let brief =
        brief.into_iter().filter(|it| !it.meant_to_wait).map(|it| it.workload).collect_vec();
    page.blank();
    if !brief.is_empty() {
        let lead = Line::of(Tone::Error, "Without a node past the grace: ");
        page.hanging(lead, 2, format!("{}.", some_of(brief, usize::MAX)));
    }
    for down in full {
        let lead = match (down.meant_to_wait, down.stalled) {
            (true, _) => Line::of(Tone::Dim, "Waiting: "),
            (false, true) => Line::of(Tone::Error, "Stalled: "),
            (false, false) => Line::of(Tone::Error, "Down: "),
        };
        page.hanging(lead, 2, format!("{}: {}", down.workload, down.message));
    }
}
