//! What an autoscaler would do for pods that no node takes.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::Sym;
use crate::provision::{self, Outlook};
use crate::report::{Line, Page, Tone, some_of};

/// Of several pods that get no node, `answer` and `reason` are about the one that fares worst.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    pub(super) answer: LaunchAnswer,
    /// Of the first new node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pool: Option<Sym>,
    /// Those that the first new node could be, the cheapest first. Without a catalogue, only those that were seen.
    instance_types: Vec<Sym>,
    /// How many nodes the pods take between them.
    nodes: usize,
    /// For people. An `unknown` says what would settle it.
    pub(super) reason: String,
    /// For people: why each node group that was asked turns it down, the nearest miss first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    refusals: Vec<String>,
    /// The real pod has waited for longer than the policy's `pendingGrace`, so something else is wrong.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) overdue: bool,
    /// As `2 nodes in pool general`.
    #[serde(skip)]
    pub(super) summary: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum LaunchAnswer {
    Yes,
    No,
    Unknown,
}

impl Launch {
    pub fn of(launch: &provision::Launch, is_overdue: bool) -> Self {
        let answer = match launch.outlook {
            Outlook::Yes => LaunchAnswer::Yes,
            Outlook::No => LaunchAnswer::No,
            Outlook::Likely | Outlook::Open | Outlook::Unlikely => LaunchAnswer::Unknown,
        };
        let is_yes = answer == LaunchAnswer::Yes;
        Self {
            answer,
            pool: launch.pool.filter(|_| answer != LaunchAnswer::No),
            instance_types: if is_yes { launch.instance_types.clone() } else { Vec::new() },
            nodes: if is_yes { launch.nodes.len() } else { 0 },
            reason: launch.reason.clone(),
            refusals: launch.refusals.iter().map(|refusal| refusal.text.clone()).collect(),
            overdue: is_overdue && is_yes,
            summary: launch.nodes_by_pool(),
        }
    }

    /// Nodes are on their way, or would be.
    pub(super) fn is_coming(&self) -> bool {
        self.answer == LaunchAnswer::Yes && !self.overdue
    }

    pub(super) fn draw(&self, page: &mut Page, indent: usize) {
        let most = if page.view.verbose { usize::MAX } else { 3 };
        let types = match &self.instance_types[..] {
            [] => String::new(),
            [only] => format!(", of type {only}"),
            types => format!("; the types that would do are {}", some_of(types, most)),
        };
        let (tone, lead, text) = match self.answer {
            LaunchAnswer::Yes if self.overdue => {
                let advice = "but none has come in time. Look at the autoscaler's events, and at the cloud's quotas and stock.";
                (Tone::Error, "New node overdue: ", format!("{}, {advice}", self.reason))
            }
            LaunchAnswer::Yes => (Tone::Good, "New node: ", format!("{}{types}.", self.reason)),
            LaunchAnswer::No => (Tone::Error, "No new node: ", format!("{}.", self.reason)),
            LaunchAnswer::Unknown => {
                (Tone::Warning, "New node unknown: ", format!("{}.", self.reason))
            }
        };
        page.hanging(Line::indent(indent).with(tone, lead), indent + 2, text);
        if page.view.verbose {
            for refusal in self.refusals.iter().filter(|it| **it != self.reason) {
                page.wrapped(Line::indent(indent + 2), Line::of(Tone::Dim, refusal));
            }
        }
    }
}
