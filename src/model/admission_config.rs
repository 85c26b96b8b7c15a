//! Admission policies, their bindings, and webhooks: those that judge or change new pods.
//!
//! One that matches only other resources is dropped when it is read, so what is left of its rules is a [`PodMatch`].
//! A binding carries the parameters that it refers to, which spares the model every other ConfigMap.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Cluster, Kind, Labels, ObjectId, Selector, Sym, is_default};

/// Each by its name.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AdmissionConfig {
    pub validating_policies: BTreeMap<Sym, AdmissionPolicy>,
    pub validating_bindings: BTreeMap<Sym, PolicyBinding>,
    pub mutating_policies: BTreeMap<Sym, AdmissionPolicy>,
    pub mutating_bindings: BTreeMap<Sym, PolicyBinding>,
    pub validating_webhooks: BTreeMap<Sym, Vec<Webhook>>,
    pub mutating_webhooks: BTreeMap<Sym, Vec<Webhook>>,
}

/// Which new pods something applies to.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PodMatch {
    pub namespace_selector: Selector,
    pub object_selector: Selector,
}

/// A validating policy has no mutations, and a mutating one no validations.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AdmissionPolicy {
    pub matches: PodMatch,
    pub param_kind: Option<ParamKind>,
    /// `failurePolicy: Ignore`.
    pub fails_open: bool,
    pub match_conditions: Vec<NamedExpression>,
    pub variables: Vec<NamedExpression>,
    pub validations: Vec<Validation>,
    pub mutations: Vec<Mutation>,
    /// `reinvocationPolicy: IfNeeded`.
    pub is_reinvoked: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedExpression {
    pub name: Sym,
    pub expression: Sym,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Validation {
    pub expression: Sym,
    pub message: Option<Sym>,
    pub message_expression: Option<Sym>,
}

/// Each holds the expression that makes the patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Mutation {
    JsonPatch(Sym),
    ApplyConfiguration(Sym),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ParamKind {
    pub api_version: Sym,
    pub kind: Sym,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PolicyBinding {
    pub policy_name: Sym,
    pub matches: PodMatch,
    /// Of a validating policy: `Deny`, `Warn` or `Audit`.
    pub actions: Vec<Sym>,
    pub param_ref: Option<ParamRef>,
    pub params: Params,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ParamRef {
    /// Absent where `selector` picks them.
    pub name: Option<Sym>,
    /// Absent for the pod's own.
    pub namespace: Option<Sym>,
    pub selector: Selector,
    /// `parameterNotFoundAction: Allow`.
    pub allows_missing: bool,
}

/// What a `paramRef` leads to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Params {
    /// No source would show them.
    #[default]
    Unknown,
    /// The server has no such kind.
    Unserved,
    /// The objects, of any namespace that the reference allows.
    Found(Vec<Arc<Value>>),
}

/// One that is called for new pods. Its address and certificates are not kept.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Webhook {
    pub name: Sym,
    pub matches: PodMatch,
    pub match_conditions: Vec<NamedExpression>,
    /// `failurePolicy: Ignore`.
    pub fails_open: bool,
    /// Its namespace and name. Absent for a webhook behind a URL.
    pub service: Option<(Sym, Sym)>,
}

/// A policy with one of its bindings.
#[derive(Clone, Copy)]
pub struct BoundPolicy<'a> {
    pub policy: &'a AdmissionPolicy,
    pub binding: &'a PolicyBinding,
}

/// A webhook that fails closed, behind a Service.
#[derive(Clone, Copy)]
pub struct RequiredWebhook<'a> {
    /// The kind and name of its configuration.
    pub kind: Kind,
    pub configuration: Sym,
    pub webhook: &'a Webhook,
    pub service: ObjectId,
}

impl AdmissionConfig {
    pub fn bound_validating(&self) -> impl Iterator<Item = BoundPolicy<'_>> {
        bound(&self.validating_policies, &self.validating_bindings)
    }

    pub fn bound_mutating(&self) -> impl Iterator<Item = BoundPolicy<'_>> {
        bound(&self.mutating_policies, &self.mutating_bindings)
    }

    pub fn bound(&self) -> impl Iterator<Item = BoundPolicy<'_>> {
        self.bound_mutating().chain(self.bound_validating())
    }

    pub fn required_webhooks(&self) -> impl Iterator<Item = RequiredWebhook<'_>> {
        required(Kind::MutatingWebhookConfiguration, &self.mutating_webhooks)
            .chain(required(Kind::ValidatingWebhookConfiguration, &self.validating_webhooks))
    }

    /// The selectors of everything.
    pub fn matches(&self) -> impl Iterator<Item = &PodMatch> {
        let bindings = self.validating_bindings.values().chain(self.mutating_bindings.values());
        (self.policies().map(|it| &it.matches))
            .chain(bindings.map(|it| &it.matches))
            .chain(self.webhooks().map(|it| &it.matches))
    }

    /// Every CEL expression that can run on a pod.
    pub fn expressions(&self) -> impl Iterator<Item = Sym> {
        let conditions = self.webhooks().flat_map(|it| &it.match_conditions);
        self.policies()
            .flat_map(AdmissionPolicy::expressions)
            .chain(conditions.map(|it| it.expression))
    }

    /// The words of all expressions. A field or a label that is none of them is read only by iterating.
    pub fn words(&self) -> BTreeSet<&'static str> {
        self.expressions().flat_map(words_in).collect()
    }

    fn policies(&self) -> impl Iterator<Item = &AdmissionPolicy> {
        self.validating_policies.values().chain(self.mutating_policies.values())
    }

    fn webhooks(&self) -> impl Iterator<Item = &Webhook> {
        self.validating_webhooks.values().chain(self.mutating_webhooks.values()).flatten()
    }
}

fn bound<'a>(
    policies: &'a BTreeMap<Sym, AdmissionPolicy>,
    bindings: &'a BTreeMap<Sym, PolicyBinding>,
) -> impl Iterator<Item = BoundPolicy<'a>> {
    bindings.values().filter_map(|binding| {
        Some(BoundPolicy { policy: policies.get(&binding.policy_name)?, binding })
    })
}

fn required(
    kind: Kind,
    configurations: &BTreeMap<Sym, Vec<Webhook>>,
) -> impl Iterator<Item = RequiredWebhook<'_>> {
    configurations.iter().flat_map(move |(&configuration, webhooks)| {
        webhooks.iter().filter(|it| !it.fails_open).filter_map(move |webhook| {
            let (namespace, name) = webhook.service?;
            let service = ObjectId { namespace, name };
            Some(RequiredWebhook { kind, configuration, webhook, service })
        })
    })
}

/// Both `example.com/team` and its parts, since a dot may join fields or be in a label's key.
pub fn words_in(expression: Sym) -> impl Iterator<Item = &'static str> {
    let is_in_key = |letter: char| letter.is_ascii_alphanumeric() || "_-./".contains(letter);
    let keys = expression.as_str().split(move |letter| !is_in_key(letter));
    keys.flat_map(|key| key.split(['.', '/']).chain([key])).filter(|word| !word.is_empty())
}

impl AdmissionPolicy {
    pub fn expressions(&self) -> impl Iterator<Item = Sym> {
        let named = self.match_conditions.iter().chain(&self.variables).map(|it| it.expression);
        let checks =
            self.validations.iter().flat_map(|it| [Some(it.expression), it.message_expression]);
        named.chain(checks.flatten()).chain(self.mutations.iter().map(|it| it.expression()))
    }
}

impl Mutation {
    pub fn expression(self) -> Sym {
        match self {
            Self::JsonPatch(expression) | Self::ApplyConfiguration(expression) => expression,
        }
    }
}

impl PodMatch {
    pub fn covers(&self, namespace: Sym, labels: &Labels, cluster: &Cluster) -> bool {
        let selects_namespace = || match cluster.namespaces.get(&namespace) {
            Some(labels) => self.namespace_selector.matches(labels),
            None => self.namespace_selector.matches(&Labels::default()),
        };
        self.object_selector.matches(labels)
            && (self.namespace_selector.is_empty() || selects_namespace())
    }
}

impl ParamKind {
    /// Empty for the core group.
    pub fn group(self) -> &'static str {
        self.api_version.as_str().split_once('/').map_or("", |(group, _)| group)
    }
}
