//! The drifts of a proposed change: each points at its edit, and none has a command, since nothing is applied.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Proposal, lines};
use crate::change::plan::AppliedPool;
use crate::collect::STDIN;
use crate::drift::{Drift, Remedy, Subject, workloads};
use crate::model::{Cluster, Kind, ObjectId, Origin, Sym, Workload};

impl Proposal {
    /// Adds to the drifts that comparing found, and marks those that are its own.
    pub(in crate::change) fn complete(
        &self,
        drifts: &mut Vec<Drift>,
        baseline: &Cluster,
        current: &Cluster,
        pools: &[AppliedPool],
    ) {
        for new in current.workloads.values().filter(|workload| self.holds(workload)) {
            let former = self.former(new, baseline);
            drifts.extend(former.and_then(|former| workloads::replicas(former, new)));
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
            } else if let Some(origin) = self.manifest_of(drift, current) {
                let text = self.manifests.get(origin).and_then(Option::as_deref);
                let offset = text.map_or(0, |text| lines::of_edit(drift, text));
                let line = origin.line.map(|first| first + offset as u32);
                self.mark(drift, Some(Origin { line, ..*origin }), fix_it);
            } else if self.is_whole_drift {
                self.mark(drift, None, |_| String::new());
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
        match self.is_whole_drift || in_baseline.origin.is_some() {
            true => Some(in_baseline),
            false => self.unchanged.get(&new.id).or(Some(in_baseline)),
        }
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
        drift.origin = origin;
    }
}

fn fix_it(place: Option<Sym>) -> String {
    format!("fix in {}", place.map_or("the manifest or chart that was piped in", Sym::as_str))
}

fn keep_it(place: Option<Sym>) -> String {
    let place = place.map(|place| format!(" ({place})")).unwrap_or_default();
    format!("keep its manifest{place} until nothing needs it")
}
