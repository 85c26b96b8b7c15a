//! `snapshot`: a cluster as a baseline for later audits.

use std::path::Path;

use super::Error;
use crate::format::snapshot::Snapshot;
use crate::model::{Caveat, Cluster};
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

/// Rewriting a dump or a manifest as a snapshot would lose most of it.
pub fn require_snapshot(file: &Path) -> Result<(), Error> {
    let read = collect::read_path(file, "default".into())?;
    if file.is_file()
        && read.snapshots.len() == 1
        && read.objects.is_empty()
        && read.scheduler.is_empty()
    {
        return Ok(());
    }
    Err(format!(
        "{}: --update takes a file that holds one snapshot and nothing else",
        file.display()
    )
    .into())
}
