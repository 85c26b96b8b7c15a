//! When a watch first saw each drift, which dates those that nothing in the cluster dates.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use itertools::Itertools;
use jiff::Timestamp;
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::report::Change;
use crate::report::audit::AuditReport;

/// The times pass to the next worker in an environment variable, whose size is limited.
const MOST_DATED: usize = 500;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sightings {
    /// Seconds since the epoch, by the digest of a drift that appeared during the watch.
    dated: BTreeMap<u64, i64>,
    /// The digests of the last audit's drifts. None before the first, whose drifts may be of any age.
    #[serde(skip)]
    last: Option<FxHashSet<u64>>,
}

impl Sightings {
    pub fn date(&mut self, report: &mut AuditReport, now: i64) {
        let digests = report.drift.iter().map(digest).collect_vec();
        let present: FxHashSet<u64> = digests.iter().copied().collect();
        self.dated.retain(|digest, _| present.contains(digest));
        for (change, digest) in report.drift.iter_mut().zip(digests) {
            let is_new = self.last.as_ref().is_some_and(|last| !last.contains(&digest));
            if is_new && change.changed_at.is_none() && self.dated.len() < MOST_DATED {
                self.dated.insert(digest, now);
            }
            if let Some(at) =
                self.dated.get(&digest).and_then(|at| Timestamp::from_second(*at).ok())
            {
                change.first_seen(at);
                let mut events = report.for_people.events.iter_mut();
                if let Some(event) = events.find(|it| Some(&it.summary) == change.event.as_ref()) {
                    event.first_seen(at);
                }
            }
        }
        self.last = Some(present);
    }
}

/// A field that changes again is a new drift.
fn digest(change: &Change) -> u64 {
    FxBuildHasher.hash_one((&change.id, change.after.to_string()))
}
