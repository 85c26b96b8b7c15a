//! Finding the cheapest node to preempt on, for one pod after another.
//!
//! On most nodes an eviction changes nothing but the room, so the cost is arithmetic. It is worked out only
//! if the node's floor could beat the best so far, and it holds until a pod comes or goes there.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::victims::{self, PotentialVictim};
use super::{Cost, Preemption, ineligibility, reprieve_order, try_node};
use crate::model::Sym;
use crate::model::profile::{Plugin, Point};
use crate::sim::cycle_state::CycleState;
use crate::sim::filter::Scope;
use crate::sim::state::State;
use crate::sim::ties::OwnCounts;
use crate::sim::{NodeId, NodeSet, TieBreak};

#[derive(Default)]
pub struct Candidates {
    /// The priority and the requests of the last pod that preempted.
    pod: (i32, Vec<(Sym, i64)>),
    /// By node, what making room for such a pod costs; nothing where it cannot be done.
    /// It is known for the nodes that the usage has as `untouched`.
    costs: Vec<Option<Cost>>,
}

impl Candidates {
    /// For a pod that fits on no node as it is.
    pub fn best<'w>(
        &mut self,
        cycle: &mut CycleState<'w>,
        tie: TieBreak,
        own: &OwnCounts,
        state: &mut State<'w>,
    ) -> Option<Preemption> {
        let world = state.world;
        if !cycle.profile.runs(Plugin::DefaultPreemption, Point::PostFilter)
            || cycle.pod.priority() <= state.lowest_priority()
            || ineligibility(cycle, state).is_some()
        {
            return None;
        }
        let pod = (cycle.pod.priority(), cycle.filters.fit.checked().to_vec());
        if self.costs.is_empty() || self.pod != pod {
            self.pod = pod;
            self.costs.resize(world.nodes.count(), None);
            state.usage.untouched.clear();
        }
        let (nodes, entangled) = worth_trying(cycle, state);
        // A floor counts only the world's pods, and one that this simulation placed may be cheaper to evict.
        let without_floor = world.nodes.only(state.nodes_with_placed_below(cycle.pod.priority()));
        let floors = world.victim_index.floors(world);

        let rank = |cost, node| (cost, Reverse(own.preference(node, tie, world)), node);
        let mut best = None;
        let could_win = |cost: Option<Cost>, best: &Option<(Cost, _, _)>| {
            cost.filter(|cost| best.as_ref().is_none_or(|(lowest, ..)| cost <= lowest))
        };
        for node in nodes.ones() {
            let is_known = state.usage.untouched.contains(node);
            let may_win = if is_known {
                could_win(self.costs[node], &best).is_some()
            } else {
                could_win(floors[node], &best).is_some() || without_floor.contains(node)
            };
            if !may_win || !cycle.filters.domains_admit(node, state) {
                continue;
            }
            if !is_known {
                self.costs[node] = cost_of_room(cycle, node, state);
                state.usage.untouched.grow_and_insert(node);
            }
            best = best
                .into_iter()
                .chain(could_win(self.costs[node], &best).map(|it| rank(it, node)))
                .min();
        }
        for node in entangled.ones() {
            if could_win(floors[node], &best).is_some() || without_floor.contains(node) {
                best = best
                    .into_iter()
                    .chain(in_full(cycle, node, state).map(|it| rank(it.cost, node)))
                    .min();
            }
        }
        in_full(cycle, best?.2, state)
    }
}

fn in_full<'w>(
    cycle: &mut CycleState<'w>,
    node: NodeId,
    state: &mut State<'w>,
) -> Option<Preemption> {
    let behaviour = &state.world.behaviour;
    cycle.verdict(node, state).filter(|rejection| rejection.is_resolvable(behaviour))?;
    try_node(cycle, node, state).ok()
}

/// The nodes on which only room is at stake, and those on which an eviction changes more than that.
fn worth_trying<'w>(cycle: &CycleState<'w>, state: &State<'w>) -> (NodeSet, NodeSet) {
    let (world, mut nodes) = (state.world, cycle.searched_nodes(state));
    // The arithmetic knows no nominated pods.
    let mut entangled = world.nodes.only(world.load.nominees.keys().copied());
    // Room is what the arithmetic works out.
    for (_, filter) in cycle.active().filter(|(plugin, _)| *plugin != Plugin::NodeResourcesFit) {
        let swayed = filter.swayed_by_evictions(&cycle.pod, state).map(|swayed| &swayed & &nodes);
        // Domains are asked later, and only about the nodes that could win.
        if filter.scope() != Scope::TopologyDomain {
            filter.retain(&mut nodes, state);
        }
        if let Some(swayed) = swayed {
            nodes.union_with(&swayed);
            entangled.union_with(&swayed);
        }
    }
    entangled.intersect_with(&nodes);
    nodes.difference_with(&entangled);
    (nodes, entangled)
}

/// As `try_node`, for a node that passes every other filter whatever is evicted.
fn cost_of_room(cycle: &CycleState, node: NodeId, state: &State) -> Option<Cost> {
    let placed = victims::placed_below(cycle.pod.priority(), node, state);
    let lower = victims::all_below(cycle.pod.priority(), node, &placed, state);
    // With every lower pod gone, what is left over of each resource that is short now.
    let mut spare = SmallVec::<[_; 2]>::new();
    for (resource, short) in cycle.filters.fit.shortfalls(node, state) {
        let request = PotentialVictim::request_of(resource);
        let left_over = lower.iter().copied().map(&request).sum::<i64>() - short;
        spare.push((request, Some(left_over).filter(|left_over| *left_over >= 0)?));
    }
    let mut victims = reprieve_order(lower.into_iter(), |_, _| {});
    victims.retain(|(tenant, _)| {
        let can_stay = spare.iter().all(|(request, spare)| request(tenant) <= *spare);
        if can_stay {
            spare.iter_mut().for_each(|(request, spare)| *spare -= request(tenant));
        }
        !can_stay
    });
    Cost::of(&victims, state.world.behaviour.victims_sorted_again)
}
