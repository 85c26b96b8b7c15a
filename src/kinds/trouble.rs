//! What a status says is, or may be, wrong. `normalize` decides which of it has lasted longer than the grace.
//!
//! All times are in seconds since the epoch.

use super::api::{Time, api_structs};
use crate::format::Piece;
use crate::model::{Sym, WorkloadId};

#[derive(Clone, PartialEq)]
pub enum Trouble {
    /// A controller cannot create pods, and has a condition that says so.
    ReplicaFailure { since: i64, message: Sym },
    /// A controller has no such condition, so its pods have to be counted.
    Tally(Tally),
    /// By key, for the taints of a node whose age is known.
    Tainted(Vec<(Sym, i64)>),
    /// The kubelet turned a pod down.
    Rejected { at: i64, message: Sym },
    /// A pod has a node, and no container can start until its address and volumes are there.
    NoSandbox { since: i64 },
    /// A pod's container crashes, or its image cannot be pulled.
    Failing { since: i64, failure: Failure },
}

/// What a controller says of the pods that it is to make.
#[derive(Clone, Copy, PartialEq)]
pub struct Tally {
    /// `spec.replicas`, before any manifest is laid over it.
    pub wanted: u32,
    /// How many its status counts as not created. Absent if it has no status.
    pub not_created: Option<u32>,
    /// For a controller that starts pods in order: how long each must have been ready before the next is made.
    pub ordered_after: Option<i64>,
    /// The last change of its conditions, before which it may have had all its pods.
    pub unchanged_since: Option<i64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    /// The runtime says that the image is not built for the node's platform.
    WrongPlatform,
    /// The registry has no such image, or does not give it out. That is so on every platform.
    NoImage,
    /// The pull failed, and the status does not say why.
    Pull,
    Crash,
}

/// An Event that says why a pod was not created or does not start. It is only ever quoted.
#[derive(Clone)]
pub struct Event {
    /// The controller or the pod.
    pub object: WorkloadId,
    pub time: Option<i64>,
    pub message: String,
}

impl Trouble {
    /// The times from which the grace runs for it.
    pub fn starts(&self) -> Vec<i64> {
        match self {
            Self::ReplicaFailure { since, .. }
            | Self::Rejected { at: since, .. }
            | Self::NoSandbox { since }
            | Self::Failing { since, .. } => vec![*since],
            Self::Tally(tally) => tally.unchanged_since.into_iter().collect(),
            Self::Tainted(ages) => ages.iter().map(|(_, since)| *since).collect(),
        }
    }

    /// The reasons of the Events that would say more about it.
    pub fn event_reasons(&self) -> &'static [&'static str] {
        match self {
            Self::Tally(tally) if tally.not_created > Some(0) => &Event::OF_CONTROLLERS,
            Self::NoSandbox { .. } => &Event::OF_PODS,
            _ => &[],
        }
    }
}

impl Event {
    const OF_CONTROLLERS: [&str; 1] = ["FailedCreate"];
    const OF_PODS: [&str; 3] = ["FailedCreatePodSandBox", "FailedAttachVolume", "FailedMount"];

    /// Nothing for an Event with another reason, or for one that cannot be read: no verdict depends on it.
    pub fn read(piece: &Piece) -> Option<Self> {
        piece.parse::<RawEvent>().ok()?.finish()
    }

    /// Those in one page of an API server's list.
    pub fn in_page(json: &[u8]) -> Vec<Self> {
        let page: Page = serde_json::from_slice(json).unwrap_or_default();
        page.items.into_iter().filter_map(RawEvent::finish).collect()
    }
}

api_structs! {
    struct Page {
        items: Vec<RawEvent>,
    }

    /// The aliases are the names in `events.k8s.io`.
    struct RawEvent {
        #[serde(alias = "regarding")]
        involved_object: Reference,
        reason: String,
        #[serde(alias = "note")]
        message: String,
        #[serde(alias = "deprecatedLastTimestamp")]
        last_timestamp: Option<Time>,
        event_time: Option<Time>,
    }

    struct Reference {
        kind: String,
        namespace: String,
        name: String,
    }
}

impl RawEvent {
    fn finish(self) -> Option<Event> {
        let reason = self.reason.as_str();
        if !Event::OF_CONTROLLERS.contains(&reason) && !Event::OF_PODS.contains(&reason) {
            return None;
        }
        let Reference { kind, namespace, name } = self.involved_object;
        Some(Event {
            object: WorkloadId {
                namespace: namespace.into(),
                kind: kind.into(),
                name: name.into(),
            },
            time: self.last_timestamp.or(self.event_time).map(|time| time.0),
            message: without_pod_name(&self.message).to_owned(),
        })
    }
}

/// The cause in a refusal. What comes before it names a pod that was never made, and differs on each try.
pub(super) fn without_pod_name(message: &str) -> &str {
    message.split_once(" is forbidden: ").map_or(message, |(_, cause)| cause)
}
