//! On EKS Fargate a webhook hands pods to a scheduler that makes a node for each. No template shows that.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::model::well_known::FARGATE;
use crate::model::{Cluster, Pod, Sym, Toleration, WorkloadKind};

const SCHEDULER: &str = "fargate-scheduler";
const COMPUTE_TYPE: &str = "eks.amazonaws.com/compute-type";

pub fn was_taken(pod: &Pod) -> bool {
    pod.spec.scheduler_name.is_some_and(|name| name == SCHEDULER)
}

/// The namespaces whose running pods are all on Fargate, so that a new one will be too.
pub fn namespaces(cluster: &Cluster) -> FxHashSet<Sym> {
    let (mut taken, mut others) = (FxHashSet::default(), FxHashSet::default());
    for pod in cluster.pods.iter().filter(|pod| pod.node.is_some()) {
        if was_taken(pod) {
            taken.insert(pod.id.namespace);
        } else if pod.workload.class() != WorkloadKind::DaemonSet {
            others.insert(pod.id.namespace);
        }
    }
    &taken - &others
}

/// Gives the pod to Fargate's scheduler, and to its nodes only.
pub fn take(pod: &mut Pod) {
    let (spec, key) = (Arc::make_mut(&mut pod.spec), Sym::new(COMPUTE_TYPE));
    spec.scheduler_name = Some(SCHEDULER.into());
    spec.node_selector = spec.node_selector.with(key, Some(*FARGATE));
    spec.tolerations.push(Toleration::of_key(key, None));
}
