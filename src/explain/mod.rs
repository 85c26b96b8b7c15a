//! Why a pod lands where it does or nowhere, and what happens when many compete.

mod demand;
mod funnel;
pub mod simulation;
mod specifics;
mod words;

use crate::admit::pod::{Refusal, Revision};
use crate::model::{Pod, Sym};
use crate::model::{Workload, WorkloadId};
use crate::sim::Outcome;
use crate::sim::{Examination, Scheduler, TieBreak, World};
pub use funnel::{Funnel, Stage};
use itertools::Itertools;
use specifics::Specifics;

pub struct Explanation {
    pub workload: WorkloadId,
    pub examination: Result<Examination, Refusal>,
}

pub fn explain(workload: &Workload, world: &World) -> Explanation {
    let injected = world.injected_into(workload.id, &[(workload, &world.cluster)]);
    let examination = world.admit(workload, Revision::Next, &injected).map(|admitted| {
        let mut scheduler = Scheduler::new(world, TieBreak::Apart);
        scheduler.lift_workload(workload.id);
        scheduler.examine(&admitted.replica(0, &world.cluster))
    });
    Explanation { workload: workload.id, examination }
}

/// Equal for pods that the scheduler cannot tell apart. A pod with claims is like no other.
pub fn likeness(pod: &Pod) -> impl Eq + std::hash::Hash + use<> {
    let name = (!pod.volumes.is_empty()).then_some(pod.id.name);
    let shape = std::sync::Arc::as_ptr(&pod.spec) as usize;
    (
        pod.workload,
        pod.controller,
        shape,
        pod.labels.clone(),
        name,
        pod.daemon_node,
        pod.nominated_node,
    )
}

/// Why a pod that no filter has looked at gets no node.
fn unfiltered_reason(specifics: &Specifics) -> Option<String> {
    let spec = &specifics.pod.spec;
    match &specifics.examination.outcome {
        Outcome::Gated => {
            Some(format!("held by the scheduling gate {}", spec.scheduling_gates.iter().join(", ")))
        }
        Outcome::NoScheduler => {
            let name = spec.scheduler_name.map_or("default-scheduler", Sym::as_str);
            Some(format!("no known scheduler profile is called {name}"))
        }
        Outcome::Pinned { node: None, .. } => {
            Some(format!("it names node {}, which does not exist", specifics.pod.node?))
        }
        Outcome::Pinned { node: Some(node), rejections } if !rejections.is_empty() => {
            let why = rejections.iter().map(|it| specifics.detail(&[*node], it)).join("; ");
            Some(format!(
                "it names node {}, whose kubelet would reject it: {why}",
                specifics.pod.node?
            ))
        }
        _ => None,
    }
}
