//! How many of a workload's replicas have room, as other workloads' `requests` drifts are undone.
//!
//! A chart upgrade can resize every workload, and a search for causes then tries hundreds of sets of those drifts.
//! Sets that leave room for the same number of replicas need only one simulation between them.

use rustc_hash::FxHashMap;

use super::Trials;
use super::worlds::Undone;
use crate::model::WorkloadKind;
use crate::sim::{Room, Scheduler, TieBreak};

pub struct Crowding<'a> {
    trials: &'a Trials<'a>,
    /// The drifts that matter only by the room that they take.
    resizing: Undone,
    /// By the other drifts that are undone.
    counts: FxHashMap<Undone, Option<Count>>,
}

struct Count {
    room: Room,
    /// Those of `resizing` that `room` has undone now.
    undone: Undone,
    /// All replicas, and one more for a rollout.
    enough: i64,
}

/// The other drifts that are undone, and the replicas that have room.
pub type Crowd = (Undone, i64);

impl<'a> Crowding<'a> {
    /// None if no candidate is such a drift.
    pub fn new(trials: &'a Trials<'a>, candidates: &[usize]) -> Option<Self> {
        let (case, worlds) = (trials.case, trials.case.worlds);
        // A DaemonSet's requests also decide what a new node has left.
        let only_takes_room = |drift: &usize| {
            let other = worlds.drifts[*drift].workload().filter(|id| *id != case.workload.id);
            worlds.resizes_running_pods(*drift)
                && other.is_some_and(|id| id.class() != WorkloadKind::DaemonSet)
        };
        let resizing = worlds.only(candidates.iter().copied().filter(only_takes_room));
        (!resizing.is_clear()).then(|| Self { trials, resizing, counts: FxHashMap::default() })
    }

    /// None if more than room decides how many are placed.
    pub fn with(&mut self, undone: &Undone) -> Option<Crowd> {
        let (trials, resized) = (self.trials, undone & &self.resizing);
        let others = undone ^ &resized;
        let count = self
            .counts
            .entry(others.clone())
            .or_insert_with(|| Count::new(trials, &others))
            .as_mut()?;
        count.undone ^= &resized;
        for drift in count.undone.ones() {
            let resize = trials.case.worlds.resize(drift)?;
            let (now, then) = (&resize.from, &*resize.to);
            let (from, to) = if resized.contains(drift) { (now, then) } else { (then, now) };
            resize.nodes.iter().for_each(|node| count.room.resize(*node, from, to));
        }
        count.undone = resized;
        Some((others, count.room.replicas().min(count.enough)))
    }
}

impl Count {
    fn new(trials: &Trials, undone: &Undone) -> Option<Self> {
        let trial = trials.get(undone);
        let admitted = trial
            .admitted()
            .filter(|_| trial.is_placed() && trial.world.nodes.restored.is_clear())?;
        let mut scheduler = Scheduler::new(&trial.world, TieBreak::Apart);
        trial.prepare(&mut scheduler);
        let (room, enough) = (scheduler.room_for(admitted)?, i64::from(admitted.count) + 1);
        Some(Self { room, undone: trials.case.worlds.only([]), enough })
    }
}
