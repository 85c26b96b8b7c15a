//! Plugin arguments and extenders in a few words each.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use crate::admit::profile::node_affinity;
use crate::drift::objects::leaves;
use crate::model::profile::Plugin;
use crate::model::scheduler::Extender;
use crate::model::scheduler::args::{Affinity, Constraint, CurvePoint, ResourceWeight, Strategy};

/// The parts of one canonical argument, so that a summary can name only those that differ.
pub fn parts_of_argument(plugin: Plugin, name: &str, value: &Value) -> Vec<String> {
    let worded = match name {
        _ if !plugin.is_in_tree() => None,
        "scoringStrategy" => Strategy::deserialize(value).ok().map(strategy),
        "resources" => Vec::deserialize(value).ok().map(|it| resources(&it)),
        "shape" => Vec::deserialize(value).ok().map(|it| Vec::from_iter(shape(&it))),
        "addedAffinity" => Affinity::deserialize(value).ok().map(affinity),
        "defaultConstraints" => Vec::deserialize(value).ok().map(constraints),
        _ => None,
    };
    worded.unwrap_or_else(|| leaves(value))
}

/// Such as `filters, scores with weight 2`.
pub fn extender_in_words(extender: &Extender) -> String {
    let verbs = [
        (extender.filter_verb, "filters".to_owned()),
        (extender.prioritize_verb, format!("scores with weight {}", extender.weight)),
        (extender.preempt_verb, "preempts".to_owned()),
        (extender.bind_verb, "binds".to_owned()),
    ];
    let roles = verbs.into_iter().filter(|(verb, _)| !verb.is_empty()).map(|(_, role)| role);
    let managed = extender.managed_resources.iter().map(|resource| resource.name).join(" or ");
    let pods =
        if managed.is_empty() { "all pods".into() } else { format!("pods that ask for {managed}") };
    roles.chain([format!("for {pods}")]).join(", ")
}

fn strategy(strategy: Strategy) -> Vec<String> {
    let kind = strategy.r#type.map(|kind| format!("{kind:?}"));
    let curve = strategy.requested_to_capacity_ratio.and_then(|curve| shape(&curve.shape));
    kind.into_iter().chain(resources(&strategy.resources)).chain(curve).collect()
}

fn resources(resources: &[ResourceWeight]) -> Vec<String> {
    resources.iter().map(|resource| format!("{}×{}", resource.name, resource.weight)).collect()
}

fn shape(points: &[CurvePoint]) -> Option<String> {
    let mut points =
        points.iter().map(|point| format!("{} at {}%", point.score, point.utilization));
    (points.len() > 0).then(|| format!("scoring {}", points.join(" then ")))
}

fn affinity(written: Affinity) -> Vec<String> {
    let affinity = node_affinity(&written);
    let required = affinity.required.map(|terms| format!("requires {}", terms.iter().join(" or ")));
    let preferred = affinity.preferred.iter();
    let preferred = preferred.map(|it| format!("prefers {} (weight {})", it.term, it.weight));
    required.into_iter().chain(preferred).collect()
}

fn constraints(constraints: Vec<Constraint>) -> Vec<String> {
    let words = |it: &Constraint| {
        let (key, skew, when) =
            (it.topology_key, it.max_skew, it.when_unsatisfiable.unwrap_or_default());
        let extras = [
            it.min_domains.map(|domains| format!(" minDomains={domains}")),
            it.node_affinity_policy.map(|policy| format!(" nodeAffinityPolicy={policy:?}")),
            it.node_taints_policy.map(|policy| format!(" nodeTaintsPolicy={policy:?}")),
        ];
        format!("{key} (maxSkew={skew} {when:?}{})", extras.into_iter().flatten().join(""))
    };
    if constraints.is_empty() {
        vec!["none".into()]
    } else {
        constraints.iter().map(words).collect()
    }
}
