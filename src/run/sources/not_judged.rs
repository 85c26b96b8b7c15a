//! Gives each thing that was not judged the role of its source. `audit::gate` says what follows from that.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::collect::Collection;
use crate::model::{Caveat, Cluster, NotJudged, SourceRole, Stakes, give_role};
use crate::policy::Policy;

/// A later source is a change to the first. So is a first that is only manifests, or has no workload.
pub fn weigh_side(sources: &mut [Collection]) {
    let has_snapshot = sources.iter().any(|source| !source.snapshots.is_empty());
    let is_dump = sources.iter().any(|source| !source.coverage.complete.is_empty());
    let has_workload = (sources.iter().flat_map(|source| source.objects.iter()))
        .any(|object| object.body.template().is_some());
    let first_is_cluster = has_snapshot || (is_dump && has_workload);
    for source in sources.iter_mut().skip(usize::from(first_is_cluster)) {
        give_role(&mut source.caveats, SourceRole::Change);
    }
}

/// Compares the gaps of the two sides. Reports tell the current side's caveats, so the baseline's join those.
pub fn weigh_pair(baseline: Option<&Cluster>, current: &mut Cluster, policy: &Policy) {
    if let Some(baseline) = baseline {
        compare(baseline, &mut current.caveats);
    }
    drop_irrelevant(&mut current.caveats, policy);
    if current.workloads.is_empty() {
        give_role(&mut current.caveats, SourceRole::Subject);
    }
}

/// Forgets the objects whose kinds the policy calls irrelevant.
pub fn drop_irrelevant(caveats: &mut Vec<Caveat>, policy: &Policy) {
    caveats.retain(|caveat| {
        let resource = caveat.not_judged.as_ref().and_then(|item| item.resource);
        !resource.is_some_and(|(group, kind)| policy.calls_irrelevant(&group, &kind))
    });
}

fn compare(baseline: &Cluster, caveats: &mut Vec<Caveat>) {
    let before = items(&baseline.caveats).collect_vec();
    let digests: FxHashSet<_> = before.iter().filter_map(|item| item.digest).collect();
    for item in caveats.iter_mut().filter_map(|caveat| caveat.not_judged.as_mut()) {
        if item.digest.is_some_and(|digest| digests.contains(&digest)) {
            (item.role, item.stakes) = (SourceRole::Unchanged, item.stakes.min(Stakes::Applied));
        } else if was_judged(item, baseline) {
            item.role = SourceRole::Subject;
        }
    }
    let is_told = |item: &NotJudged| {
        let is_same = |it: &NotJudged| it.digest.is_some() && it.digest == item.digest;
        items(caveats).any(|it| it.what == item.what || is_same(it))
    };
    // A field that a custom workload's former manifest had, and its row did not cover, is gone with that manifest.
    let is_gone = |item: &NotJudged| item.object.is_some() && item.stakes == Stakes::Written;
    let untold = before.into_iter().filter(|item| !is_told(item) && !is_gone(item)).map(|item| {
        Caveat::from(NotJudged { what: format!("{} (of the baseline)", item.what), ..item.clone() })
    });
    let untold = untold.collect_vec();
    caveats.extend(untold);
}

/// Whether it is a custom workload that the baseline could still read. Its groups of pods are named after it.
fn was_judged(item: &NotJudged, baseline: &Cluster) -> bool {
    let Some((kind, id)) = item.object else { return false };
    let is_its_own =
        |name: &str| name == id.name.as_str() || name.starts_with(&format!("{}-", id.name));
    items(&baseline.caveats).all(|old| old.object != item.object)
        && baseline.workloads.values().any(|workload| {
            !workload.inferred
                && workload.id.namespace == id.namespace
                && workload.id.kind.split('.').next() == Some(kind.as_str())
                && is_its_own(&workload.id.name)
        })
}

/// For an error which says that something is missing: it may be among these.
pub fn lines(caveats: &[Caveat]) -> String {
    let skipped = caveats.iter().filter(|caveat| caveat.not_judged.is_some());
    skipped.take(10).map(|caveat| format!("\n{}", caveat.message)).join("")
}

fn items(caveats: &[Caveat]) -> impl Iterator<Item = &NotJudged> {
    caveats.iter().filter_map(|caveat| caveat.not_judged.as_deref())
}
