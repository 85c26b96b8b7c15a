//! One label key over all nodes, and pod counts over its domains.

use rustc_hash::FxHashMap;

use super::{NodeId, NodeSet};
use crate::model::Sym;

/// Up to this many values, each has a bitset of its nodes.
const FEW_DOMAINS: usize = 64;
const ABSENT: u32 = u32::MAX;

/// The nodes that share one value of a label are a domain.
#[derive(Debug)]
pub struct Topology {
    domain_of: Vec<u32>,
    pub values: Vec<Sym>,
    by_value: FxHashMap<Sym, u32>,
    members: Vec<Vec<u32>>,
    /// Empty when there are many domains.
    sets: Vec<NodeSet>,
    /// The nodes that have the label.
    pub present: NodeSet,
    /// No two nodes share a value, so a placement changes the count of one node only.
    pub per_node: bool,
}

impl Topology {
    pub fn new(value_of_each_node: impl ExactSizeIterator<Item = Option<Sym>>) -> Self {
        let count = value_of_each_node.len();
        let mut topology = Self {
            domain_of: vec![ABSENT; count],
            values: Vec::new(),
            by_value: FxHashMap::default(),
            members: Vec::new(),
            sets: Vec::new(),
            present: NodeSet::with_capacity(count),
            per_node: false,
        };
        for (node, value) in
            value_of_each_node.enumerate().filter_map(|(node, value)| Some((node, value?)))
        {
            let domain = *topology.by_value.entry(value).or_insert(topology.values.len() as u32);
            if domain as usize == topology.values.len() {
                topology.values.push(value);
                topology.members.push(Vec::new());
            }
            topology.members[domain as usize].push(node as u32);
            topology.domain_of[node] = domain;
            topology.present.insert(node);
        }
        // Spreading counts an empty value together with the nodes that lack the label.
        topology.per_node = topology.members.iter().all(|members| members.len() == 1)
            && topology.domain_named(Sym::default()).is_none();
        if topology.values.len() <= FEW_DOMAINS {
            topology.sets =
                (0..topology.values.len() as u32).map(|domain| topology.nodes_in(domain)).collect();
        }
        topology
    }

    #[inline]
    pub fn domain_of(&self, node: NodeId) -> Option<u32> {
        Some(self.domain_of[node]).filter(|domain| *domain != ABSENT)
    }

    pub fn domain_named(&self, value: Sym) -> Option<u32> {
        self.by_value.get(&value).copied()
    }

    pub fn members(&self, domain: u32) -> impl Iterator<Item = NodeId> + '_ {
        self.members[domain as usize].iter().map(|node| *node as NodeId)
    }

    pub fn nodes_in(&self, domain: u32) -> NodeSet {
        let mut nodes = NodeSet::with_capacity(self.domain_of.len());
        self.add_domain(domain, &mut nodes);
        nodes
    }

    pub fn add_domain(&self, domain: u32, nodes: &mut NodeSet) {
        match self.sets.get(domain as usize) {
            Some(set) => nodes.union_with(set),
            None => nodes.extend(self.members(domain)),
        }
    }

    /// The domains that hold at least one of `nodes`.
    pub fn domains_among<'a>(&'a self, nodes: &'a NodeSet) -> impl Iterator<Item = u32> + 'a {
        (0..self.values.len() as u32).filter(|domain| self.holds_any(*domain, nodes))
    }

    pub fn has_value_among(&self, value: Sym, nodes: &NodeSet) -> bool {
        self.domain_named(value).is_some_and(|domain| self.holds_any(domain, nodes))
    }

    fn holds_any(&self, domain: u32, nodes: &NodeSet) -> bool {
        match self.sets.get(domain as usize) {
            // Most sets hold all of a domain or none of it.
            Some(set) => {
                nodes.contains(self.members[domain as usize][0] as NodeId)
                    || !set.is_disjoint(nodes)
            }
            None => self.members(domain).any(|node| nodes.contains(node)),
        }
    }

    pub fn values_among<'a>(&'a self, nodes: &'a NodeSet) -> impl Iterator<Item = Sym> + 'a {
        self.domains_among(nodes).map(|domain| self.values[domain as usize])
    }

    /// Splits `nodes` by domain, those without the label being one part. No part is empty.
    pub fn split(&self, nodes: NodeSet, parts: &mut Vec<NodeSet>) {
        if self.sets.is_empty() {
            let mut by_domain = FxHashMap::default();
            for node in nodes.ones() {
                let index = *by_domain.entry(self.domain_of[node]).or_insert_with(|| {
                    parts.push(NodeSet::with_capacity(nodes.len()));
                    parts.len() - 1
                });
                parts[index].insert(node);
            }
            return;
        }
        parts.extend(
            self.sets.iter().filter(|set| !set.is_disjoint(&nodes)).map(|set| set & &nodes),
        );
        let mut unlabelled = nodes;
        unlabelled.difference_with(&self.present);
        parts.extend(Some(unlabelled).filter(|nodes| !nodes.is_clear()));
    }
}

/// A number for each domain of one topology. Only those other than zero are stored.
#[derive(Clone, Debug)]
pub struct DomainCounts<'w> {
    pub key: Sym,
    pub topology: &'w Topology,
    counts: FxHashMap<u32, i64>,
}

impl<'w> DomainCounts<'w> {
    pub fn new(key: Sym, topology: &'w Topology) -> Self {
        Self { key, topology, counts: FxHashMap::default() }
    }

    /// The count in the node's domain, if it has one.
    #[inline]
    pub fn at(&self, node: NodeId) -> Option<i64> {
        self.topology.domain_of(node).map(|domain| self.in_domain(domain))
    }

    #[inline]
    pub fn in_domain(&self, domain: u32) -> i64 {
        self.counts.get(&domain).copied().unwrap_or(0)
    }

    pub fn add(&mut self, node: NodeId, amount: i64) {
        if let Some(domain) = self.topology.domain_of(node) {
            self.add_to_domain(domain, amount);
        }
    }

    pub fn add_to_domain(&mut self, domain: u32, amount: i64) {
        let count = self.counts.entry(domain).or_default();
        *count += amount;
        if *count == 0 {
            self.counts.remove(&domain);
        }
    }

    pub fn is_zero(&self) -> bool {
        self.counts.is_empty()
    }

    /// The nodes whose domain has a count.
    pub fn counted_nodes(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.counts.keys().flat_map(|domain| self.topology.members(*domain))
    }
}
