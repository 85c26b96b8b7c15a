//! Clusters for unit tests, read from YAML by the same code as any file.
//!
//! An object with a `uid` is a dump's, which makes its kind complete. A Pod exists if it has a `uid`,
//! a `nodeName` or a phase; any other is a workload yet to be created.

use crate::collect::read_bytes;
use crate::model::Cluster;
use crate::model::policy::Policy;
use crate::normalize::{self, Side};

pub fn cluster(yaml: &str) -> Cluster {
    normalize::alone(side(&[yaml]), &Policy::default()).unwrap_or_else(|error| panic!("{error}"))
}

/// A baseline and a current cluster, each with what it lacks borrowed from the other.
pub fn sides(baseline: &str, current: &str) -> (Cluster, Cluster) {
    normalize::pair(side(&[baseline]), side(&[current]), &Policy::default())
        .unwrap_or_else(|error| panic!("{error}"))
}

/// Sources laid over each other.
pub fn side(sources: &[&str]) -> Side {
    let read = |yaml: &&str| read_bytes("test.yaml", yaml.as_bytes(), "default".into());
    Side::new(sources.iter().map(|yaml| read(yaml).unwrap_or_else(|error| panic!("{error}"))))
}
