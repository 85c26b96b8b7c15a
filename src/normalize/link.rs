//! What follows from one kind for another: each node's devices and attach limits, and the status that a budget, a
//! quota or an autoscaler would have. It is worked out last, so that overlays and borrowing need not know of it.

use std::sync::Arc;

use itertools::Itertools;

use crate::model::{
    Cluster, DisruptionBudget, Health, Kind, Map, Pod, Quantity, QuotaUse, WorkloadId,
    WorkloadKind, in_namespace,
};

pub fn link(cluster: &mut Cluster) {
    equip_nodes(cluster);
    work_out_budgets(cluster);
    account_for_quotas(cluster);
    note_counts_of_autoscalers(cluster);
}

/// On the node itself, they go along wherever it is copied.
fn equip_nodes(cluster: &mut Cluster) {
    let published = cluster.devices.published().into_iter();
    let mut slices = published.filter_map(|it| Some((it.slice.node()?, it))).into_group_map();
    let csi_nodes = &cluster.storage.csi_nodes;
    if slices.is_empty() && csi_nodes.is_empty() {
        return;
    }
    for node in Arc::make_mut(&mut cluster.nodes) {
        let drivers = csi_nodes.get(&node.name).into_iter().flatten();
        let limits: Map<u32> =
            drivers.filter_map(|(name, limit)| Some((*name, (*limit)?))).collect();
        let slices = slices.remove(&node.name).unwrap_or_default();
        if !limits.is_empty() || !slices.is_empty() {
            let node = Arc::make_mut(node);
            (node.attach_limits, node.slices) = (limits, slices.into());
        }
    }
}

fn work_out_budgets(cluster: &mut Cluster) {
    if !cluster.budgets.values().any(|budget| budget.without_status) {
        return;
    }
    let mut budgets = (*cluster.budgets).clone();
    let by_namespace = cluster.pods.iter().into_group_map_by(|pod| pod.id.namespace);
    for (id, budget) in budgets.iter_mut().filter(|(_, budget)| budget.without_status) {
        let near = by_namespace.get(&id.namespace).into_iter().flatten().copied();
        let pods = near.filter(|pod| budget.selects(&pod.labels)).collect_vec();
        work_out_status(budget, &pods, cluster);
    }
    cluster.budgets = Arc::new(budgets);
}

/// As the disruption controller does.
fn work_out_status(budget: &mut DisruptionBudget, pods: &[&Pod], cluster: &Cluster) {
    let scale = |(count, id): (usize, WorkloadId)| match cluster.workloads.get(&id) {
        Some(workload) if id.class() != WorkloadKind::DaemonSet => {
            workload.replicas.unwrap_or(count as u32)
        }
        _ => count as u32,
    };
    let owners = pods.iter().map(|pod| pod.workload).dedup_with_count();
    let expected = owners.map(scale).fold(0, u32::saturating_add);
    let is_healthy =
        |pod: &&&Pod| pod.node.is_some() && pod.health == Health::Ready && !pod.is_terminating();
    let healthy = pods.iter().filter(is_healthy).count() as u32;
    let desired = budget.desired_healthy(expected).unwrap_or(healthy);
    budget.disruptions_allowed = healthy.saturating_sub(desired) as i32;
    budget.is_met = desired > 0 && healthy >= desired;
}

/// Pods are counted afresh in each world, so only the rest of a quota's status is kept.
fn account_for_quotas(cluster: &mut Cluster) {
    // Without any pods, the workloads are placed anew, and they are what the status counts.
    let has_only_workloads = cluster.pods.is_empty()
        && !cluster.coverage.holds_all(Kind::Pod)
        && cluster.workloads.values().any(|workload| workload.origin.is_none());
    if cluster.quotas.is_empty() {
        return;
    }
    let (counted, mut quotas) = (QuotaUse::of(cluster, |_| true), (*cluster.quotas).clone());
    for (id, quota) in &mut quotas {
        let rest = quota.limits().filter_map(|(limit, charged, _)| {
            let used = if charged.is_for_claims() {
                // The status does not count what a change adds, and a quota that a change adds has no status.
                let claims =
                    in_namespace(&cluster.storage.claims, id.namespace).map(|(_, claim)| claim);
                let uncounted = claims.filter(|claim| claim.planned || !quota.used.has(limit));
                uncounted.fold(quota.used.get(limit).unwrap_or_default(), |sum, it| {
                    sum + charged.for_claim(it, cluster)
                })
            } else {
                quota.used.get(limit).filter(|_| !has_only_workloads)?
            };
            let rest = i128::from(used.millis()) - counted.millis(*id, limit);
            Some((limit, Quantity::from_millis(rest.max(0) as i64)))
        });
        quota.used_by_others = rest.collect();
    }
    cluster.quotas = Arc::new(quotas);
}

fn note_counts_of_autoscalers(cluster: &mut Cluster) {
    for (id, autoscaler) in Arc::make_mut(&mut cluster.pod_autoscalers) {
        let Some(target) = autoscaler.target else { continue };
        let target = WorkloadId { namespace: id.namespace, kind: target.kind, name: target.name };
        let Some(workload) = cluster.workloads.get(&target) else { continue };
        if workload.is_manifest() {
            let first = cluster.pods.partition_point(|pod| pod.workload < target);
            let own = cluster.pods[first..].iter().take_while(|pod| pod.workload == target);
            autoscaler.running = own.filter(|pod| !pod.is_terminating()).count() as u32;
        }
        let replicas = workload.replicas.map(|stated| stated.max(autoscaler.running));
        autoscaler.holds_at = replicas.filter(|replicas| *replicas == autoscaler.min_replicas);
    }
}
