//! Workloads that do not run yet are placed together, and then count as load like any other.
//!
//! Those that the baseline has go first and by its rules, as if they had been running all along.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use super::demand::daemon_nodes;
use super::worlds::Worlds;
use crate::admit::pod::{Admitted, Injected, Revision};
use crate::drift::Drift;
use crate::model::{Field, Pod, Sym, Workload, WorkloadKind};
use crate::sim::{Eligibility, Obstacle, PodId, Scheduler, TieBreak, World};

/// Their pods, bound to real nodes. One that fits only by preempting, or not at all, is left out.
pub fn place(worlds: &Worlds, references: &[Arc<Workload>]) -> Vec<Pod> {
    let waiting = references.iter().filter(|workload| {
        let is_due =
            !matches!(workload.id.class(), WorkloadKind::CronJob | WorkloadKind::StaticPod);
        // In a cluster that is known with its pods, an old workload without any has had its chance.
        let mut drifts = worlds.own_drifts(workload).iter();
        let is_new = workload.origin.is_some()
            || worlds.current.cluster.pods.is_empty()
            || drifts.any(|drift| worlds.drifts[*drift].is_added_workload());
        is_due && is_new && worlds.running(workload.id).next().is_none()
    });
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for workload in waiting {
        match worlds.template(workload, &worlds.all) {
            Some(former) => old.push(former),
            None => new.push(workload.clone()),
        }
    }
    let mut pods = Vec::new();
    if old.len() + new.len() > 0 && references.len() > 1 {
        place_in(&worlds.get(&worlds.all), &old, worlds, &mut pods);
        place_in(&worlds.current, &new, worlds, &mut pods);
    }
    pods
}

fn place_in(world: &World, workloads: &[Arc<Workload>], worlds: &Worlds, pods: &mut Vec<Pod>) {
    let mut scheduler = Scheduler::new(world, TieBreak::Apart).without_preemption();
    world.nodes.restored.ones().for_each(|node| scheduler.close(node));
    for pod in pods.iter() {
        pod.node
            .and_then(|name| world.nodes.named(name))
            .map(|node| scheduler.assume_pod(&Arc::new(pod.clone()), node));
    }
    let admitted = workloads
        .iter()
        .filter_map(|workload| world.admit(workload, Revision::Next, &Injected::default()).ok());
    let (daemons, mut queue): (Vec<_>, Vec<_>) = (admitted
        .sorted_by_key(|admitted| (Reverse(admitted.pod().priority()), admitted.pod().workload)))
    .partition(|admitted| admitted.pod().workload.class() == WorkloadKind::DaemonSet);
    let mut seated =
        daemons.iter().flat_map(|daemon| cover(daemon, &mut scheduler, worlds)).collect_vec();
    // One that waits for another's pods gets its turn again after those are placed.
    loop {
        let before = seated.len();
        queue.retain_mut(|admitted| {
            let placements = scheduler.place(admitted).placements;
            let placed = placements.len() as u32;
            seated
                .extend(placements.into_iter().map(|placement| (placement.pod_id, placement.node)));
            *admitted = admitted.after(placed, admitted.count - placed);
            admitted.count > 0 && !admitted.pod().spec.pod_affinity.required.is_empty()
        });
        if queue.is_empty() || seated.len() == before {
            break;
        }
    }
    let bound = |(pod_id, node)| Pod {
        node: Some(world.nodes.get(node).name),
        ..scheduler.pod(pod_id).clone()
    };
    pods.extend(seated.into_iter().map(bound));
}

/// Where the pods that lost their nodes would go, by index, if there is no room for all of them. Each
/// workload alone may fit in the room that is left, and so pass.
pub fn seats_of_displaced(worlds: &Worlds) -> Vec<(PodId, Sym)> {
    let (world, pods) = (&*worlds.current, &worlds.current.cluster.pods);
    let takes_nodes = |drift: &Drift| {
        !drift.is_state
            && (matches!(drift.field, Field::Drained | Field::Size) || drift.is_removed_pool())
    };
    if !worlds.drifts.iter().any(takes_nodes) {
        return Vec::new();
    }
    let is_displaced = |pod: &Pod| {
        pod.node.is_none()
            && pod.daemon_node.is_none()
            && !pod.is_terminating()
            && !world.cluster.stranding.workloads.contains_key(&pod.workload)
    };
    let displaced =
        pods.iter().positions(is_displaced).sorted_by_key(|id| Reverse(pods[*id].priority()));
    let mut scheduler = Scheduler::new(world, TieBreak::Apart).without_preemption();
    let (mut seats, mut is_short) = (Vec::new(), false);
    for (_, alike) in &displaced.chunk_by(|id| pods[*id].likeness()) {
        let alike = alike.collect_vec();
        let mut admitted = Admitted::recreated(&pods[alike[0]], &world.cluster);
        admitted.count = alike.len() as u32;
        let run = scheduler.place(&admitted);
        is_short |= matches!(run.stuck, Some((_, Obstacle::NoNode)));
        seats.extend(
            run.placements
                .iter()
                .map(|it| (alike[it.replica as usize], world.nodes.get(it.node).name)),
        );
    }
    if is_short { seats } else { Vec::new() }
}

/// Brings back the pods of a workload that is gone, for one that must run beside them.
pub fn bring_back(removed: &Workload, scheduler: &mut Scheduler, worlds: &Worlds) {
    match scheduler.world().admit(removed, Revision::Next, &Injected::default()) {
        Ok(admitted) if removed.is_daemon_set() => drop(cover(&admitted, scheduler, worlds)),
        Ok(admitted) => drop(scheduler.place(&admitted)),
        Err(_) => {}
    }
}

/// Gives each node that has room a pod of the DaemonSet, and returns those with their nodes.
pub fn cover(daemon: &Admitted, scheduler: &mut Scheduler, worlds: &Worlds) -> Vec<(usize, usize)> {
    let (world, incoming) = (scheduler.world(), daemon.shared());
    let Some(profile) = world.profile_for(&incoming.pod.spec) else { return Vec::new() };
    let mut nodes =
        daemon_nodes(&Eligibility::of(incoming, profile, world, &worlds.policy.noise), world);
    scheduler
        .try_on_each(incoming, &nodes)
        .stuck
        .into_iter()
        .for_each(|(node, _)| nodes.remove(node));
    nodes.ones().map(|node| (scheduler.assume_pod(&incoming.pod, node), node)).collect()
}
