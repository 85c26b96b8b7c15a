//! What `simulate` asks of `settle`: where each pod goes, why one stays Pending, and which nodes are launched.

mod budgets;
mod fill;
mod grow;
mod roll;
mod shrink;
mod stuck;
mod usage;

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::change::Displaced;
use crate::model::{ObjectId, Sym, Workload, WorkloadId};
use crate::provision::{Launch, Plan};
use crate::settle::{Account, Agenda, Occasion, Settling};
use crate::sim::{NodeId, Queue, Scheduler, TieBreak, World};
pub use budgets::{BudgetEffect, Strain};
pub use fill::{Fill, filled_cluster};
pub use grow::grow;
pub use roll::{Obstruction, Roll, roll};
pub use shrink::{Shrink, shrink};
pub use stuck::{Hindrance, Stuck};
pub use usage::{PoolUsage, pool_usage};

/// What to place.
#[derive(Default)]
pub struct Question {
    pub agenda: Agenda,
    /// Where the agenda's evicted pods ran, and those that are lost.
    pub displaced: Vec<Displaced>,
    /// Nodes that come only once the drain is over.
    pub awaited: Vec<NodeId>,
    /// Afterwards, as many more of each as fit.
    pub fills: Vec<Arc<Workload>>,
}

pub struct Simulation<'w> {
    /// As it is at the end.
    pub scheduler: Scheduler<'w>,
    pub queue: Queue,
    plan: Option<Plan<'w>>,
    pub results: Vec<Placed>,
    pub lost: Vec<Lost>,
    pub strains: Vec<Strain>,
    pub fills: Vec<Fill>,
}

/// What became of one workload's pods.
pub struct Placed {
    pub workload: WorkloadId,
    pub occasion: Occasion,
    pub wanted: u32,
    /// The node of each that has one.
    pub nodes: Vec<NodeId>,
    /// Its pods that never left their node. For a scaled workload they count in `wanted` and `nodes`.
    pub untouched: u32,
    pub moves: Vec<Move>,
    pub stuck: Vec<Stuck>,
    doubt: Option<Launch>,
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

impl Question {
    /// What becomes of these pods, and of those that are Pending.
    pub fn about(displaced: Vec<Displaced>, world: &World) -> Self {
        let evicted: FxHashSet<ObjectId> = displaced.iter().map(|it| it.pod.id).collect();
        Self { agenda: Agenda::evicting(&evicted, world), displaced, ..Self::default() }
    }
}

/// `arrivals` are the world's nodes that autoscalers launched, in the order in which they came.
pub fn simulate<'w>(
    question: &Question,
    world: &'w World,
    arrivals: &[Vec<NodeId>],
) -> Simulation<'w> {
    simulate_with(question, world, arrivals, None)
}

fn simulate_with<'w>(
    question: &Question,
    world: &'w World,
    arrivals: &[Vec<NodeId>],
    plan: Option<Plan<'w>>,
) -> Simulation<'w> {
    let arrivals = [std::slice::from_ref(&question.awaited), arrivals].concat();
    let settling = Settling::new(Scheduler::new(world, TieBreak::Apart), plan).awaiting(&arrivals);
    let simulation = Simulation::of(settling.play(&question.agenda), question);
    question.fills.iter().fold(simulation, |simulation, workload| simulation.fill(workload))
}

impl<'w> Simulation<'w> {
    fn of(settling: Settling<'w>, question: &Question) -> Self {
        let came_from = question.displaced.iter().map(|it| (it.pod.id, it.from)).collect();
        let results =
            settling.accounts.iter().map(|it| Placed::of(it, &settling, &came_from)).collect();
        let Settling { scheduler, queue, plan, accounts, .. } = settling;
        let (lost, strains, fills) = Default::default();
        let mut simulation = Self { scheduler, queue, plan, results, lost, strains, fills };
        simulation.diagnose(&accounts);
        simulation.list_lost(&question.displaced);
        simulation.strains =
            budgets::strains(question, &simulation.results, simulation.scheduler.world());
        simulation
    }

    /// Not all can have a full diagnosis in a large cluster, so the workloads that are hit hardest go first.
    fn diagnose(&mut self, accounts: &[Account]) {
        let world = self.scheduler.world();
        let mut allowance = stuck::Allowance::new(world);
        let hardest_first = self.results.iter_mut().zip(accounts).sorted_by_key(|(result, _)| {
            (result.occasion == Occasion::Pending, !result.nodes.is_empty() || result.untouched > 0)
        });
        for (result, account) in hardest_first {
            for entry in account.entries.iter().map(|entry| &self.queue.entries[*entry]) {
                result.stuck.extend(Stuck::of(entry, &mut self.scheduler, &mut allowance));
            }
            result.stuck.extend(Stuck::before_scheduling(account, world));
        }
    }

    fn list_lost(&mut self, displaced: &[Displaced]) {
        let by_edits = displaced.iter().filter(|it| it.is_lost());
        let by_edits = by_edits.map(|it| Lost { pod: it.pod.id, from: it.from });
        let by_preemption = self.queue.evictions.iter().filter_map(|eviction| {
            let pod = self.scheduler.pod(eviction.victim);
            let from = self.scheduler.world().nodes.get(eviction.node).name;
            (!eviction.returns && !pod.is_terminating()).then_some(Lost { pod: pod.id, from })
        });
        self.lost = by_edits.chain(by_preemption).collect();
    }
}

impl Placed {
    fn of(account: &Account, settling: &Settling, came_from: &FxHashMap<ObjectId, Sym>) -> Self {
        let (scheduler, world) = (&settling.scheduler, settling.scheduler.world());
        let mut placed = Self {
            workload: account.workload,
            occasion: account.occasion,
            wanted: account.uncreated,
            nodes: Vec::new(),
            untouched: 0,
            moves: Vec::new(),
            stuck: Vec::new(),
            doubt: account.doubt.clone(),
        };
        for entry in account.entries.iter().map(|entry| &settling.queue.entries[*entry]) {
            placed.wanted += entry.admitted.count;
            placed.nodes.extend(entry.placements.iter().map(|placement| placement.node));
            let mut seats = vec![None; entry.pods.len()];
            for placement in entry.placements.iter().filter(|_| !entry.pods.is_empty()) {
                seats[placement.replica as usize] = Some(placement.node);
            }
            placed.moves.extend(entry.pods.iter().zip(seats).filter_map(|(pod, to)| {
                let pod = scheduler.pod(*pod);
                let from = came_from.get(&pod.id).copied().or(pod.node)?;
                Some(Move { pod: pod.id.name, from, to })
            }));
        }
        if let Some((_, holder)) = account.stall.as_ref().and_then(|stall| stall.disk) {
            placed.nodes.retain(|node| *node == holder);
        }
        if account.occasion != Occasion::Renewed {
            let own = world.pods_of(account.workload);
            let stay = own.filter(|(id, pod)| !pod.is_terminating() && scheduler.is_present(*id));
            let nodes = stay.filter_map(|(id, _)| world.node_of(id)).collect_vec();
            placed.untouched = nodes.len() as u32;
            if account.occasion == Occasion::Scaled {
                placed.wanted += placed.untouched;
                placed.nodes.extend(nodes);
            }
        }
        placed
    }
}
