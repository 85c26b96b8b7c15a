//! What a pod asks of a new node, and what it gives up when no group can provide that.

use std::cmp::Reverse;

use itertools::Itertools;

use super::requirements::Requirements;
use crate::model::node_labels::{self, CAPACITY_TYPE, CAPACITY_TYPES, NODE_POOL};
use crate::model::well_known::HOSTNAME;
use crate::model::{
    NodeTerm, Operator, Pod, PodAffinity, PodTerm, Selector, SpreadConstraint, Weighted,
};

/// Karpenter takes a preference as a requirement until it has to drop it.
#[derive(Clone)]
pub struct Wishes<'p> {
    pub pod: &'p Pod,
    /// Only the first is tried.
    pub node_terms: Vec<&'p NodeTerm>,
    /// These three lists have the heaviest first.
    preferred_nodes: Vec<&'p NodeTerm>,
    pub preferred_company: Vec<&'p PodTerm>,
    pub preferred_apart: Vec<&'p PodTerm>,
    pub spread: Vec<&'p SpreadConstraint>,
    pub minds_soft_taints: bool,
}

impl<'p> Wishes<'p> {
    /// What Karpenter tries, in order. Each gives up one thing more than the one before.
    pub fn for_karpenter(pod: &'p Pod) -> Vec<Self> {
        let heaviest_first =
            |affinity: &'p PodAffinity| by_weight(affinity.preferred.iter().collect());
        let all = Self {
            pod,
            node_terms: pod.spec.required_node_terms_as_written(),
            preferred_nodes: by_weight(pod.spec.preferred_node_terms_as_written()),
            preferred_company: heaviest_first(&pod.spec.pod_affinity),
            preferred_apart: heaviest_first(&pod.spec.pod_anti_affinity),
            spread: pod.spec.spread.iter().collect(),
            minds_soft_taints: true,
        };
        std::iter::successors(Some(all), Self::relaxed).collect()
    }

    /// What the scheduler's filters ask: any one term, and no preference.
    pub fn for_filters(pod: &'p Pod) -> Vec<Self> {
        let with = |node_terms| Self {
            pod,
            node_terms,
            preferred_nodes: Vec::new(),
            preferred_company: Vec::new(),
            preferred_apart: Vec::new(),
            spread: pod.spec.spread.iter().filter(|it| it.is_hard()).collect(),
            minds_soft_taints: false,
        };
        let Some(terms) = &pod.spec.node_affinity.required else { return vec![with(Vec::new())] };
        let rotations =
            (0..terms.len()).map(|at| terms[at..].iter().chain(&terms[..at]).collect_vec());
        rotations.map(with).collect()
    }

    fn relaxed(&self) -> Option<Self> {
        let mut next = self.clone();
        if next.node_terms.len() > 1 {
            next.node_terms.remove(0);
        } else if !next.preferred_company.is_empty() {
            next.preferred_company.remove(0);
        } else if !next.preferred_apart.is_empty() {
            next.preferred_apart.remove(0);
        } else if !next.preferred_nodes.is_empty() {
            next.preferred_nodes.remove(0);
        } else if let Some(soft) = next.spread.iter().position(|it| !it.is_hard()) {
            next.spread.swap_remove(soft);
        } else if next.minds_soft_taints {
            next.minds_soft_taints = false;
        } else {
            return None;
        }
        Some(next)
    }

    /// The nodeSelector and the first required term.
    pub fn required(&self) -> Requirements {
        let first = self.node_terms.first().into_iter();
        let tests = first.flat_map(|term| term.labels.requirements());
        Requirements::of_labels(&self.pod.spec.node_selector).and(tests)
    }

    /// With the heaviest preferred term too.
    pub fn wanted(&self) -> Requirements {
        let heaviest = self.preferred_nodes.first().into_iter();
        self.required().and(heaviest.flat_map(|term| term.labels.requirements()))
    }
}

fn by_weight<T>(terms: Vec<&Weighted<T>>) -> Vec<&T> {
    terms.into_iter().sorted_by_key(|it| Reverse(it.weight)).map(|it| &it.term).collect()
}

/// Why Karpenter does not even try its NodePools.
pub fn why_karpenter_ignores(pod: &Pod) -> Option<String> {
    let spec = &pod.spec;
    if !spec.resource_claims.is_empty() {
        return Some("Karpenter launches nothing for a pod with resource claims".to_owned());
    }
    let terms = spec.node_affinity.required.iter().flatten();
    if terms.clone().any(|term| !term.fields.is_empty()) {
        return Some("Karpenter ignores a pod that selects nodes by name".to_owned());
    }
    let selector = Selector::from_labels(&spec.node_selector);
    let tests = terms.flat_map(|term| term.labels.requirements());
    for test in selector.requirements().iter().chain(tests) {
        let key = node_labels::canonical(test.key);
        let domain = key.split_once('/').map_or("", |(domain, _)| domain);
        let is_reserved =
            ["karpenter.sh", "karpenter.k8s.aws", "karpenter.azure.com"].iter().any(|it| {
                domain.strip_suffix(it).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
            });
        let is_known = key == *NODE_POOL || node_labels::is_picked_by_karpenter(key);
        let names_no_capacity_type = key == *CAPACITY_TYPE
            && test.operator == Operator::In
            && !test.values.iter().any(|it| CAPACITY_TYPES.contains(&it.as_str()));
        if key == *HOSTNAME || (is_reserved && !is_known) || names_no_capacity_type {
            return Some(format!("Karpenter ignores a pod that selects {test}"));
        }
    }
    let wanted = Wishes::for_karpenter(pod)[0].wanted();
    let shuns_karpenter = wanted.get(*NODE_POOL).is_some_and(|pools| pools.is_empty());
    shuns_karpenter
        .then(|| "Karpenter ignores a pod that asks for a node of no NodePool".to_owned())
}
