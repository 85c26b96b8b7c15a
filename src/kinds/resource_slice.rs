//! ResourceSlices: the devices that a driver publishes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::api::placement::NodeSelector;
use super::api::{Metadata, api_structs, non_empty};
use super::table::kept_in;
use super::{FieldOf, Role, Stored};
use crate::model::{self, Attribute, Effect, Quantity, Reach, Sharing, Sym, Taint};

api_structs! {
    struct ResourceSlice {
        metadata: Metadata,
        spec: SliceSpec,
    }

    struct SliceSpec {
        driver: Sym,
        pool: DevicePool,
        node_name: Sym,
        node_selector: Option<NodeSelector>,
        all_nodes: bool,
        devices: Vec<Device>,
        shared_counters: Vec<CounterSet>,
    }

    /// A pool's counters, under `name`, or what a device draws on them, under `counterSet`.
    struct CounterSet {
        name: Sym,
        counter_set: Sym,
        counters: BTreeMap<String, Capacity>,
    }

    struct DevicePool {
        name: Sym,
        generation: i64,
        resource_slice_count: Option<u32>,
    }

    struct Device {
        name: Sym,
        /// Where v1beta1 keeps the rest.
        basic: Option<Box<Device>>,
        attributes: BTreeMap<String, TypedValue>,
        capacity: BTreeMap<String, Capacity>,
        taints: Vec<DeviceTaint>,
        node_name: Sym,
        node_selector: Option<NodeSelector>,
        all_nodes: bool,
        allow_multiple_allocations: bool,
        consumes_counters: Vec<CounterSet>,
    }

    struct TypedValue {
        int: Option<i64>,
        bool: Option<bool>,
        string: Option<Sym>,
        version: Option<Sym>,
    }

    struct Capacity {
        value: Quantity,
        request_policy: Option<RequestPolicy>,
    }

    struct RequestPolicy {
        default: Option<Quantity>,
        valid_values: Vec<Quantity>,
        valid_range: ValidRange,
    }

    struct ValidRange {
        min: Option<Quantity>,
        max: Option<Quantity>,
        step: Option<Quantity>,
    }

    struct DeviceTaint {
        key: Sym,
        value: Sym,
        effect: Sym,
    }
}

impl Stored for ResourceSlice {
    type Name = Sym;
    type Model = Arc<model::ResourceSlice>;
    const ROLE: Role = Role::State;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[];

    kept_in!(devices.slices);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let spec = self.spec;
        let slice = model::ResourceSlice {
            driver: spec.driver,
            pool: spec.pool.name,
            generation: spec.pool.generation,
            slice_count: spec.pool.resource_slice_count.unwrap_or(1),
            reach: reach(spec.node_name, spec.node_selector, spec.all_nodes),
            devices: spec.devices.into_iter().map(|it| it.into_model(spec.driver)).collect(),
            shared_counters: counters(&spec.shared_counters),
        };
        Ok((self.metadata, Some(Arc::new(slice))))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}
}

fn reach(node: Sym, selector: Option<NodeSelector>, all_nodes: bool) -> Option<Reach> {
    let selected = selector.map(|selector| Reach::Selected(selector.into_terms()));
    non_empty(node).map(Reach::Node).or(selected).or(all_nodes.then_some(Reach::AllNodes))
}

fn counters(sets: &[CounterSet]) -> model::Counters {
    let amounts = |set: &CounterSet| {
        set.counters.iter().map(|(name, counter)| (Sym::new(name), counter.value)).collect()
    };
    sets.iter().map(|set| (non_empty(set.name).unwrap_or(set.counter_set), amounts(set))).collect()
}

impl RequestPolicy {
    fn to_model(&self) -> model::RequestPolicy {
        let ValidRange { min, max, step } = self.valid_range;
        let valid_values = self.valid_values.clone();
        model::RequestPolicy { default: self.default, valid_values, min, max, step }
    }
}

impl Device {
    fn into_model(mut self, driver: Sym) -> model::Device {
        let name = self.name;
        let raw = self.basic.take().map_or(self, |basic| *basic);
        // A bare name belongs to the driver's domain.
        let qualified = |name: &str| {
            if name.contains('/') { Sym::new(name) } else { format!("{driver}/{name}").into() }
        };
        let policies = raw.capacity.iter().filter_map(|(name, capacity)| {
            Some((qualified(name), capacity.request_policy.as_ref()?.to_model()))
        });
        let sharing = Sharing {
            request_policies: policies.collect(),
            counters: counters(&raw.consumes_counters),
        };
        let (shareable, consumes_counters) =
            (raw.allow_multiple_allocations, !sharing.counters.is_empty());
        let in_full = raw.capacity.keys().filter(|name| name.contains('/'));
        model::Device {
            name,
            attributes: raw
                .attributes
                .iter()
                .map(|(name, it)| (qualified(name), it.value()))
                .collect(),
            capacity: raw.capacity.iter().map(|(name, it)| (qualified(name), it.value)).collect(),
            taints: raw.taints.iter().filter_map(DeviceTaint::in_effect).collect(),
            reach: reach(raw.node_name, raw.node_selector, raw.all_nodes),
            named_in_full: in_full.map(|name| Sym::new(name)).collect(),
            shareable,
            consumes_counters,
            sharing: (shareable || consumes_counters).then_some(sharing),
        }
    }
}

impl TypedValue {
    fn value(&self) -> Attribute {
        let number = self.int.map(Attribute::Int).or(self.bool.map(Attribute::Bool));
        let text = self.string.map(Attribute::String).or(self.version.map(Attribute::Version));
        number.or(text).unwrap_or_default()
    }
}

impl DeviceTaint {
    /// The scheduler ignores any other effect.
    pub(super) fn in_effect(&self) -> Option<Taint> {
        let effect = match self.effect.as_str() {
            "NoSchedule" => Effect::NoSchedule,
            "NoExecute" => Effect::NoExecute,
            _ => return None,
        };
        Some(Taint { key: self.key, value: self.value, effect })
    }
}
