//! Taints and cordons that should have gone by themselves, and have outlived the grace.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::clock::{Clock, node_id};
use crate::kinds::Trouble;
use crate::model::well_known::{UNREACHABLE, UNSCHEDULABLE};
use crate::model::{Cluster, Pod, Sym};
use crate::policy::Policy;

/// Returns the nodes that are unreachable, and since when.
pub fn mark_overdue(
    cluster: &mut Cluster,
    clock: &Clock,
    deadline: i64,
    policy: &Policy,
) -> BTreeMap<Sym, i64> {
    let mut unreachable = BTreeMap::new();
    for node in Arc::make_mut(&mut cluster.nodes) {
        let Some(Trouble::Tainted(ages)) = clock.troubles.get(&node_id(node.name)) else {
            continue;
        };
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
pub fn mark_cordons_that_strand(cluster: &mut Cluster) {
    let blames_a_cordon = |pod: &Pod| {
        pod.scheduler_message.is_some_and(|message| message.contains("were unschedulable"))
            && cluster.stranding.workloads.contains_key(&pod.workload)
    };
    if cluster.stranding.workloads.is_empty() || !cluster.pods.iter().any(blames_a_cordon) {
        return;
    }
    for node in Arc::make_mut(&mut cluster.nodes).iter_mut().filter(|node| node.cordoned) {
        if !node.overdue_taints.contains(&UNSCHEDULABLE) {
            Arc::make_mut(node).overdue_taints.push(*UNSCHEDULABLE);
        }
    }
}
