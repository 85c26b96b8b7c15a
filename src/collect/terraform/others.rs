//! The resources of a plan that are neither pools, clusters nor manifests. None is modelled, so each edit is
//! irrelevant, passed over or not judged.

use serde_json::Value;

use super::attributes::Edits;
use super::resource::{Action, Resource, is_unset, text};
use super::{Plan, PlannedEdit, Standing};
use crate::format::edited_paths;
use crate::model::EditClass;
use crate::model::words::some_of;
use crate::policy::{AttributeClass, Attributes, Listed, Relevance, TypeClass};

const IRRELEVANT: Standing = Standing::Entered(EditClass::Irrelevant);

pub fn add(resource: &Resource, all: &[Resource], plan: &mut Plan) {
    let standing = standing_of(resource, all);
    plan.edits.push(PlannedEdit::of(resource, standing));
}

/// Why a resource that steers pods is not judged, unless only irrelevant attributes are edited.
pub fn why_not_judged(resource: &Resource, why: &str) -> Option<String> {
    let paths = Edits::of(resource, Attributes::of(resource.kind), &[]).all();
    match resource.action {
        Action::Keep => None,
        Action::Update if paths.is_empty() => None,
        _ => Some(format!("{}, and {why}", told(resource, &paths))),
    }
}

fn standing_of(resource: &Resource, all: &[Resource]) -> Standing {
    let not_judged = |why, standing: fn(String) -> Standing| {
        why_not_judged(resource, why).map_or(IRRELEVANT, standing)
    };
    if let Some(why) = &Attributes::of(resource.kind).why {
        return not_judged(why, Standing::NotJudged);
    }
    if configures_pods(resource) {
        return not_judged(
            "it configures something that places or scales pods",
            Standing::NotJudged,
        );
    }
    // Nothing runs in a new namespace, and a new template does nothing until a group names it.
    let is_inert =
        ["kubernetes_namespace", "aws_launch_template"].map(|it| resource.kind.starts_with(it));
    if resource.action == Action::Create && is_inert.contains(&true) {
        return IRRELEVANT;
    }
    let makes_nodes = "it can change the type, labels and taints of nodes, or their number";
    match TypeClass::of(type_of(resource)) {
        TypeClass::Irrelevant => IRRELEVANT,
        TypeClass::Steering(why) => not_judged(why, Standing::NotJudged),
        TypeClass::Group if all.iter().any(is_self_managed_group) => {
            not_judged(makes_nodes, Standing::NotJudged)
        }
        TypeClass::Group => not_judged(makes_nodes, Standing::UnlessNodesAreInItsPools),
        TypeClass::Machine => not_judged("it may be a node", Standing::UnlessNodesAreManaged),
        TypeClass::Unknown => by_signs(resource),
    }
}

/// azapi has one type of resource for all of Azure, and names the real one in an attribute.
fn type_of<'r>(resource: &'r Resource) -> &'r str {
    let real = text(resource.values(), "type").and_then(|it| it.split('@').next());
    if resource.kind.starts_with("azapi_") { real.unwrap_or(resource.kind) } else { resource.kind }
}

fn configures_pods(resource: &Resource) -> bool {
    let name = text(resource.values(), "metadata.name").unwrap_or_default();
    resource.kind.starts_with("kubernetes_config_map")
        && matches!(Relevance::built_in().of("", "ConfigMap", name), Listed::Steering(_))
}

/// Such a group may have no node today, and is a part of some cluster all the same.
fn is_self_managed_group(resource: &Resource) -> bool {
    let tags =
        || [&resource.values()["tag"], &resource.values()["tags"]].map(Value::to_string).concat();
    resource.kind == "aws_autoscaling_group"
        && ["kubernetes.io/cluster/", "k8s.io/cluster-autoscaler"]
            .iter()
            .any(|it| tags().contains(it))
}

fn by_signs(resource: &Resource) -> Standing {
    let [before, after] = [&resource.before, &resource.after].map(with_json_parsed);
    let mut signs = edited_paths(&before, &after, is_unset);
    if resource.action == Action::Update {
        signs.extend(resource.unknown.iter().cloned());
    }
    let attributes = Attributes::of(resource.kind);
    signs.retain(|path| {
        attributes.class_of(path) != AttributeClass::Irrelevant
            && Relevance::built_in().is_sign(path)
    });
    if signs.is_empty() {
        return Standing::Entered(EditClass::PassedOver);
    }
    let advice = "if it bears on no pod, a policy can list it under irrelevantKinds";
    Standing::NotJudged(format!("its type is not known, and {}; {advice}", told(resource, &signs)))
}

/// Settings are often handed over as one string, from `jsonencode`.
fn with_json_parsed(values: &Value) -> Value {
    let mut values = values.clone();
    for value in values.as_object_mut().into_iter().flat_map(|attributes| attributes.values_mut()) {
        if let Some(Ok(parsed @ Value::Object(_))) =
            value.as_str().map(serde_json::from_str::<Value>)
        {
            *value = parsed;
        }
    }
    values
}

fn told(resource: &Resource, paths: &[String]) -> String {
    match resource.action {
        Action::Create => "the plan creates it".to_owned(),
        Action::Delete => "the plan destroys it".to_owned(),
        Action::Replace | Action::ReplaceWithGap => "the plan replaces it".to_owned(),
        Action::Update | Action::Keep => format!("the plan edits {}", some_of(paths, 2)),
    }
}
