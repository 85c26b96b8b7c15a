//! DeviceClasses.

use serde_json::{Value, json};

use super::api::{Metadata, api_structs, non_empty};
use super::field::member;
use super::table::kept_in;
use super::{FieldOf, Place, Repair, Role, Stored, manifest};
use crate::model::{self, ObjectId, Sym, Workload};

api_structs! {
    struct DeviceClass {
        metadata: Metadata,
        spec: ClassSpec,
    }

    struct ClassSpec {
        selectors: Vec<DeviceSelector>,
        extended_resource_name: Sym,
    }

    struct DeviceSelector {
        cel: Cel,
    }

    struct Cel {
        expression: String,
    }
}

impl Stored for DeviceClass {
    type Name = Sym;
    type Model = model::DeviceClass;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[
        member!("selectors", selectors, Place::Path(&["spec", "selectors"]), Repair::Patch, |it| {
            written(it)
        }),
        member!(
            "extendedResourceName",
            extended_resource_name,
            Place::Path(&["spec", "extendedResourceName"]),
            Repair::Patch
        ),
    ];

    kept_in!(devices.classes);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let extended_resource_name = non_empty(self.spec.extended_resource_name);
        let created = extended_resource_name.and(self.metadata.creation_timestamp).map(|it| it.0);
        let selectors = expressions(&self.spec.selectors);
        Ok((self.metadata, Some(model::DeviceClass { selectors, extended_resource_name, created })))
    }

    fn keep_status(new: &mut Self::Model, old: &Self::Model, is_manifest: bool) {
        if is_manifest {
            new.created = old.created;
        }
    }

    fn can_affect(_: ObjectId, workload: &Workload) -> bool {
        let spec = &workload.template.spec;
        let mut asked =
            spec.all_containers().flat_map(|it| it.requests.keys().chain(it.limits.keys()));
        !spec.claim_sources.is_empty() || asked.any(|resource| resource.contains('/'))
    }
}

pub(super) fn expressions(selectors: &[DeviceSelector]) -> Vec<Sym> {
    selectors.iter().map(|selector| selector.cel.expression.trim().into()).collect()
}

/// As a manifest has them.
pub(super) fn written(expressions: &[Sym]) -> Value {
    manifest::or_null(expressions.iter().map(|it| json!({"cel": {"expression": it}})).collect())
}
