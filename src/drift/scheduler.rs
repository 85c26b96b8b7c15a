//! Drift in the schedulers: version, settings, flags and profiles.

use serde_json::json;

use super::{Change, Drift, Remedy, Subject};
use crate::model::{Cluster, Version};

#[derive(Clone, Debug)]
pub enum Undo {
    Version(Version),
}

impl Undo {
    pub fn apply(&self, world: &mut Cluster) {
        match *self {
            Self::Version(version) => world.version = Some(version),
        }
    }
}

pub fn compare(baseline: &Cluster, current: &Cluster) -> Vec<Drift> {
    let versions =
        baseline.version.zip(current.version).filter(|(old, new)| old.minor != new.minor);
    let drift = |(old, new): (Version, Version)| Drift {
        subject: Subject::Scheduler,
        field: "version".to_owned(),
        before: json!(old),
        after: json!(new),
        summary: format!("scheduler: version  {old} → {new}"),
        nodes: Vec::new(),
        remedy: Remedy::default(),
        origin: None,
        modelled: true,
        change: Change::Scheduler(Undo::Version(old)),
    };
    versions.map(drift).into_iter().collect()
}
