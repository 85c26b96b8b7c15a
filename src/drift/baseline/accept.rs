//! Takes some drifts into a baseline and leaves the rest of it as it was.

use std::collections::BTreeSet;
use std::slice;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::config_only::without_state;
use crate::drift::pools::{Pools, equipment};
use crate::drift::selected::Selected;
use crate::drift::workloads::is_configuration;
use crate::drift::{Drift, Subject, Undo, compare, scheduler};
use crate::kinds::{self, Role};
use crate::model::{Cluster, Field, Stranded, WorkloadId};
use crate::normalize::list_pools;
use crate::policy::{Glob, Policy};

/// Taking a drift in can bring others to light, and those others again. This many rounds are more than enough.
const MOST_ROUNDS: usize = 4;

pub struct Accepted {
    pub cluster: Cluster,
    /// The ids of the drifts that the baseline now holds.
    pub taken: Vec<String>,
    /// The ids of those that remain against the new baseline.
    pub left: Vec<String>,
}

/// Fails if a glob matches no drift, unless there is none at all.
pub fn accept(
    baseline: &Cluster,
    current: &Cluster,
    globs: &[Glob],
    policy: &Policy,
) -> Result<Accepted, String> {
    let mut drifts = compare(baseline, current, policy);
    let known: FxHashSet<String> = drifts.iter().map(Drift::id).collect();
    let selected = Selected::in_clusters(&[baseline, current], policy);
    let sizes = Pools::new(baseline, current, &selected, policy).lost_sizes();
    let outages = changed_outages(baseline, current);
    let on_offer = drifts.iter().chain(&sizes).map(Drift::id);
    let on_offer = on_offer.chain(outages.iter().map(|id| outage_id(*id))).collect_vec();
    let is_idle =
        |glob: &&Glob| !on_offer.iter().any(|id| Glob::any_names(slice::from_ref(glob), id));
    if let Some(glob) = globs.iter().find(is_idle).filter(|_| !drifts.is_empty()) {
        let some = drifts.iter().take(3).map(Drift::id).join(", ");
        return Err(format!("--accept {glob} matches no change; `diff` lists ids such as {some}"));
    }
    let taken: BTreeSet<String> =
        on_offer.into_iter().filter(|id| Glob::any_names(globs, id)).collect();

    // What only shows once another drift is in, such as the quota of a new namespace, goes in with it.
    let follows = |drift: &Drift| match drift.subject {
        Subject::Pool(_) => {
            drift.field == Field::Zones && taken.contains(&format!("{}:size", drift.subject))
        }
        _ => true,
    };
    let is_wanted = |drift: &Drift| {
        Glob::any_names(globs, &drift.id()) || (follows(drift) && !known.contains(&drift.id()))
    };
    let mut cluster = baseline.clone();
    drifts.extend(sizes.into_iter().filter(|size| taken.contains(&size.id())));
    for _ in 0..MOST_ROUNDS {
        let wanted = drifts.iter().filter(|drift| is_wanted(drift)).collect_vec();
        if wanted.is_empty() {
            break;
        }
        cluster = with_drifts(&cluster, current, &wanted, policy);
        drifts = compare(&cluster, current, policy);
    }
    for id in outages.into_iter().filter(|id| taken.contains(&outage_id(*id))) {
        take_outage(id, &mut cluster, current);
    }
    if baseline.coverage.config_only {
        for (_, table) in kinds::tables_of(Role::State) {
            table.copy_all(&mut cluster, current);
        }
        cluster = without_state(&cluster, policy);
    }
    let left = compare(&cluster, current, policy).iter().map(Drift::id).collect();
    Ok(Accepted { cluster, taken: taken.into_iter().collect(), left })
}

fn with_drifts(
    baseline: &Cluster,
    current: &Cluster,
    drifts: &[&Drift],
    policy: &Policy,
) -> Cluster {
    let mut cluster = baseline.clone();
    let ids: FxHashSet<String> = drifts.iter().map(|drift| drift.id()).collect();
    if drifts.iter().any(|drift| drift.pool().is_some()) {
        let selected = Selected::in_clusters(&[baseline, current], policy);
        let pools = Pools::new(baseline, current, &selected, policy);
        cluster.nodes = Arc::new(pools.baseline_with(&ids, policy));
        equipment::record_equipment(&mut cluster);
    }
    let backwards = scheduler::compare(current, baseline);
    backwards.iter().filter(|it| ids.contains(&it.id())).for_each(|it| it.undo(&mut cluster));
    drifts.iter().for_each(|drift| take(drift, &mut cluster, current));
    drop_orphaned_pods(&mut cluster, baseline);
    list_pools(&mut cluster, &current.nodes);
    cluster
}

/// An outage is no drift, but it can be accepted as known. It has an id of its own, so that accepting a workload's
/// edits does not silence it.
fn outage_id(workload: WorkloadId) -> String {
    format!("stranded/{workload}")
}

/// The workloads that are down now and were less so at the baseline, or the other way round.
fn changed_outages(baseline: &Cluster, current: &Cluster) -> Vec<WorkloadId> {
    let (then, now) = (&baseline.stranding.workloads, &current.stranding.workloads);
    let counts = |it: &Stranded| (it.pods, it.started);
    let is_lasting =
        |id: &WorkloadId| current.workloads.get(id).is_none_or(|it| is_configuration(it));
    let ids = then.keys().merge(now.keys()).dedup().copied().filter(is_lasting);
    let changed = ids.filter(|id| then.get(id).map(counts) != now.get(id).map(counts));
    if current.stranding.is_known { changed.collect() } else { Vec::new() }
}

fn take_outage(id: WorkloadId, baseline: &mut Cluster, current: &Cluster) {
    let known = &mut Arc::make_mut(&mut baseline.stranding).workloads;
    match current.stranding.workloads.get(&id) {
        Some(stranded) => known.insert(id, stranded.counts_only()),
        None => known.remove(&id),
    };
}

fn take(drift: &Drift, baseline: &mut Cluster, current: &Cluster) {
    match &drift.change {
        Undo::Workload(change) => change.towards(current).apply(baseline),
        Undo::Object(change) => change.towards(current).apply(baseline),
        Undo::Pool(_) | Undo::Scheduler(_) => {}
    }
    let namespace = match drift.subject {
        Subject::Workload(id) => id.namespace,
        Subject::Object(_, id) => id.namespace,
        _ => return,
    };
    if let Some(labels) = current.namespaces.get(&namespace) {
        Arc::make_mut(&mut baseline.namespaces).entry(namespace).or_insert_with(|| labels.clone());
    }
}

/// The pods of a workload or a node that the new baseline no longer has.
fn drop_orphaned_pods(cluster: &mut Cluster, former: &Cluster) {
    let nodes: FxHashSet<_> = cluster.nodes.iter().map(|node| node.name).collect();
    let gone: FxHashSet<_> =
        former.nodes.iter().map(|node| node.name).filter(|name| !nodes.contains(name)).collect();
    Arc::make_mut(&mut cluster.pods).retain(|pod| {
        cluster.workloads.contains_key(&pod.workload)
            && !pod.node.is_some_and(|it| gone.contains(&it))
    });
}
