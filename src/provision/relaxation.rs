//! What a pod asks of a new node, and what it gives up when no group can provide that.

use std::cmp::Reverse;

use itertools::Itertools;

use super::daemons::tolerates;
use super::requirements::Requirements;
use crate::model::{NodeTerm, Pod, PodAffinity, PodTerm, SpreadConstraint, Taint, Weighted};

/// One form in which a pod is tried. Karpenter takes a preference as a requirement until it has to drop it.
#[derive(Clone)]
pub struct Relaxation<'p> {
    pub pod: &'p Pod,
    /// Only the first is tried.
    pub node_terms: Vec<&'p NodeTerm>,
    /// These three lists have the heaviest first.
    preferred_nodes: Vec<&'p NodeTerm>,
    pub preferred_company: Vec<&'p PodTerm>,
    pub preferred_apart: Vec<&'p PodTerm>,
    pub spread: Vec<&'p SpreadConstraint>,
    minds_soft_taints: bool,
}

impl<'p> Relaxation<'p> {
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

    /// Whether its term names nodes, or is empty, so that no new node can match it.
    pub fn is_tied_to_nodes(&self) -> bool {
        self.node_terms.first().is_some_and(|term| !term.fields.is_empty() || term.is_empty())
    }

    /// The first of these taints that keeps the pod away.
    pub fn untolerated<'t>(&self, taints: &'t [Taint]) -> Option<&'t Taint> {
        let mut minded = taints.iter().filter(|it| it.is_hard() || self.minds_soft_taints);
        minded.find(|taint| !tolerates(&self.pod.spec, taint))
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
