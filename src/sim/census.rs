//! What an autoscaler asks about the state of a simulation.

use super::{NodeId, Scheduler};
use crate::model::{Pod, Selector, Sym};

impl Scheduler<'_> {
    /// The pods on nodes that a selector matches, in one namespace or in all.
    pub fn pods_matching(
        &self,
        selector: &Selector,
        namespace: Option<Sym>,
    ) -> Vec<(&Pod, NodeId)> {
        let cohorts =
            self.state.cohorts(|index, found| index.selectable(selector, namespace, found));
        let mut pods = Vec::new();
        for cohort in cohorts {
            let is_in_scope = namespace.is_none_or(|it| it == cohort.pod.id.namespace);
            if is_in_scope && selector.matches(&cohort.pod.labels) {
                pods.extend(cohort.members().map(|(id, node)| (self.pod(id), node)));
            }
        }
        pods
    }

    /// The pods on nodes whose affinity or anti-affinity terms might select `pod`.
    pub fn pods_with_terms_about(&self, pod: &Pod) -> Vec<(&Pod, NodeId)> {
        let mut pods = Vec::new();
        for cohort in self.state.cohorts(|index, found| index.with_terms_about(pod, found)) {
            pods.extend(cohort.members().map(|(id, node)| (self.pod(id), node)));
        }
        pods
    }

    pub fn is_open(&self, node: NodeId) -> bool {
        self.state.open.contains(node)
    }
}
