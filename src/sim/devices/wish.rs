//! A pod's claims, compiled against the devices of one world.

use std::sync::Arc;

use itertools::Itertools;
use smallvec::SmallVec;

use super::allocator::{MOST_DEVICES_A_CLAIM, Pick};
use super::index::{DeviceId, Selection};
use super::{ClaimKey, Ledger};
use crate::model::{
    ADMIN_ACCESS_LABEL, ClaimSource, ClaimSpec, DeviceConstraint, DeviceRequest, Kind, ObjectId,
    Pod, PodSpec, Quantity, Resources, Sym, Toleration,
};
use crate::sim::{Footprint, NodeId, NodeSet, World};

/// How many pods can share a claim.
const MOST_CONSUMERS: usize = 256;
/// The most alternatives that a request can have, and so the score of its first.
const MOST_ALTERNATIVES: i64 = 8;

#[derive(Default)]
pub struct Wishes {
    /// The claims that have no devices yet, in the pod's order, and then its extended resources.
    pub open: Vec<Wish>,
    /// The others, each with the nodes that it allows.
    pub allocated: Vec<(ObjectId, Option<Arc<NodeSet>>)>,
    pub score_of_allocated: i64,
    /// Why the PreFilter turns the pod down.
    pub refusal: Option<String>,
}

/// A claim that needs devices.
pub struct Wish {
    /// What the pod calls it, or the extended resource that it stands for.
    pub name: Sym,
    /// Absent where each pod gets one of its own.
    pub id: Option<ObjectId>,
    pub is_extended_resource: bool,
    pub requests: Vec<Vec<Alternative>>,
    pub constraints: Vec<DeviceConstraint>,
}

pub struct Alternative {
    pub name: Sym,
    pub class: Sym,
    /// By the class's selectors, then by its own.
    pub selection: Arc<Selection>,
    pub of_class: Arc<Selection>,
    pub class_selectors: usize,
    pub count: Option<u32>,
    pub admin_access: bool,
    tolerations: Vec<Toleration>,
    /// What it needs of each device.
    capacity: Resources,
    /// Positions in its claim's constraints.
    pub constraints: Vec<usize>,
    pub score: i64,
}

pub fn score_of(request: &DeviceRequest, position: usize) -> i64 {
    if request.name.contains('/') { MOST_ALTERNATIVES - position as i64 } else { 0 }
}

impl Wishes {
    /// A claim of which the sources say too little is left out; `unsimulated` tells of it.
    pub fn of(pod: &Pod, world: &World, ledger: Ledger) -> Self {
        let (namespace, mut wishes) = (pod.id.namespace, Self::default());
        for &(name, source) in &pod.spec.claim_sources {
            let Some(spec) = world.cluster.devices.spec_of(namespace, source) else { continue };
            let id = match source {
                ClaimSource::Claim(name) => Some(ObjectId { namespace, name }),
                ClaimSource::Template(_) => None,
            };
            match id.zip(id.and_then(|id| ledger.holding(ClaimKey::Named(id)))) {
                Some((id, holding)) => {
                    if holding.users.len() >= MOST_CONSUMERS {
                        wishes.refusal.get_or_insert_with(|| "resourceclaim in use".to_owned());
                    }
                    wishes.allocated.push((id, holding.nodes.clone()));
                    wishes.score_of_allocated += holding.score;
                }
                None if id.is_some() && wishes.open.iter().any(|wish| wish.id == id) => {}
                None => match Wish::of(name, spec, world) {
                    Ok(wish) => wishes.open.extend(wish.map(|wish| Wish { id, ..wish })),
                    Err(refusal) => drop(wishes.refusal.get_or_insert(refusal)),
                },
            }
        }
        wishes
    }

    /// Adds a claim for each extended resource that a DeviceClass backs.
    pub fn with_extended_resources(mut self, footprint: &Footprint, world: &World) -> Self {
        for &(resource, amount) in &footprint.requests {
            let Some(class) = world.class_backing(resource) else { continue };
            let count = Some(u32::try_from(amount).unwrap_or(u32::MAX));
            let request = DeviceRequest { name: class, class, count, ..DeviceRequest::default() };
            let spec = ClaimSpec { requests: vec![vec![request]], constraints: Vec::new() };
            if let Ok(Some(wish)) = Wish::of(resource, &spec, world) {
                self.open.push(Wish { is_extended_resource: true, ..wish });
            }
        }
        self
    }

    /// A node that offers an extended resource itself needs no claim for it.
    pub fn open_on(&self, node: NodeId, world: &World) -> SmallVec<[&Wish; 2]> {
        let is_offered =
            |wish: &Wish| wish.is_extended_resource && world.nodes.offered(wish.name)[node] > 0;
        self.open.iter().filter(|wish| !is_offered(wish)).collect()
    }

    /// With its count, if the pod asks for nothing else and sets no constraint.
    pub fn only_request(&self) -> Option<(&Alternative, usize)> {
        let [wish] = &self.open[..] else { return None };
        let request = wish.alternatives().exactly_one().ok()?;
        let is_plain =
            self.allocated.is_empty() && wish.constraints.is_empty() && !wish.is_extended_resource;
        is_plain.then_some((request, request.count? as usize))
    }

    pub fn alternatives(&self) -> impl Iterator<Item = &Alternative> + Clone {
        self.open.iter().flat_map(Wish::alternatives)
    }
}

impl Wish {
    /// None where the devices, or a class that it names, were not read.
    fn of(name: Sym, spec: &ClaimSpec, world: &World) -> Result<Option<Self>, String> {
        let (cluster, mut requests) = (&world.cluster, Vec::new());
        for written in &spec.requests {
            let mut alternatives = Vec::new();
            for (position, request) in written.iter().enumerate() {
                let DeviceRequest { name, class, count, admin_access, .. } = *request;
                let selectors = match cluster.devices.classes.get(&class) {
                    Some(class) => &class.selectors,
                    None if cluster.coverage.holds_all(Kind::DeviceClass) => {
                        return Err(format!("request {name}: device class {class} does not exist"));
                    }
                    None => return Ok(None),
                };
                alternatives.push(Alternative {
                    name,
                    class,
                    selection: world
                        .devices()
                        .selection([&**selectors, &request.selectors].concat()),
                    of_class: world.devices().selection(selectors.clone()),
                    class_selectors: selectors.len(),
                    count,
                    admin_access,
                    tolerations: request.tolerations.clone(),
                    // Without the feature, the API server drops the field.
                    capacity: if world.devices().counts_capacity {
                        request.capacity.clone()
                    } else {
                        Resources::default()
                    },
                    constraints: spec
                        .constraints
                        .iter()
                        .positions(|it| it.covers(request))
                        .collect(),
                    score: score_of(request, position),
                });
            }
            requests.push(alternatives);
        }
        let constraints = spec.constraints.clone();
        let wish = Self { name, id: None, is_extended_resource: false, requests, constraints };
        Ok(knows_devices(world).then_some(wish))
    }

    pub fn alternatives(&self) -> impl Iterator<Item = &Alternative> + Clone {
        self.requests.iter().flatten()
    }

    /// Whether the allocator could answer it with an error, on some node.
    pub fn may_err(&self) -> bool {
        let counts = self.alternatives().map(|it| it.count.map_or(u64::MAX, u64::from));
        counts.fold(0, u64::saturating_add) > MOST_DEVICES_A_CLAIM as u64
            || self.alternatives().any(|it| !it.selection.errors.is_empty())
    }

    /// `picks` are its own.
    pub fn score<'a>(&self, picks: impl Iterator<Item = &'a Pick>) -> i64 {
        let chosen = picks.map(|pick| (pick.request, pick.alternative)).dedup();
        chosen.map(|(request, alternative)| self.requests[request][alternative].score).sum()
    }
}

impl Alternative {
    pub fn tolerates(&self, device: DeviceId, world: &World) -> bool {
        world
            .devices()
            .all_taints(device, |taint| self.tolerations.iter().any(|it| it.tolerates(taint)))
    }

    /// Whether no other pod's claim has the device to itself.
    pub fn may_take(&self, device: DeviceId, world: &World, ledger: Ledger) -> bool {
        let is_uncounted = || {
            let device = world.devices().get(device);
            device.shareable && device.shares_unknown_amounts()
        };
        !ledger.is_taken(device) || self.admin_access || is_uncounted()
    }

    /// What it would take of a device's capacity. None if the device is too small for it.
    pub fn share_of(&self, id: DeviceId, world: &World) -> Option<Resources> {
        let (device, driver) = (world.devices().get(id), world.devices().slice(id).driver);
        if device.shares_unknown_amounts() && device.shareable {
            return Some(Resources::default());
        }
        device.share_for(driver, &self.capacity)
    }

    /// Whether its share fits on a device, beside those of other claims and those `picked` for the same pod.
    pub fn has_room(
        &self,
        id: DeviceId,
        world: &World,
        ledger: Ledger,
        picked: &[Resources],
    ) -> bool {
        let device = world.devices().get(id);
        if self.capacity.is_empty() && !device.shareable {
            return true;
        }
        let Some(own) = self.share_of(id, world) else { return false };
        let others = ledger.shares(id).iter().map(|(_, taken)| taken).chain(picked);
        own.iter().all(|(name, amount): (Sym, Quantity)| {
            let total =
                others.clone().filter_map(|it| it.get(name)).fold(amount, |sum, it| sum + it);
            Some(total) <= device.capacity.get(name)
        })
    }

    /// Whether other pods' claims leave it this device, were it the only one that it takes.
    pub fn is_left(&self, device: DeviceId, world: &World, ledger: Ledger) -> bool {
        let is_shared_already = !ledger.shares(device).is_empty();
        self.may_take(device, world, ledger)
            && self.has_room(device, world, ledger, &[])
            && (is_shared_already || world.devices().counters.leave_room_for(device, ledger, &[]))
    }
}

fn knows_devices(world: &World) -> bool {
    world.cluster.coverage.holds_all(Kind::ResourceSlice) || world.devices().count() > 0
}

fn kind_of(source: ClaimSource) -> Kind {
    match source {
        ClaimSource::Claim(_) => Kind::ResourceClaim,
        ClaimSource::Template(_) => Kind::ResourceClaimTemplate,
    }
}

/// Why one of the pod's claims does not come into being, so that the scheduler never tries the pod.
pub fn awaited_claim(pod: &Pod, world: &World) -> Option<String> {
    let (cluster, namespace) = (&world.cluster, pod.id.namespace);
    pod.spec.claim_sources.iter().find_map(|&(_, source)| {
        let Some(spec) = cluster.devices.spec_of(namespace, source) else {
            let is_known = cluster.coverage.holds_all_in(kind_of(source), namespace);
            return is_known.then(|| format!("its {source} does not exist"));
        };
        if let ClaimSource::Claim(name) = source {
            let is_leaving = cluster.devices.claims[&ObjectId { namespace, name }].deleting;
            return is_leaving.then(|| format!("its {source} is being deleted"));
        }
        let label = cluster.namespaces.get(&namespace)?.get(ADMIN_ACCESS_LABEL.into());
        let is_forbidden = spec.alternatives().any(|it| it.admin_access)
            && cluster.coverage.holds_all(Kind::Namespace)
            && label.is_none_or(|value| value != "true");
        is_forbidden.then(|| {
            format!("its {source} asks for admin access, and the namespace lacks {ADMIN_ACCESS_LABEL}=true")
        })
    })
}

/// What the simulation of a pod's claims leaves out.
pub fn unsimulated(spec: &PodSpec, namespace: Sym, world: &World) -> Option<String> {
    let skipped =
        |why: &str| Some(format!("{why}; their devices are not allocated, so fewer nodes may do"));
    if spec.claim_sources.len() < spec.resource_claims.len() {
        return skipped("the source does not say which claims pods ask for");
    }
    for &(name, source) in &spec.claim_sources {
        let Some(claim) = world.cluster.devices.spec_of(namespace, source) else {
            if world.cluster.coverage.holds_all_in(kind_of(source), namespace) {
                continue;
            }
            return skipped(&format!("pods name {source}, which is in none of the sources"));
        };
        let wish = match Wish::of(name, claim, world) {
            Ok(Some(wish)) => wish,
            Ok(None) if knows_devices(world) => {
                return skipped("claims name a DeviceClass that is in none of the sources");
            }
            Ok(None) => {
                return skipped("pods have resource claims, and no source lists ResourceSlices");
            }
            Err(_) => continue,
        };
        if !world.devices().counts_capacity
            && claim.alternatives().any(|it| !it.capacity.is_empty())
        {
            return Some(format!(
                "{source} asks for capacity, which before 1.36 needs the gate DRAConsumableCapacity; assumed that it is off"
            ));
        }
        for Alternative { selection, class, .. } in wish.alternatives() {
            if let Some(why) = selection.unknown {
                return Some(format!(
                    "a CEL selector of {source} or of class {class} {why}; assumed that every device matches it"
                ));
            }
            if selection.shares_unknown_amounts {
                return Some(format!(
                    "devices of class {class} share counters or capacity, whose amounts this snapshot lacks, so fewer pods may fit; take a new one"
                ));
            }
        }
    }
    None
}
