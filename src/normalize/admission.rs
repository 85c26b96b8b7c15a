//! Learning from the pods that exist which optional admission plugins and sidecar injectors run.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use crate::kinds::{annotated_selector, annotated_tolerations};
use crate::model::{
    Admission, Cluster, Mesh, NODE_SELECTOR_ANNOTATIONS, Pod, PodSpec, Sidecar, Sym,
    TOLERATIONS_ANNOTATION, WorkloadKind,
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
        let testimony = witnesses.iter().filter_map(|it| it.saw_annotation_applied(key, sides[0]));
        testimony.max() == Some(false) && !is_built_in
    };
    let annotations = NODE_SELECTOR_ANNOTATIONS.into_iter().chain([TOLERATIONS_ANNOTATION]);
    let tolerated = witnesses.iter().filter_map(Witness::saw_extended_resources_tolerated).min();
    let sidecar = |mesh| Some((mesh, commonest_sidecar(mesh, &witnesses)?));
    Admission {
        ignored_annotations: annotations.filter(is_off).collect(),
        tolerates_extended_resources: tolerated
            .unwrap_or_else(|| PROVIDER_LABELS.into_iter().any(has_label)),
        sidecars: Mesh::ALL.into_iter().filter_map(sidecar).collect(),
    }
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
    let mut counts = BTreeMap::<Sidecar, usize>::new();
    for Witness { pod, .. } in witnesses {
        // In a gateway the proxy is the main container, and sized as one.
        if mesh.has_proxy_in(&pod.spec) && !pod.spec.containers.iter().all(|it| mesh.owns(it)) {
            let sidecar = Sidecar::among(mesh, &pod.spec.containers, &pod.spec.init_containers);
            *counts.entry(sidecar).or_default() += 1;
        }
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(sidecar, _)| sidecar)
}
