//! A pod that has no node: where in the scheduler it waits, what ends the wait, and what the real scheduler said.

use itertools::Itertools;

use super::{Explanation, Funnel};
use crate::model::Pod;
use crate::model::profile::Plugin;
use crate::sim::Outcome;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    Active,
    Backoff,
    Unschedulable,
    Gated,
}

/// The queue is not in the API, so this is inferred. `pod` is the cluster's, if the subject is a Pending one.
pub fn waiting(explanation: &Explanation, pod: Option<&Pod>) -> Option<Waiting> {
    let was_tried = pod.map(|pod| pod.scheduler_message.is_some());
    match (&explanation.examination.outcome, was_tried) {
        (Outcome::Refused(_) | Outcome::NoScheduler | Outcome::Pinned { .. }, _) => None,
        (Outcome::Gated, _) => Some(Waiting::Gated),
        (Outcome::Unschedulable { .. }, _) => Some(Waiting::Unschedulable),
        (_, Some(true)) => Some(Waiting::Backoff),
        (_, Some(false)) => Some(Waiting::Active),
        (_, None) => None,
    }
}

/// The events after which the filters that turned the pod down have it tried again.
pub fn waking_events(funnel: &Funnel) -> Vec<&'static str> {
    const LEAVES: &str = "a pod is deleted";
    const NEIGHBOURS: &str = "a pod that it counts comes or goes";
    const LABELS: &str = "a node's labels change";
    const STORAGE: &str = "a claim, volume or StorageClass changes";
    let events = |plugin| -> &[&'static str] {
        match plugin {
            Plugin::NodeUnschedulable => &["a node is uncordoned"],
            Plugin::TaintToleration => &["a node's taints change"],
            Plugin::NodeAffinity => &[LABELS],
            Plugin::NodePorts | Plugin::VolumeRestrictions => &[LEAVES],
            Plugin::NodeResourcesFit => &[LEAVES, "a node's allocatable grows"],
            Plugin::NodeVolumeLimits => &[LEAVES, "a node's CSI drivers change"],
            Plugin::VolumeBinding | Plugin::VolumeZone => &[STORAGE, LABELS],
            Plugin::PodTopologySpread | Plugin::InterPodAffinity => &[NEIGHBOURS, LABELS],
            Plugin::DynamicResources => {
                &["a claim frees its devices", "a ResourceSlice or DeviceClass changes"]
            }
            _ => &[],
        }
    };
    let stages = funnel.closest().into_iter().chain(&funnel.stages);
    let events = stages.flat_map(|stage| events(stage.plugin)).copied();
    ["a node is added"].into_iter().chain(events).unique().collect()
}

/// Whether the real scheduler's last message says what ours does about the filters.
/// What follows that sentence is about preemption, and changes from one attempt to the next.
pub fn agrees(real: &str, outcome: &Outcome) -> bool {
    match outcome {
        Outcome::Unschedulable { message } | Outcome::Preempts { message, .. } => {
            filters_sentence(real) == filters_sentence(message)
        }
        Outcome::Gated => real.contains("scheduling gates"),
        _ => false,
    }
}

fn filters_sentence(message: &str) -> &str {
    message.split_once(". ").map_or(message, |(first, _)| first).trim_end_matches('.')
}
