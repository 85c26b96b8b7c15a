//! What a new node looks like. Every node that was not read from a cluster is built here.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use itertools::Itertools;

use crate::model::well_known::{HOSTNAME, UNSCHEDULABLE};
use crate::model::{Cluster, Node, Pod, Pool, Sym, UndoState, WorkloadKind};
use crate::policy::noise::{LabelClass, Noise};

/// A node that has finished starting, with what every node of its kind gets.
#[derive(Clone, Debug)]
pub struct NewNode {
    pub node: Node,
    /// Its DaemonSet and static pods.
    pub agents: Vec<Pod>,
    /// As in `Storage::csi_nodes`.
    pub drivers: Option<BTreeMap<Sym, Option<u32>>>,
}

/// Builds nodes like those of one cluster.
pub struct NodeBuilder<'a> {
    cluster: &'a Cluster,
    noise: &'a Noise,
    /// By node. It takes a pass over all pods, so it waits until a node is copied.
    agents: OnceCell<HashMap<Option<Sym>, Vec<&'a Pod>>>,
}

impl<'a> NodeBuilder<'a> {
    pub fn new(cluster: &'a Cluster, noise: &'a Noise) -> Self {
        Self { cluster, noise, agents: OnceCell::new() }
    }

    /// `model` may be an edited copy of one of the cluster's nodes: its name finds its pods and drivers.
    pub fn like(&self, model: &Node, name: Sym) -> NewNode {
        let by_node = || {
            self.cluster.pods.iter().filter(|pod| is_agent(pod)).into_group_map_by(|pod| pod.node)
        };
        let agents =
            self.agents.get_or_init(by_node).get(&Some(model.name)).into_iter().flatten().copied();
        self.with_agents(model, name, agents)
    }

    /// As `like`, with copies of these pods in place of the model's own.
    pub fn with_agents<'p>(
        &self,
        model: &Node,
        name: Sym,
        agents: impl Iterator<Item = &'p Pod>,
    ) -> NewNode {
        let mut node = unused_copy(model, name);
        node.taints.retain(|taint| !self.noise.is_transient(taint));
        let on_node = |agent: &Pod| {
            let daemon_node = (agent.workload.class() == WorkloadKind::DaemonSet).then_some(name);
            let mut pod = Pod { node: Some(name), daemon_node, ..agent.clone() };
            pod.id.name = format!("{}-{name}", agent.workload.name).into();
            pod
        };
        let drivers = self.cluster.storage.csi_nodes.get(&model.name).cloned();
        NewNode { node, agents: agents.map(on_node).collect(), drivers }
    }
}

impl NewNode {
    /// Appends it, so that the cluster's nodes and pods keep their indices.
    pub fn add_to(self, cluster: &mut Cluster) {
        if let Some(drivers) = self.drivers {
            Arc::make_mut(&mut cluster.storage).csi_nodes.insert(self.node.name, drivers);
        }
        Arc::make_mut(&mut cluster.pods).extend(self.agents);
        Arc::make_mut(&mut cluster.nodes).push(Arc::new(self.node));
    }
}

/// An empty stand-in for a node that is gone, for a world in which its loss is undone.
pub fn restored_node(model: &Node, name: Sym, pool: Pool) -> Arc<Node> {
    Arc::new(Node { pool, undo_state: UndoState::Restored, ..unused_copy(model, name) })
}

/// A node like `model` in another zone. `nodes` show what that zone's other labels are.
pub fn in_zone(model: &Node, zone: Option<Sym>, nodes: &[Arc<Node>], noise: &Noise) -> Node {
    let Some(zone) = zone.filter(|zone| model.zone() != Some(*zone)) else { return model.clone() };
    let neighbour = nodes.iter().find(|node| node.zone() == Some(zone));
    let moved = |(key, value): (Sym, Sym)| match noise.class_of(key) {
        LabelClass::Zone if Some(value) == model.zone() => Some((key, zone)),
        LabelClass::Zone => Some((key, neighbour?.labels.get(key)?)),
        _ => Some((key, value)),
    };
    Node { labels: model.labels.iter().filter_map(moved).collect(), ..model.clone() }
}

fn is_agent(pod: &Pod) -> bool {
    matches!(pod.workload.class(), WorkloadKind::DaemonSet | WorkloadKind::StaticPod)
        && !pod.is_terminating()
}

fn unused_copy(model: &Node, name: Sym) -> Node {
    let mut node = Node {
        cordoned: false,
        is_kept: false,
        images: Arc::default(),
        overdue_taints: Vec::new(),
        undo_state: UndoState::Real,
        ..model.renamed(name)
    };
    node.taints.retain(|taint| taint.key != *UNSCHEDULABLE);
    if !node.labels.has(*HOSTNAME) {
        node.labels = node.labels.with(*HOSTNAME, Some(name));
    }
    node
}

impl Node {
    /// A copy under another name, which its hostname and other per-machine labels follow.
    pub fn renamed(&self, name: Sym) -> Self {
        if name == self.name {
            return self.clone();
        }
        let hostname = self.labels.get(*HOSTNAME);
        let is_own =
            |value| (value == self.name || Some(value) == hostname) && value != self.pool.name;
        let labels = self.labels.iter().map(|(key, it)| (key, if is_own(it) { name } else { it }));
        let labels = labels.chain([(*HOSTNAME, name)]).collect();
        Self { name, labels, ..self.clone() }
    }
}
