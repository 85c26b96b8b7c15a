//! Which other workloads a pod's selectors can see, and whose selectors can see it.
//!
//! A chart upgrade can change every workload at once, so these are looked up by label and never scanned for.

use std::sync::OnceLock;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::worlds::{Undone, Worlds};
use crate::drift::Drift;
use crate::model::{Field, Operator, Pod, Requirement, Selector, Sym, Workload, WorkloadId};
use crate::sim::term_selects;

type Label = (Sym, Sym);

#[derive(Default)]
pub struct Neighbours {
    /// The workloads whose template on either side, or one of whose pods, has a label.
    by_label: OnceLock<FxHashMap<Label, Vec<WorkloadId>>>,
    /// Drifts that change which pods a selector finds.
    relabelling: Vec<usize>,
    /// Drifts of an anti-affinity, under a label without which a pod is not shunned.
    shunning: FxHashMap<Label, Vec<usize>>,
    /// Those with a term that needs no particular label.
    shunning_any: Vec<usize>,
}

impl Neighbours {
    pub fn new(worlds: &Worlds) -> Self {
        let mut neighbours = Self::default();
        for (index, drift) in worlds.drifts.iter().enumerate() {
            let Some(id) = drift.workload() else { continue };
            if changes_what_selectors_find(drift, worlds) {
                neighbours.relabelling.push(index);
            } else if drift.field == Field::PodAntiAffinity {
                neighbours.add_shunning(index, id, worlds);
            }
        }
        neighbours
    }

    pub fn is_empty(&self) -> bool {
        self.relabelling.is_empty() && self.shunning.is_empty() && self.shunning_any.is_empty()
    }

    fn add_shunning(&mut self, drift: usize, id: WorkloadId, worlds: &Worlds) {
        let terms = versions(id, worlds).flat_map(|it| it.template.spec.pod_anti_affinity.terms());
        for selector in terms.filter_map(|term| term.selector.as_ref()) {
            let Some(rarest) = self.rarest(selector, worlds) else {
                self.shunning_any.push(drift);
                continue;
            };
            for value in &rarest.values {
                self.shunning.entry((rarest.key, *value)).or_default().push(drift);
            }
        }
    }

    /// The workloads that may have pods which the selector matches. None if any may.
    pub fn selectable(&self, selector: &Selector, worlds: &Worlds) -> Option<Vec<WorkloadId>> {
        let rarest = self.rarest(selector, worlds)?;
        Some(
            rarest
                .values
                .iter()
                .flat_map(|it| self.with_label((rarest.key, *it), worlds))
                .copied()
                .collect(),
        )
    }

    /// Other workloads' drifts that the pod's selectors, or theirs, can see.
    pub fn drifts_seen_by(&self, pod: &Pod, worlds: &Worlds) -> Vec<usize> {
        let mut drifts = self.shunning_any.clone();
        drifts.extend(pod.labels.iter().filter_map(|label| self.shunning.get(&label)).flatten());
        if !self.relabelling.is_empty() {
            for selector in selectors(pod) {
                match self.selectable(selector, worlds) {
                    Some(ids) => {
                        let own = ids.into_iter().flat_map(|id| worlds.drifts_of(id));
                        let matters =
                            |it: &&usize| changes_what_selectors_find(&worlds.drifts[**it], worlds);
                        drifts.extend(own.filter(matters));
                    }
                    None => drifts.extend(&self.relabelling),
                }
            }
        }
        drifts.sort_unstable();
        drifts.dedup();
        drifts.retain(|drift| is_seen_by(pod, &worlds.drifts[*drift], worlds));
        drifts
    }

    /// The workloads whose running pods would look different to `pod` with these drifts undone.
    pub fn changed_for(&self, pod: &Pod, undone: &Undone, worlds: &Worlds) -> Vec<WorkloadId> {
        if undone.is_clear() {
            return Vec::new();
        }
        let drifts = self.drifts_seen_by(pod, worlds).into_iter().filter(|it| undone.contains(*it));
        drifts.filter_map(|index| worlds.drifts[index].workload()).dedup().collect()
    }

    /// Of the requirements that name values, the one that the fewest workloads meet.
    fn rarest<'s>(&self, selector: &'s Selector, worlds: &Worlds) -> Option<&'s Requirement> {
        let holders = |test: &&Requirement| -> usize {
            test.values.iter().map(|value| self.with_label((test.key, *value), worlds).len()).sum()
        };
        selector.requirements().iter().filter(|it| it.operator == Operator::In).min_by_key(holders)
    }

    fn with_label(&self, label: Label, worlds: &Worlds) -> &[WorkloadId] {
        self.by_label.get_or_init(|| index_labels(worlds)).get(&label).map_or(&[], Vec::as_slice)
    }
}

fn index_labels(worlds: &Worlds) -> FxHashMap<Label, Vec<WorkloadId>> {
    let sides = worlds.baseline.into_iter().chain([&worlds.current.cluster]);
    let templates =
        sides.flat_map(|side| side.workloads.values()).map(|it| (it.id, &it.template.labels));
    let pods = worlds.current.cluster.pods.iter().map(|pod| (pod.workload, &pod.labels)).dedup();
    let mut index = FxHashMap::<_, Vec<_>>::default();
    for (id, labels) in templates.chain(pods) {
        for label in labels.iter() {
            index.entry(label).or_default().push(id);
        }
    }
    for ids in index.values_mut() {
        ids.sort_unstable();
        ids.dedup();
    }
    index
}

fn changes_what_selectors_find(drift: &Drift, worlds: &Worlds) -> bool {
    match drift.field {
        Field::PodLabel(_) | Field::Exists => true,
        Field::Replicas => {
            let workload =
                drift.workload().and_then(|id| worlds.current.cluster.workloads.get(&id));
            workload.is_some_and(|it| it.replica_count() == 0)
        }
        _ => false,
    }
}

/// The workload as each side has it.
fn versions<'a>(id: WorkloadId, worlds: &'a Worlds) -> impl Iterator<Item = &'a Workload> {
    let sides = worlds.baseline.into_iter().chain([&worlds.current.cluster]);
    sides.filter_map(move |side| side.workloads.get(&id).map(|workload| &**workload))
}

fn selectors(pod: &Pod) -> impl Iterator<Item = &Selector> {
    let terms = pod.spec.pod_affinity.terms().chain(pod.spec.pod_anti_affinity.terms());
    let of_spread = pod.spec.spread.iter().flat_map(|constraint| &constraint.selector);
    terms.flat_map(|term| &term.selector).chain(of_spread)
}

fn is_seen_by(pod: &Pod, drift: &Drift, worlds: &Worlds) -> bool {
    let Some(other) = drift.workload().filter(|other| *other != pod.workload) else { return false };
    let (world, here, there) = (&worlds.current, pod.id.namespace, other.namespace);
    versions(other, worlds).any(|version| {
        let (spec, labels) = (&pod.spec, &version.template.labels);
        if drift.field == Field::PodAntiAffinity {
            let mut terms = version.template.spec.pod_anti_affinity.terms();
            return terms.any(|term| term_selects(term, there, here, &pod.labels, world));
        }
        let mut terms = spec.pod_affinity.terms().chain(spec.pod_anti_affinity.terms());
        let mut spread = spec.spread.iter().flat_map(|constraint| &constraint.selector);
        terms.any(|term| term_selects(term, here, there, labels, world))
            || (here == there && spread.any(|selector| selector.matches(labels)))
    })
}
