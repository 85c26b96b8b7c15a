//! What drift does to workloads: two worlds, the rules, their causes and the gate.

pub mod divergence;
mod expectations;
mod finding;
pub mod gate;
mod judge;
pub mod risks;
mod rules;

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use crate::change::Scenario;
use crate::drift::Drift;
use crate::model::words::{count, named, some_of};
use crate::model::{Caveat, Workload, WorkloadKind};
use crate::policy::{Policy, Rule};
use crate::trial::candidates::CandidateDrifts;
use crate::trial::worlds::Worlds;
use crate::trial::{Case, Trial, Trials, caveats};
pub use finding::*;
use judge::Judgement;
pub use judge::causes_of_unschedulable;
use rules::priority_inverted::Ranking;

/// Audits the scenario's subjects. `progress` is called once for each.
pub fn run(scenario: &Scenario, policy: &Policy, progress: &(dyn Fn() + Sync)) -> Audit {
    let worlds = Worlds::new(scenario, policy).with_assumed_pods();
    // With no drift to tell of, what is blocked today is the news.
    let blockers = |now: &Trial| {
        if scenario.before.is_none() { risks::blockers_as_notes(now) } else { Vec::new() }
    };
    run_in(&worlds, &blockers, progress)
}

/// `more` gives further findings about a workload as it is now.
fn run_in(
    worlds: &Worlds,
    more: &(dyn Fn(&Trial) -> Vec<Finding> + Sync),
    progress: &(dyn Fn() + Sync),
) -> Audit {
    let (scenario, policy) = (worlds.scenario, worlds.policy);
    let reach = CandidateDrifts::new(worlds);
    let ranking = Ranking::new(worlds, &reach);
    let reaches_others = !reach.is_confined(worlds) || !ranking.is_empty();
    let judge = |workload: &Arc<Workload>| {
        progress();
        // A proposed change answers only for what it can reach.
        let is_reached = !scenario.is_proposal || is_part_of_change(workload, worlds, &reach);
        if !is_reached && !reaches_others {
            return None;
        }
        let case = Case::new(worlds, &reach, workload);
        let trials = Trials::new(&case);
        let now = trials.get(&worlds.only([]));
        if !is_reached && !judge::can_notice(&trials, &now, &ranking) {
            return None;
        }
        let mut judgement = judge::judge(&trials, &now, &ranking);
        judgement.findings.extend(expectations::broken_by(&trials, &now));
        judgement.findings.extend(more(&now));
        judgement.findings.shrink_to_fit();
        Some((workload.clone(), judgement))
    };
    let subjects = scenario.subjects.iter().filter(|workload| is_scheduled(workload));
    let subjects = subjects.sorted_by_key(|workload| workload.id).collect_vec();
    let (judged, judgements): (Vec<_>, Vec<_>) = subjects.into_par_iter().filter_map(judge).unzip();
    let doubts = judgements
        .iter()
        .flat_map(|it| it.doubts.iter().map(|doubt| (doubt.clone(), it.placements.workload)));
    let mut caveats = caveats::about_tried(&worlds.current, &judged, doubts.collect());
    for (workload, judgement) in judged.iter().zip(&judgements) {
        let mut own = worlds.own_drifts(workload).iter().map(|drift| &scenario.drifts[*drift]);
        let is_edited = own.any(|drift| drift.is_proposed() && !drift.is_only_a_cause());
        let fails_anyway = judgement.findings.iter().any(|it| it.rule == Rule::Unschedulable);
        if is_edited && !fails_anyway {
            caveats.extend(caveats::edit_not_judged(workload, &judgement.doubts, &caveats, worlds));
        }
    }
    let mut audit =
        Audit { caveats, findings: expectations::unmatched(policy, scenario), ..Audit::default() };
    audit.findings.extend(rules::in_gaps(scenario, &judgements));
    conclude(audit, judgements, &scenario.drifts, reach.together.many_rivals())
}

fn is_part_of_change(workload: &Workload, worlds: &Worlds, reach: &CandidateDrifts) -> bool {
    workload.is_manifest()
        || !worlds.own_drifts(workload).is_empty()
        || reach.together.of(workload).is_some()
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
/// `rivals` take room from each other, and are too many to be named as causes.
fn conclude(
    mut audit: Audit,
    judgements: Vec<Judgement>,
    drifts: &[Drift],
    rivals: &[usize],
) -> Audit {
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
    let crowded_out =
        judgements.iter().filter(|it| it.is_crowded_out).map(|it| it.placements.workload);
    let crowded_out = crowded_out.collect_vec();
    let rivals = if crowded_out.is_empty() { &[] } else { rivals };
    if !rivals.is_empty() {
        let message = format!(
            "{} compete for the same room; a workload that is crowded out is put down to its own",
            count(rivals.len(), "change")
        );
        audit
            .caveats
            .push(Caveat { workloads: crowded_out, ..Caveat::new("causes-not-narrowed", message) });
    }
    let mut modelled = drifts.iter().map(|drift| drift.modelled).collect_vec();
    audit.findings.reserve(judgements.iter().map(|it| it.findings.len()).sum());
    audit.workloads.reserve(judgements.len());
    for judgement in judgements {
        judgement.unsimulated.into_iter().for_each(|drift| modelled[drift] = false);
        audit.findings.extend(judgement.findings);
        audit.workloads.push(judgement.placements);
    }
    let mut blamed = vec![false; drifts.len()];
    audit
        .findings
        .iter()
        .flat_map(|finding| &finding.causes)
        .for_each(|cause| blamed[*cause] = true);
    for (index, drift) in drifts.iter().enumerate().filter(|(_, drift)| !drift.is_only_a_cause()) {
        let finding = |rule, message: &str| Finding {
            causes: vec![index],
            ..Finding::general(rule, message.to_owned())
        };
        audit.findings.extend(match (blamed[index], modelled[index]) {
            (false, false) => {
                // Pods that may be refused, or an edit that can still be held back, must not pass unseen.
                let is_blind = drift.is_about_admission()
                    || (drift.is_proposed() && drift.workload().is_none());
                let emphasis = if is_blind { Emphasis::Raised } else { Emphasis::Usual };
                Some(Finding {
                    emphasis,
                    ..finding(Rule::Unverified, "its effect cannot be simulated")
                })
            }
            (false, _) if drift.is_vanished_role() => Some(Finding {
                emphasis: Emphasis::Raised,
                ..finding(
                    Rule::Drift,
                    "moves no workload, but other software selects on role labels",
                )
            }),
            (false, _) if rivals.binary_search(&index).is_ok() => {
                Some(finding(Rule::Drift, "competes for room with other changes"))
            }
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
    let kept =
        (0..drifts.len()).filter(|index| !drifts[*index].is_only_a_cause() || blamed[*index]);
    let kept = kept.collect_vec();
    for cause in audit.findings.iter_mut().flat_map(|finding| &mut finding.causes) {
        *cause = kept.partition_point(|index| index < cause);
    }
    Audit { drifts: kept.into_iter().map(|index| drifts[index].clone()).collect(), ..audit }
}
