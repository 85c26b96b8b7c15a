//! Tries the loss of each node, each zone and all spot machines, and keeps the worst of each sort for each workload.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Fate, Risk, Tried, is_meant_to_keep_running};
use crate::audit::{Emphasis, Finding, Rule, count};
use crate::model::Workload;
use crate::trial::loss::{Extent, Hit, Loss, Want};
use crate::trial::obstacle::because;
use crate::trial::worlds::Worlds;

/// The losses that tell workloads apart, and a finding for each that would take the whole cluster.
pub fn to_try(worlds: &Worlds) -> (Vec<Loss>, Vec<Finding>) {
    let world = &*worlds.current;
    let nodes = world.nodes.count();
    let note = |rule, message: String, cure| {
        let finding = Finding { emphasis: Emphasis::Expected, ..Finding::general(rule, message) };
        finding.with_risk(Fate::StaysDown, None, cure)
    };
    if nodes <= 1 {
        let message = format!("the cluster has {}, so all goes with it", count(nodes, "node"));
        return (Vec::new(), vec![note(Rule::NodeLoss, message, "add a node")]);
    }
    let mut losses = (0..nodes).map(|node| Loss::of_node(node, world)).collect_vec();
    let mut said_once = Vec::new();
    let zones = Loss::of_each_zone(world);
    match &zones[..] {
        [] => said_once.push(note(
            Rule::ZoneLoss,
            "no node has a zone, so no such loss was tried".to_owned(),
            "label the nodes with topology.kubernetes.io/zone, if they can fail apart",
        )),
        [only] => {
            let message =
                format!("the cluster has a single zone, so all goes with {}", only.extent);
            said_once.push(note(Rule::ZoneLoss, message, "add nodes in a second zone"));
        }
        _ => losses.extend(zones),
    }
    match Loss::of_spot_machines(world, &worlds.policy.noise) {
        Some(all) if all.nodes.len() == nodes => {
            let message = "every node is a spot machine, so all may go at once".to_owned();
            let cure = "run some on-demand nodes";
            said_once.push(Finding::general(Rule::SpotLoss, message).with_risk(
                Fate::StaysDown,
                None,
                cure,
            ));
        }
        spot => losses.extend(spot),
    }
    (losses, said_once)
}

pub fn play(
    losses: &[Loss],
    worlds: &Worlds,
    progress: &(dyn Fn() + Sync),
) -> (Vec<Finding>, Vec<Tried>) {
    let (world, provisioner) = (&*worlds.current, worlds.provisioner(&worlds.only([])));
    let subjects = worlds.scenario.subjects.iter().filter(|workload| {
        let pod = world.pods_of(workload.id).next();
        pod.is_some_and(|(_, pod)| is_meant_to_keep_running(workload, pod.priority()))
    });
    let subjects: FxHashMap<_, _> = subjects.map(|workload| (workload.id, &**workload)).collect();
    // The large losses take longest, so they start first.
    let played = losses.iter().rev().par_bridge().map(|loss| {
        let mut aftermath = loss.play(world, Some(&provisioner), &worlds.policy.noise);
        aftermath.hits.retain(|hit| {
            fate_of(hit, loss.extent).is_some() && subjects.contains_key(&hit.workload)
        });
        aftermath.hits.shrink_to_fit();
        progress();
        (loss, aftermath)
    });

    let (mut worst, mut tried) = (BTreeMap::<_, (_, Extent, Hit)>::new(), BTreeMap::new());
    for (loss, aftermath) in played.collect::<Vec<_>>() {
        let (extent, rule) = (loss.extent, rule_of(loss.extent));
        let of_rule = tried.entry(rule).or_insert(Tried { rule, count: 0, launched: 0 });
        of_rule.count += if extent == Extent::Spot { loss.nodes.len() } else { 1 };
        of_rule.launched = of_rule.launched.max(aftermath.launched);
        for hit in aftermath.hits {
            let rank = (fate_of(&hit, extent), std::cmp::Reverse(hit.short), extent.to_string());
            if worst.get(&(rule, hit.workload)).is_none_or(|(known, ..)| rank < *known) {
                worst.insert((rule, hit.workload), (rank, extent, hit));
            }
        }
    }
    let findings = worst
        .into_values()
        .filter_map(|(_, extent, hit)| finding(subjects[&hit.workload], extent, hit));
    (findings.collect(), tried.into_values().collect())
}

fn rule_of(extent: Extent) -> Rule {
    match extent {
        Extent::Node(_) => Rule::NodeLoss,
        Extent::Zone(_) => Rule::ZoneLoss,
        Extent::Spot => Rule::SpotLoss,
    }
}

/// Nothing for a workload that keeps a pod and gets the others back.
fn fate_of(hit: &Hit, extent: Extent) -> Option<Fate> {
    // Any loss takes a bare pod for good, which need be said only once.
    if matches!(hit.want, Some((Want::Controller, _))) && !matches!(extent, Extent::Node(_)) {
        return None;
    }
    if hit.short >= hit.running {
        Some(Fate::StaysDown)
    } else if hit.gone == hit.running {
        Some(if hit.running > 1 { Fate::GoesDark } else { Fate::Restarts })
    } else {
        (hit.short > 0).then_some(Fate::RunsShort)
    }
}

fn finding(workload: &Workload, extent: Extent, hit: Hit) -> Option<Finding> {
    let fate = fate_of(&hit, extent)?;
    let (running, left) = (hit.running, hit.running.saturating_sub(hit.short));
    let effect = match fate {
        Fate::StaysDown => format!("has no pod without {extent}, and gets none back"),
        Fate::GoesDark if hit.short == 0 => {
            format!("all {running} replicas go with {extent}, and come back elsewhere")
        }
        Fate::GoesDark => {
            format!("all {running} replicas go with {extent}, and only {left} can come back")
        }
        Fate::Restarts => format!("its one replica goes with {extent}, and comes back elsewhere"),
        Fate::RunsShort | Fate::Blocked => {
            format!("runs {left} of {running} replicas without {extent}")
        }
    };
    let (want, reason) = hit.want.unzip();
    let place = match extent {
        Extent::Node(name) | Extent::Zone(name) => Some(name.to_string()),
        Extent::Spot => None,
    };
    Some(Finding {
        emphasis: Emphasis::expected_if(fate > Fate::GoesDark),
        risk: Some(Box::new(Risk {
            fate,
            place,
            reason: reason.clone(),
            cure: cure(fate, want, extent),
        })),
        ..Finding::about(workload, rule_of(extent), because(effect, reason))
    })
}

fn cure(fate: Fate, want: Option<Want>, extent: Extent) -> &'static str {
    match (want, extent) {
        (Some(Want::Controller), _) => "run it under a Deployment or a StatefulSet",
        (Some(Want::Admission), _) => "raise the quota that refuses its new pods",
        (Some(Want::Volume), _) if fate == Fate::RunsShort => {
            "none is needed if it can work with the replicas that are left"
        }
        (Some(Want::Volume), Extent::Zone(_)) => {
            "keep a replica in another zone, or use a disk that spans zones"
        }
        (Some(Want::Volume), _) => {
            "keep a replica on another node, or use a disk that other nodes can attach"
        }
        (Some(Want::SuitableNode), Extent::Node(_)) => "give it a second node that it may use",
        (Some(Want::SuitableNode), Extent::Zone(_)) => {
            "give it nodes that it may use in a second zone"
        }
        (Some(Want::SuitableNode), Extent::Spot) => {
            "let it use on-demand nodes too, and only prefer spot"
        }
        (Some(Want::Room), Extent::Node(_)) => {
            "keep a spare node for it, or let an autoscaler add one"
        }
        (Some(Want::Room), Extent::Zone(_)) => {
            "keep spare nodes in the other zones, or let an autoscaler add them"
        }
        (Some(Want::Room), Extent::Spot) => {
            "keep spare on-demand nodes, or let an autoscaler add them"
        }
        (None, _) if fate == Fate::Restarts => {
            "run a second replica, if a restart is too long a gap"
        }
        (None, Extent::Node(_)) => {
            "add a topology spread constraint on kubernetes.io/hostname, and restart it"
        }
        (None, Extent::Zone(_)) => {
            "add a topology spread constraint on topology.kubernetes.io/zone, and restart it"
        }
        (None, Extent::Spot) => {
            "keep a replica on an on-demand node, with a spread constraint on the capacity type"
        }
    }
}
