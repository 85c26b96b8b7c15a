//! A workload that is down now, in the words that `audit`, `explain` and `watch` share.

use std::sync::Arc;

use jiff::Timestamp;

use super::demand::Explained;
use crate::drift::workloads::is_configuration;
use crate::model::well_known::DEFAULT_SCHEDULER;
use crate::model::words::count;
use crate::model::{Hindrance, Pod, Stranded, Workload, WorkloadKind};
use crate::sim::{PodId, World};

pub struct Down<'a> {
    pub workload: &'a Arc<Workload>,
    pub stranded: &'a Stranded,
    /// The pod that has waited longest.
    pub pod: Option<(PodId, &'a Pod)>,
}

impl<'a> Down<'a> {
    pub fn of(workload: &'a Arc<Workload>, world: &'a World) -> Option<Self> {
        let stranded = world.cluster.stranding.workloads.get(&workload.id)?;
        let pod = world.pods_of(workload.id).find(|(_, pod)| Some(pod.id.name) == stranded.pod);
        // An edit may have taken the pod away, and a config-only snapshot has only counts.
        let is_about_a_pod = stranded.pod.is_some() || stranded.hindrance == Hindrance::NoNode;
        (pod.is_some() || !is_about_a_pod).then_some(Self { workload, stranded, pod })
    }

    /// Whether nothing is wrong in that. One-off runs come and go, Jobs queue for nodes and quota, gates hold, and pods
    /// of negative priority are there to be pushed out.
    pub fn is_meant_to_wait(&self) -> bool {
        use WorkloadKind::{CronJob, Job, Pod};
        let queues = matches!(self.workload.id.class(), Job | CronJob | Pod)
            && matches!(self.stranded.hindrance, Hindrance::NotCreated | Hindrance::NoNode);
        let is_held = self.pod.is_some_and(|(_, pod)| {
            pod.node.is_none() && (pod.priority() < 0 || !pod.spec.scheduling_gates.is_empty())
        });
        queues || is_held || !is_configuration(self.workload)
    }

    /// What to simulate in order to find the cause.
    pub fn subject(&self) -> Explained {
        match self.pod {
            Some((id, _)) => Explained::Pod(id),
            None => Explained::Workload(self.workload.clone()),
        }
    }

    /// Such as `2 pods Pending since 2026-01-05 08:00 UTC`. A duration would make a new message each minute.
    pub fn effect(&self) -> String {
        let Stranded { pods, hindrance, since, started, platform, is_stalled, .. } = *self.stranded;
        let state = match hindrance {
            Hindrance::NotCreated if since.is_some() => "refused".to_owned(),
            Hindrance::NotCreated => format!("never created, {} running", started.unwrap_or(0)),
            Hindrance::NoNode => "Pending".to_owned(),
            Hindrance::Rejected => "rejected by the kubelet".to_owned(),
            Hindrance::NoSandbox => "waiting for an address or a volume".to_owned(),
            Hindrance::NewPlatform => {
                platform.map_or("failing".to_owned(), |it| format!("failing only on {it}"))
            }
            Hindrance::Unreachable => "down".to_owned(),
        };
        let since = since.and_then(|second| Timestamp::from_second(second).ok());
        let since = since.map(|it| it.strftime(" since %F %R UTC").to_string()).unwrap_or_default();
        let lead = if is_stalled { "rollout stalled: " } else { "" };
        format!("{lead}{} {state}{since}", count(pods as usize, "pod"))
    }

    /// What the cluster itself says of the cause. A simulation may know better why a pod has no node.
    pub fn reason(&self) -> Option<String> {
        let said = self.stranded.refusal.map(|it| it.to_string());
        let pod = self.pod.map(|(_, pod)| pod);
        let node = self.stranded.node.or(pod.and_then(|pod| pod.node));
        match self.stranded.hindrance {
            Hindrance::NotCreated => said.or_else(|| {
                let place = node.map(|name| format!("none on {name}; ")).unwrap_or_default();
                Some(format!("{place}a FailedCreate event may say why"))
            }),
            Hindrance::NoNode => pod.map(why_without_node),
            Hindrance::Rejected => Some(format!("{} says {}", node?, said?)),
            Hindrance::NoSandbox => {
                let said = said.unwrap_or_else(|| "its events say which".to_owned());
                Some(format!("{} on {}: {said}", pod?.id.name, node?))
            }
            Hindrance::NewPlatform => Some(format!("{}, as on {}", said?, node?)),
            Hindrance::Unreachable => Some(format!(
                "node {} is unreachable, and a StatefulSet does not replace {} until that node is deleted",
                node?, pod?.id.name
            )),
        }
    }
}

fn why_without_node(pod: &Pod) -> String {
    if let Some(gate) = pod.spec.scheduling_gates.first() {
        return format!("held by the scheduling gate {gate}");
    }
    match pod.scheduler_message {
        Some(message) => format!("the scheduler says: {message}"),
        None => {
            let scheduler = pod.spec.scheduler_name.unwrap_or(*DEFAULT_SCHEDULER);
            format!("the scheduler {scheduler} has not looked at it; does it run?")
        }
    }
}
