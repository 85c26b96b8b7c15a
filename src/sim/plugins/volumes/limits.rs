//! NodeVolumeLimits: how many volumes of each CSI driver a node can attach.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Mount, class_of, nodes_with_lower_mounts};
use crate::model::{Claim, Cluster, ObjectId, Pod, Sym, Volume};
use crate::sim::filter::{Filter, Scope, retain_each};
use crate::sim::rejection::Reasons;
use crate::sim::state::State;
use crate::sim::{NodeId, NodeSet, Reason, World};

pub struct Limits {
    /// The pod's volumes, by driver.
    wanted: Vec<(Sym, Vec<Disk>)>,
}

/// Equal for two mounts of one volume.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Disk {
    Handle(Sym),
    Unprovisioned(ObjectId),
}

fn disk_of(id: ObjectId, claim: &Claim, cluster: &Cluster) -> Option<(Sym, Disk)> {
    match claim.volume_name.and_then(|name| cluster.storage.volumes.get(&name)) {
        Some(volume) => Some((volume.driver?, Disk::Handle(volume.handle))),
        None => Some((class_of(claim, cluster)?.provisioner, Disk::Unprovisioned(id))),
    }
}

fn inline_disks(pod: &Pod) -> impl Iterator<Item = (Sym, Disk)> {
    pod.volumes.iter().filter_map(|volume| match volume {
        Volume::Inline(disk) => Some((disk.driver, Disk::Handle(disk.handle))),
        _ => None,
    })
}

impl Limits {
    pub fn new(pod: &Pod, mounts: &[Mount], world: &World) -> Self {
        let claimed =
            mounts.iter().filter_map(|mount| disk_of(mount.id, &mount.claim, &world.cluster));
        let by_driver = claimed.chain(inline_disks(pod)).unique().into_group_map();
        Self { wanted: by_driver.into_iter().sorted_by_key(|(driver, _)| *driver).collect() }
    }

    fn reason(&self, node: NodeId, state: &State) -> Option<Reason> {
        let world = state.world;
        if let Some((driver, _)) =
            self.wanted.iter().find(|(driver, _)| is_missing(*driver, node, world))
        {
            return Some(Reason::DriverMissing(*driver));
        }
        self.wanted.iter().find_map(|(driver, disks)| {
            let limit = *world.storage().limits_of(*driver)?.get(&node)?;
            exceeds(*driver, disks, limit, node, state)
                .then_some(Reason::VolumeLimit { driver: *driver, limit })
        })
    }
}

impl Filter<'_> for Limits {
    fn scope(&self) -> Scope {
        Scope::PodsOnNode
    }

    fn reasons(&self, node: NodeId, state: &State) -> Reasons {
        self.reason(node, state).into_iter().collect()
    }

    fn swayed_by_evictions(&self, pod: &Pod, state: &State) -> Option<NodeSet> {
        Some(nodes_with_lower_mounts(pod, state))
    }

    fn retain(&self, nodes: &mut NodeSet, state: &State) {
        let world = state.world;
        let may_refuse = |driver: Sym| {
            world.storage().limits_of(driver).is_some() || must_be_installed(driver, world)
        };
        if self.wanted.iter().any(|(driver, _)| may_refuse(*driver)) {
            retain_each(nodes, |node| self.reason(node, state).is_none());
        }
    }
}

fn must_be_installed(driver: Sym, world: &World) -> bool {
    world.behaviour.csi_driver_must_be_installed
        && world
            .cluster
            .storage
            .drivers
            .get(&driver)
            .is_some_and(|driver| driver.prevent_pod_scheduling_if_missing)
}

fn is_missing(driver: Sym, node: NodeId, world: &World) -> bool {
    let installed = || world.cluster.storage.csi_nodes.get(&world.nodes.get(node).name);
    must_be_installed(driver, world)
        && !installed().is_some_and(|drivers| drivers.contains_key(&driver))
}

fn exceeds(driver: Sym, wanted: &[Disk], limit: i64, node: NodeId, state: &State) -> bool {
    let world = state.world;
    let attachments = if world.behaviour.volume_limits_count_attachments {
        world.storage().attached_to(node)
    } else {
        &[]
    };
    let at_most = state.mounting_on(node).map(|pod| pod.volumes.len()).sum::<usize>()
        + attachments.len()
        + wanted.len();
    if at_most as i64 <= limit {
        return false;
    }
    let mounted = state.mounting_on(node).flat_map(|pod| {
        pod.claims()
            .filter_map(|id| disk_of(id, state.claim(id)?, &world.cluster))
            .chain(inline_disks(pod))
    });
    let mut held: FxHashSet<Disk> =
        mounted.filter(|(by, _)| *by == driver).map(|(_, disk)| disk).collect();
    let new = wanted.iter().filter(|disk| !held.contains(disk)).count();
    held.extend(
        attachments.iter().filter(|(by, _)| *by == driver).map(|(_, handle)| Disk::Handle(*handle)),
    );
    new > 0 && (held.len() + new) as i64 > limit
}
