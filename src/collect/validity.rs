//! Rules of the API server that a manifest can break and still be read. Such a pod is simulated as it
//! is written, but it could never be created.

use crate::kinds::Object;
use crate::model::{Operator, PodSpec, Requirement, TolerationOperator};

/// The first thing that the API server would refuse.
pub fn fault(object: &Object) -> Option<String> {
    let is_allowed = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || "-.".contains(it);
    match [object.id.namespace, object.id.name].iter().find(|name| !name.chars().all(is_allowed)) {
        Some(name) => Some(format!("{:?} may hold only a-z, 0-9, dashes and dots", name.as_str())),
        None => fault_in_pod(&object.body.template()?.spec),
    }
}

fn fault_in_pod(spec: &PodSpec) -> Option<String> {
    let pod_terms = || spec.pod_affinity.terms().chain(spec.pod_anti_affinity.terms());
    let selectors = (pod_terms()
        .flat_map(|term| term.selector.iter().chain(&term.namespace_selector)))
    .chain(spec.spread.iter().flat_map(|spread| &spread.selector))
    .chain(spec.node_affinity.terms().map(|term| &term.labels));
    let mut weights = (spec.pod_affinity.preferred.iter().chain(&spec.pod_anti_affinity.preferred))
        .map(|wish| wish.weight)
        .chain(spec.node_affinity.preferred.iter().map(|wish| wish.weight));
    let exists = |operator| operator == TolerationOperator::Exists;
    let faults = [
        (
            weights.any(|weight| !(1..=100).contains(&weight)),
            "a preferred term needs a weight from 1 to 100",
        ),
        (
            pod_terms().any(|term| term.topology_key.is_empty()),
            "a pod affinity term needs a topologyKey",
        ),
        (spec.spread.iter().any(|spread| spread.max_skew < 1), "maxSkew must be at least 1"),
        (
            spec.node_affinity.required.as_ref().is_some_and(Vec::is_empty),
            "a required node affinity needs a term under nodeSelectorTerms",
        ),
        (
            spec.tolerations.iter().any(|it| it.key.is_empty() && !exists(it.operator)),
            "a toleration without a key needs the operator Exists",
        ),
        (
            spec.tolerations.iter().any(|it| !it.value.is_empty() && exists(it.operator)),
            "a toleration with the operator Exists takes no value",
        ),
    ];
    let fault = faults.into_iter().find(|(holds, _)| *holds).map(|(_, rule)| rule.to_owned());
    fault.or_else(|| selectors.flat_map(|selector| selector.requirements()).find_map(wrong_values))
}

fn wrong_values(requirement: &Requirement) -> Option<String> {
    let Requirement { key, operator, values } = requirement;
    let rule = match operator {
        Operator::In | Operator::NotIn if values.is_empty() => "needs values",
        Operator::Exists | Operator::DoesNotExist if !values.is_empty() => "takes no values",
        Operator::Gt | Operator::Lt if values.len() != 1 => "needs exactly one value",
        _ => return None,
    };
    Some(format!("the operator {operator:?} on {key} {rule}"))
}
