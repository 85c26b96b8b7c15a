//! What runs where during one simulation: the world's pods, less those lifted, plus those placed.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::devices::{Holdings, Ledger};
use super::footprint::Amounts;
use super::own_usage::OwnUsage;
use super::pod_index::{CohortId, Member, PodIndex};
use super::{Footprint, NodeId, NodeSet, PodId, World};
use crate::admit::pod::IncomingPod;
use crate::admit::quota::{self, Headroom};
use crate::model::{Claim, ObjectId, Pod, QuotaUse, Sym};

pub struct State<'w> {
    pub world: &'w World,
    pub usage: OwnUsage,
    /// The nodes that take new pods.
    pub open: Cow<'w, NodeSet>,
    /// The nodes that this simulation has cordoned.
    pub cordoned: Vec<NodeId>,
    /// The pods that are not on their node now.
    absent: FxHashSet<PodId>,
    /// The nodes that are gone. Their pods are absent without being listed, since a zone has tens of thousands.
    lost: NodeSet,
    /// Nominated pods that no longer hold space.
    withdrawn: FxHashSet<PodId>,
    placed: Vec<Placed>,
    placed_index: PodIndex,
    lowest_placed_priority: i32,
    pub reservations: Reservations,
    pub device_changes: Holdings,
    quota_changes: QuotaUse,
    /// The pods whose charges have gone back to their quotas.
    refunded: FxHashSet<PodId>,
}

struct Placed {
    pod: Arc<Pod>,
    node: NodeId,
    cohort: CohortId,
}

/// The storage that earlier placements took.
#[derive(Default)]
pub struct Reservations {
    /// The claims that came into being with their pods.
    pub created: FxHashMap<ObjectId, Claim>,
    /// By claim: the PersistentVolume that it took.
    pub volumes: FxHashMap<ObjectId, Sym>,
    pub taken: FxHashSet<Sym>,
    /// By claim: the node for which it is being provisioned.
    pub provisioning: FxHashMap<ObjectId, NodeId>,
}

/// The members of a cohort that are on their nodes.
pub struct Present<'s> {
    /// Stands for all of them.
    pub pod: &'s Pod,
    members: &'s [Member],
    state: &'s State<'s>,
}

impl<'w> State<'w> {
    pub fn new(world: &'w World) -> Self {
        Self {
            world,
            usage: OwnUsage::copy_of(&world.usage),
            open: Cow::Borrowed(&world.nodes.open),
            cordoned: Vec::new(),
            absent: world.load.nominees.values().flatten().copied().collect(),
            lost: NodeSet::new(),
            withdrawn: FxHashSet::default(),
            placed: Vec::new(),
            placed_index: PodIndex::default(),
            lowest_placed_priority: i32::MAX,
            reservations: Reservations::default(),
            device_changes: Holdings::default(),
            quota_changes: QuotaUse::default(),
            refunded: FxHashSet::default(),
        }
    }

    pub fn amounts(&self) -> Amounts<'_> {
        Amounts { offered: &self.world.nodes.allocatable, usage: &self.usage }
    }

    pub fn has_placed(&self) -> bool {
        !self.placed.is_empty()
    }

    fn as_placed(&self, pod_id: PodId) -> Option<&Placed> {
        self.placed.get(pod_id.checked_sub(self.world.cluster.pods.len())?)
    }

    pub fn pod(&self, pod_id: PodId) -> &Pod {
        self.as_placed(pod_id)
            .map_or_else(|| &self.world.cluster.pods[pod_id], |placed| &placed.pod)
    }

    pub fn shared_pod(&self, pod_id: PodId) -> Arc<Pod> {
        match self.as_placed(pod_id) {
            Some(placed) => placed.pod.clone(),
            None => Arc::new(self.world.cluster.pods[pod_id].clone()),
        }
    }

    pub fn priority(&self, pod_id: PodId) -> i32 {
        match self.as_placed(pod_id) {
            Some(placed) => placed.pod.priority(),
            None => self.world.priority_of(self.pod(pod_id)),
        }
    }

    pub fn lowest_priority(&self) -> i32 {
        self.world.lowest_priority().min(self.lowest_placed_priority)
    }

    pub fn is_present(&self, pod_id: PodId) -> bool {
        !self.absent.contains(&pod_id) && !self.went_with_its_node(pod_id)
    }

    fn went_with_its_node(&self, pod_id: PodId) -> bool {
        if self.lost.is_empty() {
            return false;
        }
        let slot = self.world.load.slots.get(pod_id).copied().flatten();
        slot.is_some_and(|(node, _)| self.lost.contains(node as NodeId))
    }

    /// Puts a resident on its node, or takes it off.
    pub fn set_present(&mut self, pod_id: PodId, present: bool) {
        if self.is_present(pod_id) == present || self.went_with_its_node(pod_id) {
            return;
        }
        let world = self.world;
        let (node, footprint): (NodeId, &Footprint) =
            match pod_id.checked_sub(world.cluster.pods.len()) {
                Some(index) => {
                    let placed = &self.placed[index];
                    (placed.node, &self.placed_index.cohorts[placed.cohort as usize].footprint)
                }
                None => match world.load.slots[pod_id] {
                    Some((node, cohort)) => (node as NodeId, world.footprint_of(cohort)),
                    None => return,
                },
            };
        self.usage.add(footprint, node, if present { 1 } else { -1 });
        if present {
            self.absent.remove(&pod_id);
        } else {
            self.absent.insert(pod_id);
        }
    }

    /// Takes a pod off its node, or cancels its nomination.
    pub fn remove_pod(&mut self, pod_id: PodId) {
        self.set_present(pod_id, false);
        if self.world.load.nominated.contains(pod_id) {
            self.withdrawn.insert(pod_id);
        }
        let cluster = &self.world.cluster;
        if self.has_devices() {
            self.device_changes.release(pod_id, self.world.holdings());
        }
        if !cluster.quotas.is_empty() && self.refunded.insert(pod_id) {
            let pod = self.pod(pod_id).clone();
            self.charge(&pod, -1);
        }
    }

    /// Takes a node away with all its pods.
    pub fn lose(&mut self, node: NodeId) {
        // Only what a pod holds beyond its node has to be given back pod by pod.
        let holds_more = self.has_devices() || !self.world.cluster.quotas.is_empty();
        let pods: Vec<PodId> =
            if holds_more { self.on_node(node).collect() } else { self.placed_on(node).collect() };
        pods.into_iter().for_each(|pod| self.remove_pod(pod));
        self.usage.clear(node);
        self.lost.grow_and_insert(node);
        self.open.to_mut().remove(node);
    }

    fn has_devices(&self) -> bool {
        let devices = &self.world.cluster.devices;
        !devices.classes.is_empty() || !devices.claims.is_empty()
    }

    pub fn charge(&mut self, pod: &Pod, pods: i64) {
        if !self.world.cluster.quotas.is_empty() && !pod.is_terminating() {
            self.quota_changes.add(pod, pods, &self.world.cluster);
        }
    }

    /// None where no quota bounds such pods.
    pub fn headroom(&self, incoming: &IncomingPod) -> Option<Headroom> {
        let cluster = &self.world.cluster;
        if incoming.is_created || cluster.quotas.is_empty() {
            return None;
        }
        quota::headroom(incoming, cluster, [self.world.quota_use(), &self.quota_changes])
    }

    pub fn devices(&self) -> Ledger<'_> {
        Ledger { world: self.world.holdings(), changes: &self.device_changes }
    }

    pub fn ignore_devices_in_use(&mut self) {
        self.device_changes = Holdings::all_freed();
    }

    pub fn place(&mut self, pod: &Arc<Pod>, node: NodeId) -> PodId {
        let pod_id = self.world.cluster.pods.len() + self.placed.len();
        let cohort = match self.placed.last().filter(|last| Arc::ptr_eq(&last.pod, pod)) {
            Some(last) => {
                self.placed_index.join(last.cohort, pod_id, pod, node);
                last.cohort
            }
            None => self.placed_index.insert(pod_id, pod, node, &self.world.behaviour),
        };
        self.placed.push(Placed { pod: pod.clone(), node, cohort });
        self.lowest_placed_priority = self.lowest_placed_priority.min(pod.priority());
        self.charge(pod, 1);
        self.usage.add(&self.placed_index.cohorts[cohort as usize].footprint, node, 1);
        pod_id
    }

    pub fn claim(&self, id: ObjectId) -> Option<&Claim> {
        self.reservations.created.get(&id).or_else(|| self.world.cluster.storage.claims.get(&id))
    }

    fn indexes(&self) -> [&PodIndex; 2] {
        [&self.world.load.pod_index, &self.placed_index]
    }

    /// The cohorts that `find` lists, once each.
    pub fn cohorts(
        &self,
        find: impl Fn(&PodIndex, &mut Vec<CohortId>),
    ) -> impl Iterator<Item = Present<'_>> {
        self.indexes().into_iter().flat_map(move |index| {
            let mut found = Vec::new();
            find(index, &mut found);
            found.sort_unstable();
            found.dedup();
            found.into_iter().map(move |cohort| {
                let members = &index.cohorts[cohort as usize].members;
                Present { pod: self.pod(members[0].pod_id as usize), members, state: self }
            })
        })
    }

    fn present<'s>(
        &'s self,
        list: impl Fn(&'s PodIndex) -> &'s [u32],
    ) -> impl Iterator<Item = PodId> {
        let residents = self.indexes().into_iter().flat_map(list).map(|pod_id| *pod_id as PodId);
        residents.filter(|pod_id| self.is_present(*pod_id))
    }

    pub fn on_node(&self, node: NodeId) -> impl Iterator<Item = PodId> {
        self.present(move |index| index.on_node(node))
    }

    /// The pods on a node that this simulation placed.
    pub fn placed_on(&self, node: NodeId) -> impl Iterator<Item = PodId> {
        let residents = self.placed_index.on_node(node).iter().map(|id| *id as PodId);
        residents.filter(|pod_id| self.is_present(*pod_id))
    }

    pub fn nodes_with_placed_below(&self, priority: i32) -> impl Iterator<Item = NodeId> {
        let placed = if self.lowest_placed_priority < priority { &self.placed[..] } else { &[] };
        placed.iter().filter(move |it| it.pod.priority() < priority).map(|it| it.node)
    }

    /// Every pod that has volumes, with its node.
    pub fn mounting(&self) -> impl Iterator<Item = (PodId, NodeId)> {
        let members = self.indexes().into_iter().flat_map(PodIndex::mounting);
        members.filter(|(pod_id, _)| self.is_present(*pod_id))
    }

    /// The pods on a node that have volumes.
    pub fn mounting_on(&self, node: NodeId) -> impl Iterator<Item = &Pod> {
        self.present(move |index| index.mounting_on(node)).map(|pod_id| self.pod(pod_id))
    }

    pub fn using_claim(&self, claim: ObjectId) -> impl Iterator<Item = PodId> {
        self.present(move |index| index.using_claim(claim))
    }

    /// The pending pods for which a node holds space that `pod` may not take.
    pub fn nominees(&self, node: NodeId, pod: &Pod) -> Vec<PodId> {
        let nominees = self.world.load.nominees.get(&node).into_iter().flatten().copied();
        // The scheduler knows only the nominations of the pods in its own queue.
        let is_ahead = |id: &PodId| {
            let other = self.pod(*id);
            self.priority(*id) >= pod.priority()
                && other.id != pod.id
                && self.world.profile_for(&other.spec).is_some()
        };
        nominees.filter(|id| !self.withdrawn.contains(id) && is_ahead(id)).collect()
    }
}

impl Present<'_> {
    pub fn members(&self) -> impl Iterator<Item = (PodId, NodeId)> + Clone {
        let members =
            self.members.iter().map(|member| (member.pod_id as PodId, member.node as NodeId));
        members.filter(|(pod_id, _)| self.state.is_present(*pod_id))
    }

    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + Clone {
        self.members().map(|(_, node)| node)
    }
}
