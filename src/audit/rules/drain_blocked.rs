//! `drain-blocked`: even with every replica healthy, the eviction API lets none of them go.

use itertools::Itertools;

use super::{Basis, Check, Harm, Luck, about_running_pods};
use crate::audit::Rule;
use crate::model::words::count;
use crate::model::{Workload, WorkloadKind, in_namespace};
use crate::trial::Trial;

pub const CHECK: Check =
    Check { running_pods, ..Check::new(Rule::DrainBlocked, Basis::Placement, holds, message) };

fn holds(before: &Trial, after: &Trial) -> bool {
    Harm::grew(measure, before, after)
}

fn measure(trial: &Trial, _: Luck) -> Harm {
    Harm::of(obstacle(trial).is_some().into())
}

fn message(_: &Trial, after: &Trial) -> String {
    about(&obstacle(after).unwrap_or_default())
}

pub fn about(obstacle: &str) -> String {
    format!("no drain can evict its pods; {obstacle}")
}

fn running_pods(after: &Trial) -> Option<String> {
    about_running_pods(
        after,
        "keeps running; a drain or upgrade of its node stalls",
        "keep running; a drain or upgrade of their nodes stalls",
    )
}

/// A drain leaves a DaemonSet's pods alone, and a Job's end by themselves.
fn is_drained(workload: &Workload) -> bool {
    use WorkloadKind::{Custom, Deployment, ReplicaSet, StatefulSet};
    matches!(workload.id.class(), Deployment | ReplicaSet | StatefulSet | Custom)
}

pub fn obstacle(trial: &Trial) -> Option<String> {
    let (cluster, admitted) = (&trial.world.cluster, trial.admitted()?);
    let (workload, pod) = (trial.workload.as_ref()?, admitted.pod());
    let is_counted = workload.replicas.is_some() || !cluster.coverage.config_only;
    if !is_drained(workload) || !is_counted || admitted.count == 0 {
        return None;
    }
    let mut budgets =
        in_namespace(&cluster.budgets, pod.id.namespace).filter(|it| it.1.selects(&pod.labels));
    let (id, budget) = budgets.next()?;
    if let Some((other, _)) = budgets.next() {
        let (one, other) = (id.name, other.name);
        return Some(format!(
            "PodDisruptionBudgets {one} and {other} both select them, which the eviction API refuses"
        ));
    }
    let case = trial.case;
    let near = match case.reach.neighbours.selectable(budget.selector.as_ref()?, case.worlds) {
        Some(ids) => ids.iter().unique().filter_map(|id| cluster.workloads.get(id)).collect_vec(),
        None => cluster.workloads.values().collect(),
    };
    let others = near.into_iter().filter(|other| {
        other.id.namespace == id.namespace
            && other.id != workload.id
            && is_drained(other)
            && budget.selects(&other.template.labels)
    });
    let pods =
        others.map(|other| cluster.replicas_of(other)).fold(admitted.count, u32::saturating_add);
    let desired = budget.desired_healthy(pods).filter(|it| *it >= pods && !budget.managed)?;
    Some(format!(
        "PodDisruptionBudget {} needs {desired} of {} available",
        id.name,
        count(pods as usize, "pod")
    ))
}
