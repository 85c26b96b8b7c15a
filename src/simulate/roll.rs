//! A rolling upgrade of nodes: a few new ones come, as many old ones are drained, and so on to the end.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{BudgetEffect, Origin, Scenario, Simulation, grow, simulate};
use crate::change::{Edited, Target};
use crate::model::{Cluster, ObjectId, Sym};
use crate::policy::Policy;
use crate::sim::World;

#[derive(Clone)]
pub struct Roll {
    /// How many steps the whole roll has.
    pub planned: usize,
    /// Those that were taken, and then the one at which it sticks, if it does.
    pub steps: Vec<Step>,
    pub finishes: bool,
}

#[derive(Clone)]
pub struct Step {
    /// Each old node, with the one that replaces it.
    pub nodes: Vec<(Sym, Sym)>,
    pub moved: usize,
    pub preempted: usize,
    /// Pods that no controller brings back, each with its node.
    pub lost: Vec<(ObjectId, Sym)>,
}

/// Leaves `edited` after the last step, or in the middle of the one at which the roll sticks.
pub fn roll(
    edited: &mut Edited,
    target: &Target,
    surge: usize,
    policy: &Policy,
    progress: &dyn Fn(usize),
) -> Result<Roll, String> {
    let old: Vec<Sym> =
        target.find(&edited.cluster)?.iter().map(|it| edited.cluster.nodes[*it].name).collect();
    let mut roll = Roll { planned: old.len().div_ceil(surge), steps: Vec::new(), finishes: false };
    for batch in old.chunks(surge) {
        let new = edited.surge_and_drain(batch, policy)?;
        let scenario = Scenario { displaced: edited.displaced.clone(), ..Scenario::default() };
        let world = World::new(edited.cluster.clone(), policy);
        let growth = grow(&scenario, &world, policy);
        let simulation = simulate(&scenario, growth.world.as_ref().unwrap_or(&world));
        roll.steps.push(Step {
            nodes: batch.iter().copied().zip(new).collect(),
            moved: simulation
                .results
                .iter()
                .flat_map(|it| &it.moves)
                .filter(|it| it.to.is_some())
                .count(),
            preempted: simulation.queue.evictions.len(),
            lost: simulation.lost.iter().map(|lost| (lost.pod, lost.from)).collect(),
        });
        if sticks(&simulation) {
            return Ok(roll);
        }
        edited.cluster = settled_cluster(&simulation);
        edited.displaced.clear();
        edited.retire(batch);
        progress(roll.planned);
    }
    Ok(Roll { finishes: true, ..roll })
}

fn sticks(simulation: &Simulation) -> bool {
    let mut moved = simulation.results.iter().filter(|result| result.origin != Origin::Pending);
    moved.any(|result| !result.stuck.is_empty())
        || simulation.strains.iter().any(|strain| strain.effect == BudgetEffect::Blocks)
}

/// The cluster with each pod that had to move on the node that it found, and without those that are lost.
pub fn settled_cluster(simulation: &Simulation) -> Cluster {
    let world = simulation.scheduler.world();
    let mut nodes = FxHashMap::default();
    for result in &simulation.results {
        for moved in &result.moves {
            let pod = ObjectId { namespace: result.workload.namespace, name: moved.pod };
            nodes.insert(pod, moved.to.map(|node| world.nodes.get(node).name));
        }
    }
    let mut cluster = world.cluster.clone();
    Arc::make_mut(&mut cluster.pods).retain_mut(|pod| {
        pod.node = nodes.get(&pod.id).copied().unwrap_or(pod.node);
        simulation.lost.iter().all(|lost| lost.pod != pod.id)
    });
    cluster
}
