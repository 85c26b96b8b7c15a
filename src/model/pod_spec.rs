//! The shape of a pod: what many pods share, apart from their labels, volumes and node.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    ClaimSource, Labels, Mesh, NodeAffinity, PodAffinity, PodSecurity, Quantity, Requirement,
    Resources, SecurityContext, SpreadConstraint, Sym, TermOrder, Toleration, is_default,
};

/// A template before admission, or a pod after it. Lists whose order means nothing are sorted.
#[serde_with::apply(
    _ => #[serde(default, skip_serializing_if = "is_default")],
    Vec => #[serde(deserialize_with = "super::tight_list")],
)]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PodSpec {
    pub containers: Vec<Container>,
    /// In the order in which they start.
    pub init_containers: Vec<Container>,
    /// Pod-level `resources.requests`.
    pub requests: Resources,
    /// Pod-level `resources.limits`.
    pub limits: Resources,
    /// Pod-level requests that the kubelet reports during a resize: the larger of actual and allocated.
    pub resized_requests: Resources,
    /// The kubelet refused a resize, so the containers' statuses count and their specs do not.
    pub resize_infeasible: bool,
    pub overhead: Resources,
    pub node_selector: Labels,
    pub node_affinity: NodeAffinity,
    pub term_order: TermOrder,
    pub pod_affinity: PodAffinity,
    pub pod_anti_affinity: PodAffinity,
    pub tolerations: Vec<Toleration>,
    /// In the order written, which decides the reason that a node gives.
    pub spread: Vec<SpreadConstraint>,
    pub priority_class_name: Option<Sym>,
    pub priority: Option<i32>,
    pub preemption_policy: Option<PreemptionPolicy>,
    pub runtime_class_name: Option<Sym>,
    /// Absent for `default-scheduler`.
    pub scheduler_name: Option<Sym>,
    pub host_network: bool,
    pub scheduling_gates: Vec<Sym>,
    pub resource_claims: Vec<Sym>,
    /// Each of `resourceClaims` with where it comes from, in the order written.
    pub claim_sources: Vec<(Sym, ClaimSource)>,
    /// It has `activeDeadlineSeconds`, by which quotas tell batch pods.
    pub has_deadline: bool,
    /// What its annotations say for or against a mesh's sidecar.
    pub injection: Vec<(Mesh, bool)>,
    pub image_volumes: Vec<Sym>,
    /// What a node must list in `status.declaredFeatures`.
    pub required_features: Vec<Sym>,
    /// Absent for `default`.
    pub service_account: Option<Sym>,
    pub security: PodSecurity,
    /// Only a pod that exists has it.
    pub retention: Option<Retention>,
}

/// What a pod's annotations and volumes tell an autoscaler that would remove its node.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum Retention {
    SafeToEvict,
    NotSafeToEvict,
    /// It has a hostPath, or an emptyDir on disk, that is not declared safe to lose.
    LocalStorage,
    DoNotDisrupt,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Container {
    pub name: Sym,
    pub image: Sym,
    pub requests: Resources,
    pub limits: Resources,
    /// Host ports. With `hostNetwork` every container port is one.
    pub host_ports: Vec<HostPort>,
    /// An init container with `restartPolicy: Always`.
    pub sidecar: bool,
    /// What the kubelet reports, where that differs from `requests`.
    pub resize: Option<Resize>,
    pub security: SecurityContext,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Resize {
    pub actual: Resources,
    pub allocated: Resources,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HostPort {
    pub port: u16,
    pub protocol: Protocol,
    /// Absent for 0.0.0.0.
    pub ip: Option<Sym>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "UPPERCASE")]
pub enum Protocol {
    #[default]
    Tcp,
    Udp,
    Sctp,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
)]
pub enum PreemptionPolicy {
    #[default]
    PreemptLowerPriority,
    Never,
}

impl PodSpec {
    pub fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.containers.iter().chain(&self.init_containers)
    }

    /// What it asks of a node's labels, and these do not give. Of several terms, none of which matches, all count.
    pub fn unmet_by<'a>(&'a self, labels: &'a Labels) -> impl Iterator<Item = Requirement> + 'a {
        let selected = self.node_selector.iter().filter(|(key, it)| labels.get(*key) != Some(*it));
        let terms = self.node_affinity.required.as_deref().unwrap_or_default();
        let terms = if terms.iter().any(|term| term.labels.matches(labels)) { &[] } else { terms };
        let required = terms.iter().flat_map(|term| term.labels.requirements());
        let required = required.filter(|test| !test.accepts(labels.get(test.key))).cloned();
        selected.map(|(key, value)| Requirement::equals(key, value)).chain(required)
    }

    /// The pod label keys that its affinity terms and spread constraints read.
    pub fn selected_pod_labels(&self) -> impl Iterator<Item = Sym> + '_ {
        let terms =
            self.pod_affinity.terms().chain(self.pod_anti_affinity.terms()).flat_map(|term| {
                let named = term.match_label_keys.iter().chain(&term.mismatch_label_keys).copied();
                term.selector.iter().flat_map(|selector| selector.keys()).chain(named)
            });
        terms.chain(self.spread.iter().flat_map(|spread| {
            spread
                .selector
                .iter()
                .flat_map(|selector| selector.keys())
                .chain(spread.match_label_keys.iter().copied())
        }))
    }
}

impl Container {
    /// A resource, its request and its lower limit. The API server refuses such a pod.
    pub fn request_above_limit(&self) -> Option<(Sym, Quantity, Quantity)> {
        self.limits.iter().find_map(|(resource, limit)| {
            let request = self.requests.get(resource).filter(|request| *request > limit)?;
            Some((resource, request, limit))
        })
    }
}

/// Whether a limit may be above the request. The API server wants any other resource's limit to equal it.
pub fn may_overcommit(resource: Sym) -> bool {
    ["cpu", "memory", "ephemeral-storage"].contains(&resource.as_str())
}

impl HostPort {
    pub fn conflicts_with(&self, other: &Self) -> bool {
        (self.port, self.protocol) == (other.port, other.protocol)
            && (self.ip.is_none() || other.ip.is_none() || self.ip == other.ip)
    }
}
