//! The rules and selectors by which admission policies and webhooks choose their requests.

use serde_json::{Value, json};

use super::api_structs;
use super::placement::LabelSelector;
use crate::kinds::manifest;
use crate::model::{NamedExpression, PodMatch, Sym};

api_structs! {
    struct MatchResources {
        namespace_selector: LabelSelector,
        object_selector: LabelSelector,
        resource_rules: Vec<Rule>,
        exclude_resource_rules: Vec<Rule>,
    }

    struct Rule {
        api_groups: Vec<Sym>,
        api_versions: Vec<Sym>,
        operations: Vec<Sym>,
        resources: Vec<Sym>,
        resource_names: Vec<Sym>,
        scope: Sym,
    }

    struct Expression {
        name: Sym,
        expression: Sym,
    }
}

impl MatchResources {
    /// None if no new pod matches. Without rules it leaves the choice to its selectors, as a binding may.
    pub fn into_pod_match(self) -> Option<PodMatch> {
        let is_included = self.resource_rules.is_empty() || covers_new_pods(&self.resource_rules);
        (is_included && !covers_new_pods(&self.exclude_resource_rules)).then(|| PodMatch {
            namespace_selector: self.namespace_selector.into(),
            object_selector: self.object_selector.into(),
        })
    }
}

/// A rule that lists names covers no pod here, since controllers make up their pods' names.
pub fn covers_new_pods(rules: &[Rule]) -> bool {
    let has = |list: &[Sym], wanted: &str| list.iter().any(|it| *it == "*" || *it == wanted);
    rules.iter().any(|rule| {
        has(&rule.api_groups, "")
            && has(&rule.api_versions, "v1")
            && has(&rule.operations, "CREATE")
            && ["pods", "pods/*", "*/*"].iter().any(|resource| has(&rule.resources, resource))
            && rule.resource_names.is_empty()
            && rule.scope != "Cluster"
    })
}

pub fn named_expressions(written: Vec<Expression>) -> Vec<NamedExpression> {
    let named = |Expression { name, expression }| NamedExpression { name, expression };
    written.into_iter().map(named).collect()
}

/// As a manifest writes them; null if they select everything.
pub fn show_selectors(matches: &PodMatch) -> Value {
    manifest::object([
        ("namespaceSelector", manifest::or_null(manifest::selector(&matches.namespace_selector))),
        ("objectSelector", manifest::or_null(manifest::selector(&matches.object_selector))),
    ])
}

pub fn show_failure_policy(fails_open: bool) -> Value {
    json!(if fails_open { "Ignore" } else { "Fail" })
}
