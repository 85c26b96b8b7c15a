//! InterPodAffinity: the pod's own terms about other pods, and other pods' terms about it.

use smallvec::SmallVec;

use super::MAX_SCORE;
use crate::model::profile::Args;
use crate::model::well_known::NAMESPACE_NAME;
use crate::model::{Labels, Pod, PodTerm, Sym};
use crate::sim::filter::{Filter, Scope, nodes_with_lower};
use crate::sim::pod_index::{CohortId, PodIndex, only_namespace};
use crate::sim::rejection::Reasons;
use crate::sim::state::State;
use crate::sim::topology::DomainCounts;
use crate::sim::{NodeId, NodeSet, Reason, World};

/// Whether a term of a pod in `owners` namespace selects a pod with these labels in `namespace`.
pub fn term_selects(
    term: &PodTerm,
    owners: Sym,
    namespace: Sym,
    labels: &Labels,
    world: &World,
) -> bool {
    let in_scope = || match &term.namespace_selector {
        _ if term.namespaces.contains(&namespace) => true,
        None => term.namespaces.is_empty() && namespace == owners,
        Some(selector) => match world.cluster.namespaces.get(&namespace) {
            Some(labels) => selector.matches(labels),
            None => selector.matches(&[(*NAMESPACE_NAME, namespace)].into_iter().collect()),
        },
    };
    term.selector.as_ref().is_some_and(|selector| selector.matches(labels)) && in_scope()
}

pub fn bound_term_selects(term: &PodTerm, owner: &Pod, incoming: &Pod, world: &World) -> bool {
    term_selects(term, owner.id.namespace, incoming.id.namespace, &incoming.labels, world)
}

/// As `term_selects`, with the fault that some versions have for an incoming pod's terms.
pub fn own_term_selects(term: &PodTerm, incoming: &Pod, other: &Pod, world: &World) -> bool {
    let every_namespace = world.behaviour.negative_namespace_selector_matches_all
        && term
            .namespace_selector
            .as_ref()
            .is_some_and(|selector| selector.matches(&Labels::default()));
    if every_namespace {
        return term.selector.as_ref().is_some_and(|selector| selector.matches(&other.labels));
    }
    term_selects(term, incoming.id.namespace, other.id.namespace, &other.labels, world)
}

/// Lists the cohorts that `terms` could select, and those whose own terms could select `pod`.
fn related<'a>(
    pod: &Pod,
    terms: impl Iterator<Item = &'a PodTerm>,
    index: &PodIndex,
    found: &mut Vec<CohortId>,
) {
    for term in terms {
        if let Some(selector) = &term.selector {
            index.selectable(selector, only_namespace(term, pod.id.namespace), found);
        }
    }
    index.with_terms_about(pod, found);
}

/// A tally for each topology key in use.
#[derive(Default)]
struct Tallies<'w>(SmallVec<[DomainCounts<'w>; 1]>);

impl<'w> Tallies<'w> {
    /// Makes the tallies up front, so that nodes are grouped by every key that a later replica adds to.
    fn for_terms<'a>(terms: impl Iterator<Item = &'a PodTerm>, world: &'w World) -> Self {
        let mut tallies = Self::default();
        terms.for_each(|term| tallies.add(term, std::iter::empty(), 0, world));
        tallies
    }

    fn add(
        &mut self,
        term: &PodTerm,
        nodes: impl Iterator<Item = NodeId>,
        amount: i64,
        world: &'w World,
    ) {
        let key = term.topology_key;
        let index = self.0.iter().position(|tally| tally.key == key).unwrap_or_else(|| {
            self.0.push(DomainCounts::new(key, world.nodes.label(key)));
            self.0.len() - 1
        });
        nodes.for_each(|node| self.0[index].add(node, amount));
    }

    fn occupied_key(&self, node: NodeId) -> Option<Sym> {
        self.0
            .iter()
            .find(|tally| tally.at(node).is_some_and(|count| count > 0))
            .map(|tally| tally.key)
    }

    fn is_zero(&self) -> bool {
        self.0.iter().all(DomainCounts::is_zero)
    }
}

pub struct Required<'w> {
    /// Pods that match all the pod's affinity terms.
    wanted: Tallies<'w>,
    shunned: Tallies<'w>,
    /// Pods whose anti-affinity matches this one.
    hostile: Tallies<'w>,
    matches_itself: bool,
}

impl<'w> Required<'w> {
    /// `None` where the plugin skips the pod.
    pub fn new(pod: &Pod, state: &State<'w>) -> Option<Self> {
        let world = state.world;
        let (affinity, anti) =
            (&pod.spec.pod_affinity.required, &pod.spec.pod_anti_affinity.required);
        let mut required = Self {
            wanted: Tallies::for_terms(affinity.iter(), world),
            shunned: Tallies::for_terms(anti.iter(), world),
            hostile: Tallies::for_terms(anti.iter(), world),
            matches_itself: affinity.iter().all(|term| own_term_selects(term, pod, pod, world)),
        };
        for cohort in state.cohorts(|index, found| Self::concern(pod, index, found)) {
            required.count(pod, cohort.pod, cohort.nodes(), 1, world);
        }
        (!affinity.is_empty() || !anti.is_empty() || !required.hostile.is_zero())
            .then_some(required)
    }

    /// A pod that is wanted matches every affinity term, so the first finds them all.
    fn concern(pod: &Pod, index: &PodIndex, found: &mut Vec<CohortId>) {
        let affinity = pod.spec.pod_affinity.required.iter().take(1);
        related(pod, affinity.chain(&pod.spec.pod_anti_affinity.required), index, found);
    }

    fn count(
        &mut self,
        pod: &Pod,
        other: &Pod,
        nodes: impl Iterator<Item = NodeId> + Clone,
        sign: i64,
        world: &'w World,
    ) {
        let affinity = &pod.spec.pod_affinity.required;
        if affinity.iter().all(|term| own_term_selects(term, pod, other, world)) {
            affinity.iter().for_each(|term| self.wanted.add(term, nodes.clone(), sign, world));
        }
        for term in pod
            .spec
            .pod_anti_affinity
            .required
            .iter()
            .filter(|term| own_term_selects(term, pod, other, world))
        {
            self.shunned.add(term, nodes.clone(), sign, world);
        }
        for term in other
            .spec
            .pod_anti_affinity
            .required
            .iter()
            .filter(|term| bound_term_selects(term, other, pod, world))
        {
            self.hostile.add(term, nodes.clone(), sign, world);
        }
    }

    fn reason(&self, node: NodeId) -> Option<Reason> {
        // The first pod of a group that wants only its own kind may go wherever the keys exist.
        let is_first = self.matches_itself && self.wanted.is_zero();
        let unmet = self
            .wanted
            .0
            .iter()
            .find(|tally| tally.at(node).is_none_or(|count| count <= 0 && !is_first));
        (unmet.map(|tally| Reason::PodAffinity { key: tally.key }))
            .or_else(|| self.shunned.occupied_key(node).map(|key| Reason::PodAntiAffinity { key }))
            .or_else(|| {
                self.hostile.occupied_key(node).map(|key| Reason::ExistingAntiAffinity { key })
            })
    }
}

impl<'w> Filter<'w> for Required<'w> {
    fn scope(&self) -> Scope {
        Scope::TopologyDomain
    }

    fn reasons(&self, node: NodeId, _: &State) -> Reasons {
        self.reason(node).into_iter().collect()
    }

    fn admits(&self, node: NodeId, _: &State) -> bool {
        self.reason(node).is_none()
    }

    fn swayed_by_evictions(&self, pod: &Pod, state: &State) -> Option<NodeSet> {
        Some(nodes_with_lower(pod, state, |index, found| Self::concern(pod, index, found)))
    }

    fn tallies(&self) -> Vec<&DomainCounts<'w>> {
        self.wanted.0.iter().chain(&self.shunned.0).chain(&self.hostile.0).collect()
    }

    fn count_trial(&mut self, pod: &Pod, other: &Pod, node: NodeId, sign: i64, world: &'w World) {
        self.count(pod, other, std::iter::once(node), sign, world);
    }
}

pub struct Preferred<'w> {
    weights: Tallies<'w>,
    hard_weight: i64,
}

impl<'w> Preferred<'w> {
    /// `None` where no placement can ever make the score differ from zero.
    pub fn new(pod: &Pod, args: &Args, state: &State<'w>) -> Option<Self> {
        let (world, spec) = (state.world, &pod.spec);
        let wishes = || {
            spec.pod_affinity
                .preferred
                .iter()
                .chain(&spec.pod_anti_affinity.preferred)
                .map(|wish| &wish.term)
        };
        if args.ignore_preferred_terms_of_existing_pods && wishes().next().is_none() {
            return None;
        }
        let weights = Tallies::for_terms(wishes().chain(&spec.pod_affinity.required), world);
        let mut preferred = Self { weights, hard_weight: args.hard_pod_affinity_weight.into() };
        for cohort in state.cohorts(|index, found| related(pod, wishes(), index, found)) {
            preferred.count(pod, cohort.pod, cohort.nodes(), 1, world);
        }
        (!preferred.weights.0.is_empty()).then_some(preferred)
    }

    pub fn count(
        &mut self,
        pod: &Pod,
        other: &Pod,
        nodes: impl Iterator<Item = NodeId> + Clone,
        sign: i64,
        world: &'w World,
    ) {
        let own =
            weighted_terms(pod, 0).filter(|(term, _)| own_term_selects(term, pod, other, world));
        let theirs = weighted_terms(other, self.hard_weight)
            .filter(|(term, _)| bound_term_selects(term, other, pod, world));
        for (term, weight) in own.chain(theirs) {
            self.weights.add(term, nodes.clone(), sign * weight, world);
        }
    }

    pub fn tallies(&self) -> impl Iterator<Item = &DomainCounts<'w>> {
        self.weights.0.iter()
    }

    pub fn score(&self, feasible: &[(NodeId, usize)], scores: &mut Vec<i64>) {
        scores.extend(
            feasible
                .iter()
                .map(|(node, _)| self.tallies().filter_map(|tally| tally.at(*node)).sum::<i64>()),
        );
        let (min, max) =
            (scores.iter().copied().min().unwrap_or(0), scores.iter().copied().max().unwrap_or(0));
        for score in scores {
            *score = if max == min {
                0
            } else {
                (MAX_SCORE as f64 * ((*score - min) as f64 / (max - min) as f64)) as i64
            };
        }
    }
}

/// The terms of a pod that score, negative for anti-affinity. Required affinity weighs `hard_weight`.
fn weighted_terms(pod: &Pod, hard_weight: i64) -> impl Iterator<Item = (&PodTerm, i64)> {
    let spec = &pod.spec;
    let required = spec
        .pod_affinity
        .required
        .iter()
        .filter(move |_| hard_weight > 0)
        .map(move |term| (term, hard_weight));
    let toward =
        spec.pod_affinity.preferred.iter().map(|wish| (&wish.term, i64::from(wish.weight)));
    let away =
        spec.pod_anti_affinity.preferred.iter().map(|wish| (&wish.term, -i64::from(wish.weight)));
    required.chain(toward).chain(away)
}
