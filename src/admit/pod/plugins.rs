//! What the API server does to a new pod: defaults, the built-in admission plugins, and create-time rewriting.

use super::{Refusal, limit_range};
use crate::model::well_known::{NOT_READY, UNREACHABLE};
use crate::model::{
    Cluster, Effect, Kind, Labels, Operator, PodSpec, PodTerm, PreemptionPolicy, PriorityClass,
    Requirement, Sym, Toleration, requests,
};

const DEFAULT_TOLERATION_SECONDS: i64 = 300;

pub(super) fn run(
    spec: &mut PodSpec,
    labels: &Labels,
    namespace: Sym,
    cluster: &Cluster,
) -> Result<(), Refusal> {
    let behaviour = cluster.effective_version().behaviour();
    for container in spec.containers.iter_mut().chain(&mut spec.init_containers) {
        container.requests = container.requests.or(&container.limits);
    }
    if !behaviour.pod_level_resources {
        (spec.requests, spec.limits) = Default::default();
    }
    if !behaviour.pod_level_defaults_after_admission {
        default_pod_level_requests(spec);
    }
    limit_range::fill_defaults(spec, namespace, cluster);
    resolve_priority(spec, cluster)?;
    tolerate_brief_outages(spec);
    apply_runtime_class(spec, cluster)?;
    default_pod_level_requests(spec);
    if behaviour.affinity_match_label_keys {
        for affinity in [&mut spec.pod_affinity, &mut spec.pod_anti_affinity] {
            let preferred = affinity.preferred.iter_mut().map(|preferred| &mut preferred.term);
            affinity
                .required
                .iter_mut()
                .chain(preferred)
                .for_each(|term| merge_label_keys(term, labels));
        }
    }
    check_requests_within_limits(spec)?;
    limit_range::enforce(spec, namespace, cluster)
}

/// Clears what an earlier admission copied from classes that are known, so that they are consulted again.
pub(super) fn forget_class_values(spec: &mut PodSpec, cluster: &Cluster) {
    if cluster.coverage.holds_all(Kind::PriorityClass) {
        (spec.priority, spec.preemption_policy) = (None, None);
    }
    if cluster.coverage.holds_all(Kind::RuntimeClass) {
        spec.overhead = Default::default();
    }
}

fn default_pod_level_requests(spec: &mut PodSpec) {
    if spec.limits.is_empty() {
        return;
    }
    let totals = requests::container_resources(spec)
        .filter(|resource| requests::is_pod_level(*resource))
        .map(|resource| {
            (
                resource,
                requests::container_total(spec, |container| container.requests.get(resource)),
            )
        });
    spec.requests = spec.requests.or(&totals.collect()).or(&spec.limits);
}

/// The two classes that every API server creates.
fn built_in_class(name: Sym) -> Option<PriorityClass> {
    let value = match name.as_str() {
        "system-cluster-critical" => 2_000_000_000,
        "system-node-critical" => 2_000_001_000,
        _ => return None,
    };
    Some(PriorityClass { value, ..PriorityClass::default() })
}

fn resolve_priority(spec: &mut PodSpec, cluster: &Cluster) -> Result<(), Refusal> {
    let all_known = cluster.coverage.holds_all(Kind::PriorityClass);
    let class = match spec.priority_class_name {
        Some(name) => {
            match cluster.priority_classes.get(&name).cloned().or_else(|| built_in_class(name)) {
                Some(class) => class,
                None if all_known => {
                    return Err(Refusal(format!("no PriorityClass with name {name} was found")));
                }
                None => return Ok(()),
            }
        }
        None => {
            let defaults =
                cluster.priority_classes.iter().filter(|(_, class)| class.global_default);
            match defaults.min_by_key(|(_, class)| class.value) {
                Some((name, class)) => {
                    spec.priority_class_name = Some(*name);
                    class.clone()
                }
                None if all_known => PriorityClass::default(),
                None => return Ok(()),
            }
        }
    };
    if let Some(stated) = spec.priority.filter(|stated| *stated != class.value) {
        return Err(Refusal(format!(
            "the pod states priority {stated}, but its class gives {}",
            class.value
        )));
    }
    if let Some(stated) = spec.preemption_policy.filter(|stated| *stated != class.preemption_policy)
    {
        let given: PreemptionPolicy = class.preemption_policy;
        return Err(Refusal(format!(
            "the pod states preemptionPolicy {stated:?}, but its class gives {given:?}"
        )));
    }
    (spec.priority, spec.preemption_policy) = (Some(class.value), Some(class.preemption_policy));
    Ok(())
}

fn tolerate_brief_outages(spec: &mut PodSpec) {
    for key in [*NOT_READY, *UNREACHABLE] {
        let covers = |toleration: &Toleration| {
            (toleration.key == key || toleration.key.is_empty())
                && toleration.effect.is_none_or(|effect| effect == Effect::NoExecute)
        };
        if !spec.tolerations.iter().any(covers) {
            let seconds = Some(DEFAULT_TOLERATION_SECONDS);
            spec.tolerations
                .push(Toleration { seconds, ..Toleration::of_key(key, Some(Effect::NoExecute)) });
        }
    }
}

fn apply_runtime_class(spec: &mut PodSpec, cluster: &Cluster) -> Result<(), Refusal> {
    let Some(name) = spec.runtime_class_name else { return Ok(()) };
    let Some(class) = cluster.runtime_classes.get(&name) else {
        let missing = cluster.coverage.holds_all(Kind::RuntimeClass);
        return if missing {
            Err(Refusal(format!("RuntimeClass \"{name}\" not found")))
        } else {
            Ok(())
        };
    };
    if !spec.overhead.is_empty() && spec.overhead != class.overhead {
        return Err(Refusal(format!(
            "the pod's overhead differs from that of RuntimeClass {name}"
        )));
    }
    for (key, value) in class.node_selector.iter() {
        if let Some(own) = spec.node_selector.get(key).filter(|own| *own != value) {
            return Err(Refusal(format!(
                "the pod selects {key}={own}, but RuntimeClass {name} selects {key}={value}"
            )));
        }
    }
    spec.overhead = class.overhead.clone();
    spec.node_selector = spec.node_selector.or(&class.node_selector);
    spec.tolerations.extend(class.tolerations.iter().cloned());
    Ok(())
}

fn merge_label_keys(term: &mut PodTerm, labels: &Labels) {
    let Some(selector) = &mut term.selector else { return };
    for (keys, operator) in
        [(&term.match_label_keys, Operator::In), (&term.mismatch_label_keys, Operator::NotIn)]
    {
        if !keys.is_empty() {
            let own = keys.iter().filter_map(|&key| {
                Some(Requirement { key, operator, values: vec![labels.get(key)?] })
            });
            *selector = selector.and(own);
        }
    }
}

/// Validation runs after LimitRanger, so a default limit below a stated request makes the pod invalid.
fn check_requests_within_limits(spec: &PodSpec) -> Result<(), Refusal> {
    for container in spec.all_containers() {
        if let Some((resource, request, limit)) = container.request_above_limit() {
            let name = container.name;
            return Err(Refusal(format!(
                "container {name} requests {request} of {resource}, above its limit of {limit}"
            )));
        }
    }
    for (resource, request) in spec.requests.iter() {
        let total = requests::container_total(spec, |container| container.requests.get(resource));
        if total > request {
            return Err(Refusal(format!(
                "its containers request {total} of {resource}, above the pod's {request}"
            )));
        }
    }
    Ok(())
}
