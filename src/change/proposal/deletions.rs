//! What only the manifests before a change hold is deleted.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Proposal;
use crate::drift::objects::ObjectChange;
use crate::drift::{Drift, Subject, Undo, workloads};
use crate::kinds;
use crate::model::{Cluster, Field, Kind, ObjectId, Origin, Workload};

impl Proposal {
    /// `baseline` has the earlier manifests laid over it.
    pub fn delete(&self, baseline: &Cluster, current: &mut Cluster) {
        for (_, kind, id) in self.dropped_objects() {
            if let Some(table) = kinds::table(kind) {
                table.remove(current, id);
                if kind == Kind::ServiceAccount {
                    Arc::make_mut(&mut current.admission).deleted_accounts.insert(id);
                }
                // Otherwise its absence would only mean that it was not read.
                if !kind.is_namespaced() {
                    current.coverage.complete.insert(kind);
                }
            } else if kind == Kind::Namespace {
                Arc::make_mut(&mut current.namespaces).remove(&id.name);
            }
        }
        let gone = baseline.workloads.values().filter(|it| self.dropping(it, current).is_some());
        let gone: FxHashSet<_> = gone.map(|workload| workload.id).collect();
        if !gone.is_empty() {
            Arc::make_mut(&mut current.workloads).retain(|id, _| !gone.contains(id));
            Arc::make_mut(&mut current.pods).retain(|pod| !gone.contains(&pod.workload));
        }
    }

    /// A drift for each deletion. Comparing leaves out those of state, of Jobs and of custom resources.
    pub(super) fn deletions(&self, baseline: &Cluster, current: &Cluster) -> Vec<Drift> {
        let mut drifts = Vec::new();
        for workload in baseline.workloads.values() {
            if let Some(origin) = self.dropping(workload, current) {
                let drift = workloads::exists(workload.id, Some(workload), None);
                drifts.push(Drift { origin: Some(origin.clone()), ..drift });
            }
        }
        // A Service only weighs on default spreading, and no world can have another set of them.
        for (origin, kind, id) in self.dropped_objects().filter(|it| it.1 != Kind::Service) {
            let Some(from) = kinds::table(kind).and_then(|table| table.get(baseline, id)) else {
                continue;
            };
            let undo = ObjectChange::Restore { kind, id, field: Field::Exists, from: Some(from) };
            let summary = format!("{} {id}: deleted", kind.api_name());
            let drift =
                Drift::new(Subject::Object(kind, id), Field::Exists, summary, Undo::Object(undo));
            drifts.push(Drift { before: true.into(), origin: Some(origin.clone()), ..drift });
        }
        drifts
    }

    fn dropped_objects(&self) -> impl Iterator<Item = (&Origin, Kind, ObjectId)> {
        self.dropped.iter().flat_map(|(origin, keys)| {
            keys.iter().flatten().map(move |(kind, id)| (origin, *kind, *id))
        })
    }

    /// The dropped manifest with which a workload of the baseline goes: its own, or its namespace's.
    fn dropping(&self, workload: &Workload, current: &Cluster) -> Option<&Origin> {
        if self.dropped.is_empty()
            || current.workloads.get(&workload.id).is_some_and(|it| self.holds(it))
        {
            return None;
        }
        let own = workload.origin.as_ref().and_then(|origin| self.dropped.get_key_value(origin));
        own.map(|(origin, _)| origin).or_else(|| {
            let is_its_namespace = |(_, kind, id): &(_, Kind, ObjectId)| {
                *kind == Kind::Namespace && id.name == workload.id.namespace
            };
            self.dropped_objects().find(is_its_namespace).map(|(origin, ..)| origin)
        })
    }
}
