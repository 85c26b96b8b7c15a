//! Which workload a pod belongs to.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::model::well_known::POD_TEMPLATE_HASH;
use crate::model::{Controller, Kind, ObjectId, Pod, Sym, Workload, WorkloadId};

/// The controllers that are only a revision or a run of something else, with that owner.
pub type Owners = FxHashMap<WorkloadId, Controller>;

/// A Deployment or StatefulSet that an operator made is still a workload: it has the template.
pub fn is_part_of(kind: Kind, owner: Controller) -> bool {
    matches!(kind, Kind::ReplicaSet | Kind::ReplicationController)
        || (kind == Kind::Job && owner.kind == "CronJob")
}

/// Whether the scheduler's default spreading reads this kind's selector.
pub fn spreads_its_pods(kind: Kind) -> bool {
    matches!(kind, Kind::ReplicaSet | Kind::ReplicationController | Kind::StatefulSet)
}

/// A pod that another pod owns, as a Spark executor is, stands alone.
pub fn direct(pod: ObjectId, controller: Option<Controller>) -> WorkloadId {
    let (kind, name) = match controller {
        Some(Controller { kind, name }) if kind != "Pod" => (kind, name),
        _ => ("Pod".into(), pod.name),
    };
    WorkloadId { namespace: pod.namespace, kind, name }
}

/// The kubelet appends its node's name to a static pod's.
pub fn of_static(pod: ObjectId, node: Option<Sym>) -> WorkloadId {
    let stem = node.and_then(|node| stem_before(&pod.name, &node));
    WorkloadId {
        namespace: pod.namespace,
        kind: "StaticPod".into(),
        name: stem.unwrap_or(pod.name),
    }
}

/// Moves pods from revisions and runs to what owns those, and sorts them by workload and name.
pub fn link(pods: &mut [Pod], owners: &Owners, workloads: &BTreeMap<WorkloadId, Arc<Workload>>) {
    let mut known = FxHashMap::default();
    for pod in pods.iter_mut() {
        let id = pod.workload;
        if pod.controller == Some(Controller { kind: id.kind, name: id.name }) {
            let owner = known.entry(id).or_insert_with(|| {
                let guessed = || guess(pod).filter(|_| !workloads.contains_key(&id));
                owners.get(&id).copied().or_else(guessed)
            });
            if let Some(Controller { kind, name }) = *owner {
                pod.workload = WorkloadId { kind, name, ..id };
            }
        }
    }
    pods.par_sort_unstable_by(|a, b| (&a.workload, a.id.name).cmp(&(&b.workload, b.id.name)));
}

/// The owner of a controller that was not read, from the way in which controllers name their children.
fn guess(pod: &Pod) -> Option<Controller> {
    let Controller { kind, name } = pod.controller?;
    let hashed = |label: Sym| stem_before(&name, &pod.labels.get(label)?);
    let (kind, name) = match kind.as_str() {
        "ReplicaSet" => (hashed(*POD_TEMPLATE_HASH).map(|name| ("Deployment", name)))
            .or_else(|| Some(("Rollout", hashed("rollouts-pod-template-hash".into())?)))?,
        "ReplicationController" => ("DeploymentConfig", pod.labels.get("deploymentconfig".into())?),
        "Job" => {
            // The minute of the run since 1970, or its second before Kubernetes 1.21.
            let (stem, time) = name.rsplit_once('-')?;
            let is_time =
                matches!(time.parse(), Ok(25_000_000..50_000_000 | 1_500_000_000..1_700_000_000));
            is_time.then(|| ("CronJob", stem.into()))?
        }
        _ => return None,
    };
    Some(Controller { kind: kind.into(), name })
}

fn stem_before(name: &str, ending: &str) -> Option<Sym> {
    name.strip_suffix(ending)?.strip_suffix('-').map(Sym::new)
}
