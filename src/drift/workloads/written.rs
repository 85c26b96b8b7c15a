//! A template as someone would have written it. One inferred from a running pod holds what admission
//! and its controller added, and that is not the workload's drift.

use std::sync::Arc;

use super::fields::spec_mut;
use crate::model::{
    Cluster, Container, Labels, PodSpec, PodTerm, Resources, Selector, Sym, Toleration, Workload,
};

/// `workload`, from `cluster`, in the form in which it is compared with `other`.
pub fn form(workload: &Arc<Workload>, other: &Workload, cluster: &Cluster) -> Arc<Workload> {
    let mut written = Workload::clone(workload);
    let namespace = workload.id.namespace;
    let spec = spec_mut(&mut written);
    for term in terms_mut(spec) {
        if term.namespace_selector.is_none() && term.namespaces == [namespace] {
            term.namespaces.clear();
        }
    }
    if workload.inferred {
        let template = (!other.inferred).then_some(&*other.template.spec);
        strip(spec, template.unwrap_or(&PodSpec::default()), cluster);
        if let Some(template) = template {
            strip_containers(spec, template, namespace, cluster);
        }
        if let (Some(class), None) =
            (spec.priority_class_name, other.template.spec.priority_class_name)
            && cluster.priority_classes.get(&class).is_some_and(|class| class.global_default)
        {
            spec.priority_class_name = None;
        }
    }
    Arc::new(written)
}

/// Whether a label of a running pod can be taken for its template's. Operators move labels such as
/// role=primary between pods, so only those that its own placement rules read are.
pub fn is_steady_on_pods(key: Sym, workload: &Workload) -> bool {
    !is_per_pod(key) && workload.template.spec.selected_pod_labels().any(|it| it == key)
}

/// Whether a controller gives each pod or each revision its own value for this label.
fn is_per_pod(key: Sym) -> bool {
    const ENDINGS: [&str; 9] = [
        "-hash",
        "pod-template-generation",
        "/pod-name",
        "/pod-index",
        "job-name",
        "controller-uid",
        "job-completion-index",
        "topology.kubernetes.io/zone",
        "topology.kubernetes.io/region",
    ];
    ENDINGS.iter().any(|ending| key.ends_with(ending))
}

/// Drops what `matchLabelKeys` merged into selectors, since it holds one revision's values.
pub fn unmerge_label_keys(spec: &mut PodSpec) {
    let unmerge = |selector: &mut Option<Selector>, keys: &[Sym]| {
        if let Some(selector) = selector {
            let tests = selector.requirements().iter().filter(|test| !keys.contains(&test.key));
            *selector = tests.cloned().collect();
        }
    };
    for term in terms_mut(spec) {
        unmerge(&mut term.selector, &term.match_label_keys);
        unmerge(&mut term.selector, &term.mismatch_label_keys);
    }
    for spread in &mut spec.spread {
        unmerge(&mut spread.selector, &spread.match_label_keys);
    }
}

fn terms_mut(spec: &mut PodSpec) -> impl Iterator<Item = &mut PodTerm> {
    [&mut spec.pod_affinity, &mut spec.pod_anti_affinity].into_iter().flat_map(|affinity| {
        affinity.required.iter_mut().chain(affinity.preferred.iter_mut().map(|wish| &mut wish.term))
    })
}

/// Removes what admission would have added, unless `template` asks for it itself.
fn strip(spec: &mut PodSpec, template: &PodSpec, cluster: &Cluster) {
    unmerge_label_keys(spec);
    let runtime = spec.runtime_class_name.and_then(|name| cluster.runtime_classes.get(&name));
    let resources: Vec<Sym> = spec.all_containers().flat_map(|it| it.limits.keys()).collect();
    let added = |toleration: &Toleration| {
        toleration.key.starts_with("node.kubernetes.io/")
            || runtime.is_some_and(|class| class.tolerations.contains(toleration))
    };
    // Whether ExtendedResourceToleration is on cannot be told from one pod, so only a template decides.
    let for_resource =
        |it: &Toleration| !template.containers.is_empty() && resources.contains(&it.key);
    spec.tolerations
        .retain(|it| template.tolerations.contains(it) || !(added(it) || for_resource(it)));
    // The DaemonSet controller overwrites these.
    let overwritten =
        template.tolerations.iter().filter(|it| added(it) && !spec.tolerations.contains(it));
    spec.tolerations.extend(overwritten.cloned().collect::<Vec<_>>());
    if let Some(class) = runtime {
        let own = |key: Sym| template.node_selector.has(key) || !class.node_selector.has(key);
        spec.node_selector = spec.node_selector.iter().filter(|it| own(it.0)).collect::<Labels>();
    }
}

/// Removes injected containers and the defaults of the namespace's LimitRanges.
fn strip_containers(spec: &mut PodSpec, template: &PodSpec, namespace: Sym, cluster: &Cluster) {
    let ranges = cluster.limit_ranges.iter().filter(|(id, _)| id.namespace == namespace);
    let ranges: Vec<_> = ranges.map(|(_, range)| &range.container).collect();
    let namesake = |it: &Container| template.all_containers().find(|other| other.name == it.name);
    // With no name in common they were renamed, not injected.
    if spec.containers.iter().any(|it| namesake(it).is_some()) {
        spec.containers.retain(|it| namesake(it).is_some());
        spec.init_containers.retain(|it| namesake(it).is_some());
    }
    for container in spec.containers.iter_mut().chain(&mut spec.init_containers) {
        let Some(written) = namesake(container) else { continue };
        let without = |amounts: &Resources, asked: Resources, defaults: Vec<&Resources>| {
            let defaulted = |key, amount| defaults.iter().any(|it| it.get(key) == Some(amount));
            amounts
                .iter()
                .filter(|&(key, amount)| asked.has(key) || !defaulted(key, amount))
                .collect()
        };
        let (requests, limits) = ranges.iter().map(|it| (&it.default_request, &it.default)).unzip();
        container.requests =
            without(&container.requests, written.requests.or(&written.limits), requests);
        container.limits = without(&container.limits, written.limits.clone(), limits);
    }
}
