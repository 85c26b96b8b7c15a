//! Dynamic resource allocation: the devices that drivers publish, their classes, and the claims on them.

mod sharing;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use sharing::{Counters, RequestPolicy, Sharing};

use super::{Map, NodeTerm, ObjectId, Resources, Sym, Taint, Toleration, is_default};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Devices {
    pub classes: BTreeMap<Sym, DeviceClass>,
    pub slices: BTreeMap<Sym, Arc<ResourceSlice>>,
    pub claims: BTreeMap<ObjectId, ResourceClaim>,
    pub templates: BTreeMap<ObjectId, ClaimSpec>,
    pub taint_rules: BTreeMap<Sym, DeviceTaintRule>,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DeviceTaintRule {
    pub devices: TaintedDevices,
    /// Absent where its effect keeps no claim away.
    pub taint: Option<Taint>,
}

/// The devices that meet every part which is given.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TaintedDevices {
    pub driver: Option<Sym>,
    pub pool: Option<Sym>,
    pub device: Option<Sym>,
    /// Only the alpha API of 1.34 and before has this, and `selectors`.
    pub class: Option<Sym>,
    pub selectors: Vec<Sym>,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DeviceClass {
    /// CEL expressions, all of which a device must satisfy.
    pub selectors: Vec<Sym>,
    pub extended_resource_name: Option<Sym>,
    /// Seconds since the epoch. Of two classes that back one extended resource, the newer counts.
    pub created: Option<i64>,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ResourceSlice {
    pub driver: Sym,
    /// The driver's own name for a set of slices. It has nothing to do with node pools.
    pub pool: Sym,
    pub generation: i64,
    /// How many slices this generation of the pool has.
    pub slice_count: u32,
    /// Absent where each device has its own.
    pub reach: Option<Reach>,
    pub devices: Vec<Device>,
    /// What the devices of its pool draw on.
    pub shared_counters: Counters,
}

/// The nodes that can use a device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Reach {
    Node(Sym),
    Selected(Vec<NodeTerm>),
    AllNodes,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Device {
    pub name: Sym,
    /// By `DOMAIN/NAME`, as is its capacity.
    pub attributes: Map<Attribute>,
    pub capacity: Resources,
    /// The capacities that its driver wrote with their domain.
    pub named_in_full: Vec<Sym>,
    pub taints: Vec<Taint>,
    pub reach: Option<Reach>,
    /// Several claims can have it at once.
    pub shareable: bool,
    /// It overlaps other partitions of the same hardware.
    pub consumes_counters: bool,
    /// The amounts behind those two. A snapshot from before they were kept has none.
    pub sharing: Option<Sharing>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum Attribute {
    Int(i64),
    Bool(bool),
    String(Sym),
    Version(Sym),
    /// Of a type that this release does not know.
    #[default]
    Unknown,
}

/// A slice of its pool's newest generation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Published {
    pub slice: Arc<ResourceSlice>,
    /// All the slices that its pool announces are there.
    pub is_complete: bool,
}

/// What a claim asks for.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "ResourceClaimSpec")]
pub struct ClaimSpec {
    /// Each request as its alternatives, best first. One written with `exactly` has just one.
    pub requests: Vec<Vec<DeviceRequest>>,
    pub constraints: Vec<DeviceConstraint>,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DeviceRequest {
    /// `REQUEST`, or under `firstAvailable` `REQUEST/ALTERNATIVE`.
    pub name: Sym,
    pub class: Sym,
    pub selectors: Vec<Sym>,
    /// Absent for all that match.
    pub count: Option<u32>,
    pub admin_access: bool,
    pub tolerations: Vec<Toleration>,
    /// How much of each capacity it needs of every device, by the names as written.
    pub capacity: Resources,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DeviceConstraint {
    /// None means all.
    pub requests: Vec<Sym>,
    pub attribute: Sym,
    /// The devices must all differ in it, rather than agree.
    pub distinct: bool,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ResourceClaim {
    pub spec: ClaimSpec,
    /// The pod for which it was made from a template, and what that pod calls it.
    pub made_for: Option<(Sym, Sym)>,
    pub allocation: Option<Allocation>,
    /// The pods in `status.reservedFor`.
    pub reserved_for: Vec<Sym>,
    pub deleting: bool,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Allocation {
    /// The driver, pool and name of each device that it uses up, which one with admin access does not.
    pub devices: Vec<(Sym, Sym, Sym)>,
    /// The devices that it shares with other claims, each with the capacity that it takes.
    pub shares: Vec<((Sym, Sym, Sym), Resources)>,
    /// The requests and alternatives that got devices.
    pub requests: Vec<Sym>,
    /// Absent for any node.
    pub node_selector: Option<Vec<NodeTerm>>,
}

/// Where one of a pod's claims comes from.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum ClaimSource {
    Claim(Sym),
    Template(Sym),
}

impl Devices {
    /// The slices that count, by driver, pool and name: the order in which the allocator tries them.
    pub fn published(&self) -> Vec<Published> {
        let sorted = self.slices.values().sorted_by_key(|it| (it.driver, it.pool)).collect_vec();
        let mut published = Vec::new();
        for pool in sorted.chunk_by(|a, b| (a.driver, a.pool) == (b.driver, b.pool)) {
            let newest = pool.iter().map(|slice| slice.generation).max();
            let current = pool.iter().filter(|slice| Some(slice.generation) == newest);
            let count = current.clone().count();
            published.extend(current.map(|&slice| Published {
                slice: slice.clone(),
                is_complete: count == slice.slice_count as usize,
            }));
        }
        published
    }

    /// What the claim or its template asks for, if it is there.
    pub fn spec_of(&self, namespace: Sym, source: ClaimSource) -> Option<&ClaimSpec> {
        match source {
            ClaimSource::Claim(name) => Some(&self.claims.get(&ObjectId { namespace, name })?.spec),
            ClaimSource::Template(name) => self.templates.get(&ObjectId { namespace, name }),
        }
    }

    /// The class whose devices serve an extended resource on nodes that offer none of it themselves.
    pub fn class_backing(&self, resource: Sym) -> Option<Sym> {
        if let Some(name) = resource.strip_prefix("deviceclass.resource.kubernetes.io/") {
            return self.classes.get_key_value(&name.into()).map(|(name, _)| *name);
        }
        let backing =
            self.classes.iter().filter(|it| it.1.extended_resource_name == Some(resource));
        // Of equally new ones, the first by name. One that is yet to be created is the newest.
        backing.rev().max_by_key(|it| it.1.created.unwrap_or(i64::MAX)).map(|(name, _)| *name)
    }
}

impl ResourceSlice {
    pub fn node(&self) -> Option<Sym> {
        match self.reach {
            Some(Reach::Node(name)) => Some(name),
            _ => None,
        }
    }
}

impl ClaimSpec {
    pub fn alternatives(&self) -> impl Iterator<Item = &DeviceRequest> + Clone {
        self.requests.iter().flatten()
    }
}

impl DeviceConstraint {
    /// Naming a request covers all its alternatives.
    pub fn covers(&self, request: &DeviceRequest) -> bool {
        let parent = request.name.split_once('/').map(|(parent, _)| parent);
        let names_it = |name: &Sym| *name == request.name || Some(name.as_str()) == parent;
        self.requests.is_empty() || self.requests.iter().any(names_it)
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(number) => number.fmt(f),
            Self::Bool(flag) => flag.fmt(f),
            Self::String(text) | Self::Version(text) => text.fmt(f),
            Self::Unknown => f.write_str("?"),
        }
    }
}

impl fmt::Display for ClaimSource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Claim(name) => write!(f, "ResourceClaim {name}"),
            Self::Template(name) => write!(f, "ResourceClaimTemplate {name}"),
        }
    }
}
