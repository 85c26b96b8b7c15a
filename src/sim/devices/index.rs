//! The devices of one world, numbered, with those that each node sees.

use std::sync::{Arc, Mutex, PoisonError};

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::counters::{CounterIndex, Listed};
use super::selector::{Answer, Answers};
use crate::model::{
    Behaviour, Device, Devices, Published, Reach, ResourceSlice, Sym, Taint, TaintedDevices,
};
use crate::sim::{NodeId, NodeSet, NodeTable};

pub type DeviceId = usize;

pub struct DeviceIndex {
    /// Each with the id of its first device. A slice that copies of a node share is here once for each.
    slices: Vec<(Arc<ResourceSlice>, DeviceId)>,
    /// By device, its position in `slices`.
    slice_of: Vec<u32>,
    /// By node, in the order in which the allocator tries them.
    visible: Vec<Vec<DeviceId>>,
    /// The devices that several nodes can use, and which.
    pub shared: FxHashMap<DeviceId, Arc<NodeSet>>,
    /// By node, the driver of a pool that it sees only a part of.
    pub incomplete: FxHashMap<NodeId, Sym>,
    pub counters: CounterIndex,
    /// Requests can ask for part of a device's capacity. Before that was the default, a shareable device shows it.
    pub counts_capacity: bool,
    /// Taints keep claims away. Before that was the default, a DeviceTaintRule shows it.
    honours_taints: bool,
    /// What DeviceTaintRules add to the devices' own taints.
    ruled_taints: FxHashMap<DeviceId, Vec<Taint>>,
    by_name: FxHashMap<(Sym, Sym, Sym), DeviceId>,
    answers: Arc<Answers>,
    selections: Mutex<FxHashMap<Vec<Sym>, Arc<Selection>>>,
}

/// What a list of selectors makes of every device. Each runs only where those before it matched.
pub struct Selection {
    pub matching: FixedBitSet,
    /// By device: which selector fails on it, and how.
    pub errors: FxHashMap<DeviceId, (usize, Sym)>,
    /// Why one of them could not be evaluated. It is taken to match.
    pub unknown: Option<Sym>,
    /// A device that matches shares amounts which the source lacks.
    pub shares_unknown_amounts: bool,
}

impl DeviceIndex {
    pub fn new(
        devices: &Devices,
        nodes: &NodeTable,
        behaviour: &Behaviour,
        answers: Arc<Answers>,
    ) -> Self {
        let mut index = Self {
            slices: Vec::new(),
            slice_of: Vec::new(),
            visible: vec![Vec::new(); nodes.count()],
            shared: FxHashMap::default(),
            incomplete: FxHashMap::default(),
            counters: CounterIndex::default(),
            counts_capacity: behaviour.consumable_capacity,
            honours_taints: behaviour.device_taints || !devices.taint_rules.is_empty(),
            ruled_taints: FxHashMap::default(),
            by_name: FxHashMap::default(),
            answers,
            selections: Mutex::default(),
        };
        let mut copies = FxHashMap::default();
        for (id, node) in nodes.nodes.iter().enumerate() {
            for published in node.slices.iter() {
                // A copy of a node has devices like its model's, which no claim has named yet.
                let is_own = published.slice.node() == Some(node.name);
                if !is_own {
                    copies.insert(index.slices.len(), id);
                }
                for device in index.add(&published.slice, is_own) {
                    index.show(device, id, published, behaviour);
                }
            }
        }
        if devices.slices.values().any(|slice| slice.node().is_none()) {
            for published in devices.published().iter().filter(|it| it.slice.node().is_none()) {
                index.add_shared(published, nodes, behaviour);
            }
            let Self { visible, slices, slice_of, .. } = &mut index;
            let slice = |device: DeviceId| &slices[slice_of[device] as usize].0;
            for devices in visible {
                devices.sort_by_key(|device| (slice(*device).driver, slice(*device).pool));
            }
        }
        let listed = index.slices.iter().enumerate().map(|(position, (slice, first))| Listed {
            slice,
            first_device: *first,
            copied_to: copies.get(&position).copied(),
        });
        index.counters = CounterIndex::new(listed);
        for rule in devices.taint_rules.values() {
            let Some(taint) = &rule.taint else { continue };
            for device in index.tainted_by(&rule.devices, devices) {
                index.ruled_taints.entry(device).or_default().push(taint.clone());
            }
        }
        index
    }

    fn tainted_by(&self, rule: &TaintedDevices, devices: &Devices) -> Vec<DeviceId> {
        let mut selectors = rule.selectors.clone();
        if let Some(class) = rule.class {
            let Some(class) = devices.classes.get(&class) else { return Vec::new() };
            selectors.extend(&class.selectors);
        }
        let is_meant = |device: &DeviceId| {
            let (slice, name) = (self.slice(*device), self.get(*device).name);
            // A copy of a node still has the name of its model's pool, and will get another.
            let is_in_pool = |pool: Sym| self.named(&(slice.driver, pool, name)) == Some(*device);
            rule.driver.is_none_or(|driver| driver == slice.driver)
                && rule.pool.is_none_or(is_in_pool)
                && rule.device.is_none_or(|device| device == name)
        };
        self.select(&selectors).matching.ones().filter(is_meant).collect()
    }

    fn add(&mut self, slice: &Arc<ResourceSlice>, is_named: bool) -> std::ops::Range<DeviceId> {
        let first = self.count();
        for device in &slice.devices {
            if is_named {
                self.by_name.insert((slice.driver, slice.pool, device.name), self.slice_of.len());
            }
            self.counts_capacity |= device.shareable;
            self.slice_of.push(self.slices.len() as u32);
        }
        self.slices.push((slice.clone(), first));
        first..self.count()
    }

    fn add_shared(&mut self, published: &Published, nodes: &NodeTable, behaviour: &Behaviour) {
        let nodes_in = |reach: &Option<Reach>| {
            Arc::new(match reach {
                Some(Reach::Node(name)) => nodes.only(nodes.named(*name)),
                Some(Reach::Selected(terms)) => nodes.matching_any(terms),
                Some(Reach::AllNodes) => nodes.all(),
                None => nodes.none(),
            })
        };
        let slice = &published.slice;
        let of_slice = nodes_in(&slice.reach);
        for (id, device) in self.add(slice, true).zip(&slice.devices) {
            let reach = match slice.reach {
                Some(_) => of_slice.clone(),
                None => nodes_in(&device.reach),
            };
            reach.ones().for_each(|node| self.show(id, node, published, behaviour));
            self.shared.insert(id, reach);
        }
    }

    fn show(&mut self, device: DeviceId, node: NodeId, of: &Published, behaviour: &Behaviour) {
        if !of.is_complete {
            self.incomplete.insert(node, of.slice.driver);
        }
        if of.is_complete || !behaviour.incomplete_device_pools_skipped {
            self.visible[node].push(device);
        }
    }

    pub fn count(&self) -> usize {
        self.slice_of.len()
    }

    pub fn get(&self, device: DeviceId) -> &Device {
        let (slice, first) = &self.slices[self.slice_of[device] as usize];
        &slice.devices[device - first]
    }

    pub fn slice(&self, device: DeviceId) -> &ResourceSlice {
        &self.slices[self.slice_of[device] as usize].0
    }

    /// Whether each taint that counts on a device passes the test.
    pub fn all_taints(&self, device: DeviceId, test: impl Fn(&Taint) -> bool) -> bool {
        let ruled = self.ruled_taints.get(&device).into_iter().flatten();
        !self.honours_taints || self.get(device).taints.iter().chain(ruled).all(test)
    }

    /// By driver, pool and name.
    pub fn named(&self, name: &(Sym, Sym, Sym)) -> Option<DeviceId> {
        self.by_name.get(name).copied()
    }

    pub fn visible_on(&self, node: NodeId) -> &[DeviceId] {
        &self.visible[node]
    }

    pub fn selection(&self, expressions: Vec<Sym>) -> Arc<Selection> {
        let mut selections = self.selections.lock().unwrap_or_else(PoisonError::into_inner);
        selections.entry(expressions).or_insert_with_key(|it| Arc::new(self.select(it))).clone()
    }

    fn select(&self, expressions: &[Sym]) -> Selection {
        let mut matching = FixedBitSet::with_capacity(self.count());
        matching.insert_range(..);
        let (mut errors, mut unknown) = (FxHashMap::default(), None);
        for (position, expression) in expressions.iter().enumerate() {
            for (slice, first) in &self.slices {
                if !matching.contains_any_in_range(*first..first + slice.devices.len()) {
                    continue;
                }
                for (device, answer) in (*first..).zip(&*self.answers.of(*expression, slice)) {
                    match *answer {
                        _ if !matching.contains(device) => {}
                        Answer::Matches => {}
                        Answer::Differs => matching.remove(device),
                        Answer::Unknown(why) => unknown = Some(why),
                        Answer::Fails(error) => {
                            matching.remove(device);
                            errors.insert(device, (position, error));
                        }
                    }
                }
            }
        }
        let shares_unknown_amounts =
            matching.ones().any(|it| self.get(it).shares_unknown_amounts());
        Selection { matching, errors, unknown, shares_unknown_amounts }
    }
}
