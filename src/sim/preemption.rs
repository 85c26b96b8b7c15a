//! DefaultPreemption: whom to evict on each node, and which node's loss is least.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::plan::Plan;
use super::state::State;
use super::ties::OwnCounts;
use super::{NodeId, Rejection, ResidentId, TieBreak};
use crate::model::profile::{Plugin, Point};
use crate::model::{Cluster, ObjectId, Phase, Pod, PreemptionPolicy, Sym};

#[derive(Clone, Debug)]
pub struct Preemption {
    pub node: NodeId,
    /// Most important first.
    pub victims: Vec<ResidentId>,
    /// The PodDisruptionBudgets that the evictions break.
    pub broken_budgets: Vec<ObjectId>,
    cost: Cost,
}

/// Compared field by field; the lowest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    violations: usize,
    top_priority: i32,
    priority_sum: i64,
    victims: usize,
    earliest_start: Reverse<i64>,
}

/// Why evicting pods from a node does not help.
pub enum Futile {
    NoVictims,
    StillRejected(Rejection),
}

/// Why the pod may not preempt at all, in the scheduler's words.
pub fn ineligibility<'w>(plan: &mut Plan<'w>, state: &mut State<'w>) -> Option<&'static str> {
    if plan.pod.spec.preemption_policy == Some(PreemptionPolicy::Never) {
        return Some("not eligible due to preemptionPolicy=Never.");
    }
    let (world, priority) = (state.world, plan.pod.priority());
    let node = world.nodes.named(plan.pod.nominated_node?)?;
    let still_worth_waiting = plan.pre_filter(world).is_ok()
        && plan
            .verdict(node, state)
            .is_none_or(|rejection| rejection.is_resolvable(&world.behaviour));
    let is_leaving = |resident| {
        state.pod(resident).phase == Phase::Preempted && state.priority(resident) < priority
    };
    (still_worth_waiting && state.on_node(node).any(is_leaving))
        .then_some("not eligible due to a terminating pod on the nominated node.")
}

/// Evicts every lower-priority pod from the node, then gives back each that the pod can spare.
pub fn try_node<'w>(
    plan: &mut Plan<'w>,
    node: NodeId,
    state: &mut State<'w>,
) -> Result<Preemption, Futile> {
    let priority = plan.pod.priority();
    let importance = |state: &State, resident| {
        (Reverse(state.priority(resident)), state.pod(resident).start_time.unwrap_or(i64::MAX))
    };
    let mut lower: Vec<_> =
        state.on_node(node).filter(|resident| state.priority(*resident) < priority).collect();
    if lower.is_empty() {
        return Err(Futile::NoVictims);
    }
    lower.sort_by_cached_key(|resident| (importance(state, *resident), *resident));
    lower.iter().for_each(|resident| plan.set_present(*resident, node, false, state));
    let rejection = plan.verdict(node, state);
    let (mut victims, mut broken_budgets, mut violations) = (Vec::new(), Vec::new(), 0);
    let mut allowances = FxHashMap::default();
    let mut order: Vec<_> = (lower.iter())
        .map(|resident| {
            (
                *resident,
                overdrawn_budgets(state.pod(*resident), &mut allowances, &state.world.cluster),
            )
        })
        .collect();
    order.sort_by_key(|(_, budgets)| budgets.is_empty());
    for (resident, budgets) in order {
        plan.set_present(resident, node, true, state);
        if rejection.is_none() && plan.verdict(node, state).is_some() {
            plan.set_present(resident, node, false, state);
            victims.push(resident);
            violations += usize::from(!budgets.is_empty());
            broken_budgets.extend(budgets);
        }
    }
    victims.iter().for_each(|victim| plan.set_present(*victim, node, true, state));
    if let Some(rejection) = rejection {
        return Err(Futile::StillRejected(rejection));
    }
    let first = *victims.first().ok_or(Futile::NoVictims)?;
    victims.sort_by_key(|victim| importance(state, *victim));
    let (Reverse(highest), earliest_start) = importance(state, victims[0]);
    broken_budgets.sort();
    broken_budgets.dedup();
    let cost = Cost {
        violations,
        top_priority: if state.world.behaviour.victims_sorted_again {
            highest
        } else {
            state.priority(first)
        },
        priority_sum: victims
            .iter()
            .map(|victim| i64::from(state.priority(*victim)) + (1 << 31))
            .sum(),
        victims: victims.len(),
        earliest_start: Reverse(earliest_start),
    };
    Ok(Preemption { node, victims, broken_budgets, cost })
}

/// Draws the pod's eviction from each budget that covers it, and returns those that it takes below zero.
fn overdrawn_budgets(
    pod: &Pod,
    allowances: &mut FxHashMap<ObjectId, i64>,
    cluster: &Cluster,
) -> SmallVec<[ObjectId; 1]> {
    let first = ObjectId { namespace: pod.id.namespace, name: Sym::default() };
    let budgets =
        cluster.budgets.range(first..).take_while(|(id, _)| id.namespace == pod.id.namespace);
    let overdrawn = budgets.filter_map(|(id, budget)| {
        budget
            .selector
            .as_ref()
            .filter(|selector| !selector.is_empty() && selector.matches(&pod.labels))?;
        if pod.labels.is_empty() || budget.disrupted_pods.contains(&pod.id.name) {
            return None;
        }
        let left = allowances.entry(*id).or_insert(budget.disruptions_allowed.into());
        *left -= 1;
        (*left < 0).then_some(*id)
    });
    overdrawn.collect()
}

/// The cheapest of some preemptions.
pub fn cheapest<'a>(
    options: impl Iterator<Item = &'a Preemption>,
    tie: TieBreak,
    own: &OwnCounts,
    state: &State,
) -> Option<Preemption> {
    let options = options.fold(Vec::<&Preemption>::new(), |mut best, option| {
        match best.first().map(|best| option.cost.cmp(&best.cost)) {
            Some(std::cmp::Ordering::Greater) => {}
            Some(std::cmp::Ordering::Less) => best = vec![option],
            _ => best.push(option),
        }
        best
    });
    options.into_iter().max_by_key(|option| own.preference(option.node, tie, state.world)).cloned()
}

/// What preempting on each node would cost, kept from one replica to the next.
#[derive(Default)]
pub struct Candidates {
    tried: FxHashMap<NodeId, Option<Preemption>>,
}

impl Candidates {
    pub fn forget(&mut self, node: NodeId) {
        self.tried.remove(&node);
    }

    /// For a pod that fits on no node as it is.
    pub fn best<'w>(
        &mut self,
        plan: &mut Plan<'w>,
        tie: TieBreak,
        own: &OwnCounts,
        state: &mut State<'w>,
    ) -> Option<Preemption> {
        let world = state.world;
        if !plan.profile.runs(Plugin::DefaultPreemption, Point::PostFilter)
            || plan.pod.priority() <= state.lowest_priority()
            || ineligibility(plan, state).is_some()
        {
            return None;
        }
        let mut nodes = plan.searched_nodes(state);
        plan.filters().for_each(|plugin| plan.restrict_by_node(plugin, &mut nodes, world));
        // Otherwise a placement changes the answer on other nodes than its own.
        let is_local = plan.volumes.is_none()
            && plan.neighbours.spread.is_empty()
            && plan.pod.spec.pod_affinity.required.is_empty()
            && plan.neighbours.tallies().all(|tally| tally.topology.per_node);
        if !is_local {
            self.tried.clear();
        }
        for node in nodes.ones() {
            self.tried.entry(node).or_insert_with(|| {
                plan.verdict(node, state)
                    .filter(|rejection| rejection.is_resolvable(&world.behaviour))?;
                try_node(plan, node, state).ok()
            });
        }
        cheapest(self.tried.values().flatten(), tie, own, state)
    }
}
