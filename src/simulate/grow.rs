//! The nodes that autoscalers add for the pods that a simulation leaves waiting.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Scenario, Simulation, simulate};
use crate::model::{Sym, WorkloadId};
use crate::policy::Policy;
use crate::provision::{Launch, NewNode, Outlook, Provisioner, left_over};
use crate::sim::{Obstacle, World};
use crate::trial::demand::admit;

/// The scheduler may give a new node to other pods than those that it was for, which then need another.
const MOST_ROUNDS: usize = 8;
/// The most that Kubernetes supports in one cluster, at which a fill of a pool without limits stops.
const MOST_PODS: usize = 150_000;

#[derive(Default)]
pub struct Growth {
    /// The world with the new nodes, if there are any.
    pub world: Option<World>,
    pub added: Vec<Sym>,
    /// For each workload that still has pods waiting: why no node is sure to come.
    obstacles: FxHashMap<WorkloadId, String>,
}

/// Adds nodes for as long as that places more pods.
pub fn grow(scenario: &Scenario, world: &World, policy: &Policy) -> Growth {
    let (mut kept, mut most_placed) = (Growth::default(), None);
    let mut next = Growth::default();
    for _ in 0..MOST_ROUNDS {
        let current = next.world.as_ref().unwrap_or(world);
        let provisioner = Provisioner::new(current, policy);
        if !provisioner.has_groups() {
            break;
        }
        let mut simulation = simulate(scenario, current);
        let placed = Some(simulation.placed());
        if placed <= most_placed {
            break;
        }
        let (nodes, obstacles) = simulation.launch(scenario, &provisioner);
        let grown = (!nodes.is_empty()).then(|| with_nodes(current, nodes, &next.added, policy));
        (kept, most_placed) = (Growth { obstacles, ..next }, placed);
        match grown {
            Some(grown) => next = grown,
            None => break,
        }
    }
    kept
}

fn with_nodes(world: &World, nodes: Vec<NewNode>, added: &[Sym], policy: &Policy) -> Growth {
    let added = added.iter().copied().chain(nodes.iter().map(|new| new.node.name)).collect();
    let mut cluster = world.cluster.clone();
    nodes.into_iter().for_each(|node| node.add_to(&mut cluster));
    Growth { world: Some(World::new(cluster, policy)), added, obstacles: FxHashMap::default() }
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

    fn launch(
        &mut self,
        scenario: &Scenario,
        provisioner: &Provisioner,
    ) -> (Vec<NewNode>, FxHashMap<WorkloadId, String>) {
        let world = self.scheduler.world();
        let stuck =
            self.queue.entries.iter().filter(|it| matches!(it.stuck, Some((_, Obstacle::NoNode))));
        // A volume dictates its node's zone, and other pods can then share that node.
        let stuck = stuck.sorted_by_key(|entry| {
            let pod = entry.admitted.pod();
            (Reverse(pod.priority()), pod.volumes.is_empty())
        });
        let mut waiting =
            stuck.flat_map(|it| left_over(&it.admitted, &it.placements)).collect_vec();
        let room = MOST_PODS.saturating_sub(world.cluster.pods.len() + self.placed()) as u32;
        for (workload, fill) in scenario.fills.iter().zip(&self.fills) {
            let first = fill.from.saturating_add(fill.nodes.len() as u32);
            waiting.extend(admit(workload, world).map(|admitted| admitted.after(first, room)));
        }

        let (mut plan, mut obstacles) =
            (provisioner.plan(world).of_sure_nodes(), FxHashMap::default());
        for pods in waiting {
            let launch: Launch = plan.would_launch(&pods, &mut self.scheduler);
            if launch.outlook != Outlook::Yes {
                obstacles.entry(pods.pod().workload).or_insert_with(|| launch.obstacle());
            }
        }
        (plan.new_nodes(), obstacles)
    }
}
