//! What an autoscaler could still do for a pod that today's nodes turn down.

use std::sync::Arc;

use super::Trial;
use crate::admit::pod::IncomingPod;
use crate::model::{NodeTerm, Operator, Pod, PodSpec, Requirement, Selector, Sym};
use crate::policy::noise::LabelClass;
use crate::sim::{Eligibility, Reason, Scheduler};

/// Whether a new node like one in an elastic pool would take the pod.
pub fn would_make_room(trial: &Trial, scheduler: &Scheduler, incoming: &IncomingPod) -> bool {
    let (nodes, noise) = (&trial.world.nodes, &trial.case.worlds.policy.noise);
    let is_about_room = |reason: &Reason| match reason {
        Reason::Insufficient { .. }
        | Reason::PortTaken(_)
        | Reason::VolumeLimit { .. }
        | Reason::Cordoned => true,
        Reason::Taint(taint) => noise.is_transient(taint),
        Reason::Skew { key, .. }
        | Reason::PodAntiAffinity { key }
        | Reason::ExistingAntiAffinity { key } => noise.class_of(*key) == LabelClass::Machine,
        // The pool picks its zones, so it can go where a volume is.
        Reason::VolumeAffinity { .. } | Reason::VolumeZone { .. } => true,
        _ => false,
    };
    let candidates = &trial.eligible() & &nodes.elastic;
    let mut answers = scheduler.reasons_on(incoming, candidates.ones());
    answers.any(|(_, reasons)| reasons.iter().all(is_about_room))
        || (trial.eligible().is_clear() && could_provide_nodes(trial))
}

/// For a pod with no eligible node: whether it asks only for what an elastic pool is free to choose,
/// or for an elastic pool that is empty now.
pub fn could_provide_nodes(trial: &Trial) -> bool {
    let (worlds, nodes) = (trial.case.worlds, &trial.world.nodes);
    let Some((incoming, profile)) = trial
        .admitted()
        .and_then(|it| Some((it.shared(), trial.world.profile_for(&it.pod().spec)?)))
    else {
        return false;
    };
    // With pods that wait and none that runs, the autoscaler has had its chance.
    let id = trial.case.workload.id;
    let is_waiting = worlds.current.pods_of(id).any(|(_, pod)| pod.node.is_none());
    if is_waiting && worlds.running(id).next().is_none() {
        return false;
    }
    let (spec, noise) = (&incoming.pod.spec, &worlds.policy.noise);
    let selector = Selector::from_labels(&spec.node_selector);
    let terms = spec.node_affinity.required.iter().flatten().map(|term| &term.labels);
    let names_empty_pool = |test: &Requirement| {
        let is_empty_and_elastic = |pool: &Sym| {
            (test.key.starts_with("karpenter.sh/") || worlds.policy.is_elastic(*pool))
                && nodes.label(test.key).domain_named(*pool).is_none()
        };
        let names_a_pool = noise.class_of(test.key) == LabelClass::Name
            || worlds.policy.pool_labels.contains(&test.key);
        test.operator == Operator::In
            && names_a_pool
            && test.values.iter().any(is_empty_and_elastic)
    };
    if terms.chain([&selector]).flat_map(Selector::requirements).any(names_empty_pool) {
        return true;
    }
    let is_chosen =
        |key: Sym| matches!(noise.class_of(key), LabelClass::Instance | LabelClass::Zone);
    let mut relaxed = PodSpec {
        node_selector: spec.node_selector.iter().filter(|(key, _)| !is_chosen(*key)).collect(),
        ..(**spec).clone()
    };
    if let Some(terms) = &mut relaxed.node_affinity.required {
        for term in terms.iter_mut() {
            term.labels = term
                .labels
                .requirements()
                .iter()
                .filter(|test| !is_chosen(test.key))
                .cloned()
                .collect();
        }
        if terms.iter().any(NodeTerm::is_empty) {
            relaxed.node_affinity.required = None;
        }
    }
    let pod = Arc::new(Pod {
        spec: Arc::new(relaxed),
        volumes: Arc::default(),
        ..(*incoming.pod).clone()
    });
    let eligibility =
        Eligibility::of(&IncomingPod { pod, ..incoming.clone() }, profile, &trial.world, noise);
    !eligibility.nodes.is_disjoint(&nodes.elastic)
}
