//! Webhook configurations. One with no webhook for new pods is as good as absent.

use serde::Deserialize;
use serde_json::{Value, json};

use super::api::matching::{
    Expression, Rule, covers_new_pods, named_expressions, show_failure_policy, show_selectors,
};
use super::api::placement::LabelSelector;
use super::api::{Metadata, api_structs};
use super::table::kept_in;
use super::{Copier, FieldOf, Place, Repair, Role, Stored, manifest};
use crate::model::{self, PodMatch, Sym};

api_structs! {
    struct Configuration {
        metadata: Metadata,
        webhooks: Vec<Webhook>,
    }

    struct Webhook {
        name: Sym,
        rules: Vec<Rule>,
        namespace_selector: LabelSelector,
        object_selector: LabelSelector,
        match_conditions: Vec<Expression>,
        failure_policy: Sym,
        client_config: ClientConfig,
    }

    struct ClientConfig {
        service: Option<ServiceName>,
    }

    struct ServiceName {
        namespace: Sym,
        name: Sym,
    }
}

#[derive(Deserialize)]
pub struct Validating(Configuration);

#[derive(Deserialize)]
pub struct Mutating(Configuration);

const FIELDS: &[FieldOf<Vec<model::Webhook>>] = &[FieldOf {
    name: "webhooks",
    show: |webhooks| manifest::object(webhooks.iter().map(|it| (it.name, show(it)))),
    copy: Copier::ByKey(|to, from, name| {
        to.retain(|it| it.name != name);
        to.extend(from.iter().filter(|it| it.name == name).cloned());
        to.sort_by_key(|it| it.name);
    }),
    place: Place::Wrapped(|_| Err("give the configuration's manifest with --change".to_owned())),
    repair: Repair::InManifest,
}];

impl Stored for Validating {
    type Name = Sym;
    type Model = Vec<model::Webhook>;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = FIELDS;

    kept_in!(admission_config.validating_webhooks);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        Ok(self.0.into_model())
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}
}

impl Stored for Mutating {
    type Name = Sym;
    type Model = Vec<model::Webhook>;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = FIELDS;

    kept_in!(admission_config.mutating_webhooks);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        Ok(self.0.into_model())
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}
}

impl Configuration {
    fn into_model(self) -> (Metadata, Option<Vec<model::Webhook>>) {
        let on_pods = self.webhooks.into_iter().filter(|it| covers_new_pods(&it.rules));
        let mut webhooks: Vec<_> = on_pods.map(Webhook::into_model).collect();
        webhooks.sort_by_key(|it| it.name);
        (self.metadata, (!webhooks.is_empty()).then_some(webhooks))
    }
}

impl Webhook {
    fn into_model(self) -> model::Webhook {
        model::Webhook {
            name: self.name,
            matches: PodMatch {
                namespace_selector: self.namespace_selector.into(),
                object_selector: self.object_selector.into(),
            },
            match_conditions: named_expressions(self.match_conditions),
            fails_open: self.failure_policy == "Ignore",
            service: self.client_config.service.map(|it| (it.namespace, it.name)),
        }
    }
}

fn show(webhook: &model::Webhook) -> Value {
    let selectors = show_selectors(&webhook.matches);
    manifest::object([
        ("failurePolicy", show_failure_policy(webhook.fails_open)),
        ("service", json!(webhook.service.map(|(namespace, name)| format!("{namespace}/{name}")))),
        ("namespaceSelector", selectors["namespaceSelector"].clone()),
        ("objectSelector", selectors["objectSelector"].clone()),
        ("matchConditions", manifest::or_null(json!(webhook.match_conditions))),
    ])
}
