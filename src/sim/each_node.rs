//! Questions about given nodes, where no node has to be chosen.

use super::cycle_state::CycleState;
use super::preemption::{ineligibility, try_node};
use super::{NodeId, NodeSet, PodId, Reason, Rejection, Scheduler, awaited_claim, kubelet};
use crate::admit::pod::{IncomingPod, Refusal};
use crate::model::profile::{Plugin, Point};

/// How a DaemonSet's pods fare, one on each node.
#[derive(Clone, Debug, Default)]
pub struct PerNodeFit {
    /// The nodes on which it fits only by evicting these pods.
    pub preempting: Vec<(NodeId, Vec<PodId>)>,
    pub stuck: Vec<(NodeId, Rejection)>,
}

impl Scheduler<'_> {
    /// Tries the pod on each node by itself, and places nothing. Taints and cordons are the caller's to judge.
    pub fn try_on_each(&mut self, incoming: &IncomingPod, nodes: &NodeSet) -> PerNodeFit {
        let mut coverage = PerNodeFit::default();
        if let Some(rejection) = self.awaited_claim(incoming) {
            coverage.stuck = nodes.ones().map(|node| (node, rejection.clone())).collect();
            return coverage;
        }
        let Ok(profile) = self.profile_for(&incoming.pod) else { return coverage };
        let headroom = self.state.headroom(incoming);
        let mut cycle = CycleState::new(incoming, profile, &self.state);
        let may_preempt = self.preempts
            && profile.runs(Plugin::DefaultPreemption, Point::PostFilter)
            && ineligibility(&mut cycle, &mut self.state).is_none();
        let refusal = cycle.pre_filter(self.world()).err();
        for (number, node) in nodes.ones().enumerate() {
            if let Some(headroom) = headroom.as_ref().filter(|it| number >= it.pods as usize) {
                coverage.stuck.push((node, refused(headroom.refusal())));
                continue;
            }
            let Some(rejection) = refusal.clone().or_else(|| cycle.verdict(node, &mut self.state))
            else {
                continue;
            };
            if matches!(rejection.reasons[0], Reason::Cordoned | Reason::Taint(_)) {
                continue;
            }
            let worth_trying = may_preempt && rejection.is_resolvable(&self.world().behaviour);
            match worth_trying.then(|| try_node(&mut cycle, node, &mut self.state)) {
                Some(Ok(preemption)) => coverage.preempting.push((node, preemption.victims)),
                _ => coverage.stuck.push((node, rejection)),
            }
        }
        coverage
    }

    /// The open nodes that take the pod, or that only the counts over topology domains keep it from.
    pub fn candidates(&self, incoming: &IncomingPod) -> NodeSet {
        match self.profile_for(&incoming.pod) {
            Ok(profile) => CycleState::new(incoming, profile, &self.state).candidates(&self.state),
            Err(_) => self.world().nodes.none(),
        }
    }

    /// For each of the nodes, every reason that it has to turn the pod down.
    pub fn reasons_on(
        &self,
        incoming: &IncomingPod,
        nodes: impl Iterator<Item = NodeId>,
    ) -> impl Iterator<Item = (NodeId, Vec<Reason>)> {
        let profile = self.profile_for(&incoming.pod).ok().filter(|_| incoming.pod.node.is_none());
        let cycle = profile.map(|profile| CycleState::new(incoming, profile, &self.state));
        let refusal = cycle.as_ref().and_then(|cycle| cycle.pre_filter(self.world()).err());
        let held = self.refusal(incoming).map(refused).or_else(|| self.awaited_claim(incoming));
        nodes.map(move |node| {
            let rejections: Vec<_> = match &cycle {
                _ if held.is_some() => held.iter().cloned().collect(),
                Some(cycle) => {
                    refusal.iter().cloned().chain(cycle.rejections(node, &self.state)).collect()
                }
                None => kubelet::rejections(&incoming.pod, node, &self.state),
            };
            (node, rejections.into_iter().flat_map(|rejection| rejection.reasons).collect())
        })
    }

    /// How many more such pods quotas admit, and why not one more. None where no quota bounds them.
    pub fn quota_headroom(&self, incoming: &IncomingPod) -> Option<(u32, Refusal)> {
        self.state.headroom(incoming).map(|headroom| (headroom.pods, headroom.refusal()))
    }

    fn awaited_claim(&self, incoming: &IncomingPod) -> Option<Rejection> {
        let profile = self.world().profile_for(&incoming.pod.spec)?;
        let text = awaited_claim(&incoming.pod, self.world())
            .filter(|_| profile.runs(Plugin::DynamicResources, Point::PreEnqueue))?;
        Some(Rejection::of(Plugin::DynamicResources, Reason::Claim(text)))
    }
}

/// No scheduler plugin has a say in it.
fn refused(refusal: Refusal) -> Rejection {
    Rejection::of(Plugin::named("ResourceQuota"), Reason::Refused(refusal.cause))
}
