//! What an audit found, before a policy judges it.

use crate::drift::Drift;
use crate::model::{Caveat, Origin, Workload, WorkloadId};
use crate::policy::Rule;
use crate::trial::landing::Landing;

#[derive(Debug, Default)]
pub struct Audit {
    pub drifts: Vec<Drift>,
    pub findings: Vec<Finding>,
    pub caveats: Vec<Caveat>,
    /// One for each reference workload, sorted by id.
    pub workloads: Vec<Placements>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub rule: Rule,
    /// Absent for findings about the cluster: `drift`, `unverified`, and expectations of pools.
    pub workload: Option<WorkloadId>,
    /// What was and what is, such as `3/3 → 0/3 replicas; needs storage=nvme`. It does not name the workload.
    pub message: String,
    /// What becomes of the pods that run now, as a sentence.
    pub running_pods: Option<String>,
    /// Indices into `Audit::drifts`.
    pub causes: Vec<usize>,
    pub emphasis: Emphasis,
    /// The workload's manifest.
    pub origin: Option<Origin>,
    /// Only `risks` gives it.
    pub risk: Option<Box<super::risks::Risk>>,
}

impl Finding {
    pub fn general(rule: Rule, message: String) -> Self {
        Self {
            rule,
            workload: None,
            message,
            running_pods: None,
            causes: Vec::new(),
            emphasis: Emphasis::Usual,
            origin: None,
            risk: None,
        }
    }

    pub fn about(workload: &Workload, rule: Rule, message: String) -> Self {
        Self {
            workload: Some(workload.id),
            origin: workload.origin.clone(),
            ..Self::general(rule, message)
        }
    }

    /// It points at the line of a proposed edit that causes it, the workload's own before any other.
    pub fn caused_by(self, causes: Vec<usize>, drifts: &[Drift]) -> Self {
        let edits = causes.iter().map(|cause| &drifts[*cause]);
        let edits = edits.filter(|drift| drift.is_proposed() && drift.origin.is_some());
        let edit = edits.min_by_key(|drift| drift.workload() != self.workload);
        Self { origin: edit.map_or(&self.origin, |edit| &edit.origin).clone(), causes, ..self }
    }
}

/// Where circumstances move a finding off its rule's usual severity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Emphasis {
    #[default]
    Usual,
    /// A note at most: a move that its causes were bound to bring, or an outage that is no news.
    Expected,
    /// A warning at least: a role label vanished, or the audit was blind to something.
    Raised,
}

impl Emphasis {
    pub fn expected_if(is_expected: bool) -> Self {
        if is_expected { Self::Expected } else { Self::Usual }
    }
}

/// Where a workload's pods land with all drift undone, and now.
#[derive(Clone, Debug, Default)]
pub struct Placements {
    pub workload: WorkloadId,
    pub before: Landing,
    pub after: Landing,
}
