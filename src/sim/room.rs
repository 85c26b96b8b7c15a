//! How many replicas fit, where nothing but free room decides it. That takes counting, and no simulation.

use super::cycle_state::CycleState;
use super::filter::Scope;
use super::{Footprint, NodeId, NodeSet, Scheduler};
use crate::admit::pod::Admitted;
use crate::model::Sym;
use crate::model::profile::Plugin;

pub struct Room {
    /// The nodes that would take the pod if they had room.
    nodes: NodeSet,
    /// Each resource that the pod requests: how much, and by node how much is free.
    resources: Vec<(Sym, i64, Vec<i64>)>,
    replicas: i64,
}

impl Scheduler<'_> {
    /// None if other pods matter to these replicas by more than what they request.
    pub fn room_for(&self, admitted: &Admitted) -> Option<Room> {
        if admitted.pod().priority() > self.state.lowest_priority() {
            return None;
        }
        let (nodes, requests) = self.nodes_and_requests(admitted)?;
        let with_free = |(resource, request): (Sym, i64)| {
            let amounts = self.world().nodes.offered(resource).iter().zip(self.requested(resource));
            (resource, request, amounts.map(|(offered, used)| offered - used).collect())
        };
        let resources = requests.into_iter().map(with_free).collect();
        let mut room = Room { nodes, resources, replicas: 0 };
        room.replicas = room.nodes.ones().map(|node| room.replicas_on(node)).sum();
        Some(room)
    }

    /// Whether counting shows that every replica fits. If not, only a simulation can tell.
    pub fn has_room_for(&self, admitted: &Admitted) -> bool {
        let Some((nodes, requests)) = self.nodes_and_requests(admitted) else { return false };
        let replicas_on = |node: NodeId| {
            let each = requests.iter().map(|&(resource, request)| {
                let offered = self.world().nodes.offered(resource)[node];
                (offered - self.requested(resource)[node]).max(0) / request
            });
            each.min().unwrap_or(0)
        };
        let mut left = i64::from(admitted.count);
        nodes.ones().any(|node| {
            left -= replicas_on(node);
            left <= 0
        })
    }

    /// The nodes that would take a replica if they had room, and what it needs there. None if more than room decides.
    fn nodes_and_requests(&self, admitted: &Admitted) -> Option<(NodeSet, Vec<(Sym, i64)>)> {
        let (state, incoming) = (&self.state, admitted.shared());
        let pod = &incoming.pod;
        let is_plain = !admitted.replicas_differ()
            && pod.node.or(pod.nominated_node).is_none()
            && state.world.load.nominees.is_empty()
            && !state.has_placed()
            && state.headroom(incoming).is_none();
        if !is_plain {
            return None;
        }
        let cycle = CycleState::new(incoming, self.profile_for(pod).ok()?, state);
        let counting = cycle.active().filter(|(_, filter)| filter.scope() != Scope::Node);
        if !counting.map(|(plugin, _)| plugin).eq([Plugin::NodeResourcesFit])
            || cycle.active().any(|(_, filter)| filter.may_err())
        {
            return None;
        }
        let mut nodes = cycle.searched_nodes(state);
        cycle.active_in(Scope::Node).for_each(|filter| filter.retain(&mut nodes, state));
        Some((nodes, cycle.filters.fit.plain_requests()?.to_vec()))
    }
}

impl Room {
    pub fn replicas(&self) -> i64 {
        self.replicas
    }

    /// A pod on the node takes `to` in place of `from`.
    pub fn resize(&mut self, node: NodeId, from: &Footprint, to: &Footprint) {
        if !self.nodes.contains(node) {
            return;
        }
        self.replicas -= self.replicas_on(node);
        for (resource, _, free) in &mut self.resources {
            free[node] += from.request(*resource) - to.request(*resource);
        }
        self.replicas += self.replicas_on(node);
    }

    fn replicas_on(&self, node: NodeId) -> i64 {
        let each = self.resources.iter().map(|(_, request, free)| free[node].max(0) / request);
        each.min().unwrap_or(0)
    }
}
