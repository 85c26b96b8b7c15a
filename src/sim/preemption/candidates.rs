//! Finding the cheapest node to preempt on, for one replica after another.
//!
//! On most nodes an eviction changes nothing but the room, so the cost is arithmetic. It is worked out only
//! if the node's floor could beat the best so far, and it holds until a replica lands there.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::victims::{self, PotentialVictim};
use super::{Cost, Preemption, ineligibility, reprieve_order, try_node};
use crate::model::profile::{Plugin, Point};
use crate::sim::cycle_state::CycleState;
use crate::sim::state::State;
use crate::sim::ties::OwnCounts;
use crate::sim::{NodeId, NodeSet, TieBreak};

/// For replicas that request the same and have one priority.
#[derive(Default)]
pub struct Candidates {
    /// By node, the least that making room can cost; nothing where it cannot be done.
    costs: Vec<Option<Cost>>,
    /// The nodes whose cost is not just a floor.
    exact: NodeSet,
}

impl Candidates {
    pub fn forget(&mut self, node: NodeId, state: &State) {
        if let Some(cost) = self.costs.get_mut(node) {
            *cost = state.world.victim_index.floors(state.world)[node];
            self.exact.remove(node);
        }
    }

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
        if self.costs.is_empty() {
            (self.costs, self.exact) =
                (world.victim_index.floors(world).to_vec(), world.nodes.none());
        }
        let mut nodes = cycle.searched_nodes(state);
        cycle.filters().for_each(|plugin| cycle.restrict_by_node(plugin, &mut nodes, world));
        let entangled = &nodes & &entangled(cycle, state);
        nodes.difference_with(&entangled);
        for plugin in cycle.filters().filter(|plugin| *plugin != Plugin::NodeResourcesFit) {
            cycle.restrict_by_load(plugin, &mut nodes, state);
        }

        let rank = |cost, node| (cost, Reverse(own.preference(node, tie, world)), node);
        let mut best = None;
        let could_win = |cost: Option<Cost>, best: &Option<(Cost, _, _)>| {
            cost.filter(|cost| best.as_ref().is_none_or(|(lowest, ..)| cost <= lowest))
        };
        for node in nodes.ones() {
            if could_win(self.costs[node], &best).is_none() || !cycle.neighbours.domains_admit(node)
            {
                continue;
            }
            if !self.exact.put(node) {
                self.costs[node] = cost_of_room(cycle, node, state);
            }
            best = best
                .into_iter()
                .chain(could_win(self.costs[node], &best).map(|it| rank(it, node)))
                .min();
        }
        for node in entangled.ones() {
            let floor = world.victim_index.floors(world)[node];
            if could_win(floor, &best).is_some() || state.placed_on(node).next().is_some() {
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

/// The nodes on which more than room is at stake, or that hold a pod which the world does not list.
fn entangled(cycle: &CycleState, state: &State) -> NodeSet {
    let (world, priority) = (state.world, cycle.pod.priority());
    let mut nodes = world.nodes.only(world.load.nominees.keys().copied());
    nodes.extend(state.nodes_with_placed_below(priority));
    for cohort in state.cohorts(|index, found| cycle.neighbours.concern(&cycle.pod, index, found)) {
        let lower = cohort.members().filter(|(pod_id, _)| state.priority(*pod_id) < priority);
        nodes.extend(lower.map(|(_, node)| node));
    }
    if cycle.volumes.is_some() {
        let lower = state.mounting().filter(|(pod_id, _)| state.priority(*pod_id) < priority);
        nodes.extend(lower.map(|(_, node)| node));
    }
    nodes
}

/// As `try_node`, for a node that passes every other filter whatever is evicted.
fn cost_of_room(cycle: &CycleState, node: NodeId, state: &State) -> Option<Cost> {
    let lower = victims::below(cycle.pod.priority(), node, state);
    // With every lower pod gone, what is left over of each resource that is short now.
    let mut spare = SmallVec::<[_; 2]>::new();
    for (resource, short) in cycle.fit.shortfalls(node, state) {
        let request = PotentialVictim::request_of(resource);
        let left_over = lower.clone().map(&request).sum::<i64>() - short;
        spare.push((request, Some(left_over).filter(|left_over| *left_over >= 0)?));
    }
    let mut victims = reprieve_order(lower, |_, _| {});
    victims.retain(|(tenant, _)| {
        let can_stay = spare.iter().all(|(request, spare)| request(tenant) <= *spare);
        if can_stay {
            spare.iter_mut().for_each(|(request, spare)| *spare -= request(tenant));
        }
        !can_stay
    });
    Cost::of(&victims, state.world.behaviour.victims_sorted_again)
}
