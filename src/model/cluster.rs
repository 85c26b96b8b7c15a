//! One side of an audit. Large parts sit behind `Arc`, so that a world copies only what it edits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::scheduler::Scheduling;
use super::{
    Admission, AdmissionConfig, Backends, Caveat, Controller, Devices, DisruptionBudget, Kind,
    Labels, LaunchContext, LimitRange, NamespaceAnnotations, Node, NodeGroups, ObjectId, Pod,
    PodAutoscaler, PoolTable, PriorityClass, ResourceQuota, RuntimeClass, Selector, Storage,
    StorageClass, Stranding, Sym, Version, Workload, WorkloadId,
};

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    /// What reports call it: a context or a file name.
    pub name: String,
    /// The flags that make kubectl reach it, if it was read through a kubeconfig.
    pub kubectl_flags: Vec<String>,
    /// The uid of kube-system.
    pub uid: Option<Sym>,
    /// Absent when no source says.
    pub version: Option<Version>,
    pub coverage: Coverage,
    pub caveats: Vec<Caveat>,
    /// What each source after the first did to it.
    pub overlays: Vec<Overlay>,
    /// Who wrote each object's fields, and when.
    pub managed: Arc<super::ManagedObjects>,
    pub stranding: Arc<Stranding>,
    pub scheduling: Scheduling,
    /// Sorted by name when read. Edits append, so an index means the same node in every world.
    pub nodes: Arc<Vec<Arc<Node>>>,
    pub pools: Arc<PoolTable>,
    /// Sorted by workload, then by name, when read.
    pub pods: Arc<Vec<Pod>>,
    pub workloads: Arc<BTreeMap<WorkloadId, Arc<Workload>>>,
    /// The selectors of ReplicaSets, ReplicationControllers and StatefulSets, by namespace and controller.
    pub controllers: Arc<BTreeMap<(Sym, Controller), Selector>>,
    /// The selectors of Services. An empty one selects nothing.
    pub services: Arc<BTreeMap<ObjectId, Labels>>,
    /// Labels by namespace, `kubernetes.io/metadata.name` among them.
    pub namespaces: Arc<BTreeMap<Sym, Labels>>,
    /// For the namespaces that have any.
    pub namespace_annotations: Arc<BTreeMap<Sym, NamespaceAnnotations>>,
    pub admission: Arc<Admission>,
    pub admission_config: Arc<AdmissionConfig>,
    pub service_accounts: Arc<BTreeMap<ObjectId, ()>>,
    pub backends: Arc<Backends>,
    pub priority_classes: Arc<BTreeMap<Sym, PriorityClass>>,
    pub runtime_classes: Arc<BTreeMap<Sym, RuntimeClass>>,
    pub storage_classes: Arc<BTreeMap<Sym, StorageClass>>,
    pub limit_ranges: Arc<BTreeMap<ObjectId, LimitRange>>,
    pub budgets: Arc<BTreeMap<ObjectId, DisruptionBudget>>,
    pub storage: Arc<Storage>,
    pub quotas: Arc<BTreeMap<ObjectId, ResourceQuota>>,
    pub pod_autoscalers: Arc<BTreeMap<ObjectId, PodAutoscaler>>,
    pub devices: Arc<Devices>,
    pub node_groups: Arc<NodeGroups>,
    pub launch_context: LaunchContext,
}

/// What the sources say about each kind. Unknown is not deleted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// Held in full: an object that is missing does not exist.
    pub complete: BTreeSet<Kind>,
    /// Asked for and refused, with the cause.
    pub unreadable: BTreeMap<Kind, String>,
    /// Namespaced kinds are complete in these namespaces only. Absent means in all.
    pub namespaces: Option<BTreeSet<Sym>>,
    /// From `snapshot --config-only`: nodes stand in for pools, and there are no pods or replica counts.
    pub config_only: bool,
    /// In a config-only snapshot: the node labels that it left out because their values differed on every node.
    pub machine_labels: BTreeSet<Sym>,
    /// From a snapshot that knows nothing of namespace annotations, budgets' specs or the sources of pods' claims.
    pub predates_admission: bool,
    /// From a snapshot that knows nothing of security contexts, accounts, policies, whitelists or quotas on claims.
    pub predates_policies: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Overlay {
    pub source: String,
    pub replaced: usize,
    pub added: usize,
}

impl Cluster {
    /// The version whose behaviour is simulated.
    pub fn effective_version(&self) -> Version {
        self.version.unwrap_or(Version::ASSUMED)
    }
}

/// The part of a table that is in one namespace.
pub fn in_namespace<T>(
    table: &BTreeMap<ObjectId, T>,
    namespace: Sym,
) -> impl Iterator<Item = (&ObjectId, &T)> + Clone {
    let first = ObjectId { namespace, name: Sym::default() };
    table.range(first..).take_while(move |(id, _)| id.namespace == namespace)
}

impl Coverage {
    pub fn holds_all(&self, kind: Kind) -> bool {
        self.complete.contains(&kind)
    }

    pub fn holds_all_in(&self, kind: Kind, namespace: Sym) -> bool {
        self.holds_all(kind)
            && self.namespaces.as_ref().is_none_or(|namespaces| namespaces.contains(&namespace))
    }
}
