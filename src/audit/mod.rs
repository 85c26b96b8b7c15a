//! What drift does to workloads: two worlds, the rules, their causes and the gate.

pub mod divergence;
mod expectations;
mod finding;
pub mod gate;
mod judge;
mod rules;

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use crate::drift::{self, Drift};
use crate::model::words::{count, named, some_of};
use crate::model::{Caveat, Cluster, Workload, WorkloadKind};
use crate::policy::{Policy, Rule};
use crate::trial::candidates::CandidateDrifts;
use crate::trial::worlds::Worlds;
use crate::trial::{Case, Trials, caveats};
pub use finding::*;
use judge::Judgement;
pub use judge::causes_of_unschedulable;
use rules::priority_inverted::Ranking;

/// Audits the reference workloads. `progress` is called once for each.
pub fn run(
    baseline: Option<&Cluster>,
    current: &Cluster,
    mut drifts: Vec<Drift>,
    references: &[Arc<Workload>],
    policy: &Policy,
    progress: &(dyn Fn() + Sync),
) -> Audit {
    if let Some(baseline) = baseline {
        drifts = drift::with_state(drifts, baseline, current, policy);
    }
    let judged = references
        .iter()
        .filter(|workload| is_scheduled(workload))
        .cloned()
        .sorted_by_key(|workload| workload.id)
        .collect_vec();
    let worlds = Worlds::new(baseline, current, &drifts, policy).with_newcomers(&judged);
    let reach = CandidateDrifts::new(&worlds);
    let ranking = Ranking::new(&worlds, &reach);
    let judge = |workload| {
        let case = Case::new(&worlds, &reach, workload);
        let trials = Trials::new(&case);
        let now = trials.get(&worlds.only([]));
        let mut judgement = judge::judge(&trials, &now, &ranking);
        judgement.findings.extend(expectations::broken_by(&now));
        progress();
        judgement
    };
    let judgements: Vec<_> = judged.par_iter().map(judge).collect();
    let mut audit = Audit { caveats: caveats::about(&worlds.current, &judged), ..Audit::default() };
    audit.findings = expectations::unmatched(
        &policy.expectations,
        current,
        references.iter().map(|workload| workload.id),
    );
    drop(worlds);
    audit.drifts = drifts;
    conclude(audit, judgements)
}

/// Static pods never meet a scheduler, and a Job that has finished will not again.
fn is_scheduled(workload: &Workload) -> bool {
    match workload.id.class() {
        WorkloadKind::StaticPod => false,
        WorkloadKind::Job => workload.replica_count() > 0,
        _ => true,
    }
}

/// Gathers the judgements, and gives each caveat, and each drift that nothing blames, its finding.
fn conclude(mut audit: Audit, judgements: Vec<Judgement>) -> Audit {
    let over_budget = judgements
        .iter()
        .filter(|it| it.over_budget)
        .map(|it| it.placements.workload)
        .collect_vec();
    if !over_budget.is_empty() {
        let message = "too many changes act together to tell them apart; every one that could be a cause is listed";
        audit
            .caveats
            .push(Caveat { workloads: over_budget, ..Caveat::new("causes-not-narrowed", message) });
    }
    let mut modelled = audit.drifts.iter().map(|drift| drift.modelled).collect_vec();
    for judgement in judgements {
        judgement.unsimulated.into_iter().for_each(|drift| modelled[drift] = false);
        audit.findings.extend(judgement.findings);
        audit.workloads.push(judgement.placements);
    }
    let mut blamed = vec![false; audit.drifts.len()];
    audit
        .findings
        .iter()
        .flat_map(|finding| &finding.causes)
        .for_each(|cause| blamed[*cause] = true);
    for (index, drift) in audit.drifts.iter().enumerate().filter(|(_, drift)| !drift.is_state) {
        let finding = |rule, message: &str| Finding {
            causes: vec![index],
            ..Finding::general(rule, message.to_owned())
        };
        audit.findings.extend(match (blamed[index], modelled[index]) {
            (false, false) => Some(finding(Rule::Unverified, "its effect cannot be simulated")),
            (false, _) if drift.is_vanished_role() => Some(Finding {
                emphasis: Emphasis::Raised,
                ..finding(
                    Rule::Drift,
                    "moves no workload, but other software selects on role labels",
                )
            }),
            (false, _) => {
                Some(finding(Rule::Drift, "moves none of the workloads that were checked"))
            }
            (true, _) => None,
        });
    }
    audit.findings.extend(audit.caveats.iter().map(|caveat| Finding {
        emphasis: if gate::is_blind(std::slice::from_ref(caveat), gate::Question::Drift) {
            Emphasis::Raised
        } else {
            Emphasis::Usual
        },
        ..Finding::general(Rule::Unverified, caveat.message.clone())
    }));
    // A change of state is drift only where something blames it.
    let kept = (0..audit.drifts.len())
        .filter(|index| !audit.drifts[*index].is_state || blamed[*index])
        .collect_vec();
    for cause in audit.findings.iter_mut().flat_map(|finding| &mut finding.causes) {
        *cause = kept.partition_point(|index| index < cause);
    }
    let drifts = std::mem::take(&mut audit.drifts).into_iter().enumerate();
    Audit {
        drifts: drifts
            .filter(|(index, _)| kept.binary_search(index).is_ok())
            .map(|(_, drift)| drift)
            .collect(),
        ..audit
    }
}
