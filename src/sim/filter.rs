//! What a filter plugin answers, and what it declares so that the fast paths know which shortcuts hold.
//!
//! Only [`Filter::reasons`] has to be written. Every default is the slow way, which is right for any filter.

use super::pod_index::{CohortId, PodIndex};
use super::rejection::Reasons;
use super::state::State;
use super::topology::DomainCounts;
use super::{NodeId, NodeSet, PodId, Reason, World};
use crate::model::{Pod, Sym};

/// What a filter's answer for one node depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The node itself. No placement or eviction changes the answer.
    Node,
    /// The pods on that node. After a placement, only its node is asked again.
    PodsOnNode,
    /// The counts in [`Filter::tallies`]. Nodes that share all their domains get one answer.
    TopologyDomain,
    /// Anything. Each replica is planned afresh.
    Cluster,
}

/// What a PreFilter says: the only node names worth trying if it knows them, or why no node is.
pub type PreFiltered<'a> = Result<Option<&'a std::collections::BTreeSet<Sym>>, Reason>;

/// One plugin, compiled for one pod.
pub trait Filter<'w> {
    /// Why it turns the node down. None means that the node passes.
    fn reasons(&self, node: NodeId, state: &State<'w>) -> Reasons;

    fn scope(&self) -> Scope {
        Scope::Cluster
    }

    fn pre_filter(&self) -> PreFiltered<'_> {
        Ok(None)
    }

    fn admits(&self, node: NodeId, state: &State<'w>) -> bool {
        self.reasons(node, state).is_empty()
    }

    /// Keeps in `nodes` those that it admits.
    fn retain(&self, nodes: &mut NodeSet, state: &State<'w>) {
        retain_each(nodes, |node| self.admits(node, state));
    }

    /// Whether it might give [`Reason::Error`], with which one node ends the whole attempt.
    fn may_err(&self) -> bool {
        false
    }

    /// The nodes on which evicting pods that rank below `pod` could change its answer, if there can be any.
    fn swayed_by_evictions(&self, _pod: &Pod, state: &State<'w>) -> Option<NodeSet> {
        (self.scope() != Scope::Node).then(|| state.world.nodes.all())
    }

    /// The counts on which a filter of [`Scope::TopologyDomain`] decides.
    fn tallies(&self) -> Vec<&DomainCounts<'w>> {
        Vec::new()
    }

    /// Nomination or preemption tries `other` on its node, or with a `sign` of -1 off it.
    /// A filter that reads pods from the state as it answers has nothing to do.
    fn count_trial(&mut self, _pod: &Pod, _other: &Pod, _node: NodeId, _sign: i64, _: &'w World) {}

    /// A replica of the pod itself is now on the node.
    fn count_placed(&mut self, pod: &Pod, node: NodeId, world: &'w World) {
        self.count_trial(pod, pod, node, 1, world);
    }

    /// Records what the pod takes beside room on its node, so that the next pod cannot have it.
    fn reserve(&self, _pod_id: PodId, _node: NodeId, _state: &mut State<'w>) {}
}

pub fn retain_each(nodes: &mut NodeSet, admits: impl Fn(NodeId) -> bool) {
    let refused: Vec<_> = nodes.ones().filter(|node| !admits(*node)).collect();
    refused.into_iter().for_each(|node| nodes.remove(node));
}

/// The nodes that hold a pod which ranks below `pod`, among the cohorts that `find` lists.
pub fn nodes_with_lower(
    pod: &Pod,
    state: &State,
    find: impl Fn(&PodIndex, &mut Vec<CohortId>),
) -> NodeSet {
    let mut nodes = state.world.nodes.none();
    for cohort in state.cohorts(find) {
        let lower = cohort.members().filter(|(other, _)| state.priority(*other) < pod.priority());
        nodes.extend(lower.map(|(_, node)| node));
    }
    nodes
}
