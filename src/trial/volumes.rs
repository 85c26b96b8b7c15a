//! When it is a volume that keeps a pod from running, which one, and why.

use std::sync::Arc;

use itertools::Itertools;

use super::words::{domain, either};
use crate::admit::pod::IncomingPod;
use crate::model::node_labels::canonical;
use crate::model::well_known::{BETA_ZONE, ZONE};
use crate::model::{Claim, Cluster, Kind, NodeTerm, ObjectId, Pod, Requirement, Sym};
use crate::sim::{Eligibility, World};

/// The reason, if a volume rules out every node that the pod could otherwise use.
pub fn in_the_way(incoming: &IncomingPod, world: &World) -> Option<String> {
    let mut claims = incoming.pod.claims();
    let unbound = claims.find_map(|id| {
        let planned = incoming.new_claims.iter().find(|new| new.0 == id).map(|new| &new.1);
        never_bound(id.name, planned.or(world.cluster.storage.claims.get(&id))?, &world.cluster)
    });
    unbound.or_else(|| out_of_reach(incoming, world))
}

/// A bound volume that reaches no node which suits the pod and takes new pods.
pub fn out_of_reach(incoming: &IncomingPod, world: &World) -> Option<String> {
    let profile = world.profile_for(&incoming.pod.spec)?;
    let cordoned = &world.nodes.cordoned;
    incoming.pod.volumes.iter().find_map(|volume| {
        let mut alone = incoming.clone();
        Arc::make_mut(&mut alone.pod).volumes = [volume.clone()].into();
        let Eligibility { matching, allowed, reaching_volumes, .. } =
            Eligibility::with_every_taint(&alone, profile, world);
        let suitable = &matching & &allowed;
        let reached = &suitable & &reaching_volumes;
        let there = if !reaching_volumes.is_full() && reaching_volumes.is_subset(cordoned) {
            "no node takes pods"
        } else if reached != suitable && reached.is_subset(cordoned) {
            "no node is left that it may use"
        } else {
            return None;
        };
        let claim = incoming.pod.claim_of(volume)?;
        Some(format!("{}, where {there}", volume_reach(&incoming.pod, claim.name, world)))
    })
}

/// Why nothing will give the claim a volume, wherever its pod goes.
fn never_bound(name: Sym, claim: &Claim, cluster: &Cluster) -> Option<String> {
    if claim.volume_name.is_some() || !cluster.coverage.holds_all(Kind::StorageClass) {
        return None;
    }
    let could_bind = |class: Option<Sym>| {
        cluster.storage.volumes.values().any(|volume| volume.available && volume.class == class)
    };
    let classes = &cluster.storage_classes;
    let default = cluster.default_storage_class();
    let Some(wanted) = claim.class.or(default).filter(|class| !class.is_empty()) else {
        let lacks =
            if claim.class.is_some() { "no free volume suits it" } else { "none is the default" };
        return (!could_bind(None))
            .then(|| format!("claim {name} has no StorageClass, and {lacks}"));
    };
    match classes.get(&wanted) {
        None if !could_bind(Some(wanted)) => {
            Some(format!("claim {name} asks for StorageClass {wanted}, which does not exist"))
        }
        Some(class) if !class.wait_for_first_consumer && !claim.planned => {
            Some(format!("claim {name} has been given no volume by StorageClass {wanted}"))
        }
        Some(class) if !class.wait_for_first_consumer && !class.allowed_topologies.is_empty() => {
            let is_allowed = |labels| class.allowed_topologies.iter().any(|it| it.matches(labels));
            let places = class.allowed_topologies.iter().join(" or ");
            (!cluster.nodes.iter().any(|node| is_allowed(&node.labels))).then(|| {
                format!("StorageClass {wanted} would make the volume of claim {name} in {places}, where no node is")
            })
        }
        _ => None,
    }
}

/// Where the volume of one of the pod's claims can be used.
pub fn volume_reach(pod: &Pod, claim: Sym, world: &World) -> String {
    let storage = &world.cluster.storage;
    let bound = storage.claims.get(&ObjectId { namespace: pod.id.namespace, name: claim });
    let place = |requirement: &Requirement| match domain(requirement.key) {
        word @ ("node" | "zone" | "region") if requirement.values.len() == 1 => {
            requirement.to_string().replace(&format!("{}=", requirement.key), &format!("{word} "))
        }
        _ => requirement.to_string(),
    };
    let reach = bound.and_then(|it| storage.volumes.get(&it.volume_name?)).and_then(|volume| {
        let term = |it: &NodeTerm| it.labels.requirements().iter().map(place).join(" and ");
        let by_affinity = volume.node_affinity.as_ref().map(|it| it.iter().map(term).collect_vec());
        let zone = volume.labels.get(*ZONE).or(volume.labels.get(*BETA_ZONE));
        by_affinity.map(|terms| either(&terms)).or(zone.map(|zone| format!("zone {zone}")))
    });
    match reach {
        Some(reach) => format!("volume {claim} is tied to {reach}"),
        None => format!("volume {claim} is out of reach"),
    }
}

/// The zone to which one of the pod's bound volumes is tied.
pub fn zone_of(pod: &Pod, cluster: &Cluster) -> Option<Sym> {
    let storage = &cluster.storage;
    pod.claims().find_map(|claim| {
        let volume = storage.volumes.get(&storage.claims.get(&claim)?.volume_name?)?;
        let mut tests =
            volume.node_affinity.iter().flatten().flat_map(|term| term.labels.requirements());
        let by_affinity = tests.find(|test| canonical(test.key) == *ZONE && test.values.len() == 1);
        by_affinity
            .map(|test| test.values[0])
            .or(volume.labels.get(*ZONE))
            .or(volume.labels.get(*BETA_ZONE))
    })
}
