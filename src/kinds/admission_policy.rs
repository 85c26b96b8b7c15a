//! ValidatingAdmissionPolicies and MutatingAdmissionPolicies. One that matches no new pod is as good as absent.

use serde::Deserialize;
use serde_json::{Value, json};

use super::api::matching::{
    Expression, MatchResources, named_expressions, show_failure_policy, show_selectors,
};
use super::api::{Metadata, api_structs, non_empty};
use super::field::member;
use super::table::kept_in;
use super::{FieldOf, Place, Repair, Role, Stored, manifest};
use crate::model::{self, AdmissionPolicy, ParamKind, Sym};

api_structs! {
    struct Policy {
        metadata: Metadata,
        spec: PolicySpec,
    }

    struct PolicySpec {
        match_constraints: MatchResources,
        param_kind: Option<Type>,
        failure_policy: Sym,
        reinvocation_policy: Sym,
        match_conditions: Vec<Expression>,
        variables: Vec<Expression>,
        validations: Vec<Validation>,
        mutations: Vec<Mutation>,
    }

    struct Type {
        api_version: Sym,
        kind: Sym,
    }

    struct Validation {
        expression: Sym,
        message: Sym,
        message_expression: Sym,
    }

    struct Mutation {
        json_patch: Option<Expression>,
        apply_configuration: Option<Expression>,
    }
}

#[derive(Deserialize)]
pub struct Validating(Policy);

#[derive(Deserialize)]
pub struct Mutating(Policy);

const FIELDS: &[FieldOf<AdmissionPolicy>] = &[
    member!(
        "matchConstraints",
        matches,
        Place::Path(&["spec", "matchConstraints"]),
        Repair::InManifest,
        |it| show_selectors(it)
    ),
    member!("paramKind", param_kind, Place::Path(&["spec", "paramKind"]), Repair::Patch),
    member!(
        "failurePolicy",
        fails_open,
        Place::Path(&["spec", "failurePolicy"]),
        Repair::Patch,
        |it| show_failure_policy(*it)
    ),
    member!(
        "matchConditions",
        match_conditions,
        Place::Path(&["spec", "matchConditions"]),
        Repair::Patch
    ),
    member!("variables", variables, Place::Path(&["spec", "variables"]), Repair::Patch),
    member!("validations", validations, Place::Path(&["spec", "validations"]), Repair::Patch),
    member!("mutations", mutations, Place::Path(&["spec", "mutations"]), Repair::Patch, |it| {
        manifest::or_null(it.iter().map(show_mutation).collect())
    }),
    member!(
        "reinvocationPolicy",
        is_reinvoked,
        Place::Path(&["spec", "reinvocationPolicy"]),
        Repair::InManifest,
        |it| json!(it.then_some("IfNeeded"))
    ),
];

impl Stored for Validating {
    type Name = Sym;
    type Model = AdmissionPolicy;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = FIELDS;

    kept_in!(admission_config.validating_policies);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        self.0.into_model()
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}
}

impl Stored for Mutating {
    type Name = Sym;
    type Model = AdmissionPolicy;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = FIELDS;

    kept_in!(admission_config.mutating_policies);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        self.0.into_model()
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}
}

impl Policy {
    fn into_model(self) -> Result<(Metadata, Option<AdmissionPolicy>), String> {
        let Self { metadata, spec } = self;
        let Some(matches) = spec.match_constraints.into_pod_match() else {
            return Ok((metadata, None));
        };
        let validations = spec.validations.into_iter().map(|raw| model::Validation {
            expression: raw.expression,
            message: non_empty(raw.message),
            message_expression: non_empty(raw.message_expression),
        });
        let mutations = spec.mutations.into_iter().map(Mutation::into_model);
        let policy = AdmissionPolicy {
            matches,
            param_kind: spec
                .param_kind
                .map(|Type { api_version, kind }| ParamKind { api_version, kind }),
            fails_open: spec.failure_policy == "Ignore",
            match_conditions: named_expressions(spec.match_conditions),
            variables: named_expressions(spec.variables),
            validations: validations.collect(),
            mutations: mutations.collect::<Result<_, _>>()?,
            is_reinvoked: spec.reinvocation_policy == "IfNeeded",
        };
        Ok((metadata, Some(policy)))
    }
}

impl Mutation {
    fn into_model(self) -> Result<model::Mutation, String> {
        match (self.json_patch, self.apply_configuration) {
            (Some(patch), None) => Ok(model::Mutation::JsonPatch(patch.expression)),
            (None, Some(applied)) => Ok(model::Mutation::ApplyConfiguration(applied.expression)),
            _ => {
                Err("spec.mutations: each needs either jsonPatch or applyConfiguration".to_owned())
            }
        }
    }
}

fn show_mutation(mutation: &model::Mutation) -> Value {
    let (patch_type, key) = match mutation {
        model::Mutation::JsonPatch(_) => ("JSONPatch", "jsonPatch"),
        model::Mutation::ApplyConfiguration(_) => ("ApplyConfiguration", "applyConfiguration"),
    };
    json!({"patchType": patch_type, key: {"expression": mutation.expression()}})
}
