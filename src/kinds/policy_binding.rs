//! The bindings that put admission policies into force.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::api::matching::{MatchResources, show_selectors};
use super::api::placement::LabelSelector;
use super::api::{Metadata, api_structs, non_empty, sorted};
use super::field::member;
use super::table::kept_in;
use super::{FieldOf, Place, Repair, Role, Stored, manifest};
use crate::model::{self, AdmissionPolicy, Cluster, ObjectId, Params, PolicyBinding, Sym};

api_structs! {
    struct Binding {
        metadata: Metadata,
        spec: BindingSpec,
    }

    struct BindingSpec {
        policy_name: Sym,
        match_resources: MatchResources,
        validation_actions: Vec<Sym>,
        param_ref: Option<ParamRef>,
    }

    struct ParamRef {
        name: Sym,
        namespace: Sym,
        selector: LabelSelector,
        parameter_not_found_action: Sym,
    }
}

#[derive(Deserialize)]
pub struct Validating(Binding);

#[derive(Deserialize)]
pub struct Mutating(Binding);

const FIELDS: &[FieldOf<PolicyBinding>] = &[
    member!("policyName", policy_name, Place::Path(&["spec", "policyName"]), Repair::Patch),
    member!(
        "validationActions",
        actions,
        Place::Path(&["spec", "validationActions"]),
        Repair::Patch
    ),
    member!(
        "matchResources",
        matches,
        Place::Path(&["spec", "matchResources"]),
        Repair::InManifest,
        |it| show_selectors(it)
    ),
    member!("paramRef", param_ref, Place::Path(&["spec", "paramRef"]), Repair::InManifest, |it| {
        it.as_ref().map_or(Value::Null, show_reference)
    }),
    member!("params", params, Place::Wrapped(refuse_params), Repair::InManifest, |it| {
        show_params(it)
    }),
];

impl Stored for Validating {
    type Name = Sym;
    type Model = PolicyBinding;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = FIELDS;

    kept_in!(admission_config.validating_bindings);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        Ok(self.0.into_model())
    }

    fn keep_status(new: &mut Self::Model, old: &Self::Model, _: bool) {
        keep_params(new, old);
    }

    fn is_compared(id: ObjectId, sides: [&Cluster; 2]) -> bool {
        binds_a_policy_on_pods(
            id,
            sides.map(Self::table),
            sides.map(|it| &it.admission_config.validating_policies),
        )
    }
}

impl Stored for Mutating {
    type Name = Sym;
    type Model = PolicyBinding;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = FIELDS;

    kept_in!(admission_config.mutating_bindings);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        Ok(self.0.into_model())
    }

    fn keep_status(new: &mut Self::Model, old: &Self::Model, _: bool) {
        keep_params(new, old);
    }

    fn is_compared(id: ObjectId, sides: [&Cluster; 2]) -> bool {
        binds_a_policy_on_pods(
            id,
            sides.map(Self::table),
            sides.map(|it| &it.admission_config.mutating_policies),
        )
    }
}

impl Binding {
    fn into_model(self) -> (Metadata, Option<PolicyBinding>) {
        let BindingSpec { policy_name, match_resources, validation_actions, param_ref } = self.spec;
        let param_ref = param_ref.map(|raw| model::ParamRef {
            name: non_empty(raw.name),
            namespace: non_empty(raw.namespace),
            selector: raw.selector.into(),
            allows_missing: raw.parameter_not_found_action == "Allow",
        });
        let binding = match_resources.into_pod_match().map(|matches| PolicyBinding {
            policy_name,
            matches,
            actions: sorted(validation_actions),
            param_ref,
            params: Params::Unknown,
        });
        (self.metadata, binding)
    }
}

/// Whether the binding names a policy that either side has. Only policies on pods are kept.
fn binds_a_policy_on_pods(
    id: ObjectId,
    bindings: [&BTreeMap<Sym, PolicyBinding>; 2],
    policies: [&BTreeMap<Sym, AdmissionPolicy>; 2],
) -> bool {
    let mut names = bindings.iter().filter_map(|side| Some(side.get(&id.name)?.policy_name));
    names.any(|name| policies.iter().any(|side| side.contains_key(&name)))
}

/// A snapshot has found the parameters, and a binding that is laid over it has not.
fn keep_params(new: &mut PolicyBinding, old: &PolicyBinding) {
    if new.params == Params::Unknown && new.param_ref == old.param_ref {
        new.params = old.params.clone();
    }
}

fn show_reference(reference: &model::ParamRef) -> Value {
    let action = if reference.allows_missing { "Allow" } else { "Deny" };
    manifest::object([
        ("name", json!(reference.name)),
        ("namespace", json!(reference.namespace)),
        ("selector", manifest::or_null(manifest::selector(&reference.selector))),
        ("parameterNotFoundAction", json!(action)),
    ])
}

/// What each holds, under `KIND NAMESPACE/NAME`.
fn show_params(params: &Params) -> Value {
    let objects = match params {
        Params::Unknown => return Value::Null,
        Params::Unserved => return json!("of a kind that is not served"),
        Params::Found(objects) if objects.is_empty() => return json!("not found"),
        Params::Found(objects) => objects,
    };
    manifest::object(objects.iter().map(|object| {
        let text = |value: &Value| Sym::new(value.as_str().unwrap_or_default());
        let (kind, metadata) = (text(&object["kind"]), &object["metadata"]);
        let id =
            ObjectId { namespace: text(&metadata["namespace"]), name: text(&metadata["name"]) };
        let mut content = object.as_object().cloned().unwrap_or_default();
        content.retain(|key, _| !matches!(key.as_str(), "apiVersion" | "kind" | "metadata"));
        (format!("{kind} {id}"), Value::Object(content))
    }))
}

fn refuse_params(_: Value) -> Result<Value, String> {
    Err("give the manifest of the parameters with --change".to_owned())
}
