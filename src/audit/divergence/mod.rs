//! `scheduler-diverges`: holds the real scheduler's bindings to the simulator's scores.
//!
//! A binding disagrees if the simulator would have preferred other nodes, whichever way its races went and whichever
//! nodes the scheduler sampled. Single ones prove nothing, so a record of the latest decides.

mod alternatives;
mod replay;

use std::collections::{BTreeMap, VecDeque};
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::Finding;
use crate::model::profile::Profile;
use crate::policy::Rule;
use alternatives::ALTERNATIVES;
pub use replay::{History, Stay};

/// How many of a profile's latest bindings count.
const LATEST: usize = 100;
/// So many of them must disagree if a known configuration explains those, and so many if none does.
const ENOUGH_IF_EXPLAINED: usize = 30;
const ENOUGH: usize = 60;
/// A finding stays open until no more than this many disagree.
const FEW: usize = 10;
/// The share of the disagreeing bindings that a configuration must explain.
const EXPLAINS_PERCENT: usize = 80;

/// How the latest bindings compared, by the name of the profile that made them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    profiles: BTreeMap<String, Latest>,
    /// Since the start.
    pub compared: u64,
    pub disagreeing: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Latest {
    /// Of the profile that they were compared with.
    fingerprint: u64,
    comparisons: VecDeque<Comparison>,
    is_open: bool,
}

#[derive(Clone, Serialize, Deserialize)]
enum Comparison {
    Agrees,
    /// With the indices of the alternatives under which it would agree.
    Disagrees(Vec<usize>),
}

impl Record {
    fn add(&mut self, profile: &Profile, comparison: Comparison) {
        self.compared += 1;
        self.disagreeing += u64::from(matches!(comparison, Comparison::Disagrees(_)));
        let latest = self.profiles.entry(profile.name.to_string()).or_default();
        latest.fingerprint = fingerprint(profile);
        latest.comparisons.push_back(comparison);
        if latest.comparisons.len() > LATEST {
            latest.comparisons.pop_front();
        }
        let disagreeing = latest.disagreeing().count();
        latest.is_open = disagreeing >= ENOUGH
            || (disagreeing >= ENOUGH_IF_EXPLAINED && latest.explanation().is_some())
            || (latest.is_open && disagreeing > FEW);
    }

    /// What disagreed with a profile that has changed since says nothing about the new one.
    fn keep_only<'a>(&mut self, profiles: impl Iterator<Item = &'a Profile>) {
        let current: Vec<_> = profiles.map(fingerprint).collect();
        self.profiles.retain(|_, latest| current.contains(&latest.fingerprint));
    }

    pub fn findings(&self) -> Vec<Finding> {
        let open = self.profiles.iter().filter(|(_, latest)| latest.is_open);
        open.map(|(name, latest)| Finding::general(Rule::SchedulerDiverges, latest.message(name)))
            .collect()
    }
}

impl Latest {
    fn disagreeing(&self) -> impl Iterator<Item = &[usize]> {
        self.comparisons.iter().filter_map(|comparison| match comparison {
            Comparison::Agrees => None,
            Comparison::Disagrees(explained_by) => Some(&explained_by[..]),
        })
    }

    /// The first alternative that explains most of the disagreeing bindings, and how many.
    fn explanation(&self) -> Option<(&'static str, usize)> {
        let needed = (self.disagreeing().count() * EXPLAINS_PERCENT).div_ceil(100);
        ALTERNATIVES.iter().enumerate().find_map(|(index, alternative)| {
            let explained = self.disagreeing().filter(|by| by.contains(&index)).count();
            (explained >= needed).then_some((alternative.name, explained))
        })
    }

    fn message(&self, profile: &str) -> String {
        let (disagreeing, all) = (self.disagreeing().count(), self.comparisons.len());
        let explanation = match self.explanation() {
            Some((name, explained)) => format!("{name} would explain {explained} of those"),
            None => "no known configuration explains them".to_owned(),
        };
        format!(
            "{profile} bound {disagreeing} of its last {all} pods to nodes that its expected configuration would not choose; {explanation}"
        )
    }
}

/// Of its text, so that it is the same in every process.
fn fingerprint(profile: &Profile) -> u64 {
    FxBuildHasher.hash_one(format!("{profile:?}"))
}
