//! Takes some drifts into a baseline and leaves the rest of it as it was.

use std::slice;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::config_only::without_state;
use crate::drift::pools::{Pools, equipment};
use crate::drift::selected::Selected;
use crate::drift::{Drift, Subject, Undo, compare, scheduler};
use crate::kinds::{self, Role};
use crate::model::{Cluster, Field};
use crate::policy::{Glob, Policy};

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
    let drifts = compare(baseline, current, policy);
    let selected = Selected::in_clusters(&[baseline, current], policy);
    let pools = Pools::new(baseline, current, &selected, policy);
    let sizes = pools.lost_sizes();
    let all = || drifts.iter().chain(&sizes);
    let is_idle =
        |glob: &&Glob| !all().any(|drift| Glob::any_names(slice::from_ref(glob), &drift.id()));
    if let Some(glob) = globs.iter().find(is_idle).filter(|_| !drifts.is_empty()) {
        let some = drifts.iter().take(3).map(Drift::id).join(", ");
        return Err(format!("--accept {glob} matches no change; `diff` lists ids such as {some}"));
    }
    let taken = all().filter(|drift| Glob::any_names(globs, &drift.id())).collect_vec();

    let mut cluster = baseline.clone();
    let ids: FxHashSet<String> = taken.iter().map(|drift| drift.id()).collect();
    cluster.nodes = Arc::new(pools.baseline_with(&ids, policy));
    if taken.iter().any(|drift| drift.pool().is_some()) {
        equipment::record_equipment(&mut cluster);
    }
    let backwards = scheduler::compare(current, baseline);
    backwards.iter().filter(|it| ids.contains(&it.id())).for_each(|it| it.undo(&mut cluster));
    taken.iter().for_each(|drift| take(drift, &mut cluster, current));
    // A selector that was taken in can make labels matter that a config-only baseline never kept.
    let known: FxHashSet<String> = drifts.iter().map(Drift::id).collect();
    for drift in compare(&cluster, current, policy) {
        if matches!(drift.field, Field::Label(_) | Field::PodLabel(_))
            && !known.contains(&drift.id())
        {
            take(&drift, &mut cluster, current);
        }
    }
    drop_orphaned_pods(&mut cluster, baseline);
    if baseline.coverage.config_only {
        for (_, table) in kinds::tables_of(Role::State) {
            table.copy_all(&mut cluster, current);
        }
        cluster = without_state(&cluster, policy);
    }
    let left = compare(&cluster, current, policy).iter().map(Drift::id).collect();
    Ok(Accepted { cluster, taken: ids.into_iter().sorted().collect(), left })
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
