//! The cluster's storage, indexed by class, claim and node.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::model::{NodeTerm, ObjectId, PersistentVolume, Storage, Sym};
use crate::sim::{NodeId, NodeSet, NodeTable};

#[derive(Default)]
pub struct StorageIndex {
    /// By class, the available volumes that no claim has, smallest first.
    free: FxHashMap<Sym, Vec<FreeVolume>>,
    /// By claim, the volumes that name it.
    promised: FxHashMap<ObjectId, Vec<Sym>>,
    /// By driver, the nodes that limit its volumes.
    limits: FxHashMap<Sym, FxHashMap<NodeId, i64>>,
    /// By node, the driver and handle of each VolumeAttachment.
    attachments: FxHashMap<NodeId, Vec<(Sym, Sym)>>,
}

pub struct FreeVolume {
    pub name: Sym,
    reach: OnceLock<NodeSet>,
}

/// The node resources that limited in-tree disks before CSINodes did.
const ATTACHABLE: &str = "attachable-volumes-csi-";

impl StorageIndex {
    pub fn new(storage: &Storage, nodes: &NodeTable, limits_in_allocatable: bool) -> Self {
        let mut index = Self::default();
        for (name, volume) in &storage.volumes {
            match volume.claim {
                Some((namespace, claim)) => {
                    index
                        .promised
                        .entry(ObjectId { namespace, name: claim })
                        .or_default()
                        .push(*name);
                }
                None if volume.available => {
                    let free = FreeVolume { name: *name, reach: OnceLock::new() };
                    index.free.entry(volume.class.unwrap_or_default()).or_default().push(free);
                }
                None => {}
            }
        }
        for free in index.free.values_mut() {
            free.sort_by_key(|volume| storage.volumes[&volume.name].capacity);
        }
        for (id, node) in nodes.nodes.iter().enumerate() {
            for (resource, count) in node.allocatable.iter().filter(|_| limits_in_allocatable) {
                if let Some(driver) = resource.strip_prefix(ATTACHABLE) {
                    index.limits.entry(driver.into()).or_default().insert(id, count.units());
                }
            }
            for (driver, limit) in storage.csi_nodes.get(&node.name).into_iter().flatten() {
                index
                    .limits
                    .entry(*driver)
                    .or_default()
                    .extend(limit.map(|limit| (id, limit.into())));
            }
            // A copy of a node has no CSINode, and an undone drift leaves the CSINode as it is.
            for (driver, limit) in node.attach_limits.iter() {
                index.limits.entry(driver).or_default().insert(id, limit.into());
            }
        }
        for attachment in storage.attachments.values() {
            let volume =
                storage.volumes.get(&attachment.volume).filter(|volume| volume.driver.is_some());
            if let Some((node, volume)) = nodes.named(attachment.node).zip(volume) {
                index.attachments.entry(node).or_default().push((attachment.driver, volume.handle));
            }
        }
        index
    }

    pub fn free_in(&self, class: Sym) -> &[FreeVolume] {
        self.free.get(&class).map_or(&[], Vec::as_slice)
    }

    pub fn promised_to(&self, claim: ObjectId) -> &[Sym] {
        self.promised.get(&claim).map_or(&[], Vec::as_slice)
    }

    pub fn limits_of(&self, driver: Sym) -> Option<&FxHashMap<NodeId, i64>> {
        self.limits.get(&driver)
    }

    pub fn attached_to(&self, node: NodeId) -> &[(Sym, Sym)] {
        self.attachments.get(&node).map_or(&[], Vec::as_slice)
    }
}

impl FreeVolume {
    pub fn reach(&self, volume: &PersistentVolume, nodes: &NodeTable) -> &NodeSet {
        self.reach.get_or_init(|| reach_of(volume, nodes))
    }
}

/// The nodes that can mount a volume. The scheduler tests its affinity against a node without a name.
pub fn reach_of(volume: &PersistentVolume, nodes: &NodeTable) -> NodeSet {
    let Some(terms) = &volume.node_affinity else { return nodes.all() };
    let by_labels = |term: &NodeTerm| {
        if term.is_empty() { nodes.none() } else { nodes.selected_by(&term.labels) }
    };
    terms.iter().fold(nodes.none(), |reach, term| &reach | &by_labels(term))
}
