//! ResourceSlices: the devices that a driver publishes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::api::placement::NodeSelector;
use super::api::{Metadata, Present, api_structs, non_empty};
use super::table::kept_in;
use super::{FieldOf, Role, Stored};
use crate::model::{self, Attribute, Effect, Quantity, Reach, Sym, Taint};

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
        consumes_counters: Present,
    }

    struct TypedValue {
        int: Option<i64>,
        bool: Option<bool>,
        string: Option<Sym>,
        version: Option<Sym>,
    }

    struct Capacity {
        value: Quantity,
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
        };
        Ok((self.metadata, Some(Arc::new(slice))))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}
}

fn reach(node: Sym, selector: Option<NodeSelector>, all_nodes: bool) -> Option<Reach> {
    let selected = selector.map(|selector| Reach::Selected(selector.into_terms()));
    non_empty(node).map(Reach::Node).or(selected).or(all_nodes.then_some(Reach::AllNodes))
}

impl Device {
    fn into_model(mut self, driver: Sym) -> model::Device {
        let name = self.name;
        let raw = self.basic.take().map_or(self, |basic| *basic);
        // A bare name belongs to the driver's domain.
        let qualified = |name: &str| match name.contains('/') {
            true => Sym::new(name),
            false => format!("{driver}/{name}").into(),
        };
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
            shareable: raw.allow_multiple_allocations,
            consumes_counters: raw.consumes_counters.is_some(),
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
    fn in_effect(&self) -> Option<Taint> {
        let effect = match self.effect.as_str() {
            "NoSchedule" => Effect::NoSchedule,
            "NoExecute" => Effect::NoExecute,
            _ => return None,
        };
        Some(Taint { key: self.key, value: self.value, effect })
    }
}
