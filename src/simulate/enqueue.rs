//! What goes into the queue, in the order in which the scheduler would have met it.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Ledger, Origin, Scenario, Simulation, Stuck};
use crate::admit::pod::{Admitted, Refusal};
use crate::change::Fate;
use crate::model::{ObjectId, Pod, Workload, WorkloadId};
use crate::sim::{PodId, World};
use crate::trial::demand::{Demand, admit, own_pods};

impl Simulation<'_> {
    pub(super) fn enqueue(&mut self, scenario: &Scenario, ledger: &mut Ledger) {
        let world = self.scheduler.world();
        let given: FxHashSet<WorkloadId> = scenario.workloads.iter().map(|it| it.id).collect();
        let replaced: FxHashSet<PodId> =
            scenario.workloads.iter().flat_map(|it| own_pods(it, world)).collect();
        replaced.iter().for_each(|pod| self.scheduler.remove_pod(*pod));

        for (origin, pods) in waiting_pods(scenario, &replaced, world) {
            let mut admitted = Admitted::recreated(&world.cluster.pods[pods[0]], &world.cluster);
            admitted.count = pods.len() as u32;
            if origin == Origin::Displaced {
                pods.iter().for_each(|pod| self.scheduler.remove_pod(*pod));
                admitted = admitted.created_anew();
            }
            self.push(admitted, pods, origin, ledger);
        }
        // An edit drops a pod whose template names its node; scaling makes up for it by itself.
        for displaced in scenario.displaced.iter().filter(|it| it.fate == Fate::Pinned) {
            let id = displaced.pod.workload;
            if !given.contains(&id) && !scenario.scaled.contains(&id) {
                let again = Admitted::recreated(&displaced.pod, &world.cluster);
                self.push(again, Vec::new(), Origin::Displaced, ledger);
            }
        }
        let scaled = scenario.scaled.iter().filter(|id| !given.contains(id));
        for workload in scaled.filter_map(|id| world.cluster.workloads.get(id)) {
            self.push_all(workload, missing_replicas(workload, world), Origin::Scaled, ledger);
        }
        let batches = |it: &Arc<Workload>| Ok(Demand::of_workload(it, world)?.into_batches(world));
        let batches: Vec<_> = scenario.workloads.par_iter().map(batches).collect();
        for (workload, batches) in scenario.workloads.iter().zip(batches) {
            self.push_all(workload, batches, Origin::Given, ledger);
        }
    }

    fn push(&mut self, pods: Admitted, ids: Vec<PodId>, origin: Origin, ledger: &mut Ledger) {
        let result = self.result_for(pods.pod().workload, origin, ledger);
        ledger.of_entry.push(result);
        self.queue.push(pods, ids);
    }

    fn push_all(
        &mut self,
        workload: &Workload,
        batches: Result<Vec<Admitted>, Refusal>,
        origin: Origin,
        ledger: &mut Ledger,
    ) {
        let result = self.result_for(workload.id, origin, ledger);
        match batches {
            Ok(batches) => {
                batches.into_iter().for_each(|batch| self.push(batch, Vec::new(), origin, ledger));
            }
            Err(refusal) => {
                let world = self.scheduler.world();
                let kept =
                    if origin == Origin::Scaled { alive(workload, world).count() } else { 0 };
                let count = workload.replica_count().saturating_sub(kept as u32);
                self.results[result].wanted += count;
                self.results[result]
                    .stuck
                    .extend((count > 0).then(|| Stuck::refused(count, refusal)));
            }
        }
    }
}

/// The cluster's pods that have no node, in runs that are alike: the longest Pending first, the displaced last.
fn waiting_pods(
    scenario: &Scenario,
    replaced: &FxHashSet<PodId>,
    world: &World,
) -> Vec<(Origin, Vec<PodId>)> {
    let pods = &world.cluster.pods;
    let displaced: FxHashSet<ObjectId> = scenario.displaced.iter().map(|it| it.pod.id).collect();
    let waiting = pods.iter().positions(|pod| pod.node.is_none() && !pod.is_terminating());
    let waiting = waiting.filter(|id| !replaced.contains(id)).sorted_by_key(|id| {
        let is_displaced = displaced.contains(&pods[*id].id);
        (is_displaced, pods[*id].start_time.filter(|_| !is_displaced))
    });
    let origin = |pod: &Pod| match pod {
        _ if scenario.scaled.contains(&pod.workload) => Origin::Scaled,
        _ if displaced.contains(&pod.id) => Origin::Displaced,
        _ => Origin::Pending,
    };
    let runs = waiting.chunk_by(|id| (origin(&pods[*id]), pods[*id].likeness()));
    runs.into_iter().map(|((origin, _), run)| (origin, run.collect())).collect()
}

pub(super) fn alive<'w>(
    workload: &Workload,
    world: &'w World,
) -> impl Iterator<Item = &'w Pod> + use<'w> {
    world.pods_of(workload.id).map(|(_, pod)| pod).filter(|pod| !pod.is_terminating())
}

/// A StatefulSet lacks particular ordinals; any other workload lacks a number of pods.
fn missing_replicas(workload: &Workload, world: &World) -> Result<Vec<Admitted>, Refusal> {
    let admitted = admit(workload, world)?;
    let existing: FxHashSet<ObjectId> = alive(workload, world).map(|pod| pod.id).collect();
    let missing = admitted.count.saturating_sub(existing.len() as u32);
    if !admitted.replicas_differ() {
        return Ok(vec![admitted.after(0, missing)]);
    }
    let is_missing = |it: &u32| !existing.contains(&admitted.replica(*it, &world.cluster).pod.id);
    let ordinals = (0..admitted.count).filter(is_missing).take(missing as usize);
    let runs = ordinals.map(|ordinal| (ordinal, 1)).coalesce(|(first, count), next| {
        if first + count == next.0 { Ok((first, count + 1)) } else { Err(((first, count), next)) }
    });
    Ok(runs.map(|(first, count)| admitted.after(first, count)).collect())
}
