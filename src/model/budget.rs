//! PodDisruptionBudgets, and HorizontalPodAutoscalers: the two bounds on how many pods run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Cluster, Controller, Health, Labels, ObjectId, Pod, Selector, Share, Sym, Workload, WorkloadId,
};
use super::{in_namespace, is_default};

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DisruptionBudget {
    pub selector: Option<Selector>,
    pub min_available: Option<Share>,
    pub max_unavailable: Option<Share>,
    /// Its `unhealthyPodEvictionPolicy` is AlwaysAllow.
    pub always_evicts_unhealthy: bool,
    /// An operator owns it, and tightens and loosens it as it goes.
    pub managed: bool,
    /// It had no status, so the rest is worked out from its spec and the pods.
    pub without_status: bool,
    pub disruptions_allowed: i32,
    /// It wants some healthy pods, and has at least that many.
    pub is_met: bool,
    pub disrupted_pods: Vec<Sym>,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PodAutoscaler {
    pub target: Option<Controller>,
    pub min_replicas: u32,
    /// Absent in a snapshot that did not record it.
    pub max_replicas: Option<u32>,
    /// How many pods its target has, where a manifest or a flag states another count. It holds on to those.
    #[serde_with(skip_apply)]
    #[serde(skip)]
    pub running: u32,
    /// Its target's replicas, where those equal its minimum and so would follow it down.
    #[serde_with(skip_apply)]
    #[serde(skip)]
    pub holds_at: Option<u32>,
}

impl DisruptionBudget {
    /// Unlike preemption, eviction takes an empty selector to mean every pod.
    pub fn selects(&self, labels: &Labels) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.matches(labels))
    }

    /// How many healthy pods it wants of so many. Percentages round up. None if its spec is not known.
    pub fn desired_healthy(&self, expected: u32) -> Option<u32> {
        let pods = |share: Share| u32::try_from(share.rounded_up(expected)).unwrap_or(u32::MAX);
        let by_maximum = self.max_unavailable.map(|share| expected.saturating_sub(pods(share)));
        by_maximum.or(self.min_available.map(pods))
    }

    /// Whether evicting a pod that it selects needs one of the disruptions that it allows.
    pub fn guards(&self, pod: &Pod) -> bool {
        match pod.health {
            _ if pod.is_terminating() => false,
            Health::Ready => true,
            Health::NotReady => !self.always_evicts_unhealthy && !self.is_met,
            Health::Pending => false,
        }
    }
}

impl PodAutoscaler {
    /// `namespace` is its own.
    pub fn scales(&self, workload: WorkloadId, namespace: Sym) -> bool {
        namespace == workload.namespace
            && self.target == Some(Controller { kind: workload.kind, name: workload.name })
    }
}

impl Cluster {
    pub fn autoscaler_of(&self, workload: WorkloadId) -> Option<(&ObjectId, &PodAutoscaler)> {
        // Most are named after their target, which spares a search of the namespace.
        let namesake = ObjectId { namespace: workload.namespace, name: workload.name };
        let namesake = self.pod_autoscalers.get_key_value(&namesake).into_iter();
        let mut all = namesake.chain(in_namespace(&self.pod_autoscalers, workload.namespace));
        all.find(|(id, autoscaler)| autoscaler.scales(workload, id.namespace))
    }

    /// The number of replicas that must fit: its own, within the bounds of its HorizontalPodAutoscaler.
    pub fn replicas_of(&self, workload: &Workload) -> u32 {
        let stated = workload.replica_count();
        // Scaling to zero by hand switches the autoscaler off.
        let (Some((_, autoscaler)), 1..) = (self.autoscaler_of(workload.id), stated) else {
            return stated;
        };
        let replicas = stated.max(autoscaler.running);
        if autoscaler.holds_at == Some(replicas) {
            return autoscaler.min_replicas;
        }
        replicas.min(autoscaler.max_replicas.unwrap_or(u32::MAX)).max(autoscaler.min_replicas)
    }
}
