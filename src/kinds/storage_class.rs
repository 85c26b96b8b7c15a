//! StorageClasses.

use serde::Deserialize;
use serde_json::{Value, json};

use super::api::disk::MIGRATED;
use super::api::{Blank, Metadata, api_structs};
use super::field::member;
use super::table::kept_in;
use super::{FieldOf, Place, Repair, Role, Stored};
use crate::kinds::manifest;
use crate::model::{self, ObjectId, Operator, Requirement, Selector, Sym, Workload};

const IS_DEFAULT: &str = "storageclass.kubernetes.io/is-default-class";

api_structs! {
    struct StorageClass {
        metadata: Metadata,
        provisioner: Sym,
        volume_binding_mode: Blank<BindingMode>,
        allowed_topologies: Vec<Topology>,
    }

    struct Topology {
        match_label_expressions: Vec<TopologyValues>,
    }

    struct TopologyValues {
        key: Sym,
        values: Vec<Sym>,
    }
}

#[derive(Deserialize, PartialEq)]
pub enum BindingMode {
    Immediate,
    WaitForFirstConsumer,
}

impl Stored for StorageClass {
    type Name = Sym;
    type Model = model::StorageClass;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[
        member!("provisioner", provisioner, Place::Path(&["provisioner"]), Repair::Recreate),
        member!(
            "volumeBindingMode",
            wait_for_first_consumer,
            Place::Path(&["volumeBindingMode"]),
            Repair::Recreate,
            |waits| json!(if *waits { "WaitForFirstConsumer" } else { "Immediate" })
        ),
        member!(
            "allowedTopologies",
            allowed_topologies,
            Place::Path(&["allowedTopologies"]),
            Repair::Patch,
            |it| manifest::topologies(it)
        ),
        member!(
            "default",
            default,
            Place::Wrapped(manifest_with_default),
            Repair::Kubectl(annotate_default)
        ),
    ];

    kept_in!(storage_classes);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let one_of =
            |TopologyValues { key, values }| Requirement { key, operator: Operator::In, values };
        let topologies = (self.allowed_topologies.into_iter())
            .map(|term| term.match_label_expressions.into_iter().map(one_of).collect::<Selector>());
        let annotations = &self.metadata.annotations;
        let migrated = MIGRATED.iter().find(|(in_tree, _)| self.provisioner == *in_tree);
        let default =
            annotations.default_class == "true" || annotations.beta_default_class == "true";
        let class = model::StorageClass {
            provisioner: migrated.map_or(self.provisioner, |(_, driver)| Sym::new(driver)),
            wait_for_first_consumer: self.volume_binding_mode.0
                == Some(BindingMode::WaitForFirstConsumer),
            // Karpenter tries them in this order.
            allowed_topologies: topologies.collect(),
            default,
            created: self.metadata.creation_timestamp.map(|time| time.0),
        };
        Ok((self.metadata, Some(class)))
    }

    fn keep_status(new: &mut Self::Model, old: &Self::Model, _: bool) {
        new.created = new.created.or(old.created);
    }

    fn can_affect(_: ObjectId, workload: &Workload) -> bool {
        !workload.template.volumes.is_empty() || !workload.claim_templates.is_empty()
    }
}

fn manifest_with_default(value: Value) -> Result<Value, String> {
    if !value.is_boolean() && !value.is_null() {
        return Err("write true or false".to_owned());
    }
    Ok(json!({"metadata": {"annotations": {IS_DEFAULT: (value == true).to_string()}}}))
}

fn annotate_default(class: &model::StorageClass, _: Value) -> Vec<String> {
    ["annotate", &format!("{IS_DEFAULT}={}", class.default), "--overwrite"]
        .map(str::to_owned)
        .into()
}
