//! TaintToleration, and NodeUnschedulable, which is a taint in all but name.

use std::sync::Arc;

use crate::model::well_known::UNSCHEDULABLE;
use crate::model::{Effect, PodSpec, Taint};
use crate::sim::filter::{Filter, Scope};
use crate::sim::rejection::Reasons;
use crate::sim::state::State;
use crate::sim::{NodeId, NodeSet, NodeTable, Reason};

pub struct Taints<'w> {
    /// Nodes with a NoSchedule or NoExecute taint that the pod does not tolerate.
    pub fenced: NodeSet,
    /// The nodes of each PreferNoSchedule taint that it does not tolerate.
    pub discouraged: Vec<&'w NodeSet>,
    spec: Arc<PodSpec>,
}

pub struct Cordon {
    is_tolerated: bool,
}

pub fn is_tolerated(taint: &Taint, spec: &PodSpec) -> bool {
    spec.tolerations.iter().any(|toleration| toleration.tolerates(taint))
}

impl<'w> Taints<'w> {
    pub fn new(spec: &Arc<PodSpec>, nodes: &'w NodeTable) -> Self {
        let mut taints = Self { fenced: nodes.none(), discouraged: Vec::new(), spec: spec.clone() };
        for (taint, tainted) in nodes.taints.iter().filter(|(taint, _)| !is_tolerated(taint, spec))
        {
            if taint.is_hard() {
                taints.fenced.union_with(tainted);
            } else {
                taints.discouraged.push(tainted);
            }
        }
        taints
    }

    pub fn raw_score(&self, node: NodeId) -> i64 {
        self.discouraged.iter().filter(|nodes| nodes.contains(node)).count() as i64
    }
}

impl Filter<'_> for Taints<'_> {
    fn scope(&self) -> Scope {
        Scope::Node
    }

    fn reasons(&self, node: NodeId, state: &State) -> Reasons {
        if !self.fenced.contains(node) {
            return Reasons::new();
        }
        let mut taints = state.world.nodes.get(node).taints.iter();
        let first = taints.find(|taint| taint.is_hard() && !is_tolerated(taint, &self.spec));
        first.cloned().map(Reason::Taint).into_iter().collect()
    }

    fn retain(&self, nodes: &mut NodeSet, _: &State) {
        nodes.difference_with(&self.fenced);
    }
}

impl Cordon {
    pub fn new(spec: &PodSpec) -> Self {
        let taint = Taint { key: *UNSCHEDULABLE, effect: Effect::NoSchedule, ..Taint::default() };
        Self { is_tolerated: is_tolerated(&taint, spec) }
    }
}

impl Filter<'_> for Cordon {
    fn scope(&self) -> Scope {
        Scope::Node
    }

    fn reasons(&self, node: NodeId, state: &State) -> Reasons {
        let is_barred = !self.is_tolerated && state.world.nodes.cordoned.contains(node);
        is_barred.then_some(Reason::Cordoned).into_iter().collect()
    }

    fn retain(&self, nodes: &mut NodeSet, state: &State) {
        if !self.is_tolerated {
            nodes.difference_with(&state.world.nodes.cordoned);
        }
    }
}
