//! Nodes that take the place of others, as in an upgrade or a plan.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::nodes::belongs_to_node;
use super::{Edited, Target};
use crate::drift::words;
use crate::model::{Cluster, Node, Sym, UndoState};
use crate::policy::Policy;
use crate::provision::{NodeBuilder, as_replaced};

impl Edited {
    /// Appends a new node like each model, and returns their names.
    pub(super) fn add_nodes(&mut self, models: &[Node], policy: &Policy) -> Vec<Sym> {
        let source = self.cluster.clone();
        let builder = NodeBuilder::new(&source, &policy.noise);
        let mut taken: FxHashSet<Sym> =
            source.nodes.iter().chain(&self.removed).map(|it| it.name).collect();
        let (mut names, mut number) = (Vec::new(), 0);
        for model in models {
            let name = loop {
                number += 1;
                let name = Sym::from(format!("{}-new-{number}", model.pool.name));
                if taken.insert(name) {
                    break name;
                }
            };
            builder.like(model, name).add_to(&mut self.cluster);
            names.push(name);
        }
        names
    }

    /// Adds a node like each of these, and then drains them. Returns the names of the new ones.
    pub fn surge_and_drain(&mut self, old: &[Sym], policy: &Policy) -> Result<Vec<Sym>, String> {
        let models = self.cluster.nodes.iter().filter(|node| old.contains(&node.name));
        let models = models.sorted_by_key(|node| old.iter().position(|name| *name == node.name));
        let new = self.add_nodes(&models.map(|node| Node::clone(node)).collect_vec(), policy);
        Arc::make_mut(&mut self.cluster.pods).sort_by_key(|pod| (pod.workload, pod.id.name));
        for name in old {
            self.drain(&Target::Node(*name))?;
        }
        Ok(new)
    }

    /// Does what Karpenter will about definitions that differ from those of `before`: gives nodes their new labels
    /// and taints, and removes those that it could not launch again.
    pub fn replace_drifted_nodes(&mut self, before: &Cluster) {
        if before.node_groups.have_same_definitions(&self.cluster.node_groups) {
            return;
        }
        let context = &mut self.cluster.launch_context;
        context.remember(before, &self.cluster.node_groups);
        let Some(nodes) = as_replaced(&self.cluster) else { return };
        let pairs = nodes.iter().zip(self.cluster.nodes.iter());
        let drifted = pairs.positions(|(new, old)| !Arc::ptr_eq(new, old)).collect_vec();
        self.steps.push(format!("Karpenter replaced {}", words::nodes(drifted.len())));
        let (retiring, renewed): (Vec<_>, Vec<_>) =
            drifted.into_iter().partition(|index| nodes[*index].undo_state == UndoState::Retiring);
        self.replaced.extend(renewed.into_iter().map(|index| nodes[index].name));
        self.cluster.nodes = nodes;
        self.remove_nodes(&retiring);
    }

    /// Takes drained nodes away.
    pub fn retire(&mut self, names: &[Sym]) {
        let indexes = self.cluster.nodes.iter().positions(|node| names.contains(&node.name));
        self.remove_nodes(&indexes.collect_vec());
    }

    /// Displaces the pods of the nodes that a plan or Karpenter replaces. An audit leaves them where they are,
    /// since it places every workload again anyway.
    pub fn evict_for_new_nodes(&mut self) {
        let replaced = std::mem::take(&mut self.replaced);
        self.evict_from(&replaced);
    }

    pub(super) fn evict_from(&mut self, nodes: &[Sym]) {
        if !nodes.is_empty() {
            let nodes: FxHashSet<&Sym> = nodes.iter().collect();
            self.displace(|pod, node| nodes.contains(&node) && !belongs_to_node(pod));
        }
    }
}
