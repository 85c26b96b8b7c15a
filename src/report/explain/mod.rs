//! What `explain` prints.

mod answer;
mod down;
pub(super) mod funnel;
mod launch;
mod overview;
mod scores;
mod text;

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Change, Report, Side};
use crate::model::{Sym, WorkloadId};
pub use answer::Detail;
pub use down::DownWorkload;
pub use launch::Launch;
pub use text::text;

/// Each item is judged alone, with its own running pods lifted.
#[derive(Serialize, JsonSchema)]
pub struct ExplainReport {
    /// Every item can be placed, on a node that exists or that an autoscaler would launch.
    pub passed: bool,
    /// After the edits.
    pub cluster: Side,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Side>,
    /// What each what-if edit did.
    pub edits: Vec<String>,
    /// The changes that items name as `causes`.
    pub drift: Vec<Change>,
    pub items: Vec<Item>,
    /// Those of the workloads asked about that are down now. With --pending, one that is not meant to wait fails.
    pub down: Vec<DownWorkload>,
}

impl Report for ExplainReport {
    const KIND: &'static str = "Explain";
}

#[derive(Serialize, JsonSchema)]
pub struct Item {
    /// NAMESPACE/KIND/NAME; a pod's kind is Pod.
    pub workload: WorkloadId,
    /// Shared by Pending pods that are alike.
    #[serde(flatten)]
    pub answer: Arc<Answer>,
}

/// Of several replicas, it is about the first that gets no node, else the first that preempts, else the first.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    verdict: Verdict,
    /// For people: why it gets no node. Where filters say no, the objections of the node that came closest.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    /// When no node fits, that version's FailedScheduling text; when refused, the API server's words.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    /// When refused: the stage of admission that says no, by the API server's name for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    refused_by: Option<String>,
    /// When refused, for people: what would satisfy that stage.
    #[serde(skip_serializing_if = "Option::is_none")]
    remedy: Option<String>,
    replicas: u32,
    placed: u32,
    /// A workload's pods that are Pending now, as when a rollout has no room beside the old ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pending_pods: Vec<Sym>,
    /// The node that a running pod is on now.
    #[serde(skip_serializing_if = "Option::is_none")]
    running_on: Option<Sym>,
    /// The node that the real scheduler has promised a Pending pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    nominated: Option<Sym>,
    /// Every node tied for the top score.
    best: Vec<Sym>,
    #[serde(skip_serializing_if = "Option::is_none")]
    preemption: Option<Preemption>,
    /// When no node fits and the cluster has an autoscaler: whether it would launch one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launch: Option<Launch>,
    /// The smallest changes with which, in a simulation, every replica is placed and nobody evicted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fixes: Vec<Fix>,
    /// With a baseline, for what cannot be placed: the ids of the drift to blame.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub causes: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    queue: Option<Queue>,
    /// The real scheduler's last word on a Pending pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    observed: Option<Observed>,
    funnel: Vec<funnel::Stage>,
    /// Every node, or only the one given with --node. With --pending, none but that.
    nodes: Vec<Node>,
    #[serde(skip)]
    wording: Wording,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Verdict {
    Unschedulable,
    /// Admission would not create the pod.
    #[default]
    Refused,
    Gated,
    /// No known profile has its schedulerName.
    NoScheduler,
    /// It has a nodeName. It has a `reason` too if that node would not run it.
    Pinned,
    Preempts,
    Schedulable,
}

/// What only the text needs.
#[derive(Default)]
struct Wording {
    /// The reason without names and figures, to group by.
    gist: String,
    /// The node that the reason is about, or that the pod is pinned to.
    nearest: Option<Sym>,
    /// Which of several replicas is told, where they have names.
    replica: Option<Sym>,
    /// A DaemonSet's pod, to which no other node is of use.
    has_own_node: bool,
    /// A whole DaemonSet.
    per_node: bool,
    /// Where the replicas land.
    spread: Option<super::simulate::Spread>,
    evictions: usize,
    /// A workload's pods that have a node now.
    running: usize,
    /// It is, or has, a pod that really is Pending.
    waits: bool,
    sought_fixes: bool,
    scoreboard: Option<scores::Scoreboard>,
    /// `nodes` holds the one given with --node.
    asked: bool,
}

#[derive(Serialize, JsonSchema)]
struct Preemption {
    node: Sym,
    /// NAMESPACE/NAME, the most important first.
    victims: Vec<String>,
    /// The PodDisruptionBudgets that the evictions break, as NAMESPACE/NAME.
    budgets: Vec<String>,
    /// The pod's own, then each victim's.
    #[serde(skip)]
    priorities: (i32, Vec<i32>),
}

#[derive(Serialize, JsonSchema)]
struct Fix {
    /// The kind of each change that it takes.
    changes: Vec<FixKind>,
    /// For people; its wording may change.
    summary: String,
    /// Quoted for a POSIX shell. Empty where a manifest or a node pool has to be edited.
    commands: Vec<String>,
    /// Where the pods then land. An added node is called POOL-new-N.
    nodes: Vec<Sym>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum FixKind {
    Recreate,
    RemoveGates,
    Uncordon,
    Label,
    AddNodes,
    RaiseLimit,
    AllowLabel,
    LowerRequest,
    Tolerate,
    NodeSelector,
    NodeAffinity,
    SoftenSpread,
    SoftenAntiAffinity,
}

/// Where in the scheduler it waits, or would. No API shows this: it is inferred.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Queue {
    name: QueueName,
    /// For people: the events that have it tried again.
    woken_by: Vec<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum QueueName {
    Active,
    Backoff,
    Unschedulable,
    Gated,
}

#[derive(Serialize, JsonSchema)]
struct Observed {
    message: Sym,
    /// The simulation gives the same reasons for the same numbers of nodes.
    agrees: bool,
}

#[derive(Serialize, JsonSchema)]
struct Node {
    name: Sym,
    feasible: bool,
    total: i64,
    /// Weighted, by plugin.
    scores: BTreeMap<&'static str, i64>,
    /// Every failing filter; the scheduler reports only the first.
    rejections: Vec<Rejection>,
}

#[derive(Serialize, JsonSchema)]
struct Rejection {
    plugin: &'static str,
    /// In the scheduler's words.
    reason: String,
    /// For people: which taint, how much is missing, which pod is in the way.
    detail: String,
}

impl Answer {
    pub fn is_placed(&self) -> bool {
        self.reason.is_none()
    }

    /// It gets a node, if only a new one.
    pub fn passes(&self) -> bool {
        self.is_placed() || self.gets_new_node()
    }

    fn gets_new_node(&self) -> bool {
        self.launch.as_ref().is_some_and(Launch::is_coming)
    }

    /// Scores decide where it goes.
    pub fn is_scored(&self) -> bool {
        self.wording.scoreboard.is_some()
    }
}
