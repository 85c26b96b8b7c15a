//! Where a pod's volumes let a new node be.

use itertools::Itertools;

use super::requirements::Requirements;
use crate::admit::pod::IncomingPod;
use crate::model::node_labels;
use crate::model::well_known::ZONE;
use crate::model::{Claim, Cluster, Kind, ObjectId, Selector, Sym, ValueSet, Volume};
use crate::policy::noise::{LabelClass, Noise};

/// More ways than this to place one pod's volumes are not tried.
const MOST_ALTERNATIVES: usize = 64;

/// One way to reach all of a pod's volumes: what each claim then asks of the node.
pub type Reach = Vec<(Sym, Requirements)>;

/// In the order in which they are tried, or why no new node can mount the volumes.
pub fn ways_to_reach(
    incoming: &IncomingPod,
    cluster: &Cluster,
    noise: &Noise,
) -> Result<Vec<Reach>, String> {
    let mut ways = vec![Reach::new()];
    for volume in incoming.pod.volumes.iter() {
        let Some(id) = incoming.pod.claim_of(volume) else { continue };
        let planned =
            incoming.new_claims.iter().find(|(new, _)| *new == id).map(|(_, claim)| claim);
        let Some(claim) = cluster.storage.claims.get(&id).or(planned) else {
            let is_missing =
                cluster.coverage.holds_all_in(Kind::PersistentVolumeClaim, id.namespace);
            if is_missing && matches!(volume, Volume::Claim(_)) {
                return Err(format!("its claim {} does not exist", id.name));
            }
            continue;
        };
        let places = match claim.volume_name {
            Some(name) => places_of_volume(id, name, cluster, noise)?,
            None => places_of_class(id, claim, cluster)?,
        };
        if !places.is_empty() {
            let combined = ways.into_iter().cartesian_product(places).map(|(mut way, place)| {
                way.push((id.name, place));
                way
            });
            ways = combined.take(MOST_ALTERNATIVES).collect();
        }
    }
    Ok(ways)
}

fn places_of_volume(
    claim: ObjectId,
    name: Sym,
    cluster: &Cluster,
    noise: &Noise,
) -> Result<Vec<Requirements>, String> {
    let Some(volume) = cluster.storage.volumes.get(&name) else {
        return match cluster.coverage.holds_all(Kind::PersistentVolume) {
            true => Err(format!("the volume of claim {} does not exist", claim.name)),
            false => Ok(Vec::new()),
        };
    };
    let Some(terms) = &volume.node_affinity else {
        let zones = volume.labels.iter().find(|(key, _)| node_labels::canonical(*key) == *ZONE);
        let place = zones.map(|(_, zones)| {
            let mut place = Requirements::default();
            place.add(*ZONE, ValueSet::of(zones.split("__").map(Sym::new)));
            place
        });
        return Ok(Vec::from_iter(place));
    };
    let names_a_machine = |selector: &Selector| {
        let mut tests = selector.requirements().iter();
        tests.any(|it| {
            noise.class_of(it.key) == LabelClass::Machine
                && ValueSet::passing(it).listed().is_some()
        })
    };
    let shared =
        terms.iter().filter(|term| term.fields.is_empty() && !names_a_machine(&term.labels));
    let places =
        shared.map(|term| Requirements::default().and(term.labels.requirements())).collect_vec();
    if places.is_empty() {
        return Err(format!("the volume of claim {} is local to one node", claim.name));
    }
    Ok(places)
}

fn places_of_class(
    id: ObjectId,
    claim: &Claim,
    cluster: &Cluster,
) -> Result<Vec<Requirements>, String> {
    let class = match claim.class {
        Some(name) => cluster.storage_classes.get(&name),
        None => cluster.storage_classes.values().find(|class| class.default),
    };
    let unbound = |why: &str| Err(format!("its claim {} is unbound, and {why}", id.name));
    match class {
        None if !cluster.coverage.holds_all(Kind::StorageClass) => Ok(Vec::new()),
        None => unbound("has no StorageClass that exists"),
        Some(class) if class.provisioner == "kubernetes.io/no-provisioner" => {
            unbound("its StorageClass makes no volumes")
        }
        Some(class) if !class.wait_for_first_consumer && !claim.planned => {
            unbound("its StorageClass does not wait for a node")
        }
        Some(class) => {
            let topologies = class.allowed_topologies.iter();
            Ok(topologies.map(|it| Requirements::default().and(it.requirements())).collect())
        }
    }
}
