//! The one account of "down": the workloads that have had fewer started pods than they want for longer than the
//! grace, as the cluster's own status tells it. `normalize` works it out, and every command reads it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::node_labels::{ARCH, OS};
use super::{Cluster, Health, Labels, Pod, Sym, WorkloadId, is_default};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stranding {
    /// The source had pods and times, so a workload that is not listed was not stranded.
    pub is_known: bool,
    pub workloads: BTreeMap<WorkloadId, Stranded>,
    /// Those whose pods fail on one platform, with nothing to show that they ever worked on another. That is the
    /// application's trouble, unless a baseline shows the platform to be new to them.
    pub failing: BTreeMap<WorkloadId, Stranded>,
    /// The start of the oldest pod that is younger than the grace, in seconds since the epoch.
    pub settling_since: Option<i64>,
    /// Only in a config-only snapshot: those with a pod on a node that lacked a label which it selects.
    pub misplaced: BTreeSet<WorkloadId>,
}

/// The pods of one workload that have not started within the grace. A config-only snapshot keeps only the counts.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Stranded {
    pub pods: u32,
    /// Of several, the one that holds up most pods.
    pub hindrance: Hindrance,
    /// How many of its pods have started. Absent in a snapshot that is older than this field.
    pub started: Option<u32>,
    /// Only a rollout is held up: the pods of the revision before still run.
    #[serde(rename = "stalled")]
    pub is_stalled: bool,
    /// Seconds since the epoch. Absent where no status dates it.
    pub since: Option<i64>,
    /// The pod that has waited longest, if it exists and has not finished.
    pub pod: Option<Sym>,
    /// The node that the pod is on, or is missing from.
    pub node: Option<Sym>,
    /// What the API server or the kubelet said.
    pub refusal: Option<Sym>,
    /// The platform on which its pods fail.
    pub platform: Option<Platform>,
}

/// What keeps a pod from starting, in the order in which a pod would meet them.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Hindrance {
    /// Its controller has not created it.
    NotCreated,
    #[default]
    NoNode,
    /// The kubelet turned it down.
    Rejected,
    /// It has a node, and waits there for an address or a volume.
    NoSandbox,
    /// It crashes, or finds no image, on an architecture or system that is new to its workload.
    NewPlatform,
    /// It is a StatefulSet's, and its node is unreachable.
    Unreachable,
}

/// What a node's images must be built for.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(deny_unknown_fields)]
pub struct Platform {
    pub os: Sym,
    pub arch: Sym,
}

impl Stranding {
    /// Whether the pod has run for longer than the grace, so that where it is can be taken to be where it stays.
    pub fn is_settled(&self, pod: &Pod) -> bool {
        let is_young = self.settling_since.is_some_and(|since| pod.start_time >= Some(since));
        pod.has_started() && !is_young
    }
}

impl Stranded {
    /// What a baseline needs of it. Names and times would change the file each day for as long as a workload is down.
    pub fn counts_only(&self) -> Self {
        Self { pods: self.pods, started: self.started, ..Self::default() }
    }
}

impl Pod {
    pub fn has_started(&self) -> bool {
        self.node.is_some() && self.health != Health::Pending && !self.is_terminating()
    }
}

impl Cluster {
    /// A workload's pods, in a cluster as it was read. Edits may append others.
    pub fn pods_as_read(&self, workload: WorkloadId) -> &[Pod] {
        let from_first = &self.pods[self.pods.partition_point(|pod| pod.workload < workload)..];
        &from_first[..from_first.iter().take_while(|pod| pod.workload == workload).count()]
    }
}

impl Platform {
    /// Nothing if the labels name neither part. One that is left out is the usual one.
    pub fn of(labels: &Labels) -> Option<Self> {
        let (os, arch) = (labels.get(*OS), labels.get(*ARCH));
        os.or(arch)?;
        Some(Self {
            os: os.unwrap_or_else(|| "linux".into()),
            arch: arch.unwrap_or_else(|| "amd64".into()),
        })
    }
}

/// As container tools write it: `linux/arm64`.
impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.os, self.arch)
    }
}
