//! Which claims have which devices, and which pods keep those claims allocated.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::index::DeviceId;
use super::{Wishes, allocate};
use crate::model::{ClaimSource, Kind, ObjectId, Pod, Resources, Sym};
use crate::sim::{NodeId, NodeSet, PodId, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ClaimKey {
    Named(ObjectId),
    /// One that would be made for this pod, by what the pod calls it.
    Own(PodId, Sym),
}

/// An allocated claim.
#[derive(Clone, Default)]
pub struct Holding {
    /// Those that it has to itself.
    pub devices: Vec<DeviceId>,
    /// Those that it shares, each with the capacity that it takes.
    pub shares: Vec<(DeviceId, Resources)>,
    /// Absent for any node.
    pub nodes: Option<Arc<NodeSet>>,
    pub users: Vec<PodId>,
    /// Something that is not in the simulation keeps it allocated.
    pub is_kept: bool,
    /// What its choice of alternatives adds to every node's score.
    pub score: i64,
}

/// Those of a world, or what one simulation has changed in them.
#[derive(Default)]
pub struct Holdings {
    /// Absent while a simulation has changed nothing.
    taken: Option<FixedBitSet>,
    /// By shareable device, what each claim takes of it. An entry here replaces the world's.
    shares: FxHashMap<DeviceId, Vec<(ClaimKey, Resources)>>,
    /// No holding, for a claim that a simulation has freed.
    by_claim: FxHashMap<ClaimKey, Option<Holding>>,
    by_pod: FxHashMap<PodId, Vec<ClaimKey>>,
    /// The simulation starts as if no claim had any device.
    hides_base: bool,
}

/// A simulation's changes, read over its world's holdings.
#[derive(Clone, Copy)]
pub struct Ledger<'a> {
    pub world: &'a Holdings,
    pub changes: &'a Holdings,
}

impl<'a> Ledger<'a> {
    pub fn is_taken(self, device: DeviceId) -> bool {
        let taken = self.changes.taken.as_ref().or(self.world.taken.as_ref());
        taken.is_some_and(|taken| taken.contains(device))
    }

    /// What each claim that shares a device takes of it.
    pub fn shares(self, device: DeviceId) -> &'a [(ClaimKey, Resources)] {
        let inherited = if self.changes.hides_base { None } else { self.world.shares.get(&device) };
        self.changes.shares.get(&device).or(inherited).map_or(&[], Vec::as_slice)
    }

    /// Whether any claim has all or a part of it.
    pub fn is_in_use(self, device: DeviceId) -> bool {
        self.is_taken(device) || !self.shares(device).is_empty()
    }

    pub fn holding(self, key: ClaimKey) -> Option<&'a Holding> {
        let inherited = || self.world.by_claim.get(&key).filter(|_| !self.changes.hides_base);
        self.changes.by_claim.get(&key).or_else(inherited)?.as_ref()
    }
}

impl Holdings {
    /// The changes that free every device.
    pub fn all_freed() -> Self {
        Self { taken: Some(FixedBitSet::new()), hides_base: true, ..Self::default() }
    }

    pub fn of(world: &World) -> Self {
        let (cluster, index, none) = (&world.cluster, world.devices(), Self::default());
        let mut holdings = Self::default();
        let pods: FxHashMap<ObjectId, PodId> = match cluster.devices.claims.is_empty() {
            true => FxHashMap::default(),
            false => cluster.pods.iter().map(|pod| pod.id).zip(0..).collect(),
        };
        for (id, claim) in &cluster.devices.claims {
            let Some(allocation) = &claim.allocation else { continue };
            let consumers = claim.reserved_for.iter().map(|name| ObjectId { name: *name, ..*id });
            let known = consumers.filter_map(|pod| pods.get(&pod).copied());
            let users: Vec<_> = known.filter(|pod| world.node_of(*pod).is_some()).collect();
            let is_kept = claim.reserved_for.is_empty()
                || !cluster.coverage.holds_all_in(Kind::Pod, id.namespace);
            // Once its last pod is gone, as after a drain, the claim controller frees it.
            if users.is_empty() && !is_kept {
                continue;
            }
            let terms = allocation.node_selector.as_ref();
            let requests = claim.spec.requests.iter();
            let share = |(name, taken): &(_, Resources)| {
                let id = index.named(name)?;
                let (device, driver) = (index.get(id), index.slice(id).driver);
                let amount =
                    |name| Some((name, taken.get(device.capacity_as_written(driver, name))?));
                Some((id, device.capacity.keys().filter_map(amount).collect::<Resources>()))
            };
            let holding = Holding {
                shares: allocation.shares.iter().filter_map(share).collect(),
                devices: allocation.devices.iter().filter_map(|name| index.named(name)).collect(),
                nodes: terms.map(|terms| Arc::new(world.nodes.matching_any(terms))),
                users,
                is_kept,
                score: (requests.flat_map(|alternatives| alternatives.iter().enumerate()))
                    .filter(|(_, it)| allocation.requests.contains(&it.name))
                    .map(|(position, it)| super::wish::score_of(it, position))
                    .sum(),
            };
            holdings.hold(ClaimKey::Named(*id), holding, &none);
        }
        // A pod that is on a node has devices, also if it was only imagined there and so has no claim.
        for (pod_id, pod) in cluster.pods.iter().enumerate() {
            let is_own =
                |(_, source): &(Sym, ClaimSource)| matches!(source, ClaimSource::Template(_));
            if pod.spec.claim_sources.iter().any(is_own)
                && !holdings.by_pod.contains_key(&pod_id)
                && let Some(node) = world.node_of(pod_id)
            {
                holdings.assume(pod_id, pod, node, world, &none);
            }
        }
        holdings
    }

    /// Gives a pod that no filter was asked about the devices that it would get on its node, if there are any.
    pub fn assume(&mut self, pod_id: PodId, pod: &Pod, node: NodeId, world: &World, base: &Self) {
        let wishes = Wishes::of(pod, world, Ledger { world: base, changes: self });
        self.reserve(&wishes, pod_id, node, world, base);
    }

    /// Allocates the pod's claims on a node. `base` is what these holdings are changes to.
    pub fn reserve(
        &mut self,
        wishes: &Wishes,
        pod_id: PodId,
        node: NodeId,
        world: &World,
        base: &Self,
    ) {
        let (index, open) = (world.devices(), wishes.open_on(node, world));
        let Ok(picks) = allocate(&open, node, world, Ledger { world: base, changes: self }) else {
            return;
        };
        for (position, wish) in open.iter().enumerate() {
            let mut holding = Holding { users: vec![pod_id], ..Holding::default() };
            let own = picks.iter().filter(|pick| pick.wish == position);
            for pick in own.clone() {
                let alternative = &wish.requests[pick.request][pick.alternative];
                if alternative.admin_access {
                    // It takes nothing from other claims.
                } else if index.get(pick.device).shareable {
                    let share = alternative.share_of(pick.device, world).unwrap_or_default();
                    holding.shares.push((pick.device, share));
                } else {
                    holding.devices.push(pick.device);
                }
                // Only a claim that other pods can name ties them to nodes.
                if wish.id.is_some() {
                    let local = || Arc::new(world.nodes.only([node]));
                    let reach = index.shared.get(&pick.device).cloned().unwrap_or_else(local);
                    let common = holding.nodes.map(|nodes| Arc::new(&*nodes & &*reach));
                    holding.nodes = common.or(Some(reach));
                }
            }
            holding.score = wish.score(own);
            let key = wish.id.map_or(ClaimKey::Own(pod_id, wish.name), ClaimKey::Named);
            self.hold(key, holding, base);
        }
        for (id, _) in &wishes.allocated {
            if let Some(holding) = self.holding_mut(ClaimKey::Named(*id), base) {
                holding.users.push(pod_id);
                self.by_pod.entry(pod_id).or_default().push(ClaimKey::Named(*id));
            }
        }
    }

    /// Frees each claim of which the pod was the last user.
    pub fn release(&mut self, pod_id: PodId, base: &Self) {
        let own = self.by_pod.remove(&pod_id).unwrap_or_default();
        for &key in own.iter().chain(base.by_pod.get(&pod_id).into_iter().flatten()) {
            let Some(holding) = self.holding_mut(key, base) else { continue };
            holding.users.retain(|user| *user != pod_id);
            if holding.users.is_empty() && !holding.is_kept {
                let freed = std::mem::take(&mut holding.devices);
                let shared = std::mem::take(&mut holding.shares);
                self.by_claim.insert(key, None);
                for (device, _) in shared {
                    self.shares_mut(device, base).retain(|(claim, _)| *claim != key);
                }
                self.mark(&freed, false, base);
            }
        }
    }

    fn hold(&mut self, key: ClaimKey, holding: Holding, base: &Self) {
        self.mark(&holding.devices, true, base);
        for (device, taken) in &holding.shares {
            self.shares_mut(*device, base).push((key, taken.clone()));
        }
        holding.users.iter().for_each(|user| self.by_pod.entry(*user).or_default().push(key));
        self.by_claim.insert(key, Some(holding));
    }

    fn holding_mut(&mut self, key: ClaimKey, base: &Self) -> Option<&mut Holding> {
        let inherited = || base.by_claim.get(&key).filter(|_| !self.hides_base).cloned().flatten();
        self.by_claim.entry(key).or_insert_with(inherited).as_mut()
    }

    fn shares_mut(&mut self, device: DeviceId, base: &Self) -> &mut Vec<(ClaimKey, Resources)> {
        let inherited = if self.hides_base { None } else { base.shares.get(&device) };
        self.shares.entry(device).or_insert_with(|| inherited.cloned().unwrap_or_default())
    }

    fn mark(&mut self, devices: &[DeviceId], is_taken: bool, base: &Self) {
        let taken = self.taken.get_or_insert_with(|| base.taken.clone().unwrap_or_default());
        for &device in devices {
            taken.grow(device + 1);
            taken.set(device, is_taken);
        }
    }
}
