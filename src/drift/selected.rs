//! The label keys that something selects on. A label among them is configuration, whatever the noise lists say.

use rustc_hash::FxHashSet;

use crate::admit::profile::profiles;
use crate::model::policy::Policy;
use crate::model::{Cluster, PodSpec, Sym};

#[derive(Default)]
pub struct Selected {
    pub nodes: FxHashSet<Sym>,
    pub pods: FxHashSet<Sym>,
    pub namespaces: FxHashSet<Sym>,
}

impl Selected {
    pub fn in_clusters(clusters: &[&Cluster], policy: &Policy) -> Self {
        let mut selected = Self::default();
        for cluster in clusters {
            selected.add_workloads(cluster);
            selected.add_objects(cluster);
            selected.nodes.extend(profiles(cluster, policy).label_keys());
        }
        selected.nodes.extend(policy.stand_ins.values().flat_map(|labels| labels.keys()));
        selected
    }

    /// What a config-only snapshot of this cluster kept of pod and namespace labels.
    pub fn by_workloads(cluster: &Cluster) -> Self {
        let mut selected = Self::default();
        selected.add_workloads(cluster);
        selected
    }

    fn add_workloads(&mut self, cluster: &Cluster) {
        for workload in cluster.workloads.values() {
            self.add_spec(&workload.template.spec);
        }
    }

    fn add_spec(&mut self, spec: &PodSpec) {
        self.nodes.extend(spec.node_selector.keys());
        self.nodes.extend(spec.node_affinity.terms().flat_map(|term| term.labels.keys()));
        self.nodes.extend(spec.spread.iter().map(|spread| spread.topology_key));
        self.pods.extend(spec.selected_pod_labels());
        for term in spec.pod_affinity.terms().chain(spec.pod_anti_affinity.terms()) {
            self.nodes.insert(term.topology_key);
            self.namespaces.extend(term.namespace_selector.iter().flat_map(|chosen| chosen.keys()));
        }
    }

    fn add_objects(&mut self, cluster: &Cluster) {
        let storage = &cluster.storage;
        let of_volumes = storage.volumes.values().flat_map(|volume| &volume.node_affinity);
        let topologies = (of_volumes.flatten().map(|term| &term.labels))
            .chain(cluster.storage_classes.values().flat_map(|class| &class.allowed_topologies))
            .chain(storage.capacities.iter().flat_map(|capacity| &capacity.topology));
        self.nodes.extend(topologies.flat_map(|selector| selector.keys()));
        self.nodes
            .extend(cluster.runtime_classes.values().flat_map(|class| class.node_selector.keys()));

        let of_budgets = cluster.budgets.values().flat_map(|budget| &budget.selector);
        self.pods.extend(of_budgets.flat_map(|selector| selector.keys()));
        self.pods.extend(cluster.services.values().flat_map(|selector| selector.keys()));
    }
}
