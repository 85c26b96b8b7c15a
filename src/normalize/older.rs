//! A snapshot from before some fields were recorded says nothing about them, so it takes them from the other side.

use std::sync::Arc;

use crate::model::{Cluster, Labels, WHITELIST_ANNOTATION};

pub fn fill_in(older: &mut Cluster, other: &Cluster) {
    if older.pod_autoscalers.values().any(|autoscaler| autoscaler.max_replicas.is_none()) {
        for (id, autoscaler) in Arc::make_mut(&mut older.pod_autoscalers) {
            let theirs = other.pod_autoscalers.get(id).and_then(|it| it.max_replicas);
            autoscaler.max_replicas = autoscaler.max_replicas.or(theirs);
        }
    }
    if !older.coverage.predates_admission {
        return;
    }
    let annotations = Arc::make_mut(&mut older.namespace_annotations);
    for (namespace, theirs) in other.namespace_annotations.iter() {
        // A manifest's are a change, whatever the snapshot knew.
        if !theirs.are_proposed {
            annotations.entry(*namespace).or_insert_with(|| theirs.clone());
        }
    }
    for (id, budget) in Arc::make_mut(&mut older.budgets) {
        if let Some(theirs) = other.budgets.get(id).filter(|_| budget.desired_healthy(0).is_none())
        {
            budget.min_available = theirs.min_available;
            budget.max_unavailable = theirs.max_unavailable;
            budget.always_evicts_unhealthy = theirs.always_evicts_unhealthy;
        }
    }
    for (id, workload) in Arc::make_mut(&mut older.workloads) {
        let Some(theirs) = other.workloads.get(id).map(|it| &it.template.spec) else { continue };
        let own = &workload.template.spec;
        let lacks_sources = own.claim_sources.is_empty()
            && !own.resource_claims.is_empty()
            && own.resource_claims == theirs.resource_claims;
        let lacks_injection = own.injection.is_empty() && !theirs.injection.is_empty();
        if lacks_sources || lacks_injection {
            let spec = Arc::make_mut(&mut Arc::make_mut(workload).template.spec);
            if lacks_sources {
                spec.claim_sources.clone_from(&theirs.claim_sources);
            }
            if lacks_injection {
                spec.injection.clone_from(&theirs.injection);
            }
        }
    }
}

/// The toleration whitelists and the quotas on claims, which were recorded later still.
pub fn fill_in_limits(older: &mut Cluster, other: &Cluster) {
    if !older.coverage.predates_policies {
        return;
    }
    for (namespace, theirs) in other.namespace_annotations.iter().filter(|it| !it.1.are_proposed) {
        let whitelist = theirs
            .values
            .iter()
            .filter(|(key, _)| *key == WHITELIST_ANNOTATION)
            .collect::<Labels>();
        // A namespace that has no annotations at all takes the other side's whole, if it is older than those too.
        if !whitelist.is_empty() && !older.coverage.predates_admission {
            let own =
                Arc::make_mut(&mut older.namespace_annotations).entry(*namespace).or_default();
            own.values = own.values.or(&whitelist);
        }
    }
    for (id, quota) in Arc::make_mut(&mut older.quotas) {
        let Some(theirs) = other.quotas.get(id) else { continue };
        let on_claims = theirs.limits().filter(|(_, charged, _)| charged.is_for_claims());
        quota.hard = quota.hard.or(&on_claims.map(|(name, _, hard)| (name, hard)).collect());
    }
}
