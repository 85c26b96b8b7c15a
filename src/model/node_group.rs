//! What can make nodes: Karpenter's NodePools and the groups of cluster-autoscaler. A group exists without nodes.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Catalogue, Cluster, Kind, Labels, Node, ObjectId, Quantity, Resources, Sym, Taint, ValueSet,
    is_default, node_labels, written_as_text,
};

/// Every object that defines a node group, a table for each kind.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NodeGroups {
    pub node_pools: BTreeMap<Sym, NodePool>,
    pub node_claims: BTreeMap<Sym, NodeClaim>,
    pub ec2_node_classes: BTreeMap<Sym, NodeClass>,
    pub aks_node_classes: BTreeMap<Sym, NodeClass>,
    pub auto_mode_node_classes: BTreeMap<Sym, NodeClass>,
    /// From cluster-autoscaler's status, by the cloud's names.
    pub autoscaler_groups: BTreeMap<Sym, ScalingGroup>,
    pub machine_deployments: BTreeMap<MachinesId, ScalingGroup>,
    pub machine_pools: BTreeMap<MachinesId, ScalingGroup>,
    pub machine_sets: BTreeMap<MachinesId, ScalingGroup>,
    pub openshift_machine_sets: BTreeMap<MachinesId, ScalingGroup>,
    pub machine_autoscalers: BTreeMap<MachinesId, MachineAutoscaler>,
    pub machines: BTreeMap<MachinesId, Machine>,
    pub openshift_machines: BTreeMap<MachinesId, Machine>,
    /// GKE's, each as the fields of its spec. They are compared, not simulated.
    pub compute_classes: BTreeMap<Sym, Labels>,
}

/// What one run knows about launches beside the cluster's objects. No snapshot holds it.
#[derive(Clone, Debug, Default)]
pub struct LaunchContext {
    /// From `--instance-types`.
    pub catalogue: Option<Arc<Catalogue>>,
    /// The baseline's nodes. They show what a group launches, even if it has no node now.
    pub former_nodes: Arc<Vec<Arc<Node>>>,
    /// The definitions on each side of a comparison. They show which of a node's labels and taints came from one.
    pub known_definitions: Vec<Arc<NodeGroups>>,
    /// Zones that a what-if took away, in which nothing is launched.
    pub lost_zones: Vec<Sym>,
    /// The DaemonSets whose templates have drifted or are edited, so that their pods do not show what a new node gets.
    pub edited_daemon_sets: Vec<super::WorkloadId>,
    /// A what-if or a plan decided which nodes there are, and no autoscaler did.
    pub is_edited: bool,
}

/// `NS/NAME`, of a Cluster API or OpenShift object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MachinesId(pub ObjectId);

/// Karpenter's definition of a pool.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NodePool {
    pub weight: u32,
    pub labels: Labels,
    pub requirements: BTreeMap<Sym, ValueSet>,
    /// By label: how many values of it the candidate instance types must have between them.
    pub min_values: BTreeMap<Sym, u32>,
    pub taints: Vec<Taint>,
    pub startup_taints: Vec<Taint>,
    /// On the capacity of all its nodes, and under `nodes` on their number.
    pub limits: Resources,
    pub provider: Provider,
    pub node_class: Sym,
    /// Present in a static pool, which never grows for a pod.
    pub replicas: Option<u32>,
    /// Why it launches nothing. One that has no status yet counts as ready.
    pub not_ready: Option<Sym>,
}

/// Whose NodeClass a NodePool names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Provider {
    #[default]
    Aws,
    Azure,
    EksAutoMode,
    Other,
}

/// A machine that Karpenter has asked for.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NodeClaim {
    pub labels: Labels,
    /// Absent until the machine has joined the cluster.
    pub node: Option<Sym>,
    pub capacity: Resources,
    pub allocatable: Resources,
    /// Karpenter is removing it, and no longer counts it against the pool's limits.
    pub deleting: bool,
}

/// How a provider sets up the machines of a NodePool. What is absent has the provider's default.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NodeClass {
    /// The zones of its subnets, each with its id. Empty where its status does not say.
    pub zones: Labels,
    /// Its subnet selector terms, as text.
    pub subnets: Option<Sym>,
    /// The zone of each subnet that its status lists, by id.
    pub subnet_zones: Labels,
    /// In lower case, such as `al2023`, `bottlerocket` or `windows2022`.
    pub image_family: Option<Sym>,
    /// Those that it has an image for. Empty where its status does not say.
    pub architectures: Vec<Sym>,
    pub max_pods: Option<u32>,
    pub pods_per_core: Option<u32>,
    pub disk: Option<Quantity>,
    /// `instanceStorePolicy: RAID0`: a machine's local disks hold the pods' files.
    pub uses_local_disks: bool,
    pub kube_reserved: Resources,
    pub system_reserved: Resources,
    /// By signal: a quantity or a percentage.
    pub eviction_hard: Labels,
    pub not_ready: Option<Sym>,
}

/// A group of nodes that are made alike. cluster-autoscaler resizes it, unless it is fixed.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ScalingGroup {
    pub min_size: u32,
    pub max_size: u32,
    /// It has no bounds, so its manifest decides its size.
    pub fixed: bool,
    /// Cluster API makes no machines for it.
    pub paused: bool,
    /// The size that the cloud has been asked for.
    pub size: u32,
    /// Why the autoscaler passes it over for now.
    pub trouble: Option<Sym>,
    /// What its definition says of a node, for scaling up from none.
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub capacity: Resources,
}

/// The bounds that OpenShift gives a MachineSet of the same namespace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct MachineAutoscaler {
    pub set: Sym,
    pub min_size: u32,
    pub max_size: u32,
}

/// A Machine that has become a node, with the set in its namespace that made it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Machine {
    pub node: Sym,
    pub set: Sym,
}

impl NodeClass {
    /// Those that every node gets from its image.
    pub fn labels(&self) -> Labels {
        let image = self.image_family.and_then(|family| node_labels::image_of_family(&family));
        image.map(|image| image.labels.clone()).unwrap_or_default()
    }

    pub fn is_windows(&self) -> bool {
        self.image_family.is_some_and(|family| family.starts_with("windows"))
    }
}

impl NodeGroups {
    /// Whether Karpenter's NodePools and NodeClasses are the same.
    pub fn have_same_definitions(&self, other: &Self) -> bool {
        self.node_pools == other.node_pools
            && self.ec2_node_classes == other.ec2_node_classes
            && self.aks_node_classes == other.aks_node_classes
            && self.auto_mode_node_classes == other.auto_mode_node_classes
    }

    pub fn class_of(&self, pool: &NodePool) -> Option<&NodeClass> {
        match pool.provider {
            Provider::Aws => self.ec2_node_classes.get(&pool.node_class),
            Provider::Azure => self.aks_node_classes.get(&pool.node_class),
            Provider::EksAutoMode => self.auto_mode_node_classes.get(&pool.node_class),
            Provider::Other => None,
        }
    }

    /// cluster-autoscaler's groups, each once. An object that defines one says more than the status does.
    pub fn scaling_groups(&self) -> BTreeMap<Sym, ScalingGroup> {
        let mut groups = self.autoscaler_groups.clone();
        let tables = [
            &self.machine_deployments,
            &self.machine_pools,
            &self.machine_sets,
            &self.openshift_machine_sets,
        ];
        for (id, defined) in tables.into_iter().flatten() {
            let mut group = defined.clone();
            if let Some(bounds) =
                self.autoscaler_of(*id).map(|name| &self.machine_autoscalers[&name])
            {
                (group.min_size, group.max_size, group.fixed) =
                    (bounds.min_size, bounds.max_size, false);
            }
            let suffix = format!("/{id}");
            let reported = groups.keys().copied().find(|name| name.ends_with(&suffix));
            group.trouble = reported.and_then(|name| groups.remove(&name)?.trouble);
            if !group.fixed {
                groups.insert(id.to_string().into(), group);
            }
        }
        groups
    }

    /// Gives new bounds to a group that `scaling_groups` names. Returns whether there is such a group.
    pub fn set_bounds(&mut self, name: Sym, min_size: u32, max_size: u32) -> bool {
        let id = name.parse::<MachinesId>().ok();
        let autoscaler = id.and_then(|id| self.autoscaler_of(id));
        if let Some(bounds) = autoscaler.and_then(|name| self.machine_autoscalers.get_mut(&name)) {
            (bounds.min_size, bounds.max_size) = (min_size, max_size);
            return true;
        }
        let tables = [
            &mut self.machine_deployments,
            &mut self.machine_pools,
            &mut self.machine_sets,
            &mut self.openshift_machine_sets,
        ];
        let defined = tables.into_iter().find_map(|table| table.get_mut(&id?));
        let Some(group) = defined.or(self.autoscaler_groups.get_mut(&name)) else { return false };
        (group.min_size, group.max_size) = (min_size, max_size);
        true
    }

    fn autoscaler_of(&self, MachinesId(set): MachinesId) -> Option<MachinesId> {
        let mut autoscalers = self.machine_autoscalers.iter();
        let found =
            autoscalers.find(|(id, it)| id.0.namespace == set.namespace && it.set == set.name);
        found.map(|(id, _)| *id)
    }
}

/// A group's name without what surrounds it: GKE's end in `-grp`, and Cluster API's are `KIND/NAMESPACE/NAME`.
pub fn group_stem(group: &str) -> &str {
    let last = group.rsplit('/').next().unwrap_or(group);
    last.strip_suffix("-grp").unwrap_or(last)
}

impl Provider {
    /// The kind of its NodeClass.
    pub fn class_kind(self) -> Option<Kind> {
        match self {
            Self::Aws => Some(Kind::Ec2NodeClass),
            Self::Azure => Some(Kind::AksNodeClass),
            Self::EksAutoMode => Some(Kind::AutoModeNodeClass),
            Self::Other => None,
        }
    }
}

impl fmt::Display for MachinesId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for MachinesId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (namespace, name) =
            text.split_once('/').ok_or_else(|| format!("{text:?} is not NAMESPACE/NAME"))?;
        Ok(Self(ObjectId { namespace: namespace.into(), name: name.into() }))
    }
}

written_as_text!(MachinesId);

impl LaunchContext {
    /// Takes in what the baseline shows of the groups. `own` are the definitions on this side.
    pub fn remember(&mut self, baseline: &Cluster, own: &Arc<NodeGroups>) {
        self.former_nodes = baseline.nodes.clone();
        self.known_definitions = vec![baseline.node_groups.clone(), own.clone()];
    }
}
