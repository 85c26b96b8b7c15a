//! PodDisruptionBudgets, and HorizontalPodAutoscalers: the two bounds from below on how many pods run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cluster, Controller, Health, Labels, Pod, Selector, Share, Sym, Workload};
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
        let pods = |share| match share {
            Share::Pods(pods) => pods,
            Share::Percent(percent) => {
                let pods = (u64::from(percent) * u64::from(expected)).div_ceil(100);
                u32::try_from(pods).unwrap_or(u32::MAX)
            }
        };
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

impl Cluster {
    /// The least number of replicas that must fit: its own, or its HorizontalPodAutoscaler's minimum.
    pub fn replicas_of(&self, workload: &Workload) -> u32 {
        let (id, replicas) = (workload.id, workload.replica_count());
        let target = Some(Controller { kind: id.kind, name: id.name });
        let mut autoscalers = in_namespace(&self.pod_autoscalers, id.namespace).map(|it| it.1);
        match autoscalers.find(|autoscaler| autoscaler.target == target) {
            None => replicas,
            // Scaling to zero by hand switches the autoscaler off.
            Some(_) if replicas == 0 => 0,
            Some(autoscaler) if autoscaler.holds_at == Some(replicas) => autoscaler.min_replicas,
            Some(autoscaler) => replicas.max(autoscaler.min_replicas),
        }
    }
}
