//! RuntimeClasses.

use serde_json::{Value, json};

use super::api::placement::{Toleration, tolerations};
use super::api::{Metadata, api_structs};
use super::field::{member, merge_patch};
use super::table::kept_in;
use super::{FieldOf, Place, Repair, Role, Stored};
use crate::kinds::manifest;
use crate::model::{self, Labels, ObjectId, Resources, Sym, Workload};

api_structs! {
    struct RuntimeClass {
        metadata: Metadata,
        overhead: Overhead,
        scheduling: RuntimeScheduling,
    }

    struct Overhead {
        pod_fixed: Resources,
    }

    struct RuntimeScheduling {
        node_selector: Labels,
        tolerations: Vec<Toleration>,
    }
}

impl Stored for RuntimeClass {
    type Name = Sym;
    type Model = model::RuntimeClass;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[
        member!(
            "overhead",
            overhead,
            Place::Path(&["overhead", "podFixed"]),
            Repair::Kubectl(patch_overhead)
        ),
        member!(
            "nodeSelector",
            node_selector,
            Place::Path(&["scheduling", "nodeSelector"]),
            Repair::Patch
        ),
        member!(
            "tolerations",
            tolerations,
            Place::Path(&["scheduling", "tolerations"]),
            Repair::Patch,
            |it| manifest::tolerations(it)
        ),
    ];

    kept_in!(runtime_classes);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let class = model::RuntimeClass {
            overhead: self.overhead.pod_fixed,
            node_selector: self.scheduling.node_selector,
            tolerations: tolerations(self.scheduling.tolerations),
        };
        Ok((self.metadata, Some(class)))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}

    fn can_affect(id: ObjectId, workload: &Workload) -> bool {
        workload.template.spec.runtime_class_name == Some(id.name)
    }
}

/// The API server refuses an overhead with nothing in it.
fn patch_overhead(_: &model::RuntimeClass, patch: Value) -> Vec<String> {
    let overhead = if patch.is_null() { patch } else { json!({"podFixed": patch}) };
    merge_patch(&json!({"overhead": overhead}))
}
