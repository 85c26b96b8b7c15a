//! Learning from the pods that exist what no API says of admission: which optional plugins and sidecar injectors
//! run, who is exempt from Pod Security, and which workloads run a second scheduler.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use crate::kinds::{annotated_selector, annotated_tolerations};
use crate::model::well_known::MEMORY_PRESSURE;
use crate::model::{
    Admission, Cluster, Mesh, NODE_SELECTOR_ANNOTATIONS, Pod, PodSpec, Sidecar, Sym,
    TOLERATIONS_ANNOTATION, WHITELIST_ANNOTATION, WorkloadId, WorkloadKind,
};

/// Node labels of the providers that run ExtendedResourceToleration: GKE, EKS and AKS.
const PROVIDER_LABELS: [&str; 5] = [
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "eks.amazonaws.com/compute-type",
    "k8s.io/cloud-provider-aws",
    "kubernetes.azure.com/cluster",
];
const OPENSHIFT_LABEL: &str = "node.openshift.io/os_id";

/// A pod that stands for those like it.
struct Witness<'a> {
    pod: &'a Pod,
    cluster: &'a Cluster,
}

/// The sides are of one cluster, the baseline first.
pub fn learn(sides: &[&Cluster]) -> Admission {
    let witnesses = sides.iter().flat_map(|cluster| witnesses(cluster)).collect_vec();
    let has_label = |key: &str| {
        let key = Sym::new(key);
        sides.iter().flat_map(|side| side.nodes.iter()).any(|node| node.labels.has(key))
    };
    let is_off = |key: &&str| {
        let is_built_in = *key != NODE_SELECTOR_ANNOTATIONS[0] && has_label(OPENSHIFT_LABEL);
        let testimony =
            witnesses.par_iter().filter_map(|it| it.saw_annotation_applied(key, sides[0]));
        testimony.max() == Some(false) && !is_built_in
    };
    let annotations = NODE_SELECTOR_ANNOTATIONS.into_iter().chain([TOLERATIONS_ANNOTATION]);
    let tolerated =
        witnesses.par_iter().filter_map(Witness::saw_extended_resources_tolerated).min();
    let sidecar = |mesh| Some((mesh, commonest_sidecar(mesh, &witnesses)?));
    let mut ignored_annotations = annotations.filter(is_off).collect_vec();
    let saw_mark = |is_marked| witnesses.par_iter().any(|it| it.testifies_to_mark(is_marked));
    let (saw_marked, saw_unmarked) = (saw_mark(true), saw_mark(false));
    if saw_unmarked && !saw_marked {
        ignored_annotations.push(WHITELIST_ANNOTATION);
    }
    let (baseline, current) = (sides[0], sides[sides.len() - 1]);
    Admission {
        ignored_annotations,
        exempt_from_security: exempt_from_security(baseline, current),
        self_guarded: self_guarded(baseline, current),
        scheduler_workloads: scheduler_workloads(baseline, current),
        deleted_accounts: BTreeSet::new(),
        tolerates_memory_pressure: saw_marked && !saw_unmarked,
        tolerates_extended_resources: tolerated
            .unwrap_or_else(|| PROVIDER_LABELS.into_iter().any(has_label)),
        sidecars: Mesh::ALL.into_iter().filter_map(sidecar).collect(),
    }
}

/// A pod that breaks the standard, and was made while the label stood as it does now, got past the plugin.
fn exempt_from_security(baseline: &Cluster, current: &Cluster) -> BTreeSet<(Sym, Option<Sym>)> {
    let mut exempt = BTreeSet::new();
    if current.coverage.predates_policies {
        return exempt;
    }
    let baseline_time =
        LazyCell::new(|| baseline.pods.iter().filter_map(|pod| pod.start_time).max());
    for Witness { pod, .. } in witnesses(current) {
        let namespace = pod.id.namespace;
        let Some(standard) = current.enforced_standard(namespace) else { continue };
        let is_younger = || {
            baseline.enforced_standard(namespace) == Some(standard)
                && baseline_time.is_some_and(|then| pod.start_time > Some(then))
                && baseline.pods.iter().all(|it| it.id != pod.id)
        };
        if !standard.violations(&pod.spec).is_empty() && is_younger() {
            exempt.insert((namespace, pod.spec.runtime_class_name));
        }
    }
    exempt
}

/// A config-only baseline has no Services, so today's stand in for them.
fn self_guarded(baseline: &Cluster, current: &Cluster) -> BTreeSet<WorkloadId> {
    let guarded = baseline.admission_config.required_webhooks().filter_map(|required| {
        let id = current.only_workload_behind(required.service, required.service.namespace)?;
        let labels = &baseline.workloads.get(&id)?.template.labels;
        required.webhook.matches.covers(id.namespace, labels, baseline).then_some(id)
    });
    guarded.collect()
}

/// By the configuration that a workload mounts, or else by its name, as `volcano-scheduler` runs `volcano`.
fn scheduler_workloads(baseline: &Cluster, current: &Cluster) -> BTreeMap<Sym, Vec<WorkloadId>> {
    let sides = [baseline, current];
    let serving = |side: &Cluster, name: Sym| {
        side.scheduling.schedulers.iter().find(|it| it.profile_names().contains(&name)).cloned()
    };
    let names =
        current.workloads.values().filter_map(|it| it.template.spec.scheduler_name).unique();
    let mut found = BTreeMap::new();
    for name in names {
        let [then, now] = sides.map(|side| serving(side, name));
        // A profile that is gone is a drift of its own.
        if now.as_ref().map_or(then.is_some(), |scheduler| scheduler.main) {
            continue;
        }
        let mut ids = [then, now].into_iter().filter_map(|it| it?.run_by).dedup().collect_vec();
        if ids.is_empty() {
            let expected = format!("{}-scheduler", name.trim_end_matches("-scheduler"));
            let workloads = sides.iter().flat_map(|side| side.workloads.keys());
            ids = workloads.filter(|id| id.name.ends_with(&expected)).copied().unique().collect();
        }
        found.extend((!ids.is_empty()).then_some((name, ids)));
    }
    found
}

fn witnesses(cluster: &Cluster) -> impl Iterator<Item = Witness<'_>> {
    let are_alike = |a: &&Pod, b: &&Pod| a.workload == b.workload && Arc::ptr_eq(&a.spec, &b.spec);
    let pods = cluster.pods.iter().dedup_by(are_alike);
    pods.filter(|pod| pod.workload.class() != WorkloadKind::StaticPod)
        .map(|pod| Witness { pod, cluster })
}

impl Witness<'_> {
    /// If that was read.
    fn template(&self) -> Option<&PodSpec> {
        let workload = self.cluster.workloads.get(&self.pod.workload)?;
        (!workload.inferred).then_some(&workload.template.spec)
    }

    /// None if the pod shows nothing either way.
    fn saw_annotation_applied(&self, key: &str, baseline: &Cluster) -> Option<bool> {
        let (namespace, spec) = (self.pod.id.namespace, &*self.pod.spec);
        let text = self.cluster.annotation(namespace, key)?;
        // For each entry: whether the pod has it, and whether it has one like it that its template lacks.
        let entries: Vec<(bool, bool)> = if key == TOLERATIONS_ANNOTATION {
            let tolerations = annotated_tolerations(&text)?;
            let seen = tolerations.iter().map(|toleration| {
                let has_key =
                    |it: &PodSpec| it.tolerations.iter().any(|it| it.key == toleration.key);
                (has_key(spec), has_key(spec) && self.template().is_none_or(|it| !has_key(it)))
            });
            seen.collect()
        } else {
            let selector = annotated_selector(&text)?;
            let seen = selector.keys().map(|label| {
                let has_it = spec.node_selector.has(label);
                (has_it, has_it && self.template().is_none_or(|it| !it.node_selector.has(label)))
            });
            seen.collect()
        };
        if entries.iter().any(|(_, was_added)| *was_added) {
            return Some(true);
        }
        // A pod that is older than the annotation proves nothing by lacking it.
        let is_new = self.cluster.namespace_annotations[&namespace].are_proposed
            || (baseline.namespaces.contains_key(&namespace)
                && baseline.annotation(namespace, key) != Some(text));
        (!is_new && entries.iter().any(|(has_it, _)| !has_it)).then_some(false)
    }

    /// Whether it shows that pods get PodTolerationRestriction's mark, or else that they do not. The plugin leaves
    /// that on every pod that is not BestEffort. A DaemonSet's has it anyway.
    fn testifies_to_mark(&self, is_marked: bool) -> bool {
        let spec = &self.pod.spec;
        let has_it = |spec: &PodSpec| spec.tolerations.iter().any(|it| it.key == *MEMORY_PRESSURE);
        has_it(spec) == is_marked
            && !spec.is_best_effort()
            && self.pod.workload.class() != WorkloadKind::DaemonSet
            && !spec.tolerations.iter().any(|it| it.key.is_empty())
            && !self.template().is_some_and(has_it)
    }

    fn saw_extended_resources_tolerated(&self) -> Option<bool> {
        let spec = &self.pod.spec;
        let mut expected = spec.extended_resource_tolerations();
        let first = expected.next()?;
        if !spec.tolerations.contains(&first) {
            // One that tolerates the taint in another way may have been left as it was.
            return (!spec.tolerations.iter().any(|it| it.key == first.key)).then_some(false);
        }
        (!self.template()?.tolerations.contains(&first)).then_some(true)
    }
}

fn commonest_sidecar(mesh: Mesh, witnesses: &[Witness]) -> Option<Sidecar> {
    // In a gateway the proxy is the main container, and sized as one.
    let has_sidecar = |spec: &&PodSpec| {
        mesh.has_proxy_in(spec) && !spec.containers.iter().all(|it| mesh.owns(it))
    };
    let specs = witnesses.par_iter().map(|it| &*it.pod.spec).filter(has_sidecar);
    let mut counts = BTreeMap::<Sidecar, usize>::new();
    for spec in specs.collect::<Vec<_>>() {
        let sidecar = Sidecar::among(mesh, &spec.containers, &spec.init_containers);
        *counts.entry(sidecar).or_default() += 1;
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(sidecar, _)| sidecar)
}
