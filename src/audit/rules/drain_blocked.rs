//! `drain-blocked`: even with every replica healthy, the eviction API lets none of them go.

use super::{Basis, Check, about_running_pods};
use crate::audit::Rule;
use crate::model::words::count;
use crate::model::{Workload, WorkloadKind, in_namespace};
use crate::trial::Trial;

pub const CHECK: Check =
    Check { rule: Rule::DrainBlocked, basis: Basis::Placement, holds, message, running_pods };

fn holds(before: &Trial, after: &Trial) -> bool {
    obstacle(after).is_some() && obstacle(before).is_none()
}

fn message(_: &Trial, after: &Trial) -> String {
    format!("no drain can evict its pods; {}", obstacle(after).unwrap_or_default())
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

fn obstacle(trial: &Trial) -> Option<String> {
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
    let others = cluster.workloads.values().filter(|other| {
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
