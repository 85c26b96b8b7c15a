//! The counters that the partitions of one piece of hardware draw on. A GPU with 40Gi may be published as one whole
//! device and two halves; each draws its memory from the same counter, so the whole excludes both halves.

use rustc_hash::FxHashMap;

use super::Ledger;
use super::index::DeviceId;
use crate::model::{ResourceSlice, Sym};
use crate::sim::NodeId;

#[derive(Default)]
pub struct CounterIndex {
    counters: Vec<Counter>,
    /// By device, the position of each counter that it draws on, and how much. None for one that its pool lacks.
    draws: FxHashMap<DeviceId, Vec<(Option<usize>, i128)>>,
    /// Some counter belongs to no one node, so a pod on one node can take room from another.
    pub spans_nodes: bool,
}

struct Counter {
    amount: i128,
    users: Vec<(DeviceId, i128)>,
}

/// A slice as the index of devices has it.
#[derive(Clone, Copy)]
pub struct Listed<'a> {
    pub slice: &'a ResourceSlice,
    pub first_device: DeviceId,
    /// The node that has this slice as a copy of its model's, and so has counters of its own.
    pub copied_to: Option<NodeId>,
}

impl CounterIndex {
    pub fn new<'a>(slices: impl Iterator<Item = Listed<'a>> + Clone) -> Self {
        let mut index = Self::default();
        let mut positions = FxHashMap::<(Option<NodeId>, [Sym; 4]), usize>::default();
        for Listed { slice, copied_to, .. } in slices.clone() {
            for (set, counters) in &slice.shared_counters {
                index.spans_nodes |= slice.node().is_none();
                for (name, amount) in counters.iter() {
                    let key = (copied_to, [slice.driver, slice.pool, *set, name]);
                    positions.insert(key, index.counters.len());
                    index
                        .counters
                        .push(Counter { amount: amount.millis().into(), users: Vec::new() });
                }
            }
        }
        for Listed { slice, first_device, copied_to } in slices {
            for (id, device) in (first_device..).zip(&slice.devices) {
                for (set, counters) in device.sharing.iter().flat_map(|it| &it.counters) {
                    for (name, amount) in counters.iter() {
                        let (key, amount) =
                            ([slice.driver, slice.pool, *set, name], amount.millis().into());
                        let position =
                            positions.get(&(copied_to, key)).or(positions.get(&(None, key)));
                        if let Some(position) = position {
                            index.counters[*position].users.push((id, amount));
                        }
                        index.draws.entry(id).or_default().push((position.copied(), amount));
                    }
                }
            }
        }
        index
    }

    pub fn is_empty(&self) -> bool {
        self.draws.is_empty()
    }

    pub fn is_drawn_on_by(&self, device: DeviceId) -> bool {
        self.draws.contains_key(&device)
    }

    /// Whether enough is left for this device, beside those in use and those that a search has `drawn` so far.
    pub fn leave_room_for(&self, device: DeviceId, ledger: Ledger, drawn: &[DeviceId]) -> bool {
        let has_room = |&(position, own): &(Option<usize>, i128)| {
            let Some(Counter { amount, users }) = position.map(|it| &self.counters[it]) else {
                return false;
            };
            let used = users.iter().map(|&(user, amount)| {
                let times = drawn.iter().filter(|it| **it == user).count();
                amount * (times as i128 + i128::from(ledger.is_in_use(user)))
            });
            used.sum::<i128>() + own <= *amount
        };
        self.draws.get(&device).is_none_or(|draws| draws.iter().all(has_room))
    }
}
