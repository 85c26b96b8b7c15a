//! The nodes of one world, indexed: resources in columns, labels and taints as bitsets.

use std::sync::{Arc, OnceLock};

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::footprint::{Columns, amount_of};
use super::topology::Topology;
use crate::model::well_known::{BETA_ZONE, ZONE};
use crate::model::{
    Labels, Node, NodeTerm, Operator, Requirement, Resources, Selector, Sym, Taint, UndoState,
};
use crate::policy::noise::Noise;

/// An index into `Cluster::nodes`.
pub type NodeId = usize;
pub type NodeSet = FixedBitSet;

#[derive(Clone)]
pub struct NodeTable {
    pub nodes: Arc<Vec<Arc<Node>>>,
    pub names: Arc<Topology>,
    pub pools: Arc<Topology>,
    pub zones: Arc<Topology>,
    /// Each is built when first asked for.
    labels: FxHashMap<Sym, Arc<OnceLock<Topology>>>,
    unused_label: Arc<Topology>,
    pub taints: Vec<(Taint, NodeSet)>,
    pub cordoned: NodeSet,
    /// Those that take new pods: all but the pools that the world has closed.
    pub open: NodeSet,
    pub restored: NodeSet,
    pub elastic: NodeSet,
    pub(super) allocatable: Columns,
    /// The nodes that offer the same, for eligibility.
    sizes: Arc<OnceLock<Vec<(Resources, NodeSet)>>>,
    lasting_taints: OnceLock<Vec<usize>>,
    images: Arc<OnceLock<FxHashMap<Sym, Image>>>,
}

pub(super) struct Image {
    pub size: i64,
    pub nodes: Vec<u32>,
}

impl NodeTable {
    pub fn new(nodes: Arc<Vec<Arc<Node>>>) -> Self {
        let topology = |value: fn(&Node) -> Option<Sym>| topology_of(&nodes, value);
        let mut table = Self {
            names: topology(|node| Some(node.name)),
            pools: topology(|node| Some(node.pool.name)),
            zones: topology(Node::zone),
            labels: FxHashMap::default(),
            unused_label: topology(|_| None),
            taints: Vec::new(),
            cordoned: NodeSet::with_capacity(nodes.len()),
            open: NodeSet::with_capacity(nodes.len()),
            restored: NodeSet::with_capacity(nodes.len()),
            elastic: NodeSet::with_capacity(nodes.len()),
            allocatable: Columns::new(nodes.len()),
            sizes: Arc::default(),
            lasting_taints: OnceLock::new(),
            images: Arc::default(),
            nodes: nodes.clone(),
        };
        for (id, node) in nodes.iter().enumerate() {
            node.labels.keys().for_each(|key| _ = table.labels.entry(key).or_default());
            table.count_allocatable(id, node, 1);
        }
        table.index_states(0..nodes.len());
        table
    }

    /// The table of an edited copy of these nodes. It shares every index that the edits leave valid.
    pub fn derive(&self, nodes: Arc<Vec<Arc<Node>>>) -> Self {
        let edited = self.nodes.iter().zip(nodes.iter()).enumerate();
        let edited = edited.filter(|(_, (old, new))| !Arc::ptr_eq(old, new)).collect_vec();
        let is_same_machine = |old: &Node, new: &Node| {
            (old.name, old.pool) == (new.name, new.pool) && Arc::ptr_eq(&old.images, &new.images)
        };
        if nodes.len() != self.count()
            || !edited.iter().all(|(_, (old, new))| is_same_machine(old, new))
        {
            return Self::new(nodes);
        }
        let mut table =
            Self { nodes: nodes.clone(), lasting_taints: OnceLock::new(), ..self.clone() };
        let mut relabelled = FxHashSet::default();
        for &(id, (old, new)) in &edited {
            relabelled.extend(old.labels.keys_differing_from(&new.labels));
            if old.allocatable != new.allocatable {
                table.count_allocatable(id, old, -1);
                table.count_allocatable(id, new, 1);
            }
        }
        if edited.iter().any(|(_, (old, new))| size_of_node(old) != size_of_node(new)) {
            table.sizes = Arc::default();
        }
        if relabelled.contains(&ZONE) || relabelled.contains(&BETA_ZONE) {
            table.zones = topology_of(&nodes, Node::zone);
        }
        table.labels.extend(relabelled.into_iter().map(|key| (key, Arc::default())));
        table.index_states(edited.iter().map(|(id, _)| *id));
        table
    }

    fn count_allocatable(&mut self, id: NodeId, node: &Node, sign: i64) {
        for (resource, quantity) in node.allocatable.iter() {
            self.allocatable.add(resource, id, sign * amount_of(resource, quantity));
        }
    }

    /// Puts these nodes into the sets where they now belong, and takes them out of the others.
    fn index_states(&mut self, ids: impl Iterator<Item = NodeId> + Clone) {
        let (nodes, stale) = (&self.nodes, self.only(ids.clone()));
        let mut taints: FxHashMap<_, _> = self.taints.drain(..).collect();
        taints.values_mut().for_each(|tainted| tainted.difference_with(&stale));
        for (id, node) in ids.map(|id| (id, &nodes[id])) {
            self.cordoned.set(id, node.cordoned);
            self.open.set(id, !matches!(node.undo_state, UndoState::Closed | UndoState::Retiring));
            self.restored.set(id, node.undo_state == UndoState::Restored);
            self.elastic.set(id, node.pool.elastic);
            for taint in &node.taints {
                let none = || NodeSet::with_capacity(nodes.len());
                taints.entry(taint.clone()).or_insert_with(none).insert(id);
            }
        }
        self.taints.extend(taints.into_iter().filter(|(_, tainted)| !tainted.is_clear()));
        self.taints.sort_by(|a, b| a.0.cmp(&b.0));
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub fn get(&self, node: NodeId) -> &Node {
        &self.nodes[node]
    }

    pub fn named(&self, name: Sym) -> Option<NodeId> {
        self.names.members(self.names.domain_named(name)?).next()
    }

    pub fn all(&self) -> NodeSet {
        self.names.present.clone()
    }

    pub fn none(&self) -> NodeSet {
        NodeSet::with_capacity(self.count())
    }

    pub fn empty_set(&self) -> &NodeSet {
        &self.unused_label.present
    }

    pub fn only(&self, nodes: impl IntoIterator<Item = NodeId>) -> NodeSet {
        let mut set = self.none();
        set.extend(nodes);
        set
    }

    /// By node, how much of a resource it offers: millicores for cpu, whole units for the rest.
    pub fn offered(&self, resource: Sym) -> &[i64] {
        self.allocatable.get(resource)
    }

    pub fn those(&self, test: impl Fn(&Node) -> bool) -> NodeSet {
        self.only(self.nodes.iter().positions(|node| test(node)))
    }

    pub fn label(&self, key: Sym) -> &Topology {
        let build = || Topology::new(self.nodes.iter().map(|node| node.labels.get(key)));
        self.labels.get(&key).map_or(&*self.unused_label, |topology| topology.get_or_init(build))
    }

    pub fn with_labels(&self, labels: &Labels) -> NodeSet {
        let mut nodes = self.all();
        for (key, value) in labels.iter() {
            nodes &= self.accepted(self.label(key), &Requirement::equals(key, value));
        }
        nodes
    }

    pub fn selected_by(&self, selector: &Selector) -> NodeSet {
        let mut nodes = self.all();
        for requirement in selector.requirements() {
            nodes &= self.accepted(self.label(requirement.key), requirement);
        }
        nodes
    }

    pub fn matching(&self, term: &NodeTerm) -> NodeSet {
        if term.is_empty() {
            return self.none();
        }
        let mut nodes = self.selected_by(&term.labels);
        for requirement in term.fields.requirements() {
            nodes &= self.accepted(&self.names, requirement);
        }
        nodes
    }

    pub fn matching_any(&self, terms: &[NodeTerm]) -> NodeSet {
        terms.iter().fold(self.none(), |nodes, term| &nodes | &self.matching(term))
    }

    fn accepted(&self, topology: &Topology, requirement: &Requirement) -> NodeSet {
        let mut nodes = self.none();
        match requirement.operator {
            Operator::In | Operator::NotIn => {
                for domain in
                    requirement.values.iter().filter_map(|value| topology.domain_named(*value))
                {
                    topology.add_domain(domain, &mut nodes);
                }
            }
            Operator::Exists | Operator::DoesNotExist => nodes.union_with(&topology.present),
            Operator::Gt | Operator::Lt => {
                for (domain, value) in topology.values.iter().enumerate() {
                    if requirement.accepts(Some(*value)) {
                        topology.add_domain(domain as u32, &mut nodes);
                    }
                }
            }
        }
        if matches!(requirement.operator, Operator::NotIn | Operator::DoesNotExist) {
            nodes.toggle_range(..);
        }
        nodes
    }

    /// The taints that healthy nodes have. A table is only ever asked with one policy's `noise`.
    pub(super) fn lasting_taints(&self, noise: &Noise) -> impl Iterator<Item = &(Taint, NodeSet)> {
        let lasting = || self.taints.iter().positions(|(taint, _)| !noise.is_transient(taint));
        self.lasting_taints.get_or_init(|| lasting().collect()).iter().map(|it| &self.taints[*it])
    }

    pub(super) fn sizes(&self) -> &[(Resources, NodeSet)] {
        self.sizes.get_or_init(|| {
            let mut sizes: FxHashMap<&Resources, NodeSet> = FxHashMap::default();
            let each = self.nodes.iter().map(|node| size_of_node(node)).enumerate();
            // Neighbours are mostly alike, and comparing is cheaper than hashing.
            for (size, alike) in &each.chunk_by(|(_, size)| *size) {
                sizes.entry(size).or_insert_with(|| self.none()).extend(alike.map(|(id, _)| id));
            }
            sizes.into_iter().map(|(size, nodes)| (size.clone(), nodes)).collect()
        })
    }

    pub(super) fn image(&self, name: Sym) -> Option<&Image> {
        let index = || {
            let mut images = FxHashMap::default();
            for (id, node) in self.nodes.iter().enumerate() {
                for &(name, size) in node.images.iter() {
                    let image = images.entry(name).or_insert(Image { size, nodes: Vec::new() });
                    if image.nodes.last() != Some(&(id as u32)) {
                        image.nodes.push(id as u32);
                    }
                }
            }
            images
        };
        self.images.get_or_init(index).get(&name)
    }
}

/// What eligibility takes a node to offer.
fn size_of_node(node: &Node) -> &Resources {
    node.allocatable_before_growth.as_ref().unwrap_or(&node.allocatable)
}

fn topology_of(nodes: &[Arc<Node>], value: impl Fn(&Node) -> Option<Sym>) -> Arc<Topology> {
    Arc::new(Topology::new(nodes.iter().map(|node| value(node))))
}
