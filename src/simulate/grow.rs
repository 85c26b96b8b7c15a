//! The nodes that autoscalers add for the pods that a simulation leaves waiting.

use rustc_hash::FxHashMap;

use super::{Question, Simulation, simulate_with};
use crate::model::WorkloadId;
use crate::policy::Policy;
use crate::provision::{NewNode, Outlook, Provisioner};
use crate::sim::{NodeId, World};
use crate::trial::demand::admit;

/// The scheduler may give a new node to other waiting pods than those that it was for, which then need another.
const MOST_ROUNDS: usize = 8;
/// The most that Kubernetes supports in one cluster, at which a fill of a pool without limits stops.
const MOST_PODS: usize = 150_000;

#[derive(Default)]
pub struct Growth {
    /// The world with the new nodes, if there are any.
    pub world: Option<World>,
    /// Those nodes, in the order in which they came.
    pub arrivals: Vec<Vec<NodeId>>,
    /// For each workload that still has pods waiting: why no node is sure to come.
    obstacles: FxHashMap<WorkloadId, String>,
}

/// Adds nodes for as long as that places more pods.
pub fn grow(question: &Question, world: &World, policy: &Policy) -> Growth {
    let (mut kept, mut most_placed) = (Growth::default(), None);
    let mut next = Growth::default();
    for _ in 0..MOST_ROUNDS {
        let current = next.world.as_ref().unwrap_or(world);
        let provisioner = Provisioner::new(current, policy);
        if !provisioner.has_groups() {
            break;
        }
        let plan = provisioner.plan(current).of_sure_nodes();
        let simulation = simulate_with(question, current, &next.arrivals, Some(plan));
        let placed = Some(simulation.placed());
        if placed <= most_placed {
            break;
        }
        let (nodes, obstacles) = simulation.into_launches(question);
        let grown = (!nodes.is_empty()).then(|| with_nodes(current, nodes, &next.arrivals, policy));
        (kept, most_placed) = (Growth { obstacles, ..next }, placed);
        match grown {
            Some(grown) => next = grown,
            None => break,
        }
    }
    kept
}

fn with_nodes(
    world: &World,
    nodes: Vec<NewNode>,
    earlier: &[Vec<NodeId>],
    policy: &Policy,
) -> Growth {
    let mut cluster = world.cluster.clone();
    nodes.into_iter().for_each(|node| node.add_to(&mut cluster));
    let arrivals = [earlier, &[(world.nodes.count()..cluster.nodes.len()).collect()]].concat();
    Growth { world: Some(World::new(cluster, policy)), arrivals, obstacles: FxHashMap::default() }
}

impl Growth {
    /// Adds to the reason of whatever is left waiting why no node comes for it.
    pub fn tell_why(&self, simulation: &mut Simulation) {
        let stuck = simulation.results.iter_mut().flat_map(|result| {
            let workload = result.workload;
            result.stuck.iter_mut().map(move |stuck| (workload, &mut stuck.reason))
        });
        let fills = simulation.fills.iter_mut().map(|fill| (fill.workload, &mut fill.reason));
        for (workload, reason) in stuck.chain(fills) {
            if let Some(obstacle) = self.obstacles.get(&workload) {
                *reason = format!("{reason}; {obstacle}");
            }
        }
    }
}

impl Simulation<'_> {
    fn placed(&self) -> usize {
        let in_queue = self.queue.entries.iter().map(|entry| entry.placements.len());
        let filled = self.fills.iter().map(|fill| fill.nodes.len());
        (in_queue.sum::<usize>() + filled.sum::<usize>()).saturating_sub(self.queue.evictions.len())
    }

    /// The nodes that are sure to come, and why none is for the workloads that still wait.
    fn into_launches(
        mut self,
        question: &Question,
    ) -> (Vec<NewNode>, FxHashMap<WorkloadId, String>) {
        let (world, Some(mut plan)) = (self.scheduler.world(), self.plan.take()) else {
            return Default::default();
        };
        let doubts =
            self.results.iter().filter_map(|it| Some((it.workload, it.doubt.as_ref()?.obstacle())));
        let mut obstacles: FxHashMap<_, _> = doubts.collect();
        let room = MOST_PODS.saturating_sub(world.cluster.pods.len() + self.placed()) as u32;
        for (workload, fill) in question.fills.iter().zip(&self.fills) {
            let Ok(pods) = admit(workload, world) else { continue };
            let first = fill.from.saturating_add(fill.nodes.len() as u32);
            let launch = plan.would_launch(&pods.after(first, room), &mut self.scheduler);
            if launch.outlook != Outlook::Yes {
                obstacles.entry(workload.id).or_insert_with(|| launch.obstacle());
            }
        }
        (plan.new_nodes(), obstacles)
    }
}
