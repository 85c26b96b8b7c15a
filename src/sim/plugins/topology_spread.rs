//! PodTopologySpread: hard constraints filter, soft ones score, and pods with neither get the defaults.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::MAX_SCORE;
use crate::admit::pod::IncomingPod;
use crate::model::profile::Args;
use crate::model::well_known::{HOSTNAME, ZONE};
use crate::model::{Pod, Requirement, Selector, SpreadConstraint, Sym, WhenUnsatisfiable};
use crate::sim::filter::{Filter, Scope, nodes_with_lower};
use crate::sim::rejection::Reasons;
use crate::sim::state::State;
use crate::sim::topology::{DomainCounts, Topology};
use crate::sim::{NodeId, NodeSet, NodeTable, Reason, World};

/// The constraints that apply to a pod, each with its final selector.
pub struct Constraints {
    pub list: Vec<SpreadConstraint>,
    /// The system defaults tolerate nodes that lack a key; all other constraints do not.
    system_defaults: bool,
}

/// The nodes that a constraint's policies can leave out.
#[derive(Clone, Copy)]
pub struct Policies<'a> {
    pub matching_affinity: &'a NodeSet,
    pub fenced_by_taints: &'a NodeSet,
}

impl Constraints {
    pub fn of(incoming: &IncomingPod, args: &Args, world: &World) -> Self {
        let pod = &incoming.pod;
        if !pod.spec.spread.is_empty() {
            let list = pod.spec.spread.iter().map(|constraint| {
                let keys = constraint.match_label_keys.iter();
                let own =
                    keys.filter_map(|&key| Some(Requirement::equals(key, pod.labels.get(key)?)));
                SpreadConstraint {
                    selector: constraint.selector.as_ref().map(|s| s.and(own)),
                    ..constraint.clone()
                }
            });
            return Self { list: list.collect(), system_defaults: false };
        }
        let selector = default_selector(incoming, world);
        let mut list = args.default_constraints.clone().unwrap_or_else(system_defaults);
        list.retain(|_| !selector.is_empty());
        list.iter_mut().for_each(|constraint| constraint.selector = Some(selector.clone()));
        Self { list, system_defaults: args.default_constraints.is_none() }
    }

    fn those(&self, hard: bool) -> impl Iterator<Item = &SpreadConstraint> {
        self.list.iter().filter(move |constraint| constraint.is_hard() == hard)
    }

    /// The nodes that have the key of every hard constraint, or of every soft one.
    pub fn with_every_key(&self, hard: bool, among: &NodeSet, nodes: &NodeTable) -> NodeSet {
        self.those(hard).fold(among.clone(), |set, constraint| {
            &set & &nodes.label(constraint.topology_key).present
        })
    }
}

fn system_defaults() -> Vec<SpreadConstraint> {
    let soft = |(topology_key, max_skew)| SpreadConstraint {
        topology_key,
        max_skew,
        when_unsatisfiable: WhenUnsatisfiable::ScheduleAnyway,
        ..SpreadConstraint::default()
    };
    [(*HOSTNAME, 3), (*ZONE, 5)].map(soft).into()
}

fn default_selector(incoming: &IncomingPod, world: &World) -> Selector {
    let from_services = world
        .services_of(&incoming.pod)
        .flat_map(|labels| labels.iter())
        .map(|(key, value)| Requirement::equals(key, value));
    let from_controller =
        incoming.controller_selector.iter().flat_map(|selector| selector.requirements()).cloned();
    from_services.chain(from_controller).collect()
}

/// What hard and soft constraints share: which pods count, and on which nodes.
struct Counter {
    namespace: Sym,
    selector: Option<Selector>,
    included: NodeSet,
}

impl Counter {
    fn new(
        constraint: &SpreadConstraint,
        pod: &Pod,
        mut included: NodeSet,
        policies: Policies,
    ) -> Self {
        if !constraint.ignore_node_affinity {
            included.intersect_with(policies.matching_affinity);
        }
        if constraint.honor_taints {
            included.difference_with(policies.fenced_by_taints);
        }
        Self { namespace: pod.id.namespace, selector: constraint.selector.clone(), included }
    }

    fn selects(&self, pod: &Pod) -> bool {
        pod.id.namespace == self.namespace
            && self.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels))
    }

    /// A fresh count leaves out terminating pods, and finds nobody with an empty selector.
    fn counts(&self, pod: &Pod) -> bool {
        !pod.is_terminating()
            && self.selects(pod)
            && self.selector.as_ref().is_some_and(|selector| !selector.is_empty())
    }

    /// The node of each pod that counts.
    fn counted_nodes(&self, state: &State) -> Vec<NodeId> {
        let Some(selector) = self.selector.as_ref().filter(|selector| !selector.is_empty()) else {
            return Vec::new();
        };
        let mut nodes = Vec::new();
        for cohort in
            state.cohorts(|index, found| index.selectable(selector, Some(self.namespace), found))
        {
            if self.counts(cohort.pod) {
                nodes.extend(cohort.nodes());
            }
        }
        nodes
    }
}

/// The filter: every hard constraint, in the order written.
pub struct Spread<'w> {
    pub constraints: Vec<Hard<'w>>,
}

impl<'w> Spread<'w> {
    pub fn new(
        constraints: &Constraints,
        pod: &Pod,
        policies: Policies,
        state: &State<'w>,
    ) -> Option<Self> {
        let constraints = Hard::all(constraints, pod, policies, state);
        (!constraints.is_empty()).then_some(Self { constraints })
    }
}

impl<'w> Filter<'w> for Spread<'w> {
    fn scope(&self) -> Scope {
        Scope::TopologyDomain
    }

    fn reasons(&self, node: NodeId, _: &State) -> Reasons {
        self.constraints.iter().find_map(|hard| hard.reason(node)).into_iter().collect()
    }

    fn admits(&self, node: NodeId, _: &State) -> bool {
        self.constraints.iter().all(|hard| hard.reason(node).is_none())
    }

    fn swayed_by_evictions(&self, pod: &Pod, state: &State) -> Option<NodeSet> {
        Some(nodes_with_lower(pod, state, |index, found| {
            for selector in self.constraints.iter().flat_map(|hard| &hard.counter.selector) {
                index.selectable(selector, Some(pod.id.namespace), found);
            }
        }))
    }

    fn tallies(&self) -> Vec<&DomainCounts<'w>> {
        self.constraints.iter().map(|hard| &hard.tally).collect()
    }

    /// Nomination and preemption move the count for any selected pod, even one that was never counted.
    fn count_trial(&mut self, _: &Pod, other: &Pod, node: NodeId, sign: i64, _: &World) {
        let selecting = self.constraints.iter_mut().filter(|hard| hard.counter.selects(other));
        selecting.for_each(|hard| hard.add(node, sign));
    }

    fn count_placed(&mut self, pod: &Pod, node: NodeId, _: &World) {
        let counting = self.constraints.iter_mut().filter(|hard| hard.counter.counts(pod));
        counting.for_each(|hard| hard.add(node, 1));
    }
}

pub struct Hard<'w> {
    counter: Counter,
    pub tally: DomainCounts<'w>,
    /// How many domains hold each count, so that the lowest is at hand.
    histogram: BTreeMap<i64, usize>,
    too_few_domains: bool,
    matches_itself: bool,
    max_skew: i64,
}

impl<'w> Hard<'w> {
    fn all(
        constraints: &Constraints,
        pod: &Pod,
        policies: Policies,
        state: &State<'w>,
    ) -> Vec<Self> {
        let nodes = &state.world.nodes;
        let compile = |constraint: &SpreadConstraint| {
            let counter = Counter::new(
                constraint,
                pod,
                constraints.with_every_key(true, &state.open, nodes),
                policies,
            );
            let topology = nodes.label(constraint.topology_key);
            let domains = match topology.per_node {
                true => counter.included.count_ones(..),
                false => topology.domains_among(&counter.included).count(),
            };
            let counted = counter.counted_nodes(state);
            let mut hard = Self {
                tally: DomainCounts::new(constraint.topology_key, topology),
                histogram: [(0, domains)].into(),
                too_few_domains: (domains as i64) < constraint.min_domains.unwrap_or(1).into(),
                matches_itself: counter.selects(pod),
                max_skew: constraint.max_skew.into(),
                counter,
            };
            counted.into_iter().for_each(|node| hard.add(node, 1));
            hard
        };
        constraints.those(true).map(compile).collect()
    }

    fn add(&mut self, node: NodeId, sign: i64) {
        let Some(before) = self.tally.at(node).filter(|_| self.counter.included.contains(node))
        else {
            return;
        };
        self.tally.add(node, sign);
        *self.histogram.entry(before + sign).or_default() += 1;
        if let Some(domains) = self.histogram.get_mut(&before) {
            *domains -= 1;
            if *domains == 0 {
                self.histogram.remove(&before);
            }
        }
    }

    fn reason(&self, node: NodeId) -> Option<Reason> {
        let (key, max_skew) = (self.tally.key, self.max_skew);
        let Some(count) = self.tally.at(node) else { return Some(Reason::SpreadKeyMissing(key)) };
        let fewest =
            self.histogram.keys().next().copied().filter(|_| !self.too_few_domains).unwrap_or(0);
        (count + i64::from(self.matches_itself) - fewest > max_skew).then_some(Reason::Skew {
            key,
            count,
            fewest,
            max_skew,
        })
    }

    /// The count in each domain that takes part, by label value.
    pub fn counts(&self) -> BTreeMap<Sym, i64> {
        let topology = self.tally.topology;
        let domains = topology.domains_among(&self.counter.included);
        domains
            .map(|domain| (topology.values[domain as usize], self.tally.in_domain(domain)))
            .collect()
    }
}

pub struct Soft<'w> {
    constraints: Vec<SoftConstraint<'w>>,
    /// The nodes that get a score; the others get 0.
    pub scored: NodeSet,
}

struct SoftConstraint<'w> {
    counter: Counter,
    label: &'w Topology,
    /// For the hostname key the scheduler counts each node's own pods, whatever its label says.
    by_node: bool,
    tally: DomainCounts<'w>,
    /// To the scheduler a missing label and an empty one are the same domain.
    blank: u32,
    max_skew: i32,
}

impl<'w> Soft<'w> {
    pub fn new(
        constraints: &Constraints,
        pod: &Pod,
        policies: Policies,
        state: &State<'w>,
    ) -> Option<Self> {
        let nodes = &state.world.nodes;
        constraints.those(false).next()?;
        let scored = if constraints.system_defaults {
            (*state.open).clone()
        } else {
            constraints.with_every_key(false, &state.open, nodes)
        };
        let compile = |constraint: &SpreadConstraint| {
            let (key, label) = (constraint.topology_key, nodes.label(constraint.topology_key));
            let mut soft = SoftConstraint {
                counter: Counter::new(constraint, pod, scored.clone(), policies),
                label,
                by_node: key == *HOSTNAME,
                tally: DomainCounts::new(key, if key == *HOSTNAME { &nodes.names } else { label }),
                blank: label.domain_named(Sym::default()).unwrap_or(u32::MAX),
                max_skew: constraint.max_skew,
            };
            soft.counter.counted_nodes(state).into_iter().for_each(|node| soft.add(node));
            soft
        };
        Some(Self { constraints: constraints.those(false).map(compile).collect(), scored })
    }

    pub fn count_placed(&mut self, pod: &Pod, node: NodeId) {
        for constraint in
            self.constraints.iter_mut().filter(|constraint| constraint.counter.counts(pod))
        {
            constraint.add(node);
        }
    }

    pub fn tallies(&self) -> impl Iterator<Item = &DomainCounts<'w>> {
        self.constraints.iter().map(|constraint| &constraint.tally)
    }

    pub fn labelled(&self) -> impl Iterator<Item = &NodeSet> {
        self.constraints.iter().map(|constraint| &constraint.label.present)
    }

    /// Scores each of `feasible`: a node, with the number of feasible nodes that it stands for.
    pub fn score(&self, feasible: &[(NodeId, usize)], scores: &mut Vec<i64>) {
        let scored = || feasible.iter().filter(|(node, _)| self.scored.contains(*node));
        let weights: SmallVec<[f64; 2]> = self
            .constraints
            .iter()
            .map(|constraint| ((constraint.domains_among(scored()) + 2) as f64).ln())
            .collect();
        let raw = |node: NodeId| {
            let labelled = self
                .constraints
                .iter()
                .zip(&weights)
                .filter(|(c, _)| c.label.domain_of(node).is_some());
            let terms = labelled.map(|(c, weight)| {
                c.tally.at(node).unwrap_or(0) as f64 * weight + f64::from(c.max_skew - 1)
            });
            terms.fold(0.0, |sum, term| sum + term).round() as i64
        };
        const IGNORED: i64 = -1;
        scores.extend(
            feasible
                .iter()
                .map(|&(node, _)| if self.scored.contains(node) { raw(node) } else { IGNORED }),
        );
        let counted = || scores.iter().copied().filter(|score| *score != IGNORED);
        let (min, max) = (counted().min().unwrap_or(0), counted().max().unwrap_or(0));
        for score in scores {
            *score = match *score {
                IGNORED => 0,
                _ if max == 0 => MAX_SCORE,
                raw => MAX_SCORE * (max + min - raw) / max,
            };
        }
    }
}

impl SoftConstraint<'_> {
    fn add(&mut self, node: NodeId) {
        if self.by_node {
            self.tally.add(node, 1);
        } else if let Some(domain) =
            self.label.domain_of(node).or(Some(self.blank).filter(|blank| *blank != u32::MAX))
            && self.counter.included.contains(node)
        {
            self.tally.add_to_domain(domain, 1);
        }
    }

    fn domains_among<'a>(&self, feasible: impl Iterator<Item = &'a (NodeId, usize)>) -> usize {
        if self.by_node {
            return feasible.map(|(_, nodes)| nodes).sum();
        }
        let mut domains = SmallVec::<[u32; 32]>::new();
        let mut alone = 0;
        for &(node, nodes) in feasible {
            match self.label.domain_of(node) {
                Some(_) if self.label.per_node => alone += nodes,
                domain => domains.push(domain.unwrap_or(self.blank)),
            }
        }
        domains.sort_unstable();
        domains.dedup();
        alone + domains.len()
    }
}
