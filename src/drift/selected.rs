//! The label keys that something selects on. A label among them is configuration, whatever the noise lists say.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::admit::profile::profiles;
use crate::kinds::annotated_selector;
use crate::model::{
    ADMIN_ACCESS_LABEL, Cluster, ENFORCE_LABEL, ENFORCE_VERSION_LABEL, ISTIO_LABELS,
    NODE_SELECTOR_ANNOTATIONS, Operator, PodTerm, Reach, Requirement, Selector, Sym, Workload,
    WorkloadKind,
};
use crate::policy::Policy;

#[derive(Default)]
pub struct Selected {
    pub nodes: FxHashSet<Sym>,
    pub namespaces: FxHashSet<Sym>,
    /// Pod label keys, each with the namespace in which the selector looks; none for any.
    pods: FxHashSet<(Option<Sym>, Sym)>,
}

impl Selected {
    pub fn in_clusters(clusters: &[&Cluster], policy: &Policy) -> Self {
        let of_cluster = |cluster: &&Cluster| {
            let mut selected = Self::default();
            cluster.workloads.values().for_each(|workload| selected.add_workload(workload));
            selected.add_objects(cluster);
            selected.nodes.extend(profiles(cluster, policy).label_keys());
            selected
        };
        let mut selected = Self::default();
        for one in clusters.par_iter().map(of_cluster).collect::<Vec<_>>() {
            selected.nodes.extend(one.nodes);
            selected.namespaces.extend(one.namespaces);
            selected.pods.extend(one.pods);
        }
        selected.nodes.extend(policy.stand_ins.values().flat_map(|labels| labels.keys()));
        selected
    }

    /// What a config-only snapshot of this cluster is sure to have kept of pod and namespace labels.
    pub fn by_workloads(cluster: &Cluster) -> Self {
        let mut selected = Self::default();
        cluster.workloads.values().for_each(|workload| selected.add_workload(workload));
        if !cluster.coverage.predates_admission {
            selected.namespaces.extend(admission_labels());
        }
        if !cluster.coverage.predates_policies {
            selected.add_admission_config(cluster);
        }
        selected
    }

    pub fn has_pod_label(&self, namespace: Sym, key: Sym) -> bool {
        self.pods.contains(&(None, key)) || self.pods.contains(&(Some(namespace), key))
    }

    fn add_workload(&mut self, workload: &Workload) {
        let (spec, namespace) = (&workload.template.spec, workload.id.namespace);
        self.nodes.extend(spec.node_selector.keys());
        self.nodes.extend(spec.node_affinity.terms().flat_map(|term| term.labels.keys()));
        self.nodes.extend(spec.spread.iter().map(|spread| spread.topology_key));
        self.add_pod_labels(Some(namespace), spec.selected_pod_labels());
        for term in spec.pod_affinity.terms().chain(spec.pod_anti_affinity.terms()) {
            self.add_term(term);
        }
    }

    fn add_term(&mut self, term: &PodTerm) {
        self.nodes.insert(term.topology_key);
        let keys = || {
            let named = term.match_label_keys.iter().chain(&term.mismatch_label_keys).copied();
            term.selector.iter().flat_map(Selector::keys).chain(named)
        };
        term.namespaces.iter().for_each(|namespace| self.add_pod_labels(Some(*namespace), keys()));
        if let Some(namespaces) = &term.namespace_selector {
            self.namespaces.extend(namespaces.keys());
            self.add_pod_labels(None, keys());
        }
    }

    fn add_pod_labels(&mut self, namespace: Option<Sym>, keys: impl Iterator<Item = Sym>) {
        self.pods.extend(keys.map(|key| (namespace, key)));
    }

    fn add_admission_config(&mut self, cluster: &Cluster) {
        self.namespaces.extend([ENFORCE_LABEL, ENFORCE_VERSION_LABEL].map(Sym::new));
        let config = &cluster.admission_config;
        for matches in config.matches() {
            self.namespaces.extend(matches.namespace_selector.keys());
            self.add_pod_labels(None, matches.object_selector.keys());
        }
        // Any word of an expression may be the key of a label that it reads.
        let words = config.words();
        let keys = || words.iter().map(|word| Sym::new(word));
        if words.contains("labels") {
            self.add_pod_labels(None, keys());
        }
        if words.contains("namespaceObject") {
            self.namespaces.extend(keys());
        }
        if words.contains("nodeSelector") || words.contains("affinity") {
            self.nodes.extend(keys());
        }
    }

    fn add_objects(&mut self, cluster: &Cluster) {
        let (storage, injection) = (&cluster.storage, Sym::new("sidecar.istio.io/inject"));
        let of_volumes = storage.volumes.values().flat_map(|volume| &volume.node_affinity);
        let topologies = (of_volumes.flatten().map(|term| &term.labels))
            .chain(cluster.storage_classes.values().flat_map(|class| &class.allowed_topologies))
            .chain(storage.capacities.values().flat_map(|capacity| &capacity.topology));
        self.nodes.extend(topologies.flat_map(Selector::keys));
        self.nodes
            .extend(cluster.runtime_classes.values().flat_map(|class| class.node_selector.keys()));

        self.namespaces.extend(admission_labels());
        self.add_admission_config(cluster);
        for namespace in cluster.namespace_annotations.keys() {
            let texts = NODE_SELECTOR_ANNOTATIONS.map(|key| cluster.annotation(*namespace, key));
            for selector in texts.iter().flatten().filter_map(|text| annotated_selector(text)) {
                self.nodes.extend(selector.keys());
            }
        }
        for slice in cluster.devices.slices.values() {
            if let Some(Reach::Selected(terms)) = &slice.reach {
                self.nodes.extend(terms.iter().flat_map(|term| term.labels.keys()));
            }
        }
        for workload in cluster.workloads.values() {
            if workload.template.labels.has(injection) {
                self.pods.insert((Some(workload.id.namespace), injection));
            }
        }

        for (id, budget) in cluster.budgets.iter() {
            self.add_pod_labels(
                Some(id.namespace),
                budget.selector.iter().flat_map(Selector::keys),
            );
        }
        for (id, selector) in cluster.services.iter() {
            self.add_pod_labels(Some(id.namespace), selector.keys());
        }
    }
}

/// The namespace labels that admission reads.
fn admission_labels() -> impl Iterator<Item = Sym> {
    ISTIO_LABELS.into_iter().chain([ADMIN_ACCESS_LABEL]).map(Sym::new)
}

/// The node labels without which some workload that should be running at all times cannot.
pub fn demands(cluster: &Cluster) -> FxHashSet<Requirement> {
    let mut demands = FxHashSet::default();
    for workload in cluster.workloads.values().filter(|it| it.replicas != Some(0)) {
        if matches!(workload.id.class(), WorkloadKind::Deployment | WorkloadKind::StatefulSet) {
            let spec = &workload.template.spec;
            demands.extend(spec.node_selector.iter().map(|it| Requirement::equals(it.0, it.1)));
            if let Some([only]) = spec.node_affinity.required.as_deref() {
                let tests = only.labels.requirements().iter();
                demands.extend(tests.filter(|test| test.operator == Operator::In).cloned());
            }
        }
    }
    demands
}
