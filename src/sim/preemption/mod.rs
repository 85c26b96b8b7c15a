//! DefaultPreemption: whom to evict on a node, and what that costs.

mod candidates;
mod victims;

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::cycle_state::CycleState;
use super::state::State;
use super::ties::OwnCounts;
use super::{NodeId, PodId, Rejection, TieBreak};
use crate::model::{ObjectId, Phase, PreemptionPolicy};
pub use candidates::Candidates;
use victims::PotentialVictim;
pub use victims::VictimIndex;

#[derive(Clone, Debug)]
pub struct Preemption {
    pub node: NodeId,
    /// Most important first.
    pub victims: Vec<PodId>,
    /// The PodDisruptionBudgets that the evictions break.
    pub broken_budgets: Vec<ObjectId>,
    cost: Cost,
}

/// Compared field by field; the lowest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    violations: u32,
    top_priority: i32,
    priority_sum: i64,
    victims: u32,
    earliest_start: Reverse<i64>,
}

/// Why evicting pods from a node does not help.
pub enum Futile {
    NoVictims,
    StillRejected(Rejection),
}

/// A pod that preemption may take, and whether that would overdraw a budget.
type Eviction<'t> = (&'t PotentialVictim, bool);
type Evictions<'t> = SmallVec<[Eviction<'t>; 32]>;

impl Preemption {
    /// The scheduler picks at random among those that cost the same.
    #[cfg(test)]
    pub fn ties_with(&self, other: &Self) -> bool {
        self.cost == other.cost
    }
}

impl Cost {
    /// `victims` are in the order in which they failed their reprieve.
    fn of(victims: &[Eviction], sorted_again: bool) -> Option<Self> {
        let tenants = victims.iter().map(|(tenant, _)| tenant);
        let (Reverse(highest), earliest_start) = tenants.clone().map(|it| it.importance()).min()?;
        Some(Self {
            violations: victims.iter().filter(|(_, violates)| *violates).count() as u32,
            top_priority: if sorted_again { highest } else { victims[0].0.priority },
            priority_sum: tenants.map(|it| i64::from(it.priority) + (1 << 31)).sum(),
            victims: victims.len() as u32,
            earliest_start: Reverse(earliest_start),
        })
    }
}

/// Why the pod may not preempt at all, in the scheduler's words.
pub fn ineligibility<'w>(
    cycle: &mut CycleState<'w>,
    state: &mut State<'w>,
) -> Option<&'static str> {
    if cycle.pod.spec.preemption_policy == Some(PreemptionPolicy::Never) {
        return Some("not eligible due to preemptionPolicy=Never.");
    }
    let (world, priority) = (state.world, cycle.pod.priority());
    let node = world.nodes.named(cycle.pod.nominated_node?)?;
    let still_worth_waiting = cycle.pre_filter(world).is_ok()
        && cycle
            .verdict(node, state)
            .is_none_or(|rejection| rejection.is_resolvable(&world.behaviour));
    let is_leaving =
        |pod_id| state.pod(pod_id).phase == Phase::Preempted && state.priority(pod_id) < priority;
    (still_worth_waiting && state.on_node(node).any(is_leaving))
        .then_some("not eligible due to a terminating pod on the nominated node.")
}

/// Evicts every lower-priority pod from the node, then gives back each that the pod can spare.
pub fn try_node<'w>(
    cycle: &mut CycleState<'w>,
    node: NodeId,
    state: &mut State<'w>,
) -> Result<Preemption, Futile> {
    let (world, priority) = (state.world, cycle.pod.priority());
    if priority <= state.lowest_priority() {
        return Err(Futile::NoVictims);
    }
    let placed = victims::placed_below(priority, node, state);
    let lower = victims::all_below(priority, node, &placed, state);
    if lower.is_empty() {
        return Err(Futile::NoVictims);
    }
    lower.iter().for_each(|tenant| cycle.set_present(tenant.pod_id(), node, false, state));
    let rejection = cycle.verdict(node, state);
    let (mut victims, mut overdrawn) = (Evictions::new(), Vec::new());
    let order = reprieve_order(lower.into_iter(), |tenant, budget| {
        overdrawn.push((tenant.pod_id(), budget));
    });
    for (tenant, violates) in order {
        cycle.set_present(tenant.pod_id(), node, true, state);
        if rejection.is_none() && cycle.verdict(node, state).is_some() {
            cycle.set_present(tenant.pod_id(), node, false, state);
            victims.push((tenant, violates));
        }
    }
    victims.iter().for_each(|(victim, _)| cycle.set_present(victim.pod_id(), node, true, state));
    if let Some(rejection) = rejection {
        return Err(Futile::StillRejected(rejection));
    }
    let cost = Cost::of(&victims, world.behaviour.victims_sorted_again).ok_or(Futile::NoVictims)?;
    victims.sort_by_key(|(victim, _)| victim.importance());
    let victims: Vec<_> = victims.iter().map(|(victim, _)| victim.pod_id()).collect();
    let broken = overdrawn.into_iter().filter(|(pod_id, _)| victims.contains(pod_id));
    let mut broken_budgets: Vec<_> = broken.map(|(_, budget)| budget).collect();
    broken_budgets.sort();
    broken_budgets.dedup();
    Ok(Preemption { node, victims, broken_budgets, cost })
}

/// The most important pods use up each budget, and those that then overdraw one are reprieved first.
fn reprieve_order<'t>(
    by_importance: impl Iterator<Item = &'t PotentialVictim>,
    mut overdraws: impl FnMut(&PotentialVictim, ObjectId),
) -> Evictions<'t> {
    let mut drawn = SmallVec::<[ObjectId; 32]>::new();
    let mut order = Evictions::new();
    for tenant in by_importance {
        let mut violates = false;
        for &(budget, allowed) in tenant.budgets() {
            drawn.push(budget);
            if drawn.iter().filter(|other| **other == budget).count() as i64 > allowed {
                overdraws(tenant, budget);
                violates = true;
            }
        }
        order.push((tenant, violates));
    }
    if !drawn.is_empty() {
        order.sort_by_key(|(_, violates)| !violates);
    }
    order
}

/// The cheapest of some preemptions.
pub fn cheapest(options: Vec<Preemption>, tie: TieBreak, state: &State) -> Option<Preemption> {
    let own = OwnCounts::default();
    let preference = |option: &Preemption| own.preference(option.node, tie, state.world);
    options.into_iter().min_by_key(|option| (option.cost, Reverse(preference(option))))
}
