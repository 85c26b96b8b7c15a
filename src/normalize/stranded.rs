//! What has lasted longer than the grace: pods without a node, refusals, and taints that should have gone.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::owners::Owners;
use crate::kinds::Trouble;
use crate::model::well_known::{UNREACHABLE, UNSCHEDULABLE};
use crate::model::{Cluster, Kind, Pod, Stranded, Sym, WorkloadId, WorkloadKind};
use crate::policy::Policy;

/// The times that a source's statuses show, in seconds since the epoch.
#[derive(Clone, Default)]
pub struct Clock {
    pub now: Option<i64>,
    /// By the object that each was read from. A node's namespace is empty.
    pub troubles: BTreeMap<WorkloadId, Trouble>,
}

pub fn mark(cluster: &mut Cluster, clock: &Clock, owners: &Owners, policy: &Policy) {
    let Some(now) = clock.now else { return };
    let deadline = now.saturating_sub(policy.pending_grace.as_secs());
    let unreachable = mark_overdue_taints(cluster, clock, deadline, policy);

    let mut stranded = BTreeMap::new();
    for pods in cluster.pods.chunk_by(|a, b| a.workload == b.workload) {
        let waits =
            pods.iter().filter_map(|pod| Some((down_since(pod, &unreachable)?, pod.id.name)));
        let overdue = waits.filter(|(since, _)| *since < deadline);
        if let Some((since, pod)) = overdue.clone().min() {
            let (count, since, pod) = (overdue.count() as u32, Some(since), Some(pod));
            stranded.insert(
                pods[0].workload,
                Stranded { pods: count, since, pod, ..Stranded::default() },
            );
        }
    }
    for (&id, trouble) in &clock.troubles {
        let &Trouble::ReplicaFailure { since, message } = trouble else { continue };
        let id = owners.get(&id).map_or(id, |it| WorkloadId { kind: it.kind, name: it.name, ..id });
        if since < deadline && cluster.workloads.contains_key(&id) {
            let (pods, since, refusal) = (missing_pods(id, cluster), Some(since), Some(message));
            stranded.entry(id).or_insert(Stranded { pods, since, refusal, ..Stranded::default() });
        }
    }

    let is_known = cluster.coverage.holds_all(Kind::Pod);
    let stranding = Arc::make_mut(&mut cluster.stranding);
    // A snapshot under these objects cannot tell its refusals again.
    stranding.workloads.retain(|_, known| known.pod.is_none());
    stranding.workloads.extend(stranded);
    stranding.is_known |= is_known;
    if !stranding.workloads.is_empty() {
        mark_cordons_that_strand(cluster);
    }
}

/// Returns the nodes that are unreachable, and since when.
fn mark_overdue_taints(
    cluster: &mut Cluster,
    clock: &Clock,
    deadline: i64,
    policy: &Policy,
) -> BTreeMap<Sym, i64> {
    let mut unreachable = BTreeMap::new();
    let kind = Kind::Node.name().into();
    for node in Arc::make_mut(&mut cluster.nodes) {
        let id = WorkloadId { namespace: Sym::default(), kind, name: node.name };
        let Some(Trouble::Tainted(ages)) = clock.troubles.get(&id) else { continue };
        for &(key, since) in ages {
            let Some(taint) = node.taints.iter().find(|taint| taint.key == key) else { continue };
            if key == *UNREACHABLE {
                unreachable.insert(node.name, since);
            }
            // Other software's passing taints are undated, and may be new on an old node.
            let is_dated =
                key.starts_with("node.kubernetes.io/") && policy.noise.is_transient(taint);
            let is_new = !node.overdue_taints.contains(&key);
            if since < deadline && is_new && (is_dated || policy.noise.is_startup(taint)) {
                Arc::make_mut(node).overdue_taints.push(key);
            }
        }
    }
    unreachable
}

/// A cordon may have no date. One that the scheduler holds against a stranded pod is as old as that pod's wait.
fn mark_cordons_that_strand(cluster: &mut Cluster) {
    let blames_a_cordon = |pod: &Pod| {
        pod.scheduler_message.is_some_and(|message| message.contains("were unschedulable"))
            && cluster.stranding.workloads.contains_key(&pod.workload)
    };
    if !cluster.pods.iter().any(blames_a_cordon) {
        return;
    }
    for node in Arc::make_mut(&mut cluster.nodes).iter_mut().filter(|node| node.cordoned) {
        if !node.overdue_taints.contains(&UNSCHEDULABLE) {
            Arc::make_mut(node).overdue_taints.push(*UNSCHEDULABLE);
        }
    }
}

/// A StatefulSet makes no second pod of one name, so its pod on an unreachable node stays down.
fn down_since(pod: &Pod, unreachable: &BTreeMap<Sym, i64>) -> Option<i64> {
    match pod.node {
        None if pod.is_terminating() => None,
        None => pod.start_time,
        Some(node) => {
            let since = unreachable.get(&node).copied()?;
            (pod.workload.class() == WorkloadKind::StatefulSet).then_some(since)
        }
    }
}

/// At least one: a rollout's extra pod may be all that is refused.
fn missing_pods(id: WorkloadId, cluster: &Cluster) -> u32 {
    let first = cluster.pods.partition_point(|pod| pod.workload < id);
    let own = cluster.pods[first..].iter().take_while(|pod| pod.workload == id);
    let made = own.filter(|pod| !pod.is_terminating()).count() as u32;
    cluster.workloads[&id].replica_count().saturating_sub(made).max(1)
}
