//! PriorityClasses.

use super::api::{Blank, Metadata, api_structs};
use super::field::member;
use super::table::kept_in;
use super::{FieldOf, Place, Repair, Role, Stored};
use crate::model::{self, ObjectId, PreemptionPolicy, Sym};

api_structs! {
    struct PriorityClass {
        metadata: Metadata,
        value: i32,
        global_default: bool,
        preemption_policy: Blank<PreemptionPolicy>,
    }
}

impl Stored for PriorityClass {
    type Name = Sym;
    type Model = model::PriorityClass;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[
        member!("value", value, Place::Path(&["value"]), Repair::Recreate),
        member!("globalDefault", global_default, Place::Path(&["globalDefault"]), Repair::Patch),
        member!(
            "preemptionPolicy",
            preemption_policy,
            Place::Path(&["preemptionPolicy"]),
            Repair::Recreate
        ),
    ];

    kept_in!(priority_classes);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let class = model::PriorityClass {
            value: self.value,
            global_default: self.global_default,
            preemption_policy: self.preemption_policy.0.unwrap_or_default(),
        };
        Ok((self.metadata, Some(class)))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}

    fn is_built_in(id: ObjectId) -> bool {
        id.name.starts_with("system-")
    }

    fn create_command(id: ObjectId, class: &Self::Model) -> Option<Vec<String>> {
        let value = format!("--value={}", class.value);
        let mut words: Vec<_> =
            ["create", "priorityclass", &id.name, &value].map(str::to_owned).into();
        if class.global_default {
            words.push("--global-default".to_owned());
        }
        if class.preemption_policy != PreemptionPolicy::default() {
            words.push(format!("--preemption-policy={:?}", class.preemption_policy));
        }
        Some(words)
    }
}
