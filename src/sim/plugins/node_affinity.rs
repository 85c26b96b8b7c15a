//! NodeAffinity: the node selector, required and preferred terms, and the profile's added affinity.

use std::collections::BTreeSet;

use crate::model::{NodeAffinity, NodeTerm, Operator, Pod, Sym};
use crate::sim::filter::{Filter, PreFiltered, Scope};
use crate::sim::rejection::Reasons;
use crate::sim::state::State;
use crate::sim::{NodeId, NodeSet, NodeTable, Reason};

pub struct Affinity {
    /// Nodes that match the pod's own selector and required terms.
    pub own: NodeSet,
    /// Nodes that match the profile's required terms, if it has any.
    pub added: Option<NodeSet>,
    /// The only node names that the terms allow, if every term names nodes.
    pub names: Option<BTreeSet<Sym>>,
    pub preferred: Vec<(i64, NodeSet)>,
}

impl Affinity {
    pub fn new(pod: &Pod, added: &NodeAffinity, nodes: &NodeTable) -> Self {
        let affinity = &pod.spec.node_affinity;
        let mut own = nodes.with_labels(&pod.spec.node_selector);
        let names = match (pod.daemon_node, &affinity.required) {
            (Some(name), _) => {
                let target = nodes.named(name).filter(|node| own.contains(*node));
                own.clear();
                own.extend(target);
                Some([name].into())
            }
            (None, Some(terms)) => {
                own &= nodes.matching_any(terms);
                named_by(terms)
            }
            (None, None) => None,
        };
        let preferred = affinity.preferred.iter().chain(&added.preferred);
        Self {
            own,
            added: added.required.as_ref().map(|terms| nodes.matching_any(terms)),
            names,
            preferred: preferred
                .map(|wish| (wish.weight.into(), nodes.matching(&wish.term)))
                .collect(),
        }
    }

    pub fn raw_score(&self, node: NodeId) -> i64 {
        self.preferred
            .iter()
            .filter(|(_, nodes)| nodes.contains(node))
            .map(|(weight, _)| weight)
            .sum()
    }
}

impl Filter<'_> for Affinity {
    fn scope(&self) -> Scope {
        Scope::Node
    }

    fn pre_filter(&self) -> PreFiltered<'_> {
        match &self.names {
            Some(names) if names.is_empty() => Err(Reason::ConflictingTerms),
            names => Ok(names.as_ref()),
        }
    }

    fn reasons(&self, node: NodeId, _: &State) -> Reasons {
        if self.added.as_ref().is_some_and(|added| !added.contains(node)) {
            return [Reason::AddedAffinity].into();
        }
        (!self.own.contains(node)).then_some(Reason::NodeAffinity).into_iter().collect()
    }

    fn retain(&self, nodes: &mut NodeSet, _: &State) {
        self.added.iter().chain([&self.own]).for_each(|allowed| nodes.intersect_with(allowed));
    }
}

fn named_by(terms: &[NodeTerm]) -> Option<BTreeSet<Sym>> {
    let mut all = BTreeSet::new();
    for term in terms {
        let lists =
            term.fields.requirements().iter().filter(|field| field.operator == Operator::In);
        let sets = lists.map(|field| field.values.iter().copied().collect::<BTreeSet<_>>());
        all.extend(sets.reduce(|a, b| &a & &b)?);
    }
    (!terms.is_empty()).then_some(all)
}
