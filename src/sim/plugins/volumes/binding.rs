//! VolumeBinding: bound volumes must be in reach, and delayed claims need a volume or a provisioner.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use smallvec::{SmallVec, smallvec};

use super::index::reach_of;
use super::{Mount, class_of, refuse};
use crate::model::profile::ShapePoint;
use crate::model::well_known::HOSTNAME;
use crate::model::{
    AccessMode, Claim, Kind, Operator, PersistentVolume, Pod, Quantity, StorageClass, Sym,
};
use crate::sim::filter::{Filter, PreFiltered, Scope, retain_each};
use crate::sim::plugins::{MAX_SCORE, along_shape};
use crate::sim::rejection::Reasons;
use crate::sim::state::State;
use crate::sim::{NodeId, NodeSet, PodId, Reason, World};

const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";

pub struct Binding<'w> {
    /// Each bound claim's name, and where its volume reaches if that exists.
    bound: Vec<(Sym, Option<NodeSet>)>,
    /// Those with a selected node first, then smallest first.
    delayed: Vec<Delayed<'w>>,
    /// A claim is unbound, and its class does not wait for a pod.
    pub waits_for_controller: bool,
    /// The hosts that bound volumes name, to which some versions narrow the search.
    hosts: Option<BTreeSet<Sym>>,
    /// Claims that would be created along with the pod.
    planned: Vec<Mount>,
    pub refusal: Option<String>,
}

struct Delayed<'w> {
    mount: Mount,
    /// The only node allowed, once provisioning has begun.
    selected: Option<NodeSet>,
    /// In order of preference.
    volumes: Vec<Offer<'w>>,
    /// It is new, and what it takes is lost to no other node.
    is_local: bool,
    provisionable: NodeSet,
    /// Where the driver has room, with the total that it reports there. Absent if it reports nothing.
    room: Option<Vec<(NodeSet, Quantity)>>,
}

struct Offer<'w> {
    name: Sym,
    capacity: Quantity,
    reach: Cow<'w, NodeSet>,
}

/// For each delayed claim, the volume that it takes, or none if it is provisioned.
type Choices<'a, 'w> = SmallVec<[Option<&'a Offer<'w>>; 2]>;

impl<'w> Binding<'w> {
    /// `previous` is that of a like replica, whose offers need not be looked for again.
    pub fn new(mounts: &[Mount], mut previous: Option<Self>, state: &State<'w>) -> Self {
        let (world, cluster) = (state.world, &state.world.cluster);
        let planned = mounts.iter().filter(|mount| mount.claim.planned).cloned().collect();
        let mut binding = Self {
            bound: Vec::new(),
            delayed: Vec::new(),
            waits_for_controller: false,
            hosts: None,
            planned,
            refusal: None,
        };
        for mount in mounts {
            let claim = &mount.claim;
            match (claim.volume_name, class_of(claim, cluster)) {
                (Some(volume), _) if claim.bind_completed || claim.planned => {
                    binding.add_bound(mount, volume, world)
                }
                (None, Some(class)) if class.wait_for_first_consumer => {
                    let inherited = previous.as_mut().and_then(|it| it.take_offers(&mount.claim));
                    binding.delayed.push(Delayed::new(mount, class, inherited, state));
                }
                (None, None)
                    if !cluster.coverage.holds_all(Kind::StorageClass)
                        && claim.class != Some(Sym::default()) => {}
                // Its volume is made at once, wherever the class allows and whether or not a node is there.
                (None, Some(class)) if claim.planned && !class.allowed_topologies.is_empty() => {
                    let mut reach = world.nodes.none();
                    class
                        .allowed_topologies
                        .iter()
                        .for_each(|it| reach.union_with(&world.nodes.selected_by(it)));
                    binding.bound.push((mount.id.name, Some(reach)));
                }
                // The volume controller binds a new claim at once, if it has anything to bind it to.
                (None, class)
                    if claim.planned && (class.is_some() || !offers(mount, state).is_empty()) => {}
                _ => binding.waits_for_controller = true,
            }
        }
        binding.delayed.sort_by_key(|delayed| {
            delayed.selected.is_none().then_some(delayed.mount.claim.request)
        });
        binding
    }

    fn take_offers(&mut self, claim: &Claim) -> Option<Vec<Offer<'w>>> {
        let index = self.delayed.iter().position(|it| it.is_local && it.mount.claim == *claim)?;
        Some(self.delayed.remove(index).volumes)
    }

    /// Whether placing the pod changes nothing for a replica with claims of its own, except on its node.
    pub fn is_local(&self) -> bool {
        self.refusal.is_none() && self.delayed.iter().all(|delayed| delayed.is_local)
    }

    fn add_bound(&mut self, mount: &Mount, name: Sym, world: &World) {
        let volume = world.cluster.storage.volumes.get(&name);
        if volume.is_some() || world.cluster.coverage.holds_all(Kind::PersistentVolume) {
            self.bound.push((mount.id.name, volume.map(|volume| reach_of(volume, &world.nodes))));
        }
        if let Some(hosts) =
            volume.filter(|_| world.behaviour.volume_binding_narrows).and_then(hosts_named_by)
        {
            self.hosts =
                Some(self.hosts.take().map_or_else(|| hosts.clone(), |known| &known & &hosts));
        }
    }

    pub fn restrict_to_bound(&self, nodes: &mut NodeSet) {
        for (_, reach) in &self.bound {
            match reach {
                Some(reach) => nodes.intersect_with(reach),
                None => nodes.clear(),
            }
        }
    }

    fn choose(&self, node: NodeId) -> Result<Choices<'_, 'w>, Reason> {
        let elsewhere = |delayed: &&Delayed| {
            delayed.selected.as_ref().is_some_and(|selected| !selected.contains(node))
        };
        if let Some(delayed) = self.delayed.iter().find(elsewhere) {
            return Err(Reason::NoVolumeToBind { claim: delayed.mount.id.name });
        }
        let mut choices: Choices = smallvec![];
        for delayed in &self.delayed {
            let is_taken =
                |offer: &Offer| choices.iter().flatten().any(|chosen| chosen.name == offer.name);
            let choice =
                delayed.volumes.iter().find(|offer| offer.reach.contains(node) && !is_taken(offer));
            let claim = delayed.mount.id.name;
            if choice.is_none() && !delayed.provisionable.contains(node) {
                return Err(Reason::NoVolumeToBind { claim });
            }
            if choice.is_none() && delayed.room.is_some() && delayed.room_on(node).is_none() {
                return Err(Reason::NoStorageCapacity { claim });
            }
            choices.push(choice);
        }
        Ok(choices)
    }

    pub fn is_scored(&self, shape: &[ShapePoint]) -> bool {
        !shape.is_empty() && !self.delayed.is_empty()
    }

    /// The mean over classes of how full the pod's claims would leave the storage that they take.
    pub fn score(&self, node: NodeId, shape: &[ShapePoint]) -> i64 {
        let Ok(choices) = self.choose(node) else { return 0 };
        let takes_existing = choices.iter().any(Option::is_some);
        let mut by_class: BTreeMap<Option<Sym>, (i128, i128)> = BTreeMap::new();
        for (delayed, choice) in self.delayed.iter().zip(choices) {
            let capacity = if takes_existing {
                choice.map(|offer| offer.capacity)
            } else {
                delayed.room_on(node)
            };
            let Some(capacity) = capacity else { continue };
            let (requested, total) = by_class.entry(delayed.mount.claim.class).or_default();
            *requested += i128::from(delayed.mount.claim.request.units());
            *total = i128::from(capacity.units()) + if takes_existing { *total } else { 0 };
        }
        let used = |&(requested, total): &(i128, i128)| match total {
            _ if total <= 0 || requested > total => MAX_SCORE,
            _ => (requested * i128::from(MAX_SCORE) / total) as i64,
        };
        let (sum, classes) = (
            by_class.values().map(|class| along_shape(shape, used(class))).sum::<i64>(),
            by_class.len() as i64,
        );
        if classes == 0 { 0 } else { (2 * sum + classes) / (2 * classes) }
    }
}

impl Filter<'_> for Binding<'_> {
    /// A volume that one replica takes is gone for the next, on every node that it reaches.
    fn scope(&self) -> Scope {
        if self.delayed.is_empty() && self.planned.is_empty() {
            Scope::Node
        } else {
            Scope::Cluster
        }
    }

    fn pre_filter(&self) -> PreFiltered<'_> {
        refuse(self.refusal.as_ref()).map(|()| self.hosts.as_ref())
    }

    /// A victim's claims keep their volumes.
    fn swayed_by_evictions(&self, _: &Pod, _: &State) -> Option<NodeSet> {
        None
    }

    fn reasons(&self, node: NodeId, _: &State) -> Reasons {
        let unreachable = self
            .bound
            .iter()
            .find(|(_, reach)| !reach.as_ref().is_some_and(|reach| reach.contains(node)));
        let bound = unreachable.map(|&(claim, ref reach)| match reach {
            Some(_) => Reason::VolumeAffinity { claim },
            None => Reason::VolumeMissing { claim },
        });
        bound.into_iter().chain(self.choose(node).err()).collect()
    }

    fn retain(&self, nodes: &mut NodeSet, _: &State) {
        self.restrict_to_bound(nodes);
        let mut contested = false;
        for delayed in &self.delayed {
            let mut possible = delayed.provisionable.clone();
            if let Some(room) = &delayed.room {
                possible &= room
                    .iter()
                    .fold(NodeSet::with_capacity(nodes.len()), |all, (part, _)| &all | part);
            }
            delayed.volumes.iter().for_each(|offer| possible.union_with(&offer.reach));
            nodes.intersect_with(&possible);
            delayed.selected.iter().for_each(|selected| nodes.intersect_with(selected));
            contested |= self.delayed.len() > 1 && !delayed.volumes.is_empty();
        }
        if contested {
            retain_each(nodes, |node| self.choose(node).is_ok());
        }
    }

    fn reserve(&self, _: PodId, node: NodeId, state: &mut State) {
        let reservations = &mut state.reservations;
        reservations
            .created
            .extend(self.planned.iter().map(|mount| (mount.id, mount.claim.clone())));
        for (delayed, choice) in self.delayed.iter().zip(self.choose(node).unwrap_or_default()) {
            let Mount { id, claim, .. } = &delayed.mount;
            // Once provisioned, a volume that many nodes may mount no longer ties its pods to the first.
            let shareable = claim
                .access_modes
                .iter()
                .any(|mode| matches!(mode, AccessMode::ReadWriteMany | AccessMode::ReadOnlyMany));
            match choice {
                Some(offer) => {
                    reservations.taken.insert(offer.name);
                    reservations.volumes.insert(*id, offer.name);
                }
                None if shareable => {}
                None => reservations.provisioning.extend([(*id, node)]),
            }
        }
    }
}

impl<'w> Delayed<'w> {
    fn new(
        mount: &Mount,
        class: &StorageClass,
        inherited: Option<Vec<Offer<'w>>>,
        state: &State<'w>,
    ) -> Self {
        let (nodes, storage) = (&state.world.nodes, &state.world.cluster.storage);
        let reserved = state.reservations.provisioning.get(&mount.id).map(|node| Some(*node));
        let selected = reserved.or_else(|| mount.claim.selected_node.map(|name| nodes.named(name)));
        let provisionable = match &class.allowed_topologies[..] {
            _ if class.provisioner.is_empty() || class.provisioner == NO_PROVISIONER => {
                nodes.none()
            }
            [] => nodes.all(),
            terms => terms
                .iter()
                .filter(|term| !term.is_empty())
                .fold(nodes.none(), |all, term| &all | &nodes.selected_by(term)),
        };
        let room = storage.capacities.values().filter_map(|room| {
            let large_enough = room.maximum_volume_size.or(room.capacity)? >= mount.claim.request;
            let topology = room
                .topology
                .as_ref()
                .filter(|_| large_enough && Some(room.class) == mount.claim.class)?;
            Some((nodes.selected_by(topology), room.capacity.unwrap_or_default()))
        });
        let reports_room =
            storage.drivers.get(&class.provisioner).is_some_and(|driver| driver.storage_capacity);
        let is_new = mount.claim.planned
            && selected.is_none()
            && !state.reservations.volumes.contains_key(&mount.id)
            && state.world.storage().promised_to(mount.id).is_empty();
        let (volumes, is_local) = match inherited.filter(|_| is_new) {
            Some(mut volumes) => {
                volumes.retain(|offer| !state.reservations.taken.contains(&offer.name));
                (volumes, true)
            }
            None if selected.is_some() => (Vec::new(), false),
            None => {
                let volumes = offers(mount, state);
                let is_local =
                    is_new && volumes.iter().all(|offer| offer.reach.count_ones(..) <= 1);
                (volumes, is_local)
            }
        };
        Self {
            mount: mount.clone(),
            volumes,
            is_local,
            selected: selected.map(|node| nodes.only(node)),
            provisionable,
            room: reports_room.then(|| room.collect()),
        }
    }

    fn room_on(&self, node: NodeId) -> Option<Quantity> {
        self.room
            .iter()
            .flatten()
            .find(|(nodes, _)| nodes.contains(node))
            .map(|(_, capacity)| *capacity)
    }
}

/// The volume promised to a claim, or else every free one that suits it.
fn offers<'w>(Mount { id, claim, .. }: &Mount, state: &State<'w>) -> Vec<Offer<'w>> {
    let world = state.world;
    let suiting = |name: Sym| {
        world.cluster.storage.volumes.get(&name).filter(|volume| can_hold(volume, claim, world))
    };
    let mut promised =
        state.reservations.volumes.get(id).into_iter().chain(world.storage().promised_to(*id));
    if let Some((name, volume)) = promised.find_map(|name| Some((*name, suiting(*name)?))) {
        return vec![Offer {
            name,
            capacity: volume.capacity,
            reach: Cow::Owned(reach_of(volume, &world.nodes)),
        }];
    }
    let free = world.storage().free_in(claim.class.unwrap_or_default()).iter();
    let offers =
        free.filter(|free| !state.reservations.taken.contains(&free.name)).filter_map(|free| {
            let volume = suiting(free.name)?;
            let wanted =
                claim.selector.as_ref().is_none_or(|selector| selector.matches(&volume.labels))
                    && claim.access_modes.iter().all(|mode| volume.access_modes.contains(mode));
            wanted.then(|| Offer {
                name: free.name,
                capacity: volume.capacity,
                reach: Cow::Borrowed(free.reach(volume, &world.nodes)),
            })
        });
    offers.collect()
}

fn can_hold(volume: &PersistentVolume, claim: &Claim, world: &World) -> bool {
    volume.class.unwrap_or_default() == claim.class.unwrap_or_default()
        && volume.capacity >= claim.request
        && volume.block == claim.block
        && !volume.deleting
        && (volume.attributes_class == claim.attributes_class
            || !world.behaviour.volume_attributes_classes)
}

fn hosts_named_by(volume: &PersistentVolume) -> Option<BTreeSet<Sym>> {
    let of_terms = volume.node_affinity.iter().flatten().filter_map(|term| {
        let lists = term
            .labels
            .requirements()
            .iter()
            .filter(|test| test.key == *HOSTNAME && test.operator == Operator::In);
        lists
            .map(|test| test.values.iter().copied().collect::<BTreeSet<_>>())
            .reduce(|a, b| &a & &b)
    });
    Some(of_terms.flatten().collect::<BTreeSet<_>>()).filter(|hosts| !hosts.is_empty())
}
