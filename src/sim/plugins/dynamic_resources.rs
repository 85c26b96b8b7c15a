//! DynamicResources: a node must have devices for all the pod's claims, and scores by the alternatives it can serve.

use std::collections::BTreeMap;

use crate::model::Pod;
use crate::sim::devices::{Failure, Picks, Shortage, Wishes, allocate};
use crate::sim::filter::{Filter, PreFiltered, Scope, retain_each};
use crate::sim::rejection::Reasons;
use crate::sim::state::State;
use crate::sim::{Footprint, NodeId, NodeSet, PodId, Reason, World};

pub struct Claims {
    wishes: Wishes,
    /// Some node might answer with an error.
    may_err: bool,
    scope: Scope,
}

impl Claims {
    /// `None` where the plugin skips the pod.
    pub fn new(pod: &Pod, footprint: &Footprint, state: &State) -> Option<Self> {
        let world = state.world;
        if !needs_devices(pod, footprint, world) {
            return None;
        }
        let wishes =
            Wishes::of(pod, world, state.devices()).with_extended_resources(footprint, world);
        let may_err = wishes.open.iter().any(|wish| wish.may_err());
        // A device that several nodes see, a claim that replicas share, and a score all tie nodes together.
        let shared = &world.devices().shared;
        let ties_nodes = !wishes.allocated.is_empty()
            || world.devices().counters.spans_nodes
            || wishes.open.iter().any(|wish| wish.id.is_some() || wish.is_extended_resource)
            || wishes.alternatives().any(|alternative| {
                alternative.score > 0 || shared.keys().any(|it| alternative.selection.matching[*it])
            });
        let scope = if may_err || ties_nodes { Scope::Cluster } else { Scope::PodsOnNode };
        Some(Self { wishes, may_err, scope })
    }

    /// Whether its PreFilter got as far as recording the claims.
    pub fn were_accepted(&self) -> bool {
        self.wishes.refusal.is_none()
    }

    fn allocate(&self, node: NodeId, state: &State) -> Result<Picks, Failure> {
        allocate(&self.wishes.open_on(node, state.world), node, state.world, state.devices())
    }

    fn allocated_elsewhere(&self, node: NodeId) -> Option<Reason> {
        let mut allocated = self.wishes.allocated.iter();
        let (id, _) = allocated.find(|(_, nodes)| nodes.as_ref().is_some_and(|it| !it[node]))?;
        Some(Reason::DevicesElsewhere { claim: id.name })
    }

    /// The nodes of each raw score above zero. None if the pod has no alternatives.
    pub fn nodes_by_score(&self, state: &State) -> Vec<(i64, NodeSet)> {
        let (world, fixed) = (state.world, self.wishes.score_of_allocated);
        if fixed == 0 && self.wishes.alternatives().all(|it| it.score == 0) {
            return Vec::new();
        }
        let mut by_score = BTreeMap::new();
        for node in 0..world.nodes.count() {
            let Ok(picks) = self.allocate(node, state) else { continue };
            let open = self.wishes.open_on(node, world).into_iter().enumerate();
            let scores = open.map(|(at, wish)| wish.score(picks.iter().filter(|it| it.wish == at)));
            let score = fixed + scores.sum::<i64>();
            by_score.entry(score).or_insert_with(|| world.nodes.none()).insert(node);
        }
        by_score.into_iter().collect()
    }
}

impl Filter<'_> for Claims {
    fn scope(&self) -> Scope {
        self.scope
    }

    fn pre_filter(&self) -> PreFiltered<'_> {
        self.wishes.refusal.clone().map_or(Ok(None), |text| Err(Reason::Claim(text)))
    }

    fn reasons(&self, node: NodeId, state: &State) -> Reasons {
        let shortage = match self.allocate(node, state) {
            Ok(_) => return self.allocated_elsewhere(node).into_iter().collect(),
            Err(Failure::Error(text)) => return [Reason::Error(text)].into(),
            Err(Failure::Stopped) => Shortage::SearchStopped,
            Err(Failure::NoSolution) => {
                let open = self.wishes.open_on(node, state.world);
                Shortage::of(&open, node, state.world, state.devices())
            }
        };
        [Reason::NoDevices(Box::new(shortage))].into()
    }

    fn admits(&self, node: NodeId, state: &State) -> bool {
        self.allocated_elsewhere(node).is_none() && self.allocate(node, state).is_ok()
    }

    /// Most pods ask for so many devices of one sort, and then counting does in place of the search.
    fn retain(&self, nodes: &mut NodeSet, state: &State) {
        let must_search = self.may_err || !state.world.devices().counters.is_empty();
        let (Some((request, count)), false) = (self.wishes.only_request(), must_search) else {
            return retain_each(nodes, |node| self.admits(node, state));
        };
        let (world, ledger) = (state.world, state.devices());
        let (index, matching) = (world.devices(), &request.selection.matching);
        let is_free = |device: &&usize| {
            matching[**device]
                && request.is_left(**device, world, ledger)
                && request.tolerates(**device, world)
        };
        retain_each(nodes, |node| {
            index.visible_on(node).iter().filter(is_free).take(count).count() == count
        });
    }

    fn may_err(&self) -> bool {
        self.may_err
    }

    /// A victim keeps its claims while the scheduler decides.
    fn swayed_by_evictions(&self, _: &Pod, _: &State) -> Option<NodeSet> {
        None
    }

    fn reserve(&self, pod_id: PodId, node: NodeId, state: &mut State) {
        let world = state.world;
        state.device_changes.reserve(&self.wishes, pod_id, node, world, world.holdings());
    }
}

/// The nodes that could serve the pod's claims if none of their devices were in use.
pub fn nodes_with_devices(pod: &Pod, footprint: &Footprint, world: &World) -> NodeSet {
    if !needs_devices(pod, footprint, world) {
        return world.nodes.all();
    }
    let mut state = State::new(world);
    state.ignore_devices_in_use();
    let mut nodes = world.nodes.all();
    match Claims::new(pod, footprint, &state) {
        Some(claims) if claims.were_accepted() => claims.retain(&mut nodes, &state),
        _ => nodes.clear(),
    }
    nodes
}

fn needs_devices(pod: &Pod, footprint: &Footprint, world: &World) -> bool {
    !pod.spec.claim_sources.is_empty()
        || footprint.requests.iter().any(|(resource, _)| world.class_backing(*resource).is_some())
}
