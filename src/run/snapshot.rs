//! `snapshot`: a cluster as a baseline for later audits.

use std::path::Path;

use itertools::Itertools;

use super::Error;
use crate::format::Original;
use crate::format::snapshot::Snapshot;
use crate::model::{Caveat, Cluster, Stakes};
use crate::{collect, normalize};

pub fn document(cluster: &Cluster) -> Snapshot {
    let mut caveats = normalize::unreadable_kinds(cluster, None);
    caveats.extend(cluster.scheduling.caveats(cluster.effective_version()));
    Snapshot::of(cluster, caveats)
}

/// What was not read of the cluster, and what is assumed about its scheduler.
pub fn gaps(cluster: &Cluster) -> Vec<Caveat> {
    let assumed = cluster.scheduling.caveats(cluster.effective_version());
    cluster.caveats.iter().cloned().chain(assumed).collect()
}

/// A baseline that lacks a misspelt object would mislead every later audit.
pub fn require_whole(cluster: &Cluster) -> Result<(), Error> {
    let is_mistake = |caveat: &&Caveat| {
        caveat.not_judged.as_ref().is_some_and(|item| item.stakes == Stakes::Certain)
    };
    let mistakes = cluster.caveats.iter().filter(is_mistake).map(|it| &it.message).join("\n");
    if mistakes.is_empty() { Ok(()) } else { Err(mistakes.into()) }
}

/// The file of `--update`. Rewriting a dump or a manifest as a snapshot would lose most of it.
pub fn to_update(file: &Path) -> Result<Original, Error> {
    let name = file.display();
    if collect::read_path(file, "default".into())?.snapshots.len() == 1 && file.is_file() {
        let original = Original::read(file).map_err(|cause| format!("{name}: {cause}"))?;
        if original.documents() == 1 {
            return Ok(original);
        }
    }
    Err(format!("{name}: --update takes a file that holds one snapshot and nothing else").into())
}
