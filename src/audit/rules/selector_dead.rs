//! `selector-dead`: an anti-affinity or spread selector matched pods, and now matches none.

use super::{Basis, Check};
use crate::audit::Rule;
use crate::model::{Field, Labels, PodTerm, Selector, Sym, WorkloadId};
use crate::sim::term_selects;
use crate::trial::Trial;

pub const CHECK: Check = Check::new(Rule::SelectorDead, Basis::PodLabels, holds, message);

/// Lists one kind of selector, each as a term.
type Terms = fn(&Trial) -> Vec<PodTerm>;

const KINDS: [(&str, Terms); 2] = [("anti-affinity", anti_affinity), ("spread", spread)];

fn anti_affinity(trial: &Trial) -> Vec<PodTerm> {
    trial.pod().into_iter().flat_map(|pod| pod.spec.pod_anti_affinity.terms()).cloned().collect()
}

fn spread(trial: &Trial) -> Vec<PodTerm> {
    let constraints = trial.pod().into_iter().flat_map(|pod| &pod.spec.spread);
    // The scheduler counts nobody for an empty spread selector.
    let selectors = constraints
        .map(|constraint| constraint.selector.clone().filter(|selector| !selector.is_empty()));
    selectors.map(|selector| PodTerm { selector, ..PodTerm::default() }).collect()
}

/// Whether the term matches a pod that some template of this world makes, or one that something else has labelled.
fn is_alive(term: &PodTerm, trial: &Trial) -> bool {
    let (case, worlds, own) = (trial.case, trial.case.worlds, trial.case.workload.id);
    let selects = |namespace: Sym, labels: &Labels| {
        term_selects(term, own.namespace, namespace, labels, &trial.world)
    };
    let Some(selector) = &term.selector else { return false };
    if trial.pod().is_some_and(|pod| selects(own.namespace, &pod.labels)) {
        return true;
    }
    let is_selected = |id: WorkloadId| {
        let drifts = worlds.drifts_of(id);
        let template = match worlds.current.cluster.workloads.get(&id) {
            Some(_) if id == own => None,
            Some(workload) => worlds.template(workload, &trial.undone),
            None if drifts.iter().any(|drift| trial.undone.contains(*drift)) => {
                worlds.baseline.and_then(|baseline| baseline.workloads.get(&id)).cloned()
            }
            None => None,
        };
        let is_relabelled =
            drifts.iter().any(|it| matches!(worlds.drifts[*it].field, Field::PodLabel(_)));
        template.is_some_and(|workload| selects(id.namespace, &workload.template.labels))
            || (!is_relabelled
                && worlds.current.pods_of(id).any(|(_, pod)| selects(id.namespace, &pod.labels)))
    };
    match case.reach.neighbours.selectable(selector, worlds) {
        Some(ids) => ids.into_iter().any(is_selected),
        None => {
            let sides = worlds.baseline.into_iter().chain([&worlds.current.cluster]);
            sides.flat_map(|side| side.workloads.keys().copied()).any(is_selected)
        }
    }
}

/// Selectors have no names to pair them by, so one has died when fewer are alive and more are dead.
fn died(before: &Trial, after: &Trial) -> Option<(&'static str, Option<Selector>)> {
    KINDS.into_iter().find_map(|(kind, terms)| {
        let (alive, dead): (Vec<_>, Vec<_>) =
            terms(after).into_iter().partition(|term| is_alive(term, after));
        dead.first()?;
        let (was_alive, was_dead): (Vec<_>, Vec<_>) =
            terms(before).into_iter().partition(|term| is_alive(term, before));
        let newly_dead = dead.iter().find(|term| !was_dead.contains(term))?;
        (alive.len() < was_alive.len() && dead.len() > was_dead.len())
            .then(|| (kind, newly_dead.selector.clone()))
    })
}

fn holds(before: &Trial, after: &Trial) -> bool {
    died(before, after).is_some()
}

fn message(before: &Trial, after: &Trial) -> String {
    match died(before, after) {
        Some((kind, Some(selector))) => {
            format!("its {kind} selector {selector} matches no pod, so it keeps nothing apart")
        }
        _ => "a constraint has lost its selector, so it keeps nothing apart".to_owned(),
    }
}
