//! DeviceTaintRules, with which an administrator takes devices out of use.

use serde_json::json;

use super::api::{Metadata, api_structs, non_empty};
use super::device_class::{DeviceSelector, expressions, written};
use super::field::member;
use super::resource_slice::DeviceTaint;
use super::table::kept_in;
use super::{FieldOf, Place, Repair, Role, Stored, device_class, manifest};
use crate::model::{self, ObjectId, Sym, Workload};

api_structs! {
    struct DeviceTaintRule {
        metadata: Metadata,
        spec: RuleSpec,
    }

    struct RuleSpec {
        device_selector: TaintSelector,
        taint: DeviceTaint,
    }

    struct TaintSelector {
        driver: Sym,
        pool: Sym,
        device: Sym,
        device_class_name: Sym,
        selectors: Vec<DeviceSelector>,
    }
}

impl Stored for DeviceTaintRule {
    type Name = Sym;
    type Model = model::DeviceTaintRule;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[
        member!(
            "deviceSelector",
            devices,
            Place::Path(&["spec", "deviceSelector"]),
            Repair::InManifest,
            |it| manifest::object([
                ("driver", json!(it.driver)),
                ("pool", json!(it.pool)),
                ("device", json!(it.device)),
                ("deviceClassName", json!(it.class)),
                ("selectors", written(&it.selectors)),
            ])
        ),
        member!("taint", taint, Place::Path(&["spec", "taint"]), Repair::InManifest),
    ];

    kept_in!(devices.taint_rules);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let RuleSpec { device_selector: selector, taint } = self.spec;
        let devices = model::TaintedDevices {
            driver: non_empty(selector.driver),
            pool: non_empty(selector.pool),
            device: non_empty(selector.device),
            class: non_empty(selector.device_class_name),
            selectors: expressions(&selector.selectors),
        };
        Ok((self.metadata, Some(model::DeviceTaintRule { devices, taint: taint.in_effect() })))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}

    fn can_affect(id: ObjectId, workload: &Workload) -> bool {
        device_class::DeviceClass::can_affect(id, workload)
    }
}
