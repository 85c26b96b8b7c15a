//! VolumeZone: the zone and region labels of bound volumes.

use super::{Mount, class_of, refuse};
use crate::model::well_known::{BETA_REGION, BETA_ZONE, REGION, ZONE};
use crate::model::{Kind, Operator, Requirement, Sym};
use crate::sim::filter::{Filter, PreFiltered, Scope};
use crate::sim::rejection::Reasons;
use crate::sim::state::State;
use crate::sim::{NodeId, NodeSet, NodeTable, Reason, World};

pub struct Zones {
    /// By claim, the nodes that agree with one label of its volume.
    allowed: Vec<(Sym, NodeSet)>,
    pub refusal: Option<String>,
}

impl Zones {
    pub fn new(mounts: &[Mount], world: &World) -> Self {
        let mut zones = Self { allowed: Vec::new(), refusal: None };
        for mount in mounts.iter().filter(|mount| !mount.ephemeral) {
            let volume =
                mount.claim.volume_name.and_then(|name| world.cluster.storage.volumes.get(&name));
            match volume {
                Some(volume) => {
                    let sets = volume
                        .labels
                        .iter()
                        .filter_map(|(key, values)| agreeing(key, values, &world.nodes));
                    zones.allowed.extend(sets.map(|nodes| (mount.id.name, nodes)));
                }
                None => zones.refusal = zones.refusal.or_else(|| complaint(mount, world)),
            }
        }
        zones
    }
}

impl Filter<'_> for Zones {
    fn scope(&self) -> Scope {
        Scope::Node
    }

    fn pre_filter(&self) -> PreFiltered<'_> {
        refuse(self.refusal.as_ref()).map(|()| None)
    }

    fn reasons(&self, node: NodeId, _: &State) -> Reasons {
        let elsewhere = self.allowed.iter().find(|(_, nodes)| !nodes.contains(node));
        elsewhere.map(|&(claim, _)| Reason::VolumeZone { claim }).into_iter().collect()
    }

    fn retain(&self, nodes: &mut NodeSet, _: &State) {
        self.allowed.iter().for_each(|(_, allowed)| nodes.intersect_with(allowed));
    }
}

/// Why a claim without a volume stops the pod, unless the missing object's kind was never read.
fn complaint(Mount { claim, .. }: &Mount, world: &World) -> Option<String> {
    let known = |kind| world.cluster.coverage.holds_all(kind);
    match (
        claim.volume_name,
        claim.class.filter(|class| !class.is_empty()),
        class_of(claim, &world.cluster),
    ) {
        (Some(volume), ..) => known(Kind::PersistentVolume)
            .then(|| format!("persistentvolume \"{volume}\" not found")),
        _ if claim.planned => None,
        (_, _, Some(class)) => {
            (!class.wait_for_first_consumer).then(|| "PersistentVolume had no name".to_owned())
        }
        (_, Some(class), _) => known(Kind::StorageClass)
            .then(|| format!("storageclass.storage.k8s.io \"{class}\" not found")),
        _ => known(Kind::StorageClass)
            .then(|| "PersistentVolumeClaim had no pv name and storageClass name".to_owned()),
    }
}

/// The nodes that pass one label of a volume, if it is a topology label. A node with no topology at all passes.
fn agreeing(key: Sym, values: Sym, nodes: &NodeTable) -> Option<NodeSet> {
    let successors =
        [(*BETA_ZONE, *ZONE), (*BETA_REGION, *REGION), (*ZONE, *ZONE), (*REGION, *REGION)];
    let (_, successor) = successors.into_iter().find(|(known, _)| *known == key)?;
    let values: Vec<Sym> = values.split("__").map(|value| value.trim().into()).collect();
    if values.iter().any(|value| value.is_empty()) {
        return None;
    }
    let within = |key| {
        nodes.selected_by(
            &[Requirement { key, operator: Operator::In, values: values.clone() }]
                .into_iter()
                .collect(),
        )
    };
    let mut agreeing = within(successor);
    agreeing.difference_with(&nodes.label(key).present);
    let mut unlabelled = nodes.all();
    successors.iter().for_each(|(key, _)| unlabelled.difference_with(&nodes.label(*key).present));
    Some(&(&agreeing | &within(key)) | &unlabelled)
}
