//! What one source holds: its objects, before owners, pools and overlays.

use super::scheduler::Evidence;
use crate::kinds::{Object, Store};
use crate::model::{Caveat, Cluster, Coverage, Version};

#[derive(Clone, Default)]
pub struct Collection {
    /// A context, or a path as it was given.
    pub name: String,
    /// As `Cluster::kubectl_flags`.
    pub kubectl_flags: Vec<String>,
    /// The server's.
    pub version: Option<Version>,
    /// When a live cluster was read, in seconds since the epoch. A file tells its time by its objects.
    pub read_at: Option<i64>,
    pub coverage: Coverage,
    pub caveats: Vec<Caveat>,
    pub scheduler: Evidence,
    pub objects: Store,
    pub snapshots: Vec<Cluster>,
    /// For stderr.
    pub warnings: Vec<String>,
}

impl Collection {
    /// Adds the objects of another part of the same source.
    pub fn append(&mut self, later: Self) {
        later.objects.into_iter().for_each(|object| self.add(object));
        self.coverage.complete.extend(later.coverage.complete);
        self.coverage.unreadable.extend(later.coverage.unreadable);
        self.caveats.extend(later.caveats);
        self.scheduler.append(later.scheduler);
        self.snapshots.extend(later.snapshots);
        self.warnings.extend(later.warnings);
    }

    /// Warns of two manifests of one object that disagree, as in a folder with one subfolder for
    /// each environment.
    pub(super) fn add(&mut self, object: Object) {
        let (kind, id) = (object.kind, object.id);
        let Some(earlier) = self.objects.upsert(object) else { return };
        let Some(later) = self.objects.get(kind, id) else { return };
        if !earlier.dumped && !later.dumped && earlier.body != later.body {
            let (file, line) = (earlier.origin.file, earlier.origin.line.unwrap_or(1));
            let warning = format!("it replaces a different one at {file}:{line}");
            self.warnings.push(later.warning(later.origin.line.unwrap_or(1) as usize, &warning));
        }
    }
}
