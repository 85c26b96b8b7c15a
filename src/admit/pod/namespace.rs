//! The admission plugins that not every cluster runs: a namespace's node selector and default tolerations, and
//! ExtendedResourceToleration.

use super::Refusal;
use crate::kinds::{annotated_selector, annotated_tolerations};
use crate::model::{
    Cluster, Labels, NODE_SELECTOR_ANNOTATIONS, PodSpec, Sym, TOLERATIONS_ANNOTATION, Toleration,
};

/// Returns the labels that the pod did not select by itself.
pub(super) fn impose_selector(
    spec: &mut PodSpec,
    namespace: Sym,
    cluster: &Cluster,
) -> Result<Labels, Refusal> {
    let own = spec.node_selector.clone();
    for key in NODE_SELECTOR_ANNOTATIONS {
        let Some(text) = cluster.annotation_in_force(namespace, key) else { continue };
        let selector = annotated_selector(&text).ok_or_else(|| malformed(key, namespace))?;
        for (label, value) in selector.iter() {
            if let Some(other) = spec.node_selector.get(label).filter(|other| *other != value) {
                return Err(Refusal(format!(
                    "the pod selects {label}={other}, but namespace {namespace} selects {label}={value}"
                )));
            }
        }
        spec.node_selector = spec.node_selector.or(&selector);
    }
    Ok(spec.node_selector.iter().filter(|(label, _)| !own.has(*label)).collect())
}

/// What every new pod of the namespace must select.
pub fn selector_of_namespace(namespace: Sym, cluster: &Cluster) -> Labels {
    impose_selector(&mut PodSpec::default(), namespace, cluster).unwrap_or_default()
}

pub(super) fn added_tolerations(
    spec: &PodSpec,
    namespace: Sym,
    cluster: &Cluster,
) -> Result<Vec<Toleration>, Refusal> {
    let mut added = match cluster.annotation_in_force(namespace, TOLERATIONS_ANNOTATION) {
        Some(text) => annotated_tolerations(&text)
            .ok_or_else(|| malformed(TOLERATIONS_ANNOTATION, namespace))?,
        None => Vec::new(),
    };
    if cluster.admission.tolerates_extended_resources {
        added.extend(spec.extended_resource_tolerations());
    }
    Ok(added)
}

/// The plugin fails, and takes every new pod of the namespace with it.
fn malformed(annotation: &str, namespace: Sym) -> Refusal {
    Refusal(format!("the annotation {annotation} of namespace {namespace} cannot be parsed"))
}
