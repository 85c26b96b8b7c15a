//! Workloads: whatever makes pods, from a Deployment to a custom resource known only by its pods.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Claim, Controller, Kind, Labels, PodSpec, Selector, Sym, Volume, is_default, written_as_text,
};

/// `NS/KIND/NAME`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct WorkloadId {
    pub namespace: Sym,
    pub kind: Sym,
    pub name: Sym,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Workload {
    pub id: WorkloadId,
    /// The object's own labels, which `-l` selects on.
    pub labels: Labels,
    pub template: Template,
    /// The template's text, where a source had it.
    pub written: Option<super::Written>,
    /// Replicas, or a Job's parallelism (0 once it is finished or suspended). Absent where the source does not say.
    pub replicas: Option<u32>,
    /// A Job or CronJob that makes no pods until it is resumed.
    pub suspended: bool,
    pub selector: Option<Selector>,
    /// A bare pod's controller, where a manifest names one.
    pub controller: Option<Controller>,
    /// The operator's resource that keeps it as it is.
    pub owner: Option<Controller>,
    /// The node that a preemption promised to a pod that is given as a workload.
    pub nominated_node: Option<Sym>,
    /// A StatefulSet's claim templates and the templates of generic ephemeral volumes, by volume name.
    pub claim_templates: Vec<(Sym, Claim)>,
    pub first_ordinal: u32,
    /// A Deployment's rolling update.
    pub rollout: Option<Rollout>,
    pub update: Update,
    /// The template is a running pod, already admitted, because no owner was read.
    pub inferred: bool,
    /// The workload whose template it uses, as an Argo Rollout's `workloadRef` names one.
    pub template_from: Option<WorkloadId>,
    /// It was given with `-f`, and stands beside the cluster's own workload of that id.
    pub given: bool,
    /// When a change starts its pods, if it is a hook.
    pub turn: Turn,
    /// The manifest that it came from, if it came from one.
    pub origin: Option<Origin>,
}

/// When Helm or Argo CD applies an object. A hook runs to its end by itself, so it holds no room against the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Turn {
    /// It has finished before the rest is applied.
    Before,
    #[default]
    With,
    /// It starts once the rest is in place.
    After,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Template {
    pub labels: Labels,
    pub spec: Arc<PodSpec>,
    pub volumes: Arc<[Volume]>,
    pub node_name: Option<Sym>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Rollout {
    pub max_unavailable: Share,
    pub max_surge: Share,
}

/// How a StatefulSet or DaemonSet replaces its pods, where that is not one at a time and at once.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Update {
    /// Its strategy is OnDelete, or it is a Deployment that is paused.
    pub waits_for_deletion: bool,
    /// The replicas below this one keep their template.
    pub partition: u32,
    pub max_unavailable: Option<Share>,
    pub max_surge: Option<Share>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Share {
    Pods(u32),
    Percent(u32),
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Origin {
    pub file: Sym,
    pub line: Option<u32>,
    /// Tells apart the manifests of a change, of which one line may give rise to many.
    #[serde_with(skip_apply)]
    #[serde(skip)]
    pub rendered: Option<u32>,
}

impl Origin {
    pub fn new(file: Sym, line: Option<u32>) -> Self {
        Self { file, line, rendered: None }
    }
}

/// The kinds whose controllers treat pods differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkloadKind {
    Deployment,
    /// A ReplicaSet or ReplicationController without an owner.
    ReplicaSet,
    StatefulSet,
    DaemonSet,
    Job,
    CronJob,
    Pod,
    /// A static pod, which its kubelet runs and no scheduler sees.
    StaticPod,
    Custom,
}

impl WorkloadId {
    /// The kind of the object that defines it, unless that is a static pod or a custom resource.
    pub fn api_kind(&self) -> Option<Kind> {
        Kind::named(&self.kind)
    }

    pub fn class(&self) -> WorkloadKind {
        match self.kind.as_str() {
            "Deployment" => WorkloadKind::Deployment,
            "ReplicaSet" | "ReplicationController" => WorkloadKind::ReplicaSet,
            "StatefulSet" | "StatefulSet.apps.kruise.io" => WorkloadKind::StatefulSet,
            "DaemonSet" => WorkloadKind::DaemonSet,
            "Job" => WorkloadKind::Job,
            "CronJob" => WorkloadKind::CronJob,
            "Pod" => WorkloadKind::Pod,
            "StaticPod" => WorkloadKind::StaticPod,
            _ => WorkloadKind::Custom,
        }
    }
}

impl Workload {
    pub fn replica_count(&self) -> u32 {
        self.replicas.unwrap_or(1)
    }

    /// Whether it was read as someone wrote it, and not from a server.
    pub fn is_manifest(&self) -> bool {
        self.origin.is_some()
    }

    pub fn is_daemon_set(&self) -> bool {
        self.id.class() == WorkloadKind::DaemonSet
    }
}

impl Share {
    pub fn rounded_up(self, replicas: u32) -> u64 {
        match self {
            Self::Pods(pods) => pods.into(),
            Self::Percent(percent) => (u64::from(percent) * u64::from(replicas)).div_ceil(100),
        }
    }

    pub fn rounded_down(self, replicas: u32) -> u64 {
        match self {
            Self::Pods(pods) => pods.into(),
            Self::Percent(percent) => u64::from(percent) * u64::from(replicas) / 100,
        }
    }
}

impl fmt::Display for WorkloadId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}/{}", self.namespace, self.kind, self.name)
    }
}

impl FromStr for WorkloadId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.splitn(3, '/').collect::<Vec<_>>()[..] {
            [namespace, kind, name] => {
                Ok(Self { namespace: namespace.into(), kind: kind.into(), name: name.into() })
            }
            _ => Err(format!("{text:?} is not a workload id; write NAMESPACE/KIND/NAME")),
        }
    }
}

written_as_text!(WorkloadId);
