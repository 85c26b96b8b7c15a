//! Drift in what drivers report about a pool's nodes: their devices, and how many volumes they can attach.
//!
//! A node that has just started has reported nothing, and single devices fail. So a change counts as configuration
//! only once no node of a fixed pool is as it was. Until then it is state, which is reported only as a cause.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde_json::json;

use super::variant::PoolNodes;
use super::{Match, Pools, describe};
use crate::drift::change::{NodeEdit, PoolChange};
use crate::drift::{Drift, Nature, words};
use crate::model::words::count;
use crate::model::{Cluster, Device, Field, Kind, Node, Published, Reach, ResourceSlice, Sym};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Equipment {
    Devices(Sym),
    AttachLimit(Sym),
}

/// The attributes and capacities that some class or claim reads. The others cannot matter.
pub struct Readings {
    /// All selectors and the names of all requested capacities, run together.
    expressions: String,
    constrained: FxHashSet<Sym>,
}

impl Readings {
    /// A config-only snapshot holds only what its own selectors read.
    pub fn of(sides: &[&Cluster]) -> Self {
        let only = sides.iter().find(|side| side.coverage.config_only);
        let sides = only.map_or(sides, std::slice::from_ref);
        let claims = sides.iter().flat_map(|side| {
            let devices = &side.devices;
            devices.templates.values().chain(devices.claims.values().map(|claim| &claim.spec))
        });
        let of_classes =
            sides.iter().flat_map(|it| it.devices.classes.values()).flat_map(|it| &it.selectors);
        let of_claims =
            claims.clone().flat_map(|it| it.alternatives()).flat_map(|it| &it.selectors);
        let requested =
            claims.clone().flat_map(|it| it.alternatives()).flat_map(|it| it.capacity.keys());
        Self {
            expressions: of_classes.chain(of_claims).copied().chain(requested).unique().join("\n"),
            constrained: claims.flat_map(|it| &it.constraints).map(|it| it.attribute).collect(),
        }
    }

    fn selects_on(&self, name: Sym) -> bool {
        self.expressions.contains(name.rsplit('/').next().unwrap_or_default())
    }

    /// The device with only what is read.
    fn slim(&self, device: &Device) -> Device {
        let is_read = |name: Sym| self.selects_on(name) || self.constrained.contains(&name);
        // A claim on a shareable device takes of every capacity, whether it asks for that or not.
        let counts = |name: Sym| self.selects_on(name) || device.shareable;
        Device {
            attributes: device.attributes.iter().filter(|it| is_read(it.0)).collect(),
            capacity: device.capacity.iter().filter(|it| counts(it.0)).collect(),
            ..device.clone()
        }
    }

    /// What a constraint reads differs from machine to machine, so only its presence counts.
    fn facts(&self, device: &Device) -> Vec<String> {
        let Device { attributes, capacity, taints, .. } = self.slim(device);
        let attributes = attributes.iter().map(|(name, value)| match self.selects_on(name) {
            true => format!("{name}={value}"),
            false => name.to_string(),
        });
        let capacity = capacity.iter().filter(|it| self.selects_on(it.0));
        let capacity = capacity.map(|(name, amount)| format!("{name}={amount}"));
        attributes.chain(capacity).chain(taints.iter().map(|it| format!("taint {it}"))).collect()
    }
}

/// One kind of equipment on one node: an attach limit, or the facts of each device.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Outfit {
    limit: Option<u32>,
    devices: Vec<Vec<String>>,
}

impl Equipment {
    fn all_on(node: &Node) -> impl Iterator<Item = Self> {
        let devices = node.slices.iter().map(|it| Self::Devices(it.slice.driver));
        devices.chain(node.attach_limits.keys().map(Self::AttachLimit))
    }

    pub fn field(self) -> Field {
        match self {
            Self::Devices(driver) => Field::new("devices", Some(driver)),
            Self::AttachLimit(driver) => Field::new("attachLimit", Some(driver)),
        }
    }

    fn kind(self) -> Kind {
        match self {
            Self::Devices(_) => Kind::ResourceSlice,
            Self::AttachLimit(_) => Kind::CsiNode,
        }
    }

    fn outfit(self, node: &Node, readings: &Readings) -> Outfit {
        match self {
            Self::AttachLimit(driver) => {
                Outfit { limit: node.attach_limits.get(driver), devices: Vec::new() }
            }
            Self::Devices(driver) => {
                let devices = slices_of(node, driver).flat_map(|it| &it.slice.devices);
                Outfit {
                    limit: None,
                    devices: devices.map(|it| readings.facts(it)).sorted().collect(),
                }
            }
        }
    }

    /// The edit that equips `node` as `model` is.
    pub fn edit(self, node: &Node, model: &Node) -> NodeEdit {
        match self {
            Self::AttachLimit(driver) => {
                NodeEdit::AttachLimit(driver, model.attach_limits.get(driver))
            }
            Self::Devices(driver) => {
                // Under the node's own pool name, so that the devices of its running pods stay in use.
                let pool = slices_of(node, driver).next().map_or(node.name, |it| it.slice.pool);
                let moved =
                    slices_of(model, driver).map(|it| moved(it, node.name, pool, Device::clone));
                NodeEdit::Devices(driver, moved.collect())
            }
        }
    }
}

fn slices_of(node: &Node, driver: Sym) -> impl Iterator<Item = &Published> {
    node.slices.iter().filter(move |it| it.slice.driver == driver)
}

fn moved(old: &Published, node: Sym, pool: Sym, copy: impl Fn(&Device) -> Device) -> Published {
    let slice = ResourceSlice {
        pool,
        generation: 0,
        reach: Some(Reach::Node(node)),
        devices: old.slice.devices.iter().map(copy).collect(),
        shared_counters: old.slice.shared_counters.clone(),
        ..*old.slice
    };
    Published { slice: Arc::new(slice), is_complete: old.is_complete }
}

impl Pools<'_> {
    /// Those that are configuration, and those that are state.
    pub fn equipment_drifts(&self) -> Vec<Drift> {
        let readings = Readings::of(&[self.baseline.cluster, self.current.cluster]);
        let mut drifts = Vec::new();
        for pool in self.matches.iter().filter(|pool| pool.is_on_both_sides()) {
            let kinds = self.equipment_of(pool).into_iter();
            drifts.extend(kinds.filter_map(|it| self.equipment_drift(pool, it, &readings)));
        }
        drifts
    }

    /// Only the baseline's, since what a pool gains breaks nothing.
    pub(super) fn equipment_of(&self, pool: &Match) -> BTreeSet<Equipment> {
        let current = self.current.cluster;
        let is_read =
            |it: &Equipment| current.coverage.holds_all(it.kind()) || current.coverage.config_only;
        let nodes = pool.before.members().map(|(index, _)| self.baseline.node(index));
        nodes.flat_map(Equipment::all_on).filter(is_read).collect()
    }

    fn equipment_drift(&self, pool: &Match, kind: Equipment, readings: &Readings) -> Option<Drift> {
        let models = pool.before.members().map(|(index, _)| self.baseline.node(index));
        let models = models.map(|node| (kind.outfit(node, readings), node));
        let models = models.filter(|(outfit, _)| *outfit != Outfit::default()).collect_vec();
        let known: BTreeSet<&Outfit> = models.iter().map(|(outfit, _)| outfit).collect();
        let by_name: BTreeMap<Sym, _> = models.iter().map(|model| (model.1.name, model)).collect();
        let usual = commonest(models.iter().map(|(outfit, _)| outfit))?;
        let usual = models.iter().find(|(outfit, _)| outfit == usual)?;

        let (mut edits, mut changes, mut is_state) = (Vec::new(), Vec::new(), pool.is_elastic());
        for (index, _) in pool.after.members() {
            let node = self.current.node(index);
            let (outfit, own) = (kind.outfit(node, readings), by_name.get(&node.name).copied());
            is_state |= known.contains(&outfit);
            if own.map_or(!known.contains(&outfit), |(former, _)| *former != outfit) {
                let (former, model) = own.unwrap_or(usual);
                edits.push((index, kind.edit(node, model)));
                changes.push((former, outfit));
            }
        }
        let (former, present) = commonest(changes.iter())?;
        let share = describe::share(edits.len(), pool.after.size());
        let what = format!("{}  {share}", kind.difference(former, present));
        let mut drift =
            self.about(pool, kind.field(), &what, PoolChange { edits, ..PoolChange::default() });
        let (Equipment::Devices(driver) | Equipment::AttachLimit(driver)) = kind;
        drift.remedy.advice = format!("fix in the driver {driver}, which reports this");
        let [before, after] = [*former, present].map(|outfit| match kind {
            Equipment::Devices(_) => json!(outfit.devices),
            Equipment::AttachLimit(_) => json!(outfit.limit),
        });
        let nature = if is_state { Nature::State } else { Nature::Configuration };
        Some(Drift { before, after, nature, ..drift })
    }
}

impl Equipment {
    fn difference(self, before: &Outfit, after: &Outfit) -> String {
        match self {
            Self::AttachLimit(driver) => {
                let [before, after] = [before, after].map(|it| words::each(it.limit));
                words::difference(&format!("attach limit of {driver}"), &before, &after)
            }
            Self::Devices(driver) if before.devices.len() != after.devices.len() => {
                let (before, after) = (before.devices.len(), count(after.devices.len(), "device"));
                format!("devices of {driver}  {before} → {after} a node")
            }
            Self::Devices(driver) => {
                let own = format!("{driver}/");
                let [before, after] = [before, after].map(|outfit| {
                    let facts = outfit.devices.iter().flatten().sorted().dedup();
                    words::each(facts.map(|fact| fact.strip_prefix(&own).unwrap_or(fact)))
                });
                words::difference(&format!("devices of {driver}"), &before, &after)
            }
        }
    }
}

fn commonest<T: Ord>(items: impl Iterator<Item = T>) -> Option<T> {
    items.sorted().dedup_with_count().max_by_key(|(count, _)| *count).map(|(_, item)| item)
}

/// Gives a pool's stand-ins in a config-only snapshot what most of its nodes have, with only what is read.
pub fn equip_stand_ins(
    stand_ins: &mut [Node],
    group: &PoolNodes,
    cluster: &Cluster,
    readings: &Readings,
) {
    let nodes = group.members().map(|(index, _)| &*cluster.nodes[index]).collect_vec();
    for kind in nodes.iter().flat_map(|node| Equipment::all_on(node)).sorted().dedup() {
        // An autoscaler picks the machine types, and the attach limit comes with those.
        if group.pool.elastic && matches!(kind, Equipment::AttachLimit(_)) {
            continue;
        }
        let outfits = nodes.iter().map(|node| (kind.outfit(node, readings), *node));
        let outfits = outfits.filter(|(outfit, _)| *outfit != Outfit::default()).collect_vec();
        let usual = commonest(outfits.iter().map(|(outfit, _)| outfit));
        let Some((_, model)) = outfits.iter().find(|it| Some(&it.0) == usual) else { continue };
        for node in stand_ins.iter_mut() {
            let edit = match kind {
                Equipment::AttachLimit(_) => kind.edit(node, model),
                Equipment::Devices(driver) => {
                    let slim = |it| moved(it, node.name, node.name, |device| readings.slim(device));
                    NodeEdit::Devices(driver, slices_of(model, driver).map(slim).collect())
                }
            };
            edit.apply(node);
        }
    }
}

/// Makes the tables that a snapshot stores say what the nodes have.
pub fn record_equipment(cluster: &mut Cluster) {
    let slices = &mut Arc::make_mut(&mut cluster.devices).slices;
    let csi_nodes = &mut Arc::make_mut(&mut cluster.storage).csi_nodes;
    slices.retain(|_, slice| slice.node().is_none());
    for node in cluster.nodes.iter() {
        for of_driver in node.slices.chunk_by(|a, b| a.slice.driver == b.slice.driver) {
            for (number, Published { slice, .. }) in of_driver.iter().enumerate() {
                let name = format!("{}-{}-{number}", node.name, slice.driver);
                let (reach, slice_count) = (Some(Reach::Node(node.name)), of_driver.len() as u32);
                let pool = if slice.node() == Some(node.name) { slice.pool } else { node.name };
                let own = ResourceSlice { pool, reach, slice_count, ..ResourceSlice::clone(slice) };
                slices.insert(name.into(), Arc::new(own));
            }
        }
        for limit in csi_nodes.get_mut(&node.name).into_iter().flat_map(BTreeMap::values_mut) {
            *limit = None;
        }
        for (driver, limit) in node.attach_limits.iter() {
            csi_nodes.entry(node.name).or_default().insert(driver, Some(limit));
        }
    }
}
