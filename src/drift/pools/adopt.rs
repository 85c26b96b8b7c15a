//! Gives a baseline's nodes the current value of the fields whose drift was accepted.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::field::Setting;
use super::field_undo::FieldUndo;
use super::{Match, Pools};
use crate::drift::Subject;
use crate::drift::change::NodeEdit;
use crate::model::Node;
use crate::normalize::assign_pool;
use crate::policy::Policy;

impl Pools<'_> {
    /// The baseline's nodes, once the drifts with these ids are part of it.
    pub fn baseline_with(&self, ids: &FxHashSet<String>, policy: &Policy) -> Vec<Arc<Node>> {
        let mut nodes: Vec<Option<Node>> =
            self.baseline.cluster.nodes.iter().map(|node| Some(Node::clone(node))).collect();
        for pool in &self.matches {
            let subject = Subject::Pool(pool.before.pool.name);
            let is_taken = |field: &str| ids.contains(&format!("{subject}:{field}"));
            if is_taken("exists") {
                pool.before.members().for_each(|(index, _)| nodes[index] = None);
                nodes.extend(pool.after.members().map(|it| Some(self.adopted(it.0))));
            } else if pool.is_on_both_sides() {
                self.adopt_fields(pool, &is_taken, &mut nodes);
            }
        }
        let mut nodes = nodes.into_iter().flatten().sorted_by_key(|node| node.name).collect_vec();
        nodes.iter_mut().for_each(|node| assign_pool(node, policy));
        nodes.into_iter().map(Arc::new).collect()
    }

    fn adopt_fields(
        &self,
        pool: &Match,
        is_taken: &dyn Fn(&str) -> bool,
        nodes: &mut Vec<Option<Node>>,
    ) {
        for kind in
            self.equipment_of(pool).into_iter().filter(|it| is_taken(&it.field().to_string()))
        {
            let models =
                pool.after.members().map(|(index, _)| self.current.node(index)).collect_vec();
            for ((index, _), next) in pool.before.members().zip(models.iter().cycle()) {
                let Some(node) = &mut nodes[index] else { continue };
                let model = models.iter().find(|it| it.name == node.name).unwrap_or(next);
                kind.edit(node, model).apply(node);
            }
        }
        let first_extra = nodes.len();
        let mut backwards = pool.clone();
        backwards.reverse();
        let fields = self.fields_of(pool).into_iter().filter(|it| is_taken(&it.to_string()));
        let undos =
            fields.filter_map(|it| FieldUndo::new(&backwards, it, &self.baseline)).collect_vec();
        for undo in &undos {
            for step in &undo.moves {
                let node = nodes[step.node].iter_mut();
                node.for_each(|node| give(node, &step.former, &step.present));
            }
        }
        // A value that none of the baseline's nodes can spare gets a node of its own.
        let Some((model, _)) = pool.before.members().next() else { return };
        for (undo, value) in
            undos.iter().flat_map(|it| it.orphans.iter().map(move |value| (it, value)))
        {
            let Some(mut node) = nodes[model].clone() else { continue };
            let present = undo.field.of(&self.classifier.variant(&node));
            give(&mut node, value, &present);
            nodes.push(Some(node.renamed(format!("{}-{}", node.name, nodes.len()).into())));
        }
        if is_taken("size") {
            let members = pool.before.members().map(|it| it.0).chain(first_extra..nodes.len());
            self.shrink(members.collect(), pool.after.size(), nodes);
        }
    }

    /// Drops nodes from the largest variants, and never the last of one, since that would be drift.
    fn shrink(&self, members: Vec<usize>, size: usize, nodes: &mut [Option<Node>]) {
        let surplus = members.len().saturating_sub(size);
        let variant =
            |index: &usize| nodes[*index].as_ref().map(|node| self.classifier.variant(node));
        let variants = members.into_iter().into_group_map_by(variant).into_values();
        let spare = variants.flat_map(|members| members.into_iter().enumerate().skip(1));
        spare.sorted().rev().take(surplus).for_each(|(_, index)| nodes[index] = None);
    }

    /// A current node, under a name that the baseline does not use.
    fn adopted(&self, index: usize) -> Node {
        let node = self.current.node(index);
        let mut name = node.name;
        while self.baseline.uses(name) {
            name = format!("{name}-new").into();
        }
        node.renamed(name)
    }
}

/// Unlike undoing, this shrinks a node as well as growing it.
fn give(node: &mut Node, wanted: &Setting, present: &Setting) {
    match *wanted {
        Setting::Amount(key, amount) => NodeEdit::Allocatable(key, amount).apply(node),
        _ => wanted.edits(present).iter().for_each(|edit| edit.apply(node)),
    }
}
