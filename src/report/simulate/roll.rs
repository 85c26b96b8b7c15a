//! How a rolling upgrade of nodes goes.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Lost, SimulateReport};
use crate::model::Sym;
use crate::report::{Line, Page, Tone, count};
use crate::simulate;

/// If it does not finish, the rest of the report is about its last step.
#[derive(Serialize, JsonSchema)]
pub(super) struct Roll {
    finishes: bool,
    /// How many steps the whole roll has.
    planned: usize,
    /// Those that are taken, and then the one at which it sticks.
    steps: Vec<RollStep>,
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
        let taken = &roll.steps[..roll.steps.len() - usize::from(!roll.finishes)];
        let lost = taken.iter().flat_map(|step| &step.lost);
        self.lost.splice(..0, lost.map(|&(pod, node)| Lost { pod: pod.to_string(), node }));
        self.passed &= roll.finishes;
        self.roll =
            Some(Roll { finishes: roll.finishes, planned: roll.planned, steps: steps.collect() });
    }
}

impl Roll {
    pub(super) fn headline(&self) -> String {
        if !self.finishes {
            return format!("the roll sticks at step {} of {}", self.steps.len(), self.planned);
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
            let outcome = match !self.finishes && index + 1 == self.steps.len() {
                true => Line::of(Tone::Error, "sticks"),
                false => Line::of(Tone::Dim, format!("{} moved", count(step.moved, "pod"))),
            };
            page.hanging(
                format!("  {}. ", index + 1),
                5,
                Line::from(nodes).plain("  ").join(outcome),
            );
        }
    }
}
