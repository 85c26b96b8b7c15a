//! TaintToleration, and NodeUnschedulable, which is a taint in all but name.

use crate::model::well_known::UNSCHEDULABLE;
use crate::model::{Effect, Node, PodSpec, Taint};
use crate::sim::{NodeId, NodeSet, NodeTable, Reason};

pub struct Taints<'w> {
    /// Nodes with a NoSchedule or NoExecute taint that the pod does not tolerate.
    pub fenced: NodeSet,
    /// The nodes of each PreferNoSchedule taint that it does not tolerate.
    pub discouraged: Vec<&'w NodeSet>,
    pub tolerates_cordon: bool,
}

pub fn is_tolerated(taint: &Taint, spec: &PodSpec) -> bool {
    spec.tolerations.iter().any(|toleration| toleration.tolerates(taint))
}

impl<'w> Taints<'w> {
    pub fn new(spec: &PodSpec, nodes: &'w NodeTable) -> Self {
        let cordon = Taint { key: *UNSCHEDULABLE, effect: Effect::NoSchedule, ..Taint::default() };
        let mut taints = Self {
            fenced: nodes.none(),
            discouraged: Vec::new(),
            tolerates_cordon: is_tolerated(&cordon, spec),
        };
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

    pub fn reason(node: &Node, spec: &PodSpec) -> Option<Reason> {
        node.taints
            .iter()
            .find(|taint| taint.is_hard() && !is_tolerated(taint, spec))
            .cloned()
            .map(Reason::Taint)
    }

    pub fn raw_score(&self, node: NodeId) -> i64 {
        self.discouraged.iter().filter(|nodes| nodes.contains(node)).count() as i64
    }
}
