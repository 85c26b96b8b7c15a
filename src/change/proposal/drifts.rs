//! The drifts of a proposed change: each points at its edit, and none has a command, since nothing is applied.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Proposal, lines};
use crate::change::plan::AppliedPool;
use crate::collect::STDIN;
use crate::drift::{Drift, Nature, Remedy, Subject, workloads};
use crate::model::{Cluster, Field, Kind, ObjectId, Origin, Sym, Workload};

impl Proposal {
    /// Adds to the drifts that comparing found, and marks those that are its own.
    pub(in crate::change) fn complete(
        &self,
        drifts: &mut Vec<Drift>,
        baseline: &Cluster,
        current: &Cluster,
        pools: &[AppliedPool],
    ) {
        let edits_template =
            |drift: &Drift| drift.workload().filter(|id| drift.edits_template_of(*id));
        let rolling: FxHashSet<_> = drifts.iter().filter_map(edits_template).collect();
        let revised = drifts.iter().filter(|drift| drift.field == Field::Template);
        let revised: FxHashSet<_> = revised.filter_map(Drift::workload).collect();
        for new in current.workloads.values().filter(|workload| self.holds(workload)) {
            let Some(former) = self.former(new, baseline) else { continue };
            drifts.extend(workloads::replicas(former, new));
            let is_edited_otherwise =
                self.edited_templates.contains(&new.id) && !rolling.contains(&new.id);
            if !revised.contains(&new.id) {
                drifts.extend(workloads::revision(former, new, is_edited_otherwise));
            }
        }
        pools.iter().for_each(|pool| pool.fold_size_into_zones(drifts));
        let mut deletions: FxHashMap<_, _> = self
            .deletions(baseline, current)
            .into_iter()
            .map(|it| ((it.subject, it.field), it))
            .collect();
        for drift in drifts.iter_mut() {
            if let Some(deletion) = deletions.remove(&(drift.subject, drift.field)) {
                self.mark(drift, deletion.origin, keep_it);
            } else if let Some(pool) = pools.iter().find(|pool| pool.made(drift)) {
                pool.mark(drift);
                drift.nature = Nature::Proposed;
            } else if let Some(origin) = self.manifest_of(drift, current) {
                let text = self.manifests.get(origin).and_then(Option::as_deref);
                let offset = text.map_or(0, |text| lines::of_edit(drift, text));
                self.mark(drift, Some(self.source_map.locate(origin, offset)), fix_it);
            }
        }
        for mut deletion in deletions.into_values() {
            let origin = deletion.origin.take();
            self.mark(&mut deletion, origin, keep_it);
            drifts.push(deletion);
        }
    }

    /// A replica count is state, so that of an older baseline says nothing about what the change does to it.
    fn former<'a>(&'a self, new: &Workload, baseline: &'a Cluster) -> Option<&'a Arc<Workload>> {
        let in_baseline = baseline.workloads.get(&new.id)?;
        if in_baseline.origin.is_some() {
            return Some(in_baseline);
        }
        self.unchanged.get(&new.id).or(Some(in_baseline))
    }

    fn manifest_of(&self, drift: &Drift, current: &Cluster) -> Option<&Origin> {
        let named =
            |kind, name: Sym| self.objects.get(&(kind, ObjectId { name, ..ObjectId::default() }));
        match drift.subject {
            Subject::Workload(id) => {
                let origin = current.workloads.get(&id)?.origin.as_ref()?;
                self.manifests.get_key_value(origin).map(|(origin, _)| origin)
            }
            Subject::Object(kind, id) => self.objects.get(&(kind, id)),
            Subject::Namespace(name) => named(Kind::Namespace, name),
            Subject::Pool(_) => drift.nodes.iter().find_map(|node| named(Kind::Node, *node)),
            _ => None,
        }
    }

    fn mark(&self, drift: &mut Drift, origin: Option<Origin>, advice: fn(Option<Sym>) -> String) {
        let (origin, address) = origin.map(|origin| self.place_of(&origin)).unzip();
        let address = address.flatten();
        let file = origin.as_ref().map(|origin| origin.file).filter(|file| *file != STDIN);
        drift.remedy = Remedy { advice: advice(address.or(file)), ..Remedy::default() };
        (drift.origin, drift.nature) = (origin, Nature::Proposed);
    }
}

fn fix_it(place: Option<Sym>) -> String {
    format!("fix in {}", place.map_or("the manifest or chart that was piped in", Sym::as_str))
}

fn keep_it(place: Option<Sym>) -> String {
    let place = place.map(|place| format!(" ({place})")).unwrap_or_default();
    format!("keep its manifest{place} until nothing needs it")
}
