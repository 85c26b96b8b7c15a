//! What a cluster's sources say something about, and what they leave open.

use itertools::Itertools;

use crate::kinds::{self, Role};
use crate::model::{Caveat, Cluster, Kind};

pub const WORKLOAD_KINDS: [Kind; 6] = [
    Kind::Deployment,
    Kind::ReplicaSet,
    Kind::ReplicationController,
    Kind::StatefulSet,
    Kind::DaemonSet,
    Kind::CronJob,
];

#[derive(Debug, thiserror::Error)]
#[error("nothing to compare: {baseline} holds {}, and {current} holds {}", .held[0], .held[1])]
pub struct NothingToCompare {
    baseline: String,
    current: String,
    held: [String; 2],
}

pub fn require_common_ground(
    baseline: &Cluster,
    current: &Cluster,
) -> Result<(), NothingToCompare> {
    let held = [baseline, current].map(subjects);
    let adds_to_a_dump =
        is_dump(baseline) && current.workloads.values().any(|it| it.origin.is_some());
    if adds_to_a_dump || held[0].iter().any(|subject| held[1].contains(subject)) {
        return Ok(());
    }
    let held = held.map(|subjects| match subjects.is_empty() {
        true => "nothing that can drift".to_owned(),
        false => format!("only {}", subjects.join(", ")),
    });
    Err(NothingToCompare { baseline: baseline.name.clone(), current: current.name.clone(), held })
}

/// Says which kinds the server refused. A run is blind if the baseline has any of them.
pub fn unreadable_kinds(cluster: &Cluster, baseline: Option<&Cluster>) -> Vec<Caveat> {
    let is_lent = |kind| baseline.is_some_and(|baseline| has_any(baseline, kind));
    let refused =
        cluster.coverage.unreadable.iter().map(|(kind, why)| ((is_lent(*kind), why), *kind));
    let caveats = refused.into_group_map().into_iter().sorted().map(|((blind, cause), kinds)| {
        let assumed = if blind { "they are still the baseline's" } else { "there are none" };
        let kinds = kinds.into_iter().map(plural).join(", ");
        let message = format!("{kinds} could not be read ({cause}); assumed that {assumed}");
        Caveat { blind, ..Caveat::new("unreadable-kind", message) }
    });
    caveats.collect()
}

/// Says which kinds a dump of a running cluster may have left out unnoticed. No pod names a quota, so nothing misses one.
pub fn unlisted_kinds(cluster: &Cluster) -> Option<Caveat> {
    const UNNAMED: [Kind; 5] = [
        Kind::LimitRange,
        Kind::PodDisruptionBudget,
        Kind::ResourceQuota,
        Kind::HorizontalPodAutoscaler,
        Kind::ResourceSlice,
    ];
    let coverage = &cluster.coverage;
    let is_told = |kind: Kind| {
        coverage.holds_all(kind)
            || coverage.unreadable.contains_key(&kind)
            || has_any(cluster, kind)
    };
    let kinds = UNNAMED.into_iter().filter(|kind| !is_told(*kind)).map(plural).join(", ");
    if kinds.is_empty() || !coverage.holds_all(Kind::Pod) {
        return None;
    }
    let message = format!(
        "the dump lists no {kinds}; assumed that there are none (`schedrift dump-script` makes one that tells)"
    );
    Some(Caveat::new("unlisted-kinds", message))
}

pub fn is_dump(cluster: &Cluster) -> bool {
    !cluster.coverage.complete.is_empty()
}

/// What a cluster says something about, of all that can drift.
fn subjects(cluster: &Cluster) -> Vec<String> {
    let knows = |kind: &Kind| cluster.coverage.holds_all(*kind) || has_any(cluster, *kind);
    let settings = kinds::tables_of(Role::Configuration).map(|(kind, _)| kind);
    let compared = [Kind::Node, Kind::Namespace].into_iter().chain(settings);
    let mut subjects = compared.filter(knows).map(plural).collect_vec();
    if !cluster.workloads.is_empty() || WORKLOAD_KINDS.iter().any(knows) {
        subjects.push("workloads".to_owned());
    }
    subjects
        .extend(cluster.scheduling.is_known().then(|| "a scheduler's configuration".to_owned()));
    subjects
}

pub fn has_any(cluster: &Cluster, kind: Kind) -> bool {
    if let Some(table) = kinds::table(kind) {
        return !table.is_empty(cluster);
    }
    match kind {
        Kind::Node => !cluster.nodes.is_empty(),
        Kind::Pod => !cluster.pods.is_empty(),
        Kind::Namespace => cluster.namespaces.values().any(|labels| labels.iter().len() > 1),
        _ => cluster.workloads.values().any(|it| !it.inferred && it.id.kind == kind.name()),
    }
}

/// Kinds as a phrase, with "all" before those of which `side` has some.
pub fn listed(kinds: impl IntoIterator<Item = Kind>, side: &Cluster) -> Option<String> {
    let word = |kind| format!("{}{}", if has_any(side, kind) { "all " } else { "" }, plural(kind));
    Some(kinds.into_iter().map(word).join(", ")).filter(|list| !list.is_empty())
}

fn plural(kind: Kind) -> String {
    match kind.api_name() {
        name if name.ends_with('s') => format!("{name}es"),
        name => name.strip_suffix('y').map_or(format!("{name}s"), |stem| format!("{stem}ies")),
    }
}
