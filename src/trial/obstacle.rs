//! What keeps a workload off some nodes, in a few words.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::words::domain;
use super::{Trial, landing, volumes};
use crate::admit::pod::IncomingPod;
use crate::model::profile::Profile;
use crate::model::{Node, Pod, Taint};
use crate::policy::noise::Noise;
use crate::sim::{
    Eligibility, NodeId, NodeSet, Reason, Scheduler, TieBreak, World, is_tolerated, quantity_of,
};

/// Enough nodes to find the commonest reason.
const SAMPLE: usize = 48;

/// Why the first replica that is left over finds no node. `lost` are the nodes that it was eligible for and is no longer.
pub fn of_left_over(trial: &Trial, lost: &NodeSet, extra_replicas: u32) -> Option<String> {
    let admitted = trial.admitted()?;
    if let Some(name) = admitted.pod().node.filter(|name| trial.world.nodes.named(*name).is_none())
    {
        return Some(format!("needs node {name}, which does not exist"));
    }
    let more = admitted.after(0, admitted.count.saturating_add(extra_replicas));
    let (scheduler, run) = landing::run(trial, &more, |_| {});
    let replica = run.stuck.map_or(0, |(replica, _)| replica);
    of_pod(trial, &scheduler, &admitted.replica(replica, &trial.world.cluster), lost)
}

/// What the nodes that come closest hold against one pod.
pub fn of_pod(
    trial: &Trial,
    scheduler: &Scheduler,
    incoming: &IncomingPod,
    lost: &NodeSet,
) -> Option<String> {
    let (world, noise) = (&trial.world, &trial.case.worlds.policy.noise);
    if let Some(reason) = volumes::in_the_way(incoming, world).filter(|_| lost.is_clear()) {
        return Some(reason);
    }
    let profile = world.profile_for(&incoming.pod.spec).unwrap_or(Profile::with_taint_filter());
    let eligibility = Eligibility::of(incoming, profile, world, noise);
    let Eligibility { nodes, matching, tolerated, reaching_volumes, .. } = &eligibility;
    let suited = matching & tolerated;
    let closest = [
        lost & reaching_volumes,
        nodes.clone(),
        &suited & reaching_volumes,
        suited,
        matching & reaching_volumes,
        matching.clone(),
        tolerated.clone(),
    ];
    let nodes =
        closest.into_iter().find(|nodes| !nodes.is_clear()).unwrap_or_else(|| world.nodes.all());
    commonest(scheduler, incoming, &nodes, noise)
}

/// As `of_pod`, among the nodes that this simulation has left open.
pub fn where_it_may_go(
    scheduler: &Scheduler,
    incoming: &IncomingPod,
    noise: &Noise,
) -> Option<String> {
    let (world, open) = (scheduler.world(), scheduler.nodes_in_use());
    let eligibility =
        Eligibility::of(incoming, world.profile_for(&incoming.pod.spec)?, world, noise);
    let closest = [
        &eligibility.nodes & &open,
        &(&eligibility.matching & &eligibility.tolerated) & &open,
        open,
    ];
    commonest(scheduler, incoming, closest.iter().find(|nodes| !nodes.is_clear())?, noise)
}

/// Why these nodes are not eligible.
pub fn on_nodes(trial: &Trial, nodes: &NodeSet) -> Option<String> {
    if let Some(taint) = only_fence(trial, nodes) {
        return Some(format!("does not tolerate {taint}"));
    }
    let mut scheduler = Scheduler::new(&trial.world, TieBreak::Apart);
    trial.prepare(&mut scheduler);
    scheduler.ignore_load();
    commonest(
        &scheduler,
        &trial.admitted()?.replica(0, &trial.world.cluster),
        nodes,
        &trial.case.worlds.policy.noise,
    )
}

/// The usual reason, for which no filter need run: the pod selects the nodes, and one taint keeps it off them all.
fn only_fence<'t>(trial: &'t Trial, nodes: &NodeSet) -> Option<&'t Taint> {
    let (pod, eligibility) = (trial.pod()?, trial.eligibility()?);
    let fences = trial.world.nodes.taints.iter().filter(|(taint, tainted)| {
        taint.is_hard() && !tainted.is_disjoint(nodes) && !is_tolerated(taint, &pod.spec)
    });
    let (taint, _) = fences.exactly_one().ok()?;
    (nodes.is_subset(&eligibility.matching) && nodes.is_disjoint(&eligibility.tolerated))
        .then_some(taint)
}

/// What most of these nodes hold against the pod.
pub fn commonest(
    scheduler: &Scheduler,
    incoming: &IncomingPod,
    nodes: &NodeSet,
    noise: &Noise,
) -> Option<String> {
    let lasts = |reason: &&Reason| {
        !matches!(reason, Reason::Cordoned)
            && !matches!(reason, Reason::Taint(taint) if noise.is_transient(taint))
    };
    let step = nodes.count_ones(..).div_ceil(SAMPLE).max(1);
    let answers = scheduler.reasons_on(incoming, nodes.ones().step_by(step));
    // The phrase for node affinity depends on the node's labels; the others, on the reasons alone.
    let mut alike: Vec<(usize, NodeId, Vec<Reason>)> = Vec::new();
    for (node, reasons) in answers {
        let known = alike.iter_mut().find(|(.., known)| *known == reasons);
        match known.filter(|_| !reasons.contains(&Reason::NodeAffinity)) {
            Some((length, ..)) => *length += 1,
            None => alike.push((1, node, reasons)),
        }
    }
    let mut counts = BTreeMap::<_, usize>::new();
    for (length, node, reasons) in alike {
        // A node that the pod does not select says nothing by its taints.
        let unselected = reasons.iter().find(|reason| **reason == Reason::NodeAffinity);
        if let Some(reason) = unselected.or_else(|| reasons.iter().find(lasts)).or(reasons.first())
        {
            *counts.entry(phrase(reason, node, &incoming.pod, scheduler.world())).or_default() +=
                length;
        }
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(phrase, _)| phrase)
}

pub fn phrase(reason: &Reason, node: NodeId, pod: &Pod, world: &World) -> String {
    match reason {
        Reason::Cordoned => "its nodes are cordoned".to_owned(),
        Reason::Taint(taint) => format!("does not tolerate {taint}"),
        Reason::NodeAffinity => {
            format!("needs {}", unmet_selection(pod, world.nodes.get(node)))
        }
        Reason::AddedAffinity => "its profile's addedAffinity rules the nodes out".to_owned(),
        Reason::PortTaken(port) => format!("host port {} is taken", port.port),
        Reason::Insufficient { resource, .. } if *resource == "pods" => {
            "the nodes take no more pods".to_owned()
        }
        &Reason::Insufficient { resource, requested, allocatable, .. }
            if requested > allocatable =>
        {
            format!(
                "requests {} {resource}, the nodes offer {}",
                quantity_of(resource, requested),
                quantity_of(resource, allocatable)
            )
        }
        &Reason::Insufficient { resource, requested, .. } => {
            format!("no room for {} {resource}", quantity_of(resource, requested))
        }
        Reason::VolumeAffinity { claim } | Reason::VolumeZone { claim } => {
            volumes::volume_reach(pod, *claim, world)
        }
        Reason::NoVolumeToBind { claim } | Reason::NoStorageCapacity { claim } => {
            format!("no volume can be had for {claim}")
        }
        Reason::SpreadKeyMissing(key) => format!("spreads over {key}, which the nodes lack"),
        Reason::Skew { key, max_skew, .. } => {
            format!("its spread by {} would pass maxSkew {max_skew}", domain(*key))
        }
        Reason::PodAffinity { key } => {
            format!("its pod affinity finds no pod in any {}", domain(*key))
        }
        Reason::PodAntiAffinity { key } => {
            format!("its anti-affinity leaves no {} free", domain(*key))
        }
        Reason::ExistingAntiAffinity { key } => {
            format!("other pods' anti-affinity leaves no {} free", domain(*key))
        }
        Reason::NoDevices(shortage) => shortage.gist(),
        Reason::DevicesElsewhere { claim } => {
            format!("no eligible node reaches the devices of claim {claim}")
        }
        Reason::Error(text) => format!("the scheduler fails on {text}"),
        other => other.message(&world.behaviour).into_owned(),
    }
}

/// The first thing that the pod selects and the node is not.
fn unmet_selection(pod: &Pod, node: &Node) -> String {
    let terms = pod.spec.node_affinity.required.iter().flatten();
    let unmet = pod.spec.unmet_by(&node.labels).next();
    unmet.map_or_else(|| terms.format(" or ").to_string(), |test| test.to_string())
}

/// Joins an effect and its reason, if one is known.
pub fn because(effect: String, reason: Option<String>) -> String {
    reason.map_or_else(|| effect.clone(), |reason| format!("{effect}; {reason}"))
}

/// Why no scheduler takes a pod with this `schedulerName`.
pub fn unserved(name: crate::model::Sym, world: &World) -> String {
    match world.cluster.backends.why_down(crate::model::Backend::Scheduler(name)) {
        Some(why) => format!("scheduler {name} does not run: {why}"),
        None => format!("no scheduler has the profile {name}"),
    }
}
