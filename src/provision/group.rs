//! A node group as a launch sees it, whichever autoscaler runs it.

use std::sync::{Arc, OnceLock};

use super::Outlook;
use super::autoscaler::Autoscaler;
use super::daemons::Overhead;
use super::requirements::Requirements;
use crate::model::node_labels::{CAPACITY_TYPE, ZONE_ID};
use crate::model::well_known::ZONE;
use crate::model::{Labels, Node, Offering, Pool, Resources, Sym, Taint};
use crate::sim::amount_of;

/// Its nodes all get the same taints, and labels within the same requirements. A pool of unlike nodes whose
/// definition was not read is several groups of one name.
pub struct NodeGroup {
    /// That of its definition, or else of its pool.
    pub name: Sym,
    pub pool: Pool,
    /// What reports call it: `NodePool general`.
    pub title: String,
    pub autoscaler: &'static dyn Autoscaler,
    /// The best that can be said of its launches, and why, if none is sure.
    pub doubt: Option<(Outlook, &'static str)>,
    /// Why it launches nothing at all, to follow its name.
    pub closed: Option<String>,
    pub requirements: Requirements,
    pub min_values: Vec<(Sym, u32)>,
    pub taints: Vec<Taint>,
    pub limits: Vec<Limit>,
    /// Each with its id, which may be empty.
    pub zones: Labels,
    /// No node of it can be in another zone.
    pub has_no_other_zones: bool,
    pub sight: Sight,
    /// Its next node has been asked for already, so it comes whatever its description says.
    pub awaits_nodes: bool,
    /// Its nodes, or else its former ones.
    pub models: Vec<Arc<Node>>,
    /// Those that its requirements allow, the cheapest first. Worked out when a pod first gets that far.
    pub machines: OnceLock<Vec<Machine>>,
}

/// How much is known of the machines that a group can launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    All,
    /// It may launch others than those that were seen.
    Some,
    /// Not even the labels and taints of its nodes are known.
    Nothing,
}

/// In the scheduler's amounts. The resource `nodes` counts nodes.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub resource: Sym,
    pub most: i64,
    pub used: i64,
}

/// An instance type, as one group would launch it.
pub struct Machine {
    pub name: Sym,
    pub labels: Labels,
    pub capacity: Resources,
    pub allocatable: Resources,
    /// Those in stock that the group allows, the cheapest first.
    pub offerings: Vec<Offering>,
    pub overhead: Arc<Overhead>,
    /// The node that it is a copy of, if it is one.
    pub model: Option<Arc<Node>>,
}

impl NodeGroup {
    pub fn new(name: Sym, title: String, pool: Pool, autoscaler: &'static dyn Autoscaler) -> Self {
        Self {
            name,
            pool,
            title,
            autoscaler,
            doubt: None,
            closed: None,
            requirements: Requirements::default(),
            min_values: Vec::new(),
            taints: Vec::new(),
            limits: Vec::new(),
            zones: Labels::default(),
            has_no_other_zones: true,
            sight: Sight::Some,
            awaits_nodes: false,
            models: Vec::new(),
            machines: OnceLock::new(),
        }
    }

    pub fn is_run_by(&self, autoscaler: &dyn Autoscaler) -> bool {
        self.autoscaler.name() == autoscaler.name()
    }
}

impl Limit {
    pub fn counts_nodes(&self) -> bool {
        self.resource == "nodes"
    }

    pub fn charge_for(&self, capacity: &Resources) -> i64 {
        if self.counts_nodes() { 1 } else { amount(capacity, self.resource) }
    }

    pub fn left(&self) -> i64 {
        self.most - self.used
    }
}

pub fn amount(resources: &Resources, resource: Sym) -> i64 {
    amount_of(resource, resources.get(resource).unwrap_or_default())
}

pub fn offering_labels(offering: &Offering) -> [(Sym, Option<Sym>); 3] {
    [(*ZONE, offering.zone), (*ZONE_ID, offering.zone_id), (*CAPACITY_TYPE, offering.capacity_type)]
}

pub fn allows_offering(requirements: &Requirements, offering: &Offering) -> bool {
    let allows = |(key, value)| requirements.get(key).is_none_or(|values| values.admits(value));
    offering_labels(offering).into_iter().all(allows)
}
