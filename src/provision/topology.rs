//! Spread, affinity and anti-affinity, for a node whose zone and other labels are still to be picked.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::relaxation::Relaxation;
use super::requirements::Requirements;
use crate::model::node_labels;
use crate::model::well_known::{HOSTNAME, ZONE};
use crate::model::{
    Labels, Pod, PodTerm, Requirement, SpreadConstraint, Sym, Taint, UndoState, ValueSet,
};
use crate::sim::{NodeId, Scheduler, World, term_selects};

/// One constraint of a pod, or a running pod's anti-affinity to it, with the pods that it counts.
pub struct Rule {
    pub key: Sym,
    kind: Kind,
    counts_itself: bool,
    /// Every domain that is known, empty ones too. New nodes are hostname domains that are not listed.
    counts: BTreeMap<Sym, i64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Spread { max_skew: i64, min_domains: usize, ignores_affinity: bool },
    Affinity,
    AntiAffinity,
}

/// What rules are counted from.
pub struct Surroundings<'a> {
    pub scheduler: &'a Scheduler<'a>,
    /// The pods that have been given new nodes, with the labels of those.
    pub planned: &'a [(&'a Arc<Pod>, u32, &'a Labels)],
    /// The values of a label that groups could launch, of those groups whose taints pass the test.
    pub offered: &'a dyn Fn(Sym, TaintTest) -> Vec<Sym>,
}

type TaintTest<'t> = &'t dyn Fn(&[Taint]) -> bool;

pub fn rules_for(relaxation: &Relaxation, around: &Surroundings) -> Vec<Rule> {
    let spec = &relaxation.pod.spec;
    let mut rules =
        relaxation.spread.iter().map(|it| Rule::of_spread(it, relaxation, around)).collect_vec();
    for term in
        spec.pod_affinity.required.iter().chain(relaxation.preferred_company.iter().copied())
    {
        rules.extend(Rule::of_term(Kind::Affinity, term, relaxation.pod, around));
    }
    for term in
        spec.pod_anti_affinity.required.iter().chain(relaxation.preferred_apart.iter().copied())
    {
        rules.extend(Rule::of_term(Kind::AntiAffinity, term, relaxation.pod, around));
    }
    rules.extend(Rule::of_others(relaxation.pod, around));
    rules
}

impl Rule {
    fn of_spread(
        constraint: &SpreadConstraint,
        relaxation: &Relaxation,
        around: &Surroundings,
    ) -> Self {
        let (pod, world) = (relaxation.pod, around.scheduler.world());
        let own_values = constraint.match_label_keys.iter();
        let own_values =
            own_values.filter_map(|key| Some(Requirement::equals(*key, pod.labels.get(*key)?)));
        let selector = constraint.selector.as_ref().map(|selector| selector.and(own_values));
        let term =
            PodTerm { topology_key: constraint.topology_key, selector, ..PodTerm::default() };
        let kind = Kind::Spread {
            max_skew: constraint.max_skew.into(),
            min_domains: constraint.min_domains.unwrap_or(1).max(0) as usize,
            ignores_affinity: constraint.ignore_node_affinity,
        };
        let passes_taints =
            |taints: &[Taint]| !constraint.honor_taints || tolerates_all(pod, taints);
        let mut selected = world.nodes.with_labels(&pod.spec.node_selector);
        if !relaxation.node_terms.is_empty() {
            selected &= world
                .nodes
                .matching_any(&relaxation.node_terms.iter().copied().cloned().collect_vec());
        }
        let is_counted = |node: NodeId| {
            around.scheduler.is_open(node)
                && (constraint.ignore_node_affinity || selected.contains(node))
                && passes_taints(&world.nodes.get(node).taints)
        };
        Self::counted(kind, &term, pod, around, &is_counted, &passes_taints)
    }

    /// Nothing where the pods to be joined are on nodes that are being replaced: they will move together.
    fn of_term(kind: Kind, term: &PodTerm, pod: &Pod, around: &Surroundings) -> Option<Self> {
        let nodes = &around.scheduler.world().nodes;
        let is_leaving = |node: NodeId| nodes.get(node).undo_state == UndoState::Retiring;
        if kind == Kind::Affinity && selected_by(term, pod, around).any(is_leaving) {
            return None;
        }
        let passes_taints = |taints: &[Taint]| tolerates_all(pod, taints);
        Some(Self::counted(kind, term, pod, around, &|_| true, &passes_taints))
    }

    fn counted(
        kind: Kind,
        term: &PodTerm,
        pod: &Pod,
        around: &Surroundings,
        is_counted: &dyn Fn(NodeId) -> bool,
        passes_taints: &dyn Fn(&[Taint]) -> bool,
    ) -> Self {
        let (world, key) = (around.scheduler.world(), node_labels::canonical(term.topology_key));
        let domains = world.nodes.label(term.topology_key);
        let mut on_nodes = vec![None; domains.values.len()];
        let domain_of = |node| domains.domain_of(node).filter(|_| is_counted(node));
        if key != *HOSTNAME {
            for domain in (0..world.nodes.count()).filter_map(domain_of) {
                on_nodes[domain as usize] = Some(0);
            }
        }
        for domain in selected_by(term, pod, around).filter_map(domain_of) {
            *on_nodes[domain as usize].get_or_insert(0) += 1;
        }
        let offered = (around.offered)(key, passes_taints).into_iter().map(|domain| (domain, 0));
        let on_nodes =
            domains.values.iter().zip(on_nodes).filter_map(|(name, count)| Some((*name, count?)));
        let counts_itself = selects(term, pod, pod, world);
        let mut rule = Self { key, kind, counts_itself, counts: offered.chain(on_nodes).collect() };
        for (other, count, labels) in around.planned {
            if let Some(domain) = labels.get(key).filter(|_| selects(term, pod, other, world)) {
                *rule.counts.entry(domain).or_default() += i64::from(*count);
            }
        }
        rule
    }

    /// A rule for each key by which other pods keep this one away.
    fn of_others(pod: &Pod, around: &Surroundings) -> Vec<Self> {
        let world = around.scheduler.world();
        let running = around.scheduler.pods_with_terms_about(pod).into_iter();
        let running = running.map(|(other, node)| (other, &world.nodes.get(node).labels));
        let planned = around.planned.iter().map(|(other, _, labels)| (&***other, *labels));
        let mut taken = BTreeMap::<Sym, Vec<Sym>>::new();
        for (other, labels) in running.chain(planned).filter(|(other, _)| !other.is_terminating()) {
            let terms = other.spec.pod_anti_affinity.required.iter();
            for term in terms.filter(|term| selects(term, other, pod, world)) {
                let domains = taken.entry(node_labels::canonical(term.topology_key)).or_default();
                domains.extend(labels.get(term.topology_key));
            }
        }
        let rules = taken.into_iter().map(|(key, domains)| {
            let offered = (around.offered)(key, &|_| true).into_iter().map(|domain| (domain, 0));
            let counts = offered.chain(domains.into_iter().map(|domain| (domain, 1))).collect();
            Self { key, kind: Kind::AntiAffinity, counts_itself: false, counts }
        });
        rules.collect()
    }

    /// Counts a pod like the rule's own on a node with these labels.
    pub fn record(&mut self, labels: &Labels) {
        if let Some(domain) = labels.get(self.key).filter(|_| self.counts_itself) {
            *self.counts.entry(domain).or_default() += 1;
        }
    }

    /// Whether the pod may join a node whose labels are settled.
    pub fn allows(&self, labels: &Labels, required: &Requirements) -> bool {
        let Some(domain) = labels.get(self.key) else { return self.kind == Kind::AntiAffinity };
        !self.choices(&ValueSet::of([domain]), required, &[domain]).is_empty()
    }

    /// The sets of domains that a node may be narrowed to, the best first. `possible` is what the node could
    /// be so far, and `more` are domains that count as known.
    pub fn choices(
        &self,
        possible: &ValueSet,
        required: &Requirements,
        more: &[Sym],
    ) -> Vec<ValueSet> {
        let unlisted = more.iter().filter(|it| !self.counts.contains_key(it)).map(|it| (*it, 0));
        let known = self.counts.iter().map(|(domain, count)| (*domain, *count)).chain(unlisted);
        let suits_pod = |domain: Sym| required.get(self.key).is_none_or(|it| it.contains(domain));
        let count_in =
            |domain: Sym| self.counts.get(&domain).copied().or(more.contains(&domain).then_some(0));
        let candidates = match possible.listed() {
            Some(listed) => {
                listed.iter().filter_map(|it| Some((*it, count_in(*it)?))).collect_vec()
            }
            None => known.clone().filter(|(domain, _)| possible.contains(*domain)).collect_vec(),
        };
        let those = |test: fn(i64) -> bool| {
            let domains =
                candidates.iter().filter(|(_, count)| test(*count)).map(|(domain, _)| *domain);
            Vec::from_iter(Some(ValueSet::of(domains)).filter(|it| !it.is_empty()))
        };
        match self.kind {
            Kind::Spread { max_skew, min_domains, ignores_affinity } => {
                // The scheduler counts the domains that the pod cannot use, if it is told to.
                let rivals = known
                    .filter(|(it, _)| ignores_affinity || suits_pod(*it))
                    .map(|(_, count)| count);
                let is_open_ended = self.key == *HOSTNAME || rivals.clone().count() < min_domains;
                let fewest = if is_open_ended { 0 } else { rivals.min().unwrap_or(0) };
                let keeps_skew =
                    |count: i64| count + i64::from(self.counts_itself) - fewest <= max_skew;
                let emptiest =
                    candidates.iter().filter(|it| keeps_skew(it.1)).min_set_by_key(|it| it.1);
                emptiest.into_iter().map(|(domain, _)| ValueSet::of([*domain])).collect()
            }
            Kind::AntiAffinity => those(|count| count == 0),
            Kind::Affinity => {
                let is_first =
                    !known.into_iter().any(|(domain, count)| count > 0 && suits_pod(domain));
                if is_first && self.counts_itself {
                    those(|_| true)
                } else {
                    those(|count| count > 0)
                }
            }
        }
    }

    /// As `choices`, where a domain without nodes counts only once the new node is in it.
    pub fn choices_one_by_one(&self, domains: &[Sym], required: &Requirements) -> Vec<ValueSet> {
        let emptiest_first = domains.iter().sorted_by_key(|it| self.counts.get(it).unwrap_or(&0));
        emptiest_first.flat_map(|it| self.choices(&ValueSet::of([*it]), required, &[*it])).collect()
    }

    /// Why there is no choice, to follow a group's name.
    pub fn obstacle(&self) -> String {
        let domain = match self.key {
            key if key == *ZONE => "zone",
            key if key == *HOSTNAME => "node",
            key => key.as_str(),
        };
        match self.kind {
            Kind::Spread { min_domains, .. }
                if self.counts.len() < min_domains && self.key != *HOSTNAME =>
            {
                let known = self.counts.len();
                format!(
                    "cannot keep its spread by {domain}: minDomains is {min_domains}, and there are {known}"
                )
            }
            Kind::Spread { max_skew, .. } => {
                format!("has no {domain} that keeps its spread within maxSkew {max_skew}")
            }
            Kind::Affinity => {
                format!("can launch in no {domain} that has a pod of its pod affinity")
            }
            Kind::AntiAffinity => format!("has no {domain} that anti-affinity leaves free"),
        }
    }
}

fn selects(term: &PodTerm, owner: &Pod, other: &Pod, world: &World) -> bool {
    term_selects(term, owner.id.namespace, other.id.namespace, &other.labels, world)
}

/// The node of each running pod that the term selects.
fn selected_by(term: &PodTerm, owner: &Pod, around: &Surroundings) -> std::vec::IntoIter<NodeId> {
    let Some(selector) = &term.selector else { return Vec::new().into_iter() };
    let is_local = term.namespaces.is_empty() && term.namespace_selector.is_none();
    let pods = around.scheduler.pods_matching(selector, is_local.then_some(owner.id.namespace));
    let world = around.scheduler.world();
    let pods = pods
        .into_iter()
        .filter(|(pod, _)| !pod.is_terminating() && selects(term, owner, pod, world));
    pods.map(|(_, node)| node).collect_vec().into_iter()
}

fn tolerates_all(pod: &Pod, taints: &[Taint]) -> bool {
    taints.iter().all(|taint| super::daemons::tolerates(&pod.spec, taint))
}
