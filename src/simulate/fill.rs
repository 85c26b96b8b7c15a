//! How many more replicas fit without evicting anybody, and what runs out.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use super::Simulation;
use crate::explain::funnel::{Funnel, Stage};
use crate::explain::specifics::Specifics;
use crate::explain::unfiltered_reason;
use crate::model::well_known::PODS;
use crate::model::{Cluster, Pod, Workload, WorkloadId};
use crate::settle::Occasion;
use crate::sim::{NodeId, Queue};
use crate::trial::demand::admit;

pub struct Fill {
    pub workload: WorkloadId,
    /// The replicas that it has before.
    pub from: u32,
    /// The node of each further replica.
    pub nodes: Vec<NodeId>,
    /// What stops the next one.
    pub reason: String,
    pub funnel: Funnel,
    /// The further replicas, as the scheduler holds them.
    residents: Vec<usize>,
}

impl Simulation<'_> {
    pub(super) fn fill(mut self, workload: &Workload) -> Self {
        let world = self.scheduler.world();
        let is_whole =
            |it: &&super::Placed| it.workload == workload.id && it.occasion <= Occasion::Scaled;
        let running =
            || world.pods_of(workload.id).filter(|(_, pod)| !pod.is_terminating()).count() as u32;
        let from = self.results.iter().find(is_whole).map_or_else(running, |result| result.wanted);
        let mut fill = Fill {
            workload: workload.id,
            from,
            nodes: Vec::new(),
            reason: String::new(),
            funnel: Funnel::default(),
            residents: Vec::new(),
        };
        match admit(workload, world) {
            Err(refusal) => fill.reason = refusal.cause,
            Ok(admitted) => {
                let slots: i64 = world.nodes.offered(*PODS).iter().map(|it| it.min(&10_000)).sum();
                let mut queue = Queue::default();
                queue.push(admitted.after(from, (slots + 1).min(1 << 30) as u32), Vec::new());
                self.scheduler = self.scheduler.without_preemption();
                queue.run(&mut self.scheduler);
                let entry = &queue.entries[0];
                (fill.nodes, fill.residents) =
                    entry.placements.iter().map(|it| (it.node, it.pod_id)).unzip();
                let next = entry.stuck.map_or(entry.admitted.count, |(replica, _)| replica);
                let next = entry.admitted.replica(next, &world.cluster);
                let examination = self.scheduler.examine(&next);
                let specifics = Specifics::new(&self.scheduler, &next.pod, &examination);
                fill.funnel = Funnel::of(&specifics);
                fill.reason = (unfiltered_reason(&specifics))
                    .unwrap_or_else(|| what_runs_out(&fill.funnel, &specifics));
            }
        }
        self.fills.push(fill);
        self
    }
}

/// The commonest objections that come from load, or else that of the closest node.
fn what_runs_out(funnel: &Funnel, specifics: &Specifics) -> String {
    let behaviour = &specifics.world().behaviour;
    let is_full =
        |it: &&Stage| specifics.objections(it.nodes[0]).all(|it| it.is_from_load(behaviour));
    let full = funnel.stages.iter().filter(is_full).sorted_by_key(|it| Reverse(it.nodes.len()));
    match full.flat_map(|stage| stage.gist.split("; ")).unique().take(3).join(", or ") {
        none if none.is_empty() => {
            funnel.closest().map_or("no node is left".to_owned(), |stage| stage.gist.clone())
        }
        gists => gists,
    }
}

/// The cluster with the replicas of each fill running in it, for commands that judge a full cluster.
pub fn filled_cluster(simulation: &Simulation) -> Cluster {
    let (scheduler, world) = (&simulation.scheduler, simulation.scheduler.world());
    let mut cluster = world.cluster.clone();
    let pods = Arc::make_mut(&mut cluster.pods);
    for fill in &simulation.fills {
        for (index, (node, pod_id)) in fill.nodes.iter().zip(&fill.residents).enumerate() {
            let node = Some(world.nodes.get(*node).name);
            let mut pod = Pod { node, ..scheduler.pod(*pod_id).clone() };
            pod.id.name = format!("{}-{}", fill.workload.name, fill.from as usize + index).into();
            pods.push(pod);
        }
        if let Some(workload) = Arc::make_mut(&mut cluster.workloads).get_mut(&fill.workload) {
            Arc::make_mut(workload).replicas = Some(fill.from + fill.nodes.len() as u32);
        }
    }
    pods.sort_by_key(|pod| (pod.workload, pod.id.name));
    cluster
}
