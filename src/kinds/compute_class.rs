//! GKE's ComputeClasses. Too little is published to simulate one, so its fields are only compared.

use serde_json::{Map, Value, json};

use super::api::{Metadata, api_structs};
use super::table::kept_in;
use super::{Copier, FieldOf, Place, Repair, Role, Stored};
use crate::model::{Labels, Sym};

api_structs! {
    struct ComputeClass {
        metadata: Metadata,
        spec: Map<String, Value>,
    }
}

macro_rules! compared {
    ($($name:literal),*) => {
        const NAMES: &[&str] = &[$($name),*];
        const FIELDS: &[FieldOf<Labels>] = &[$(FieldOf {
            name: $name,
            show: |class| json!(class.get($name.into()).and_then(|it| it.parse::<Value>().ok())),
            copy: Copier::Whole(|to, from| *to = to.with($name.into(), from.get($name.into()))),
            place: Place::Path(&["spec", $name]),
            repair: Repair::InManifest,
        }),*];
    };
}

compared!(
    "priorities",
    "priorityDefaults",
    "nodePoolConfig",
    "nodePoolAutoCreation",
    "whenUnsatisfiable"
);

impl Stored for ComputeClass {
    type Name = Sym;
    type Model = Labels;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = FIELDS;

    kept_in!(node_groups.compute_classes);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let compared = self
            .spec
            .into_iter()
            .filter(|(name, it)| NAMES.contains(&name.as_str()) && !it.is_null());
        let fields = compared.map(|(name, mut value)| {
            value.sort_all_objects();
            (name.into(), value.to_string().into())
        });
        Ok((self.metadata, Some(fields.collect())))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}
}
