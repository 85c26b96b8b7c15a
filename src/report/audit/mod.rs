//! The audit report. Every format is made from these types alone, so all of them say the same.

mod build;
mod fleet;
mod for_people;
mod headline;
mod html;
mod junit;
mod markdown;
mod outline;
mod pool_map;
mod prometheus;
mod risks;
mod sarif;
mod text;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Change, Document, Location, Report, Side, some_of};
use crate::model::{Map, Sym, WorkloadId};
use crate::policy::{FailOn, Rule, Severity};
use pool_map::PoolMap;

pub(super) use html::{escaped, page};
pub use {
    build::{Audited, document},
    fleet::{ClusterAudit, FleetDocument},
    for_people::*,
    html::{html, with_filter},
    junit::{fleet_junit, junit},
    markdown::markdown,
    prometheus::{fleet_prometheus, prometheus},
    sarif::{Files, sarif},
    text::text,
};

pub type AuditDocument = Document<AuditReport>;

/// What drifted, what it does to the workloads, and which change is to blame for each effect.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuditReport {
    pub passed: bool,
    /// The name or the file of the policy that judged it.
    pub policy: String,
    pub fail_on: FailOn,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Side>,
    pub current: Side,
    pub drift: Vec<Change>,
    /// Worst first.
    pub findings: Vec<Finding>,
    /// The policy's waivers, and what became of each.
    pub waivers: Vec<Waiver>,
    /// Every reference workload, by id.
    pub workloads: Vec<Placements>,
    /// All its drift is a change that is not applied.
    #[serde(skip)]
    pub is_proposal: bool,
    #[serde(skip)]
    pub for_people: ForPeople,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    /// Whether it reaches the threshold and is not waived.
    pub fails: bool,
    /// NAMESPACE/KIND/NAME. Absent for a finding about the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload: Option<WorkloadId>,
    /// From the policy's `ownerLabels`, on the workload or else on its namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<Sym>,
    /// For people; its wording may change.
    pub message: String,
    /// What becomes of the pods that run now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running_pods: Option<String>,
    /// What would cure it, for people. Only `risks` gives it; a drift has its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<&'static str>,
    /// Ids from `drift`.
    pub causes: Vec<String>,
    /// The reasons of the waivers that cover it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waived: Option<String>,
    /// The workload's manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    #[serde(skip)]
    pub urgency: Urgency,
    #[serde(skip)]
    pub risk: Option<Box<crate::audit::risks::Risk>>,
    /// In a fleet's merged report, the clusters that have it.
    #[serde(skip)]
    pub clusters: Vec<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Waiver {
    pub state: WaiverState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<Rule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workload: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum WaiverState {
    Used,
    Unused,
    Expired,
}

/// Where a workload's pods would land if they were all placed again.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Placements {
    pub workload: WorkloadId,
    /// With all drift undone.
    pub before: Landing,
    pub after: Landing,
}

#[derive(Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Landing {
    /// For a DaemonSet, the nodes that it is eligible for.
    pub replicas: u32,
    pub placed: u32,
    /// How many of the placed had to evict others.
    pub preempting: u32,
    /// Placed pods by pool.
    pub pools: Map<u32>,
}

impl Report for AuditReport {
    const KIND: &'static str = "Audit";
}

impl Finding {
    /// Sorts the worst first, and the waived last.
    fn rank(&self) -> (bool, std::cmp::Reverse<Severity>, Rule) {
        (self.waived.is_some(), std::cmp::Reverse(self.severity), self.rule)
    }

    /// Whether someone should act on it.
    fn is_problem(&self) -> bool {
        self.waived.is_none() && (self.fails || self.severity > Severity::Note)
    }

    /// Such as `in prod-east and prod-west; owner orders`, with at most `most` clusters named.
    fn whose(&self, most: usize) -> Option<String> {
        let clusters = (!self.clusters.is_empty()).then(|| some_of(&self.clusters, most));
        let clusters = clusters.map(|clusters| format!("in {clusters}"));
        let owner = self.owner.map(|owner| format!("owner {owner}"));
        clusters.into_iter().chain(owner).reduce(|clusters, owner| format!("{clusters}; {owner}"))
    }
}

impl Waiver {
    /// What its owner should hear, unless it is doing its job.
    fn complaint(&self) -> Option<String> {
        let scope = [self.rule.map(Rule::id), self.workload.as_deref(), self.cause.as_deref()];
        let waiver =
            format!("The waiver for {} ({})", scope.iter().flatten().join(" "), self.reason);
        match self.state {
            WaiverState::Used => None,
            WaiverState::Unused => Some(format!("{waiver} waives nothing.")),
            WaiverState::Expired => {
                Some(format!("{waiver} expired after {}.", self.until.as_ref()?))
            }
        }
    }
}

impl Landing {
    fn pending(&self) -> u32 {
        self.replicas.saturating_sub(self.placed)
    }
}

#[cfg(test)]
mod tests;
