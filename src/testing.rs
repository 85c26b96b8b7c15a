//! Clusters for unit tests, read from YAML by the same code as any file.
//!
//! An object with a `uid` is a dump's, which makes its kind complete. A Pod exists if it has a `uid`,
//! a `nodeName` or a phase; any other is a workload yet to be created.

use crate::collect::read_bytes;
use crate::model::Cluster;
use crate::normalize::{self, Side};
use crate::policy::Policy;

/// A small dump with every kind and field that is read.
pub const EVERYTHING: &str = include_str!("../fixtures/dumps/everything.yaml");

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
    crate::collect::start_workers();
    let read = |yaml: &&str| read_bytes("test.yaml", yaml.as_bytes(), "default".into());
    Side::new(sources.iter().map(|yaml| read(yaml).unwrap_or_else(|error| panic!("{error}"))))
}

/// How often a seeded test repeats. `SCHEDRIFT_FUZZ=100` makes it run a hundred times as long.
pub fn rounds(usual: usize) -> usize {
    usual * std::env::var("SCHEDRIFT_FUZZ").ok().and_then(|times| times.parse().ok()).unwrap_or(1)
}

/// A text with a few slips in it, of the kinds that trouble parsers.
pub fn damage(text: &str, random: &mut fastrand::Rng) -> String {
    const INSERTS: &str = " ¦  ¦\n¦\n\n¦\n  ¦\r\n¦\t¦- ¦-¦:¦: ¦#¦ #¦,¦, ¦\"¦'¦\\¦[¦]¦{¦}¦(¦)¦|¦>¦?¦&a ¦*a¦!¦%¦=¦/¦.¦_¦+¦~¦\
        0¦1¦e¦x¦é¦\u{feff}¦\0¦---¦\n---\n¦...¦<<: ¦null¦No¦.inf¦items:¦99999999999999999999¦4294967295";
    let inserts: Vec<_> = INSERTS.split('¦').collect();
    let mut text = text.to_owned();
    for _ in 0..random.usize(1..=3) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let length = [0, 0, 0, 1, 1, 3, 12, 60, text.len()][random.usize(..9)];
        let end = text.floor_char_boundary(start + random.usize(..=length));
        let insert = if random.u8(..4) == 0 { "" } else { inserts[random.usize(..inserts.len())] };
        text.replace_range(start..end, insert);
    }
    text
}
