//! The scheduling queue: workloads compete by priority, failed pods are tried again, and victims come back.
//!
//! It ends, because a pod is tried again only after another was placed, and a victim ranks below its preemptor.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::{NodeId, Obstacle, Placement, PodId, Run, Scheduler};
use crate::admit::pod::Admitted;
use crate::model::{Pod, WorkloadKind};

#[derive(Default)]
pub struct Queue {
    pub entries: Vec<Entry>,
    /// In the order in which they happened.
    pub evictions: Vec<Eviction>,
    /// The pods that their controller is about to delete. One that is preempted meanwhile does not come back.
    pub doomed: FxHashSet<PodId>,
    active: BinaryHeap<(i32, Reverse<usize>, Batch)>,
    parked: Vec<Parked>,
    arrivals: usize,
    /// How often room has come free.
    openings: usize,
    /// The entry of each pod placed so far, in the order of their ids.
    owners: Vec<(PodId, usize)>,
}

/// Pods that are alike, and what became of them.
pub struct Entry {
    pub admitted: Admitted,
    /// By replica, the cluster's pod that it stands for. Empty for pods that do not exist yet.
    pub pods: Vec<PodId>,
    /// Those that still hold.
    pub placements: Vec<Placement>,
    /// How many have left the queue for nodes that do not exist yet.
    pub served: u32,
    /// The first replica that is left waiting, and why.
    pub stuck: Option<(u32, Obstacle)>,
}

pub struct Eviction {
    pub victim: PodId,
    pub node: NodeId,
    /// The preemptor's entry.
    pub by: usize,
    /// Whether a controller makes another.
    pub returns: bool,
}

/// Consecutive replicas of an entry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Batch {
    entry: usize,
    first: u32,
    count: u32,
}

struct Parked {
    batch: Batch,
    obstacle: Obstacle,
    /// How many pods had been placed, and how often room had come free, when it failed.
    seen: (usize, usize),
}

impl Entry {
    /// How many of its pods have no node, and none to come.
    pub fn waiting(&self) -> u32 {
        self.admitted.count.saturating_sub(self.placements.len() as u32 + self.served)
    }
}

impl Queue {
    /// Among pods of one priority, the first pushed goes first.
    pub fn push(&mut self, admitted: Admitted, pods: Vec<PodId>) {
        let batch = Batch { entry: self.entries.len(), first: 0, count: admitted.count };
        self.entries.push(Entry { admitted, pods, placements: Vec::new(), served: 0, stuck: None });
        self.activate(batch);
    }

    /// Places pods until none that waits could be placed.
    pub fn run(&mut self, scheduler: &mut Scheduler) {
        self.drain(scheduler);
        while self.retry(scheduler) {
            self.drain(scheduler);
        }
        self.give_up();
    }

    /// Tries each active pod once. Those that find no node wait.
    pub fn drain(&mut self, scheduler: &mut Scheduler) {
        while let Some((_, _, batch)) = self.active.pop() {
            self.attempt(batch, scheduler);
        }
    }

    /// Makes the waiting pods active that may fare better now. Returns whether there are any.
    pub fn retry(&mut self, scheduler: &Scheduler) -> bool {
        for parked in std::mem::take(&mut self.parked) {
            if self.is_worth_retrying(&parked, scheduler) {
                self.activate(parked.batch);
            } else {
                self.parked.push(parked);
            }
        }
        !self.active.is_empty()
    }

    pub fn has_waiting(&self) -> bool {
        !self.parked.is_empty()
    }

    /// A pod has gone or a node has come.
    pub fn note_room(&mut self) {
        self.openings += 1;
    }

    /// Offers the pods that wait for a node, with their entry. `serve` says how many of them need wait no longer.
    /// Returns whether any does.
    pub fn offer(&mut self, mut serve: impl FnMut(usize, &Admitted) -> u32) -> bool {
        // A volume dictates its node's zone, and other pods can then share that node. Company must be there first.
        self.parked.sort_by_key(|parked| {
            let pod = self.entries[parked.batch.entry].admitted.pod();
            let needs_company = !pod.spec.pod_affinity.required.is_empty();
            (Reverse(pod.priority()), needs_company, pod.volumes.is_empty(), parked.batch)
        });
        let mut any = false;
        for Parked { batch, .. } in
            self.parked.iter_mut().filter(|it| it.obstacle == Obstacle::NoNode)
        {
            let entry = &mut self.entries[batch.entry];
            let served = serve(batch.entry, &entry.admitted.after(batch.first, batch.count));
            entry.served += served;
            (batch.first, batch.count) = (batch.first + served, batch.count - served);
            any |= served > 0;
        }
        self.parked.retain(|parked| parked.batch.count > 0);
        any
    }

    /// The pods that wait now are stuck for good.
    pub fn give_up(&mut self) {
        self.parked.sort_by_key(|parked| parked.batch);
        for Parked { batch, obstacle, .. } in self.parked.drain(..) {
            self.entries[batch.entry].stuck.get_or_insert((batch.first, obstacle));
        }
    }

    fn activate(&mut self, batch: Batch) {
        self.arrivals += 1;
        let priority = self.entries[batch.entry].admitted.pod().priority();
        self.active.push((priority, Reverse(self.arrivals), batch));
    }

    fn attempt(&mut self, batch: Batch, scheduler: &mut Scheduler) {
        let admitted = self.entries[batch.entry].admitted.after(batch.first, batch.count);
        let Run { placements, stuck, .. } = scheduler.place(&admitted);
        let (mut next, mut gaps) = (batch.first, Vec::new());
        for mut placement in placements {
            placement.replica += batch.first;
            gaps.extend((next < placement.replica).then_some(next..placement.replica));
            next = placement.replica + 1;
            self.record(batch.entry, placement, scheduler);
        }
        let Some((_, obstacle)) = stuck else { return };
        // A replica passed over in mid-run has not seen the placements after it.
        let gaps = gaps.into_iter().map(|gap| (gap, (0, 0)));
        let rest = (next..batch.first + batch.count, (self.owners.len(), self.openings));
        for (replicas, seen) in gaps.chain([rest]).filter(|(replicas, _)| !replicas.is_empty()) {
            let batch = Batch { first: replicas.start, count: replicas.len() as u32, ..batch };
            self.parked.push(Parked { batch, obstacle, seen });
        }
    }

    fn record(&mut self, entry: usize, placement: Placement, scheduler: &mut Scheduler) {
        // The pending pod that it stands for may have held space through a nomination.
        if let Some(pod) = self.entries[entry].pods.get(placement.replica as usize) {
            scheduler.remove_pod(*pod);
        }
        for &victim in &placement.victims {
            self.note_room();
            if self.doomed.contains(&victim) {
                continue;
            }
            let returns = comes_back(scheduler.pod(victim));
            self.evictions.push(Eviction { victim, node: placement.node, by: entry, returns });
            self.requeue(victim, returns, scheduler);
        }
        self.owners.push((placement.pod_id, entry));
        self.entries[entry].placements.push(placement);
    }

    fn requeue(&mut self, victim: PodId, returns: bool, scheduler: &Scheduler) {
        match self.owners.binary_search_by_key(&victim, |(pod_id, _)| *pod_id) {
            Ok(position) => {
                let entry = self.owners[position].1;
                let placements = &mut self.entries[entry].placements;
                let revoked = placements.extract_if(.., |it| it.pod_id == victim).next();
                if let Some(Placement { replica, .. }) = revoked.filter(|_| returns) {
                    self.activate(Batch { entry, first: replica, count: 1 });
                }
            }
            Err(_) if returns => {
                let again = Admitted::recreated(scheduler.pod(victim), &scheduler.world().cluster);
                self.push(again, vec![victim]);
            }
            Err(_) => {}
        }
    }

    /// Room can help any pod. A placement helps only one that needs company, or an even spread.
    fn is_worth_retrying(&self, parked: &Parked, scheduler: &Scheduler) -> bool {
        let spec = &self.entries[parked.batch.entry].admitted.pod().spec;
        let profile = scheduler.world().profile_for(spec);
        let defaults = profile.into_iter().flat_map(|it| &it.args.default_constraints).flatten();
        let counts_others = !spec.pod_affinity.required.is_empty()
            || spec.spread.iter().chain(defaults).any(|constraint| constraint.is_hard());
        let (placed, openings) = parked.seen;
        openings < self.openings || (counts_others && placed < self.owners.len())
    }
}

/// A terminating pod has been replaced already, and nothing replaces a bare one.
fn comes_back(pod: &Pod) -> bool {
    match pod.workload.class() {
        _ if pod.is_terminating() => false,
        WorkloadKind::Pod => pod.controller.is_some(),
        WorkloadKind::StaticPod => false,
        _ => true,
    }
}
