//! The audit report. Every format is made from these types alone, so all of them say the same.

mod html;
mod junit;
mod markdown;
mod outline;
mod prometheus;
mod sarif;
mod text;

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Change, Document, Location, Report, Side};
use crate::audit::gate::{Judged, Verdict, WaiverUse};
use crate::audit::{self, Audit};
use crate::model::{Sym, WorkloadId};
use crate::policy::{self, FailOn, Policy, Rule, Severity};
use crate::trial::landing;

pub(super) use html::{STYLE, escaped};
pub use {
    html::html,
    junit::junit,
    markdown::markdown,
    prometheus::prometheus,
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
    /// For people; its wording may change.
    pub message: String,
    /// What becomes of the pods that run now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running_pods: Option<String>,
    /// Ids from `drift`.
    pub causes: Vec<String>,
    /// The reasons of the waivers that cover it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waived: Option<String>,
    /// The workload's manifest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

#[derive(Debug, Serialize, JsonSchema)]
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
    pub pools: BTreeMap<Sym, u32>,
}

impl Report for AuditReport {
    const KIND: &'static str = "Audit";
}

pub fn document(
    audit: &Audit,
    verdict: &Verdict,
    policy: &Policy,
    (baseline, current): (Option<Side>, Side),
) -> AuditDocument {
    let drift = audit.drifts.iter().map(|it| Change::new(it, &current.kubectl_flags)).collect_vec();
    let findings = verdict.findings.iter().map(|judged| Finding::new(judged, &drift, policy));
    let (findings, workloads) = rayon::join(
        || findings.sorted_by_key(|finding| (finding.rank(), finding.workload)).collect(),
        || audit.workloads.iter().map(Placements::new).collect(),
    );
    let report = AuditReport {
        passed: verdict.passed(),
        policy: policy.name.clone(),
        fail_on: policy.fail_on,
        baseline,
        current,
        findings,
        drift,
        waivers: policy.waivers.iter().zip(&verdict.waivers).map(Waiver::new).collect(),
        workloads,
        is_proposal: false,
    };
    Document::new(report, audit.caveats.clone())
}

impl Finding {
    fn new(judged: &Judged, drift: &[Change], policy: &Policy) -> Self {
        let finding = &judged.finding;
        let mut reasons =
            judged.waivers.iter().map(|&index| &policy.waivers[index].reason).unique();
        Self {
            rule: finding.rule,
            severity: judged.severity,
            fails: judged.fails,
            workload: finding.workload,
            message: finding.message.clone(),
            running_pods: finding.running_pods.clone(),
            causes: finding.causes.iter().map(|&cause| drift[cause].id.clone()).sorted().collect(),
            waived: (!judged.waivers.is_empty()).then(|| reasons.join("; ")),
            location: finding.origin.as_ref().map(Location::from),
        }
    }

    /// Sorts the worst first, and the waived last.
    fn rank(&self) -> (bool, std::cmp::Reverse<Severity>, Rule) {
        (self.waived.is_some(), std::cmp::Reverse(self.severity), self.rule)
    }
}

impl Waiver {
    fn new((waiver, state): (&policy::Waiver, &WaiverUse)) -> Self {
        Self {
            state: match state {
                WaiverUse::Used => WaiverState::Used,
                WaiverUse::Unused => WaiverState::Unused,
                WaiverUse::Expired => WaiverState::Expired,
            },
            rule: waiver.rule,
            workload: waiver.workload.as_ref().map(ToString::to_string),
            cause: waiver.cause.as_ref().map(ToString::to_string),
            reason: waiver.reason.clone(),
            until: waiver.until.map(|date| date.to_string()),
        }
    }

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

impl Placements {
    fn new(placements: &audit::Placements) -> Self {
        let landing = |landing: &landing::Landing| Landing {
            replicas: landing.wanted,
            placed: landing.placed,
            preempting: landing.preempting,
            pools: landing.pools.clone(),
        };
        Self {
            workload: placements.workload,
            before: landing(&placements.before),
            after: landing(&placements.after),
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
