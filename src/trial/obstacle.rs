//! What keeps a workload off some nodes, in a few words.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Trial;
use super::landing;
use crate::model::well_known::{HOSTNAME, ZONE};
use crate::model::{Node, Pod, Selector, Sym};
use crate::sim::{NodeId, NodeSet, Reason, Scheduler, TieBreak, quantity_of};

/// Enough nodes to find the commonest reason.
const SAMPLE: usize = 48;

/// Why the first replica that is left over finds no node. `lost` are the nodes that it was eligible for and is no longer.
pub fn of_left_over(trial: &Trial, lost: &NodeSet, extra_replicas: u32) -> Option<String> {
    let (admitted, eligibility) = (trial.admitted()?, trial.eligibility()?);
    if let Some(name) = admitted.pod().node.filter(|name| trial.world.nodes.named(*name).is_none())
    {
        return Some(format!("needs node {name}, which does not exist"));
    }
    let closest = [
        lost.clone(),
        eligibility.nodes.clone(),
        &eligibility.matching & &eligibility.tolerated,
        eligibility.matching.clone(),
    ];
    let nodes = closest
        .into_iter()
        .find(|nodes| !nodes.is_clear())
        .unwrap_or_else(|| trial.world.nodes.all());
    let (scheduler, run) = landing::run(
        trial,
        &admitted.after(0, admitted.count.saturating_add(extra_replicas)),
        |_| {},
    );
    let replica = run.stuck.map_or(0, |(replica, _)| replica);
    commonest(trial, &scheduler, replica, &nodes)
}

/// Why these nodes are not eligible.
pub fn on_nodes(trial: &Trial, nodes: &NodeSet) -> Option<String> {
    let mut scheduler = Scheduler::new(&trial.world, TieBreak::Apart);
    trial.prepare(&mut scheduler);
    scheduler.ignore_load();
    commonest(trial, &scheduler, 0, nodes)
}

fn commonest(
    trial: &Trial,
    scheduler: &Scheduler,
    replica: u32,
    nodes: &NodeSet,
) -> Option<String> {
    let incoming = trial.admitted()?.replica(replica, &trial.world.cluster);
    let noise = &trial.case.worlds.policy.noise;
    let lasts = |reason: &&Reason| {
        !matches!(reason, Reason::Cordoned)
            && !matches!(reason, Reason::Taint(taint) if noise.is_transient(taint))
    };
    let step = nodes.count_ones(..).div_ceil(SAMPLE).max(1);
    let answers = scheduler.reasons_on(&incoming, nodes.ones().step_by(step));
    // The phrase for node affinity depends on the node's labels; the others, on the reasons alone.
    let runs =
        answers.dedup_by_with_count(|a, b| a.1 == b.1 && !a.1.contains(&Reason::NodeAffinity));
    let mut counts = BTreeMap::<_, usize>::new();
    for (length, (node, reasons)) in runs {
        if let Some(reason) = reasons.iter().find(lasts).or(reasons.first()) {
            *counts.entry(phrase(reason, node, &incoming.pod, trial)).or_default() += length;
        }
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(phrase, _)| phrase)
}

pub fn phrase(reason: &Reason, node: NodeId, pod: &Pod, trial: &Trial) -> String {
    match reason {
        Reason::Cordoned => "its nodes are cordoned".to_owned(),
        Reason::Taint(taint) => format!("does not tolerate {taint}"),
        Reason::NodeAffinity => {
            format!("needs {}", unmet_selection(pod, trial.world.nodes.get(node)))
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
            format!("no eligible node reaches the volume of {claim}")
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
        other => other.message(&trial.world.behaviour).into_owned(),
    }
}

/// The first thing that the pod selects and the node is not.
fn unmet_selection(pod: &Pod, node: &Node) -> String {
    let selector = Selector::from_labels(&pod.spec.node_selector);
    let terms = pod.spec.node_affinity.required.iter().flatten();
    let mut tests = selector
        .requirements()
        .iter()
        .chain(terms.clone().flat_map(|term| term.labels.requirements()));
    let unmet = tests.find(|test| !test.accepts(node.labels.get(test.key)));
    unmet.map_or_else(|| terms.format(" or ").to_string(), ToString::to_string)
}

fn domain(key: Sym) -> &'static str {
    match key {
        _ if key == *HOSTNAME => "node",
        _ if key == *ZONE => "zone",
        _ => key.as_str(),
    }
}

/// Joins an effect and its reason, if one is known.
pub fn because(effect: String, reason: Option<String>) -> String {
    reason.map_or_else(|| effect.clone(), |reason| format!("{effect}; {reason}"))
}
