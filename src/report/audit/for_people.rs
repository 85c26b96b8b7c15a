//! What the formats for people show beside the fields that scripts read.

use std::cmp::Reverse;

use jiff::Timestamp;

use super::PoolMap;
use crate::report::{Change, Tone};

#[derive(Debug, Default)]
pub struct ForPeople {
    pub audited_at: Timestamp,
    /// The flags that left some of the cluster's workloads out, such as `-n shop`.
    pub narrowing: Option<String>,
    /// Each stands for the drifts whose `event` is its summary.
    pub events: Vec<Change>,
    /// One for each cluster, if a report draws them.
    pub maps: Vec<PoolMap>,
    /// Takes the place of an audit's own first lines.
    pub banner: Option<Banner>,
    /// Stands under those.
    pub table: Option<Table>,
}

#[derive(Debug)]
pub struct Banner {
    /// `PASS`, `FAIL` or `ERROR`.
    pub verdict: &'static str,
    pub headline: String,
    /// What was read.
    pub sides: String,
}

/// An overview of a few short columns. Only the last may be long.
#[derive(Debug)]
pub struct Table {
    pub columns: Vec<&'static str>,
    /// The tone is that of a row's first cell.
    pub rows: Vec<(Tone, Vec<String>)>,
}

/// What puts one finding before another of its severity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Urgency {
    /// The workload's priority is below zero: its pods are there to give way.
    pub is_placeholder: bool,
    /// The pods that are missing are a rollout's new ones, and the old ones still serve.
    pub is_stalled: bool,
    /// Pods that it wants and that do not run now.
    pub pods_down: u32,
}

impl Urgency {
    pub fn is_down(self) -> bool {
        self.pods_down > 0 && !self.is_stalled
    }

    /// Sorts who is down first, by how many pods, and placeholders last.
    pub fn rank(self) -> impl Ord + use<> {
        (self.is_placeholder, !self.is_down(), Reverse(self.pods_down))
    }
}
