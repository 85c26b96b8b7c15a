//! The admission plugins that not every cluster runs: PodNodeSelector, PodTolerationRestriction and
//! ExtendedResourceToleration.

use super::{Refusal, Request, Stage};
use crate::kinds::{annotated_selector, annotated_tolerations};
use crate::model::{
    Cluster, Effect, Labels, NODE_SELECTOR_ANNOTATIONS, PodSpec, Sym, TOLERATIONS_ANNOTATION,
    Toleration, TolerationOperator, WHITELIST_ANNOTATION,
};

pub(super) fn impose_selector(request: &mut Request) -> Result<(), Refusal> {
    let own = request.pod.spec.node_selector.clone();
    let selector = with_namespace_selector(&own, request.namespace(), request.cluster)?;
    if selector != own {
        let imposed = selector.iter().filter(|(label, _)| !own.has(*label)).collect();
        request.imposed_selector = request.imposed_selector.or(&imposed);
        request.spec_mut().node_selector = selector;
    }
    Ok(())
}

fn with_namespace_selector(
    own: &Labels,
    namespace: Sym,
    cluster: &Cluster,
) -> Result<Labels, Refusal> {
    let mut joined = own.clone();
    for key in NODE_SELECTOR_ANNOTATIONS {
        let Some(text) = cluster.annotation_in_force(namespace, key) else { continue };
        let selector = annotated_selector(&text)
            .ok_or_else(|| malformed(Stage::PodNodeSelector, key, namespace))?;
        for (label, value) in selector.iter() {
            if let Some(other) = joined.get(label).filter(|other| *other != value) {
                return Err(Refusal::new(
                    Stage::PodNodeSelector,
                    format!(
                        "the pod selects {label}={other}, but namespace {namespace} selects {label}={value}"
                    ),
                    format!(
                        "take {label} out of the pod's nodeSelector, or out of the namespace's {key}"
                    ),
                ));
            }
        }
        joined = joined.or(&selector);
    }
    Ok(joined)
}

/// What every new pod of the namespace must select.
pub fn selector_of_namespace(namespace: Sym, cluster: &Cluster) -> Labels {
    with_namespace_selector(&Labels::default(), namespace, cluster).unwrap_or_default()
}

pub(super) fn add_tolerations(request: &mut Request) -> Result<(), Refusal> {
    for toleration in added_tolerations(&request.pod.spec, request.namespace(), request.cluster)? {
        if !request.pod.spec.tolerations.contains(&toleration) {
            request.granted_tolerations.push(toleration.clone());
            request.spec_mut().tolerations.push(toleration);
        }
    }
    Ok(())
}

pub(super) fn added_tolerations(
    spec: &PodSpec,
    namespace: Sym,
    cluster: &Cluster,
) -> Result<Vec<Toleration>, Refusal> {
    let mut added = listed_in(TOLERATIONS_ANNOTATION, namespace, cluster)?;
    if cluster.admission.tolerates_memory_pressure {
        added.extend(spec.memory_pressure_toleration());
    }
    if cluster.admission.tolerates_extended_resources {
        added.extend(spec.extended_resource_tolerations());
    }
    Ok(added)
}

/// The whitelist must cover what the plugins add too. An empty one allows everything.
pub(super) fn check_whitelist(request: &mut Request) -> Result<(), Refusal> {
    let (namespace, spec) = (request.namespace(), &request.pod.spec);
    let allowed = listed_in(WHITELIST_ANNOTATION, namespace, request.cluster)?;
    if allowed.is_empty() {
        return Ok(());
    }
    let added = spec.memory_pressure_toleration();
    let mut tolerations = spec.tolerations.iter().chain(&added);
    match tolerations.find(|own| !allowed.iter().any(|entry| includes(entry, own))) {
        None => Ok(()),
        Some(toleration) => Err(Refusal::new(
            Stage::PodTolerationRestriction,
            format!(
                "the tolerationsWhitelist of namespace {namespace} lacks the toleration {toleration}"
            ),
            format!("add it to the namespace's {WHITELIST_ANNOTATION}"),
        )),
    }
}

/// Whether `wide` tolerates all that `narrow` does, and for as long.
fn includes(wide: &Toleration, narrow: &Toleration) -> bool {
    let any_value = wide.operator == TolerationOperator::Exists;
    let longest = if wide.effect == Some(Effect::NoExecute) { wide.seconds } else { None };
    (wide.key == narrow.key || (wide.key.is_empty() && any_value))
        && (wide.effect.is_none() || wide.effect == narrow.effect)
        && longest.is_none_or(|longest| narrow.seconds.is_some_and(|it| it <= longest))
        && (any_value || (wide.operator, wide.value) == (narrow.operator, narrow.value))
}

fn listed_in(
    annotation: &str,
    namespace: Sym,
    cluster: &Cluster,
) -> Result<Vec<Toleration>, Refusal> {
    let Some(text) = cluster.annotation_in_force(namespace, annotation) else {
        return Ok(Vec::new());
    };
    annotated_tolerations(&text)
        .ok_or_else(|| malformed(Stage::PodTolerationRestriction, annotation, namespace))
}

/// The plugin fails, and takes every new pod of the namespace with it.
fn malformed(stage: Stage, annotation: &str, namespace: Sym) -> Refusal {
    let cause = format!("the annotation {annotation} of namespace {namespace} cannot be parsed");
    Refusal::new(stage, cause, "correct or remove the annotation")
}
