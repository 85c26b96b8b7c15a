//! Makes the audit's document from what was found, and from the clusters in which it was found.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    AuditDocument, AuditReport, Finding, ForPeople, Landing, Placements, PoolMap, Urgency,
};
use super::{Waiver, WaiverState};
use crate::audit::gate::{Judged, Verdict, WaiverUse};
use crate::audit::{self, Audit};
use crate::drift::events::{Event, events};
use crate::model::{Cluster, Sym, Workload, WorkloadId};
use crate::policy::{self, Policy, Rule};
use crate::report::{Change, Document, Location, Side};
use crate::trial::landing;

/// What an audit looked at.
pub struct Audited<'a> {
    pub baseline: Option<&'a Cluster>,
    pub current: &'a Cluster,
    pub references: &'a [Arc<Workload>],
    /// The flags that left some of the cluster's workloads out, such as `-n shop`.
    pub narrowing: Option<String>,
    /// Whether a report will draw the map of pools, which takes a pass over all pods.
    pub draws_map: bool,
}

/// What a finding takes from outside itself.
struct Context<'a> {
    policy: &'a Policy,
    drift: &'a [Change],
    current: &'a Cluster,
    references: FxHashMap<WorkloadId, &'a Workload>,
}

pub fn document(
    audit: &Audit,
    verdict: &Verdict,
    policy: &Policy,
    audited: Audited,
) -> AuditDocument {
    let Audited { baseline, current, references, narrowing, draws_map } = audited;
    let mut drift: Vec<_> =
        audit.drifts.par_iter().map(|it| Change::new(it, &current.kubectl_flags)).collect();
    let events = events(&audit.drifts, current);
    let events = events.into_iter().map(|event| tell(event, &mut drift)).collect();
    let references = references.iter().map(|workload| (workload.id, &**workload)).collect();
    let context = Context { policy, drift: &drift, current, references };
    let mut findings: Vec<_> = verdict.findings.par_iter().map(|it| context.finding(it)).collect();
    let priority = |finding: &Finding| {
        let workload = finding.workload.filter(|_| finding.risk.is_some());
        workload.and_then(|id| context.workload(id)).map(|it| context.priority(it))
    };
    findings.par_sort_by_cached_key(|it| (it.rank(), std::cmp::Reverse(priority(it)), it.workload));
    let map = draws_map.then(|| PoolMap::new(baseline, current, &findings));
    let report = AuditReport {
        passed: verdict.passed(),
        policy: policy.name.clone(),
        fail_on: policy.fail_on,
        baseline: baseline.map(Side::of),
        current: Side::of(current),
        findings,
        drift,
        waivers: policy.waivers.iter().zip(&verdict.waivers).map(waiver).collect(),
        workloads: audit.workloads.par_iter().map(placements).collect(),
        is_proposal: false,
        for_people: ForPeople {
            audited_at: Timestamp::now(),
            narrowing,
            events,
            maps: Vec::from_iter(map),
            ..ForPeople::default()
        },
    };
    Document::new(report, audit.caveats.clone())
}

/// Marks the event's drifts as such, and returns the one change that stands for them.
fn tell(event: Event, drift: &mut [Change]) -> Change {
    for &index in &event.drifts {
        drift[index].event = Some(event.summary.clone());
    }
    let parts = event.drifts.iter().map(|index| &drift[*index]).collect_vec();
    let mut whole = Change::standing_for(&parts);
    whole.id = parts.iter().map(|part| &part.id).join(", ");
    whole.summary = event.summary;
    whole.remedy.advice = event.advice.unwrap_or(whole.remedy.advice);
    whole
}

impl Context<'_> {
    fn finding(&self, judged: &Judged) -> Finding {
        let finding = &judged.finding;
        let mut reasons = judged.waivers.iter().map(|&it| &self.policy.waivers[it].reason).unique();
        let workload = finding.workload.and_then(|id| self.workload(id));
        Finding {
            rule: finding.rule,
            severity: judged.severity,
            fails: judged.fails,
            workload: finding.workload,
            owner: finding.workload.and_then(|id| self.owner(id)),
            message: finding.message.clone(),
            running_pods: finding.running_pods.clone(),
            causes: finding.causes.iter().map(|&it| self.drift[it].id.clone()).sorted().collect(),
            waived: (!judged.waivers.is_empty()).then(|| reasons.join("; ")),
            location: finding.origin.as_ref().map(Location::from),
            urgency: workload.map(|it| self.urgency(finding.rule, it)).unwrap_or_default(),
            remedy: finding.risk.as_ref().map(|risk| risk.cure),
            risk: finding.risk.clone(),
            clusters: Vec::new(),
        }
    }

    fn workload(&self, id: WorkloadId) -> Option<&Workload> {
        let reference = self.references.get(&id).copied();
        reference.or_else(|| self.current.workloads.get(&id).map(|workload| &**workload))
    }

    /// The first of the policy's owner labels that the workload has, or else its pods, or else its namespace.
    fn owner(&self, id: WorkloadId) -> Option<Sym> {
        let own = self.workload(id).into_iter().flat_map(|it| [&it.labels, &it.template.labels]);
        let places = own.chain(self.current.namespaces.get(&id.namespace));
        let keys = &self.policy.owner_labels;
        let mut values = places.flat_map(|labels| keys.iter().filter_map(|key| labels.get(*key)));
        values.find(|owner| !owner.is_empty())
    }

    fn priority(&self, workload: &Workload) -> i32 {
        let spec = &workload.template.spec;
        let class = spec.priority_class_name.and_then(|it| self.current.priority_classes.get(&it));
        spec.priority.or(class.map(|class| class.value)).unwrap_or(0)
    }

    fn urgency(&self, rule: Rule, workload: &Workload) -> Urgency {
        let is_placeholder = self.priority(workload) < 0;
        let stranded = self.current.stranding.workloads.get(&workload.id);
        match stranded {
            Some(stranded) if matches!(rule, Rule::Stranded | Rule::Unschedulable) => Urgency {
                is_placeholder,
                is_stalled: stranded.is_stalled,
                pods_down: stranded.pods,
            },
            _ => Urgency { is_placeholder, ..Urgency::default() },
        }
    }
}

fn waiver((waiver, state): (&policy::Waiver, &WaiverUse)) -> Waiver {
    Waiver {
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

fn placements(placements: &audit::Placements) -> Placements {
    let landing = |landing: &landing::Landing| Landing {
        replicas: landing.wanted,
        placed: landing.placed,
        preempting: landing.preempting,
        pools: landing.pools.clone(),
    };
    Placements {
        workload: placements.workload,
        before: landing(&placements.before),
        after: landing(&placements.after),
    }
}
