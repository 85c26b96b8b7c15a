//! Rules of the API server that a manifest can break and still be read. Such a pod is simulated as it
//! is written, but it could never be created.

use itertools::Itertools;
use serde_json::Value;

use super::field_values::{self, is_dns_name};
use crate::format::FieldPath;
use crate::kinds::{Body, Object};
use crate::model::{Container, Operator, PodSpec, Requirement, Template, TolerationOperator};

/// Each value that the API server would refuse, with its field, and the first other fault.
pub fn faults(object: &Object, written: &Value) -> Vec<(FieldPath, String)> {
    let mut faults = Vec::new();
    for (path, rule) in field_values::faults(written) {
        let fault = format!("{path}: {rule}");
        faults.push((path, fault));
    }
    faults.extend(fault(object).map(|fault| (FieldPath::default(), fault)));
    faults
}

/// Why no pod could be made from it.
pub fn fault_in_template(template: &Template) -> Option<String> {
    fault_in_pod(&template.spec).or_else(|| fault_in_containers(&template.spec))
}

fn fault(object: &Object) -> Option<String> {
    let names = [object.id.namespace, object.id.name];
    if let Some(name) = names.iter().find(|name| !name.is_empty() && !is_dns_name(name)) {
        let rule = "may hold only a-z, 0-9, dashes and dots, with a letter or digit at each end";
        return Some(format!("{:?} {rule}", name.as_str()));
    }
    if let Body::Workload(workload) = &object.body
        && let Some(selector) = &workload.selector
        && !selector.matches(&workload.template.labels)
    {
        return Some("its selector does not match the labels of its template".to_owned());
    }
    fault_in_template(object.body.template()?)
}

fn fault_in_containers(spec: &PodSpec) -> Option<String> {
    let all = || spec.containers.iter().chain(&spec.init_containers);
    let names = all().map(|container| container.name).filter(|name| !name.is_empty());
    match names.duplicates().next() {
        Some(name) => Some(format!("two containers are called {name}")),
        None => all().find_map(fault_in_resources),
    }
}

fn fault_in_resources(container: &Container) -> Option<String> {
    container.requests.iter().find_map(|(resource, request)| {
        let is_extended = resource.contains('/') && !resource.contains("kubernetes.io/");
        let limit = container.limits.get(resource);
        let rule = if limit.is_some_and(|limit| request > limit) {
            "above its limit"
        } else if is_extended && limit != Some(request) {
            "without an equal limit"
        } else {
            return None;
        };
        Some(format!("container {} requests {resource} {rule}", container.name))
    })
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
