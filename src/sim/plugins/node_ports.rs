//! NodePorts: two pods on one node cannot share a host port.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::model::{Behaviour, HostPort, Pod, PodSpec};
use crate::sim::filter::{Filter, Scope, nodes_with_lower};
use crate::sim::pod_index::{CohortId, PodIndex};
use crate::sim::rejection::Reasons;
use crate::sim::state::State;
use crate::sim::{NodeId, NodeSet, Reason, World};

#[derive(Clone)]
pub struct Ports {
    wanted: Vec<HostPort>,
    /// By node, the conflicting ports in use. As in kube-scheduler this is a set, so evicting one of two
    /// pods that hold the same port frees it.
    taken: FxHashMap<NodeId, SmallVec<[HostPort; 1]>>,
}

pub fn host_ports<'a>(
    spec: &'a PodSpec,
    behaviour: &Behaviour,
) -> impl Iterator<Item = &'a HostPort> + use<'a> {
    let sidecars_count = behaviour.sidecar_host_ports;
    let sidecars =
        spec.init_containers.iter().filter(move |container| container.sidecar && sidecars_count);
    spec.containers.iter().chain(sidecars).flat_map(|container| &container.host_ports)
}

impl Ports {
    pub fn new(pod: &Pod, state: &State) -> Option<Self> {
        let behaviour = &state.world.behaviour;
        let wanted: Vec<_> = host_ports(&pod.spec, behaviour).cloned().collect();
        if wanted.is_empty() {
            return None;
        }
        let mut ports = Self { wanted, taken: FxHashMap::default() };
        let holders: Vec<_> = state.cohorts(|index, found| ports.concern(index, found)).collect();
        for holders in holders {
            holders.nodes().for_each(|node| ports.count(holders.pod, node, 1, behaviour));
        }
        Some(ports)
    }

    fn concern(&self, index: &PodIndex, found: &mut Vec<CohortId>) {
        found.extend(self.wanted.iter().flat_map(|wanted| index.with_port(wanted.port)));
    }

    fn count(&mut self, other: &Pod, node: NodeId, sign: i64, behaviour: &Behaviour) {
        for port in host_ports(&other.spec, behaviour) {
            if self.wanted.iter().any(|wanted| wanted.conflicts_with(port)) {
                let taken = self.taken.entry(node).or_default();
                taken.retain(|held| held != port);
                taken.extend((sign > 0).then(|| port.clone()));
            }
        }
    }
}

impl<'w> Filter<'w> for Ports {
    fn scope(&self) -> Scope {
        Scope::PodsOnNode
    }

    fn reasons(&self, node: NodeId, _: &State) -> Reasons {
        let taken = self.taken.get(&node).and_then(|ports| ports.first());
        taken.cloned().map(Reason::PortTaken).into_iter().collect()
    }

    fn retain(&self, nodes: &mut NodeSet, _: &State) {
        let blocked = self.taken.iter().filter(|(_, ports)| !ports.is_empty());
        blocked.for_each(|(node, _)| nodes.remove(*node));
    }

    fn swayed_by_evictions(&self, pod: &Pod, state: &State) -> Option<NodeSet> {
        Some(nodes_with_lower(pod, state, |index, found| self.concern(index, found)))
    }

    fn count_trial(&mut self, _: &Pod, other: &Pod, node: NodeId, sign: i64, world: &'w World) {
        self.count(other, node, sign, &world.behaviour);
    }
}
