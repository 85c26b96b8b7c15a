//! The nodes of one world, indexed: resources in columns, labels and taints as bitsets.

use std::sync::{Arc, OnceLock};

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::footprint::{Columns, amount_of};
use super::topology::Topology;
use crate::model::noise::Noise;
use crate::model::{
    Labels, Node, NodeTerm, Operator, Requirement, Resources, Selector, Standing, Sym, Taint,
};

/// An index into `Cluster::nodes`.
pub type NodeId = usize;
pub type NodeSet = FixedBitSet;

pub struct NodeTable {
    pub nodes: Arc<Vec<Arc<Node>>>,
    pub names: Topology,
    pub pools: Topology,
    pub zones: Topology,
    /// Each is built when first asked for.
    labels: FxHashMap<Sym, OnceLock<Topology>>,
    unused_label: Topology,
    pub taints: Vec<(Taint, NodeSet)>,
    pub cordoned: NodeSet,
    /// Those that take new pods: all but the pools that the world has closed.
    pub open: NodeSet,
    pub restored: NodeSet,
    pub elastic: NodeSet,
    pub(super) allocatable: Columns,
    /// The nodes that offer the same, for eligibility.
    sizes: OnceLock<Vec<(Resources, NodeSet)>>,
    lasting_taints: OnceLock<Vec<usize>>,
    images: OnceLock<FxHashMap<Sym, Image>>,
}

pub(super) struct Image {
    pub size: i64,
    pub nodes: Vec<u32>,
}

impl NodeTable {
    pub fn new(nodes: Arc<Vec<Arc<Node>>>) -> Self {
        let set_of = |test: fn(&Node) -> bool| set_of(&nodes, test);
        let mut labels = FxHashMap::default();
        let mut taints: FxHashMap<&Taint, NodeSet> = FxHashMap::default();
        let mut allocatable = Columns::new(nodes.len());
        for (id, node) in nodes.iter().enumerate() {
            for key in node.labels.keys() {
                labels.entry(key).or_default();
            }
            for taint in &node.taints {
                taints
                    .entry(taint)
                    .or_insert_with(|| NodeSet::with_capacity(nodes.len()))
                    .insert(id);
            }
            for (resource, quantity) in node.allocatable.iter() {
                allocatable.add(resource, id, amount_of(resource, quantity));
            }
        }
        let mut taints: Vec<_> =
            taints.into_iter().map(|(taint, nodes)| (taint.clone(), nodes)).collect();
        taints.sort_by(|a, b| a.0.cmp(&b.0));
        Self {
            names: Topology::new(nodes.iter().map(|node| Some(node.name))),
            pools: Topology::new(nodes.iter().map(|node| Some(node.pool.name))),
            zones: Topology::new(nodes.iter().map(|node| node.zone())),
            labels,
            unused_label: Topology::new(nodes.iter().map(|_| None)),
            taints,
            cordoned: set_of(|node| node.cordoned),
            open: set_of(|node| node.standing != Standing::Closed),
            restored: set_of(|node| node.standing == Standing::Restored),
            elastic: set_of(|node| node.pool.elastic),
            allocatable,
            sizes: OnceLock::new(),
            lasting_taints: OnceLock::new(),
            images: OnceLock::new(),
            nodes,
        }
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
        set_of(&self.nodes, test)
    }

    pub fn label(&self, key: Sym) -> &Topology {
        let build = || Topology::new(self.nodes.iter().map(|node| node.labels.get(key)));
        self.labels.get(&key).map_or(&self.unused_label, |topology| topology.get_or_init(build))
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
        let lasting = || self.taints.iter().positions(|(taint, _)| !noise.is_passing(taint));
        self.lasting_taints.get_or_init(|| lasting().collect()).iter().map(|it| &self.taints[*it])
    }

    pub(super) fn sizes(&self) -> &[(Resources, NodeSet)] {
        self.sizes.get_or_init(|| {
            let mut sizes: FxHashMap<&Resources, NodeSet> = FxHashMap::default();
            for (id, node) in self.nodes.iter().enumerate() {
                let size = node.allocatable_before_growth.as_ref().unwrap_or(&node.allocatable);
                sizes.entry(size).or_insert_with(|| self.none()).insert(id);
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

fn set_of(nodes: &[Arc<Node>], test: impl Fn(&Node) -> bool) -> NodeSet {
    let mut set = NodeSet::with_capacity(nodes.len());
    set.extend((0..nodes.len()).filter(|id| test(&nodes[*id])));
    set
}
