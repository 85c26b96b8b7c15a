//! New workloads and displaced pods, placed together through the queue.

mod budgets;
mod enqueue;
mod fill;
mod grow;
mod roll;
mod stuck;
mod usage;

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::change::{Displaced, Fate};
use crate::model::{ObjectId, Sym, Workload, WorkloadId};
use crate::sim::{NodeId, PodId, Queue, Scheduler, TieBreak, World};
pub use budgets::{BudgetEffect, Strain};
pub use fill::{Fill, filled_cluster};
pub use grow::grow;
pub use roll::{Roll, roll, settled_cluster};
pub use stuck::{Hindrance, Stuck};
pub use usage::{PoolUsage, pool_usage};

/// What to place.
#[derive(Default)]
pub struct Scenario {
    /// Placed whole, in place of any pods that they have.
    pub workloads: Vec<Arc<Workload>>,
    /// They keep their pods, and get those that they lack.
    pub scaled: Vec<WorkloadId>,
    pub displaced: Vec<Displaced>,
    /// Afterwards, as many more of each as fit.
    pub fills: Vec<Arc<Workload>>,
}

pub struct Simulation<'w> {
    /// As it is at the end.
    pub scheduler: Scheduler<'w>,
    pub queue: Queue,
    pub results: Vec<Placed>,
    pub lost: Vec<Lost>,
    pub strains: Vec<Strain>,
    pub fills: Vec<Fill>,
}

/// Why a workload has pods to place. Where there are several reasons, the first counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Given,
    Scaled,
    Displaced,
    Preempted,
    /// They were Pending before the question was asked.
    Pending,
}

/// What became of one workload's pods.
pub struct Placed {
    pub workload: WorkloadId,
    pub origin: Origin,
    pub wanted: u32,
    /// The node of each that has one.
    pub nodes: Vec<NodeId>,
    /// Its pods that never left their node. For a scaled workload they count in `wanted` and `nodes`.
    pub untouched: u32,
    pub moves: Vec<Move>,
    pub stuck: Vec<Stuck>,
}

pub struct Move {
    pub pod: Sym,
    pub from: Sym,
    pub to: Option<NodeId>,
}

/// A pod that no controller brings back.
pub struct Lost {
    pub pod: ObjectId,
    pub from: Sym,
}

pub fn simulate<'w>(scenario: &Scenario, world: &'w World) -> Simulation<'w> {
    let mut simulation = Simulation {
        scheduler: Scheduler::new(world, TieBreak::Apart),
        queue: Queue::default(),
        results: Vec::new(),
        lost: Vec::new(),
        strains: Vec::new(),
        fills: Vec::new(),
    };
    let mut ledger = Ledger::default();
    simulation.enqueue(scenario, &mut ledger);
    simulation.queue.run(&mut simulation.scheduler);
    simulation.tally(scenario, ledger);
    simulation.strains = budgets::strains(&scenario.displaced, &simulation.results, world);
    scenario.fills.iter().fold(simulation, |simulation, workload| simulation.fill(workload))
}

/// Which result each entry of the queue belongs to.
#[derive(Default)]
struct Ledger {
    results: FxHashMap<(WorkloadId, bool), usize>,
    of_entry: Vec<usize>,
}

impl Simulation<'_> {
    /// Pods that were Pending anyway have a result of their own, since they decide nothing.
    fn result_for(&mut self, workload: WorkloadId, origin: Origin, ledger: &mut Ledger) -> usize {
        let key = (workload, origin == Origin::Pending);
        let index = *ledger.results.entry(key).or_insert(self.results.len());
        match self.results.get_mut(index) {
            Some(result) => result.origin = result.origin.min(origin),
            None => self.results.push(Placed {
                workload,
                origin,
                wanted: 0,
                nodes: Vec::new(),
                untouched: 0,
                moves: Vec::new(),
                stuck: Vec::new(),
            }),
        }
        index
    }

    fn tally(&mut self, scenario: &Scenario, mut ledger: Ledger) {
        let world = self.scheduler.world();
        for entry in ledger.of_entry.len()..self.queue.entries.len() {
            let workload = self.queue.entries[entry].admitted.pod().workload;
            let result = self.result_for(workload, Origin::Preempted, &mut ledger);
            ledger.of_entry.push(result);
        }
        let came_from: FxHashMap<ObjectId, Sym> =
            scenario.displaced.iter().map(|it| (it.pod.id, it.from)).collect();
        for (entry, result) in self.queue.entries.iter().zip(&ledger.of_entry) {
            let result = &mut self.results[*result];
            result.wanted += entry.admitted.count;
            result.nodes.extend(entry.placements.iter().map(|placement| placement.node));
            let mut seats = vec![None; entry.pods.len()];
            for placement in entry.placements.iter().filter(|_| !entry.pods.is_empty()) {
                seats[placement.replica as usize] = Some(placement.node);
            }
            result.moves.extend(entry.pods.iter().zip(seats).filter_map(|(pod, to)| {
                let pod = &world.cluster.pods[*pod];
                let from = pod.node.or_else(|| came_from.get(&pod.id).copied())?;
                Some(Move { pod: pod.id.name, from, to })
            }));
        }
        self.count_untouched();
        self.diagnose(&ledger);
        self.list_lost(&scenario.displaced);
    }

    /// Not all can have a full diagnosis in a large cluster, so the workloads that are hit hardest go first.
    fn diagnose(&mut self, ledger: &Ledger) {
        let entries = self.queue.entries.iter().zip(&ledger.of_entry);
        let stuck = entries.filter(|(entry, _)| entry.stuck.is_some()).sorted_by_key(|(_, at)| {
            let result = &self.results[**at];
            (result.origin == Origin::Pending, !result.nodes.is_empty() || result.untouched > 0)
        });
        let mut allowance = stuck::Allowance::new(self.scheduler.world());
        for (entry, at) in stuck {
            self.results[*at].stuck.extend(Stuck::of(entry, &mut self.scheduler, &mut allowance));
        }
    }

    fn count_untouched(&mut self) {
        let world = self.scheduler.world();
        let evicted: FxHashSet<PodId> =
            self.queue.evictions.iter().map(|eviction| eviction.victim).collect();
        for result in self.results.iter_mut().filter(|result| result.origin != Origin::Given) {
            let own = world.pods_of(result.workload);
            let stay = own.filter(|(id, pod)| !pod.is_terminating() && !evicted.contains(id));
            for node in stay.filter_map(|(id, _)| world.node_of(id)) {
                result.untouched += 1;
                if result.origin == Origin::Scaled {
                    result.wanted += 1;
                    result.nodes.push(node);
                }
            }
        }
    }

    fn list_lost(&mut self, displaced: &[Displaced]) {
        let by_edits = displaced.iter().filter(|it| it.fate == Fate::Lost);
        let by_edits = by_edits.map(|it| Lost { pod: it.pod.id, from: it.from });
        let by_preemption = self.queue.evictions.iter().filter_map(|eviction| {
            let pod = self.scheduler.pod(eviction.victim);
            let from = self.scheduler.world().nodes.get(eviction.node).name;
            (!eviction.returns && !pod.is_terminating()).then_some(Lost { pod: pod.id, from })
        });
        self.lost = by_edits.chain(by_preemption).collect();
    }
}
