//! How a rolling upgrade of nodes goes.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Lost, SimulateReport};
use crate::model::{Sym, WorkloadId};
use crate::report::{Line, Page, Tone, count};
use crate::simulate::{self, Obstruction};

/// If it does not finish, the rest of the report is about its last step.
#[derive(Serialize, JsonSchema)]
pub(super) struct Roll {
    finishes: bool,
    /// How many steps the whole roll has.
    planned: usize,
    /// Those that are taken, and then the one at which it sticks.
    steps: Vec<RollStep>,
    /// All that stops it, at that step or at a later one.
    blockers: Vec<Blocker>,
}

/// A workload of which a pod finds no node, or a budget that does not let one go.
#[derive(Serialize, JsonSchema)]
struct Blocker {
    #[serde(skip_serializing_if = "Option::is_none")]
    workload: Option<WorkloadId>,
    /// NAMESPACE/NAME.
    #[serde(skip_serializing_if = "Option::is_none")]
    budget: Option<String>,
    /// The first node whose drain it stops.
    node: Sym,
    /// For people.
    reason: String,
}

#[derive(Serialize, JsonSchema)]
struct RollStep {
    nodes: Vec<Replacement>,
    /// Pods that find another node.
    moved: usize,
    preempted: usize,
}

#[derive(Serialize, JsonSchema)]
struct Replacement {
    old: Sym,
    new: Sym,
}

impl SimulateReport {
    pub fn tell_roll(&mut self, roll: &simulate::Roll) {
        let steps = roll.steps.iter().map(|step| RollStep {
            nodes: step.nodes.iter().map(|&(old, new)| Replacement { old, new }).collect(),
            moved: step.moved,
            preempted: step.preempted,
        });
        // The report already has those of the step at which it sticks.
        let taken = &roll.steps[..roll.steps.len() - usize::from(!roll.finishes())];
        let lost = taken.iter().flat_map(|step| &step.lost);
        self.lost.splice(..0, lost.map(|&(pod, node)| Lost { pod: pod.to_string(), node }));
        self.passed &= roll.finishes();
        let blockers = roll.blockers.iter().map(|blocker| {
            let (workload, budget) = match blocker.by {
                Obstruction::Workload(id) => (Some(id), None),
                Obstruction::Budget(id) => (None, Some(id.to_string())),
            };
            Blocker { workload, budget, node: blocker.node, reason: blocker.reason.clone() }
        });
        self.roll = Some(Roll {
            finishes: roll.finishes(),
            planned: roll.planned,
            steps: steps.collect(),
            blockers: blockers.collect(),
        });
    }
}

impl Roll {
    pub(super) fn headline(&self) -> String {
        if !self.finishes {
            let all = count(self.blockers.len(), "blocker");
            return format!(
                "the roll sticks at step {} of {}, and has {all} in all",
                self.steps.len(),
                self.planned
            );
        }
        let sum = |of: fn(&RollStep) -> usize| self.steps.iter().map(of).sum();
        let (nodes, moves) =
            (count(sum(|it| it.nodes.len()), "node"), count(sum(|it| it.moved), "eviction"));
        let preempted = match sum(|it| it.preempted) {
            0 => String::new(),
            pods => format!(", {}", count(pods, "preemption")),
        };
        format!("the roll finishes: {nodes} in {}, {moves}{preempted}", count(self.planned, "step"))
    }

    /// The last steps, since the very last is the one that may stick.
    pub(super) fn draw(&self, page: &mut Page, most: usize) {
        page.blank();
        page.line(Line::of(Tone::Strong, "Steps"));
        let skipped = self.steps.len().saturating_sub(most);
        if skipped > 0 {
            page.line(Line::of(
                Tone::Dim,
                format!("  {} (-v lists them)", count(skipped, "earlier step")),
            ));
        }
        for (index, step) in self.steps.iter().enumerate().skip(skipped) {
            let nodes = step.nodes.iter().map(|it| format!("{} → {}", it.old, it.new)).join(", ");
            let outcome = if !self.finishes && index + 1 == self.steps.len() {
                Line::of(Tone::Error, "sticks")
            } else {
                Line::of(Tone::Dim, format!("{} moved", count(step.moved, "pod")))
            };
            page.hanging(
                format!("  {}. ", index + 1),
                5,
                Line::from(nodes).plain("  ").join(outcome),
            );
        }
        self.draw_later_blockers(page, most);
    }

    /// The rest of the report tells those of the step at which it sticks.
    fn draw_later_blockers(&self, page: &mut Page, most: usize) {
        let first = self.blockers.first().map(|blocker| blocker.node);
        let later =
            self.blockers.iter().filter(|blocker| Some(blocker.node) != first).collect_vec();
        if later.is_empty() {
            return;
        }
        page.blank();
        page.line(Line::of(Tone::Error, "Later steps would stick too"));
        for blocker in later.iter().take(most) {
            let budget = blocker.budget.as_ref().map(|budget| format!("budget {budget}"));
            let name = blocker.workload.map(|id| id.to_string()).or(budget).unwrap_or_default();
            let about = format!("  on {}: {}", blocker.node, blocker.reason);
            page.hanging("  ", 4, Line::of(Tone::Strong, name).plain(about));
        }
        if later.len() > most {
            page.line(Line::of(
                Tone::Dim,
                format!("  and {} more (-v lists them)", later.len() - most),
            ));
        }
    }
}
