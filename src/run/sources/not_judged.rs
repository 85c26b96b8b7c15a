//! Decides which of the things that were not judged keep a run from passing.

use itertools::Itertools;

use crate::collect::Collection;
use crate::model::{Caveat, Cluster, NotJudged, Stakes, lower_unchanged, raise_not_judged};

/// A later source is a change to the first. So is a first that is only manifests, or has no workload.
pub fn weigh_side(sources: &mut [Collection]) {
    let has_snapshot = sources.iter().any(|source| !source.snapshots.is_empty());
    let is_dump = sources.iter().any(|source| !source.coverage.complete.is_empty());
    let has_workload = (sources.iter().flat_map(|source| source.objects.iter()))
        .any(|object| object.body.template().is_some());
    let first_is_cluster = has_snapshot || (is_dump && has_workload);
    for source in sources.iter_mut().skip(usize::from(first_is_cluster)) {
        raise_not_judged(&mut source.caveats, Stakes::Written);
    }
}

/// Reports tell the current side's caveats, so the baseline's gaps join those.
pub fn weigh_pair(baseline: Option<&Cluster>, current: &mut Cluster) {
    let before = baseline.map_or(&[][..], |baseline| &baseline.caveats);
    lower_unchanged(&mut current.caveats, before);
    let is_told = |item: &NotJudged| {
        let is_same = |it: &NotJudged| it.digest.is_some() && it.digest == item.digest;
        items(&current.caveats).any(|it| it.what == item.what || is_same(it))
    };
    let untold = items(before).filter(|item| !is_told(item)).map(|item| {
        Caveat::from(NotJudged { what: format!("{} (of the baseline)", item.what), ..item.clone() })
    });
    let untold = untold.collect_vec();
    current.caveats.extend(untold);
    if current.workloads.is_empty() {
        raise_not_judged(&mut current.caveats, Stakes::Applied);
    }
}

/// For an error which says that something is missing: it may be among these.
pub fn lines(caveats: &[Caveat]) -> String {
    let skipped = caveats.iter().filter(|caveat| caveat.not_judged.is_some());
    skipped.take(10).map(|caveat| format!("\n{}", caveat.message)).join("")
}

fn items(caveats: &[Caveat]) -> impl Iterator<Item = &NotJudged> {
    caveats.iter().filter_map(|caveat| caveat.not_judged.as_deref())
}
