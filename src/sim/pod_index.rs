//! The pods on nodes, indexed so that a selector visits only the pods that it could match.
//!
//! Pods that no plugin can tell apart form a cohort, which is matched once for all its members.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Footprint, NodeId};
use crate::model::{Behaviour, Labels, ObjectId, Operator, Pod, PodTerm, Selector, Sym};

/// An index into `Cluster::pods`, or past its end for a pod that a simulation placed.
pub type PodId = usize;
pub type CohortId = u32;
type Postings = SmallVec<[CohortId; 4]>;

#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub pod_id: u32,
    pub node: u32,
}

#[derive(Debug)]
pub struct Cohort {
    pub footprint: Arc<Footprint>,
    /// Never empty.
    pub members: SmallVec<[Member; 2]>,
}

/// A label that a pod must have for some affinity term to match it, with the only namespace that the term reads.
type Anchor = (Option<Sym>, Sym, Sym);

#[derive(Default)]
pub struct PodIndex {
    pub cohorts: Vec<Cohort>,
    /// By namespace, labels, the address of the shape, and whether they are terminating.
    known: FxHashMap<(Sym, Labels, usize, bool), CohortId>,
    footprints: FxHashMap<usize, Arc<Footprint>>,
    by_label: FxHashMap<(Sym, Sym), Postings>,
    by_namespace: FxHashMap<Sym, Postings>,
    by_anchor: FxHashMap<Anchor, Postings>,
    /// Cohorts with an affinity term that has no anchor.
    unanchored: Vec<CohortId>,
    by_port: FxHashMap<u16, Postings>,
    by_claim: FxHashMap<ObjectId, SmallVec<[u32; 2]>>,
    by_node: FxHashMap<u32, SmallVec<[u32; 4]>>,
    /// By node, the pods that have volumes.
    mounting: FxHashMap<u32, SmallVec<[u32; 4]>>,
}

impl PodIndex {
    /// The caller keeps `pod` alive for as long as this index, since shapes are known by their address.
    pub fn insert(
        &mut self,
        pod_id: PodId,
        pod: &Pod,
        node: NodeId,
        behaviour: &Behaviour,
    ) -> CohortId {
        let key = (
            pod.id.namespace,
            pod.labels.clone(),
            Arc::as_ptr(&pod.spec) as usize,
            pod.is_terminating(),
        );
        let next = self.cohorts.len() as CohortId;
        let cohort = *self.known.entry(key).or_insert(next);
        if cohort == next {
            self.index_cohort(cohort, pod, behaviour);
        }
        self.join(cohort, pod_id, pod, node);
        cohort
    }

    /// As `insert`, for a pod whose cohort is known.
    pub fn join(&mut self, cohort: CohortId, pod_id: PodId, pod: &Pod, node: NodeId) {
        let member = Member { pod_id: pod_id as u32, node: node as u32 };
        self.cohorts[cohort as usize].members.push(member);
        self.by_node.entry(member.node).or_default().push(member.pod_id);
        if !pod.volumes.is_empty() {
            self.mounting.entry(member.node).or_default().push(member.pod_id);
            pod.claims()
                .for_each(|claim| self.by_claim.entry(claim).or_default().push(member.pod_id));
        }
    }

    fn index_cohort(&mut self, cohort: CohortId, pod: &Pod, behaviour: &Behaviour) {
        let footprint = (self.footprints.entry(Arc::as_ptr(&pod.spec) as usize))
            .or_insert_with(|| Arc::new(Footprint::of(&pod.spec, behaviour)));
        self.cohorts.push(Cohort { footprint: footprint.clone(), members: SmallVec::new() });
        self.by_namespace.entry(pod.id.namespace).or_default().push(cohort);
        for label in pod.labels.iter() {
            self.by_label.entry(label).or_default().push(cohort);
        }
        for port in pod.spec.all_containers().flat_map(|container| &container.host_ports) {
            self.by_port.entry(port.port).or_default().push(cohort);
        }
        for term in pod.spec.pod_affinity.terms().chain(pod.spec.pod_anti_affinity.terms()) {
            let Some(selector) = &term.selector else { continue };
            let Some(anchor) =
                selector.requirements().iter().find(|test| test.operator == Operator::In)
            else {
                self.unanchored.push(cohort);
                continue;
            };
            let namespace = only_namespace(term, pod.id.namespace);
            for value in &anchor.values {
                self.by_anchor.entry((namespace, anchor.key, *value)).or_default().push(cohort);
            }
        }
    }

    /// Adds every cohort that `selector` could match, by the shortest list that the index has.
    pub fn selectable(
        &self,
        selector: &Selector,
        namespace: Option<Sym>,
        found: &mut Vec<CohortId>,
    ) {
        let in_namespace = namespace.map(|namespace| listed(self.by_namespace.get(&namespace)));
        let postings = |key: Sym, value: Sym| listed(self.by_label.get(&(key, value)));
        let narrowest = (selector.requirements().iter())
            .filter(|test| test.operator == Operator::In)
            .map(|test| {
                (
                    test.values.iter().map(|value| postings(test.key, *value).len()).sum::<usize>(),
                    test,
                )
            })
            .min_by_key(|(length, _)| *length)
            .filter(|(length, _)| in_namespace.is_none_or(|cohorts| *length < cohorts.len()));
        match (narrowest, in_namespace) {
            (Some((_, test)), _) => {
                found.extend(test.values.iter().flat_map(|value| postings(test.key, *value)))
            }
            (None, Some(cohorts)) => found.extend(cohorts),
            (None, None) => found.extend(0..self.cohorts.len() as CohortId),
        }
    }

    /// Adds every cohort with an affinity term that could match `pod`.
    pub fn with_terms_about(&self, pod: &Pod, found: &mut Vec<CohortId>) {
        found.extend(&self.unanchored);
        for (key, value) in pod.labels.iter() {
            for namespace in [None, Some(pod.id.namespace)] {
                found.extend(listed(self.by_anchor.get(&(namespace, key, value))));
            }
        }
    }

    pub fn with_port(&self, port: u16) -> &[CohortId] {
        listed(self.by_port.get(&port))
    }

    pub fn using_claim(&self, claim: ObjectId) -> &[u32] {
        listed(self.by_claim.get(&claim))
    }

    pub fn on_node(&self, node: NodeId) -> &[u32] {
        listed(self.by_node.get(&(node as u32)))
    }

    pub fn mounting(&self) -> impl Iterator<Item = (PodId, NodeId)> {
        self.mounting.iter().flat_map(|(node, residents)| {
            residents.iter().map(|pod_id| (*pod_id as PodId, *node as NodeId))
        })
    }

    pub fn mounting_on(&self, node: NodeId) -> &[u32] {
        listed(self.mounting.get(&(node as u32)))
    }
}

fn listed<L: std::ops::Deref<Target = [u32]>>(list: Option<&L>) -> &[u32] {
    list.map_or(&[], |list| list)
}

/// The namespace that a term reads, if there is just one.
pub fn only_namespace(term: &PodTerm, owners: Sym) -> Option<Sym> {
    match (&term.namespace_selector, &term.namespaces[..]) {
        (None, []) => Some(owners),
        (None, [only]) => Some(*only),
        _ => None,
    }
}
