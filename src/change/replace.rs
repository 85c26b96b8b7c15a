//! Nodes that take the place of others, as in an upgrade or a plan.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Edited, Target};
use crate::model::{Node, Sym};
use crate::policy::Policy;
use crate::provision::{NewNode, NodeBuilder};

impl Edited {
    /// Appends a new node like each model, and returns their names.
    pub(super) fn add_nodes(&mut self, models: &[Node], policy: &Policy) -> Vec<Sym> {
        let nodes = self.new_nodes(models.iter(), policy);
        let names = nodes.iter().map(|new| new.node.name).collect();
        nodes.into_iter().for_each(|new| new.add_to(&mut self.cluster));
        names
    }

    fn new_nodes<'m>(
        &self,
        models: impl Iterator<Item = &'m Node>,
        policy: &Policy,
    ) -> Vec<NewNode> {
        let builder = NodeBuilder::new(&self.cluster, &policy.noise);
        let mut taken: FxHashSet<Sym> =
            self.cluster.nodes.iter().chain(&self.removed).map(|it| it.name).collect();
        let (mut nodes, mut number) = (Vec::new(), 0);
        for model in models {
            let name = loop {
                number += 1;
                let name = Sym::from(format!("{}-new-{number}", model.pool.name));
                if taken.insert(name) {
                    break name;
                }
            };
            nodes.push(builder.like(model, name));
        }
        nodes
    }

    /// A new node like each of these, in their order. None is added yet.
    pub fn successors(&self, old: &[Sym], policy: &Policy) -> Vec<NewNode> {
        let nodes: FxHashMap<Sym, &Node> =
            self.cluster.nodes.iter().map(|it| (it.name, &**it)).collect();
        self.new_nodes(old.iter().filter_map(|name| nodes.get(name).copied()), policy)
    }

    /// Adds a node like each of these, and then drains them. Returns the names of the new ones.
    pub fn surge_and_drain(&mut self, old: &[Sym], policy: &Policy) -> Result<Vec<Sym>, String> {
        let successors = self.successors(old, policy);
        let names = successors.iter().map(|new| new.node.name).collect();
        successors.into_iter().for_each(|new| new.add_to(&mut self.cluster));
        for name in old {
            self.drain(&Target::Node(*name))?;
        }
        Ok(names)
    }

    /// Takes drained nodes away.
    pub fn retire(&mut self, names: &[Sym]) {
        let names: FxHashSet<&Sym> = names.iter().collect();
        let indexes = self.cluster.nodes.iter().positions(|node| names.contains(&node.name));
        self.remove_nodes(&indexes.collect_vec());
    }
}
