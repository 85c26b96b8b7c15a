//! Model values as a Kubernetes manifest writes them, so that a drift's before and after can be pasted into one.

use serde_json::{Value, json};

use crate::model::{
    Claim, NodeAffinity, NodeTerm, Operator, PodAffinity, PodTerm, Requirement, Rollout, Selector,
    Share, SpreadConstraint, Toleration, TolerationOperator,
};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// An object without its null entries; null if none is left.
pub fn object<K: ToString>(entries: impl IntoIterator<Item = (K, Value)>) -> Value {
    let entries = entries.into_iter().filter(|(_, value)| !value.is_null());
    or_null(Value::Object(entries.map(|(key, value)| (key.to_string(), value)).collect()))
}

/// A list whose order means nothing: sorted, and null if empty.
pub fn unordered(items: impl IntoIterator<Item = Value>) -> Value {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort_by_cached_key(Value::to_string);
    or_null(items.into())
}

pub fn or_null(value: Value) -> Value {
    match &value {
        Value::Array(items) if items.is_empty() => Value::Null,
        Value::Object(entries) if entries.is_empty() => Value::Null,
        Value::String(text) if text.is_empty() => Value::Null,
        _ => value,
    }
}

/// The merge patch (RFC 7386) that turns `from` into `to`.
pub fn patch(from: &Value, to: &Value) -> Value {
    let (Value::Object(from), Value::Object(to)) = (from, to) else { return to.clone() };
    let gone = from.keys().filter(|key| !to.contains_key(*key));
    let changed = to.iter().filter(|(key, value)| from.get(*key) != Some(value));
    changed
        .map(|(key, value)| (key.clone(), patch(from.get(key).unwrap_or(&Value::Null), value)))
        .chain(gone.map(|key| (key.clone(), Value::Null)))
        .collect()
}

pub fn nested(path: &[&str], value: Value) -> Value {
    path.iter().rev().fold(value, |inner, key| json!({ *key: inner }))
}

pub fn tolerations(tolerations: &[Toleration]) -> Value {
    let distinct: std::collections::BTreeSet<_> = tolerations.iter().collect();
    unordered(distinct.into_iter().map(|toleration| {
        let operator = Some(toleration.operator).filter(|op| *op != TolerationOperator::Equal);
        object([
            ("key", or_null(json!(toleration.key))),
            ("operator", json!(operator)),
            ("value", or_null(json!(toleration.value))),
            ("effect", json!(toleration.effect)),
            ("tolerationSeconds", json!(toleration.seconds)),
        ])
    }))
}

pub fn node_affinity(affinity: &NodeAffinity) -> Value {
    let required = (affinity.required.as_ref())
        .map(|terms| json!({"nodeSelectorTerms": unordered(terms.iter().map(node_term))}));
    let preferred = (affinity.preferred.iter())
        .map(|wish| json!({"weight": wish.weight, "preference": node_term(&wish.term)}));
    object([(REQUIRED, json!(required)), (PREFERRED, unordered(preferred))])
}

fn node_term(term: &NodeTerm) -> Value {
    let expressions =
        |selector: &Selector| unordered(selector.requirements().iter().map(expression));
    let parts = [
        ("matchExpressions", expressions(&term.labels)),
        ("matchFields", expressions(&term.fields)),
    ];
    if term.is_empty() { json!({}) } else { object(parts) }
}

pub fn pod_affinity(affinity: &PodAffinity) -> Value {
    let preferred = (affinity.preferred.iter())
        .map(|wish| json!({"weight": wish.weight, "podAffinityTerm": pod_term(&wish.term)}));
    object([
        (REQUIRED, unordered(affinity.required.iter().map(pod_term))),
        (PREFERRED, unordered(preferred)),
    ])
}

fn pod_term(term: &PodTerm) -> Value {
    object([
        ("topologyKey", json!(term.topology_key)),
        ("labelSelector", json!(term.selector.as_ref().map(selector))),
        ("namespaces", names(&term.namespaces)),
        ("namespaceSelector", json!(term.namespace_selector.as_ref().map(selector))),
        ("matchLabelKeys", names(&term.match_label_keys)),
        ("mismatchLabelKeys", names(&term.mismatch_label_keys)),
    ])
}

pub fn spread(constraints: &[SpreadConstraint]) -> Value {
    unordered(constraints.iter().map(|spread| {
        object([
            ("topologyKey", json!(spread.topology_key)),
            ("maxSkew", json!(spread.max_skew)),
            ("whenUnsatisfiable", json!(spread.when_unsatisfiable)),
            ("labelSelector", json!(spread.selector.as_ref().map(selector))),
            ("minDomains", json!(spread.min_domains.filter(|domains| *domains != 1))),
            ("nodeAffinityPolicy", json!(spread.ignore_node_affinity.then_some("Ignore"))),
            ("nodeTaintsPolicy", json!(spread.honor_taints.then_some("Honor"))),
            ("matchLabelKeys", names(&spread.match_label_keys)),
        ])
    }))
}

pub fn names<T: serde::Serialize>(names: &[T]) -> Value {
    unordered(names.iter().map(|name| json!(name)))
}

pub fn selector(selector: &Selector) -> Value {
    let is_label = |test: &Requirement| {
        let alone = selector.keys().filter(|key| *key == test.key).count() == 1;
        alone && test.operator == Operator::In && test.values.len() == 1
    };
    let (labels, tests): (Vec<_>, Vec<_>) =
        selector.requirements().iter().partition(|test| is_label(test));
    let parts = [
        ("matchLabels", object(labels.iter().map(|test| (test.key, json!(test.values[0]))))),
        ("matchExpressions", unordered(tests.into_iter().map(expression))),
    ];
    if selector.is_empty() { json!({}) } else { object(parts) }
}

fn expression(test: &Requirement) -> Value {
    object([
        ("key", json!(test.key)),
        ("operator", json!(test.operator)),
        ("values", names(&test.values)),
    ])
}

pub fn topologies(allowed: &[Selector]) -> Value {
    unordered(allowed.iter().map(|term| {
        let tests = term.requirements().iter();
        let tests = tests.map(|test| json!({"key": test.key, "values": test.values}));
        json!({"matchLabelExpressions": unordered(tests)})
    }))
}

pub fn claim(claim: &Claim) -> Value {
    object([
        ("storageClassName", json!(claim.class)),
        ("storage", json!(claim.request)),
        ("accessModes", names(&claim.access_modes)),
        ("volumeMode", json!(claim.block.then_some("Block"))),
        ("selector", json!(claim.selector.as_ref().map(selector))),
        ("volumeAttributesClassName", json!(claim.attributes_class)),
    ])
}

pub fn strategy(rollout: Option<Rollout>) -> Value {
    let share = |share| match share {
        Share::Pods(pods) => json!(pods),
        Share::Percent(0) => json!(0),
        Share::Percent(percent) => json!(format!("{percent}%")),
    };
    rollout.map_or(json!({"type": "Recreate"}), |rollout| {
        let (unavailable, surge) = (share(rollout.max_unavailable), share(rollout.max_surge));
        json!({"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": unavailable, "maxSurge": surge}})
    })
}
