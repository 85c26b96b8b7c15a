//! Why a filter turns a node down: the specifics, and the scheduler's own words for them.

use std::borrow::Cow;

use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use super::Shortage;
use crate::model::profile::Plugin;
use crate::model::{Behaviour, HostPort, Sym, Taint};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    pub plugin: Plugin,
    pub reasons: Reasons,
}

pub type Reasons = SmallVec<[Reason; 1]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Cordoned,
    Taint(Taint),
    NodeAffinity,
    AddedAffinity,
    /// The pod's matchFields terms name no node in common.
    ConflictingTerms,
    /// These plugins allow only some nodes by name, and this is not one.
    NotNamed(Vec<Plugin>),
    /// These plugins allow only some nodes by name, and none is allowed by all.
    NoNameInCommon(Vec<Plugin>),
    PortTaken(HostPort),
    /// Amounts are millicores for cpu and whole units otherwise. A full node lacks the resource `pods`.
    Insufficient {
        resource: Sym,
        requested: i64,
        used: i64,
        allocatable: i64,
    },
    DiskInUse,
    SinglePodClaimInUse(Sym),
    VolumeLimit {
        driver: Sym,
        limit: i64,
    },
    DriverMissing(Sym),
    /// A claim's volume is out of this node's reach.
    VolumeAffinity {
        claim: Sym,
    },
    NoVolumeToBind {
        claim: Sym,
    },
    NoStorageCapacity {
        claim: Sym,
    },
    VolumeMissing {
        claim: Sym,
    },
    VolumeZone {
        claim: Sym,
    },
    /// Something about a claim that no node can help, in the scheduler's words.
    Claim(String),
    SpreadKeyMissing(Sym),
    /// `count` pods match in this node's domain, and `fewest` in the emptiest one.
    Skew {
        key: Sym,
        count: i64,
        fewest: i64,
        max_skew: i64,
    },
    PodAffinity {
        key: Sym,
    },
    PodAntiAffinity {
        key: Sym,
    },
    ExistingAntiAffinity {
        key: Sym,
    },
    NoDevices(Box<Shortage>),
    /// The claim has its devices already, and this node cannot use them.
    DevicesElsewhere {
        claim: Sym,
    },
    /// DynamicResources fails, which ends the attempt on every node.
    Error(String),
    /// No node is asked, because the API server does not create the pod.
    Refused(String),
    FeatureMissing(Sym),
    /// The node lacks the labels that the policy's stand-in for an out-of-tree plugin requires.
    StandIn,
}

impl Rejection {
    pub fn of(plugin: Plugin, reason: Reason) -> Self {
        Self { plugin, reasons: smallvec![reason] }
    }

    /// Whether other pods are in the way, also where evicting them is not the scheduler's to do.
    pub fn is_from_load(&self, behaviour: &Behaviour) -> bool {
        let uses_devices = matches!(&self.reasons[0], Reason::NoDevices(it) if it.is_from_use());
        uses_devices || self.is_resolvable(behaviour)
    }

    /// Whether evicting pods from the node might help.
    pub fn is_resolvable(&self, behaviour: &Behaviour) -> bool {
        self.reasons.iter().all(|reason| match reason {
            Reason::Insufficient { resource, requested, allocatable, .. } => {
                requested <= allocatable
                    || *resource == "pods"
                    || !behaviour.oversized_request_unresolvable
            }
            Reason::PortTaken(_)
            | Reason::DiskInUse
            | Reason::SinglePodClaimInUse(_)
            | Reason::VolumeLimit { .. }
            | Reason::DriverMissing(_)
            | Reason::Skew { .. }
            | Reason::PodAntiAffinity { .. }
            | Reason::ExistingAntiAffinity { .. } => true,
            _ => false,
        })
    }
}

impl Reason {
    /// The text that kube-scheduler counts in a FailedScheduling message.
    pub fn message(&self, behaviour: &Behaviour) -> Cow<'static, str> {
        let fixed = match self {
            Self::Taint(Taint { key, value, .. }) if behaviour.taint_reason_names_taint => {
                return format!("node(s) had untolerated taint {{{key}: {value}}}").into();
            }
            Self::Insufficient { resource, .. } => match resource.as_str() {
                "pods" => "Too many pods",
                "cpu" => "Insufficient cpu",
                "memory" => "Insufficient memory",
                other => return format!("Insufficient {other}").into(),
            },
            Self::DriverMissing(driver) => {
                return format!("{driver} CSI driver is not installed on the node").into();
            }
            Self::NotNamed(_) if behaviour.narrowed_nodes_filtered_out => {
                "node is filtered out by the prefilter result"
            }
            Self::NotNamed(by) => {
                return format!("node(s) didn't satisfy plugin(s) [{}]", by.iter().join(" "))
                    .into();
            }
            Self::NoNameInCommon(by) => {
                return match &by[..] {
                    [only] => format!("node(s) didn't satisfy plugin {only}").into(),
                    _ => format!(
                        "node(s) didn't satisfy plugin(s) [{}] simultaneously",
                        by.iter().join(" ")
                    )
                    .into(),
                };
            }
            Self::Claim(text) | Self::Refused(text) => return text.clone().into(),
            Self::Error(text) => {
                return format!("running \"DynamicResources\" filter plugin: {text}").into();
            }
            Self::NoDevices(shortage) if **shortage == Shortage::SearchStopped => {
                "timed out trying to allocate devices"
            }
            Self::NoDevices(_) => "cannot allocate all claims",
            Self::DevicesElsewhere { .. } => "resourceclaim not available on the node",
            Self::Cordoned => "node(s) were unschedulable",
            Self::Taint(_) => "node(s) had untolerated taint(s)",
            Self::NodeAffinity => "node(s) didn't match Pod's node affinity/selector",
            Self::AddedAffinity => "node(s) didn't match scheduler-enforced node affinity",
            Self::ConflictingTerms => "pod affinity terms conflict",
            Self::PortTaken(_) => "node(s) didn't have free ports for the requested pod ports",
            Self::DiskInUse => "node(s) had no available disk",
            Self::SinglePodClaimInUse(_) if behaviour.single_pod_claim_reason_reworded => {
                "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
            }
            Self::SinglePodClaimInUse(_) => {
                "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode"
            }
            Self::VolumeLimit { .. } => "node(s) exceed max volume count",
            Self::VolumeAffinity { .. } if behaviour.volume_affinity_reason_names_volume => {
                "node(s) didn't match PersistentVolume's node affinity"
            }
            Self::VolumeAffinity { .. } => "node(s) had volume node affinity conflict",
            Self::NoVolumeToBind { .. } => {
                "node(s) didn't find available persistent volumes to bind"
            }
            Self::NoStorageCapacity { .. } => "node(s) did not have enough free storage",
            Self::VolumeMissing { .. } => {
                "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"
            }
            Self::VolumeZone { .. } => "node(s) had no available volume zone",
            Self::SpreadKeyMissing(_) => {
                "node(s) didn't match pod topology spread constraints (missing required label)"
            }
            Self::Skew { .. } => "node(s) didn't match pod topology spread constraints",
            Self::PodAffinity { .. } => "node(s) didn't match pod affinity rules",
            Self::PodAntiAffinity { .. } => "node(s) didn't match pod anti-affinity rules",
            Self::ExistingAntiAffinity { .. } => {
                "node(s) didn't satisfy existing pods anti-affinity rules"
            }
            Self::FeatureMissing(_) => "node(s) didn't match Pod's required features",
            Self::StandIn => "node(s) didn't have the labels that the plugin's stand-in requires",
        };
        fixed.into()
    }
}
