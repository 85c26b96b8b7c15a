//! Questions about given nodes, where no node has to be chosen.

use super::plan::Plan;
use super::preemption::{ineligibility, try_node};
use super::{NodeId, NodeSet, Reason, Rejection, ResidentId, Scheduler, kubelet};
use crate::admit::pod::Arrival;
use crate::model::profile::{Plugin, Point};

/// How a DaemonSet's pods fare, one on each node.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// The nodes on which it fits only by evicting these pods.
    pub preempting: Vec<(NodeId, Vec<ResidentId>)>,
    pub stuck: Vec<(NodeId, Rejection)>,
}

impl Scheduler<'_> {
    /// Tries the pod on each node by itself, and places nothing. Taints and cordons are the caller's to judge.
    pub fn try_on_each(&mut self, arrival: &Arrival, nodes: &NodeSet) -> Coverage {
        let mut coverage = Coverage::default();
        let Ok(profile) = self.profile_for(&arrival.pod) else { return coverage };
        let mut plan = Plan::new(arrival, profile, &self.state);
        let may_preempt = self.preempts
            && profile.runs(Plugin::DefaultPreemption, Point::PostFilter)
            && ineligibility(&mut plan, &mut self.state).is_none();
        let refusal = plan.pre_filter(self.world()).err();
        for node in nodes.ones() {
            let Some(rejection) = refusal.clone().or_else(|| plan.verdict(node, &mut self.state))
            else {
                continue;
            };
            if matches!(rejection.reasons[0], Reason::Cordoned | Reason::Taint(_)) {
                continue;
            }
            let worth_trying = may_preempt && rejection.is_resolvable(&self.world().behaviour);
            match worth_trying.then(|| try_node(&mut plan, node, &mut self.state)) {
                Some(Ok(preemption)) => coverage.preempting.push((node, preemption.victims)),
                _ => coverage.stuck.push((node, rejection)),
            }
        }
        coverage
    }

    /// For each of the nodes, every reason that it has to turn the pod down.
    pub fn reasons_on(
        &self,
        arrival: &Arrival,
        nodes: impl Iterator<Item = NodeId>,
    ) -> impl Iterator<Item = (NodeId, Vec<Reason>)> {
        let profile = self.profile_for(&arrival.pod).ok().filter(|_| arrival.pod.node.is_none());
        let plan = profile.map(|profile| Plan::new(arrival, profile, &self.state));
        let refusal = plan.as_ref().and_then(|plan| plan.pre_filter(self.world()).err());
        nodes.map(move |node| {
            let rejections: Vec<_> = match &plan {
                Some(plan) => {
                    refusal.iter().cloned().chain(plan.rejections(node, &self.state)).collect()
                }
                None => kubelet::rejections(&arrival.pod, node, &self.state),
            };
            (node, rejections.into_iter().flat_map(|rejection| rejection.reasons).collect())
        })
    }
}
