//! Applies manifests as kubectl, Helm, Flux and Argo CD do, and finds what they edit.
//!
//! Each object has up to three versions: the cluster's, the manifest before the change, and the manifest after it.
//! [`apply`] rewrites both sides of the change to what the API server would hold, so that laying them over the cluster
//! is all that is left. What no tool would apply or delete is taken out. It returns an [`ObjectEdit`] for each object
//! that the change touches, for the ledger.

mod annotations;
mod merge;

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use crate::collect::{Collection, Manifest, ManifestKey, free_id, has_generated_name};
use crate::kinds::{Body, Object};
use crate::model::{Kind, ObjectId, Turn, Workload, WorkloadId};
pub(super) use annotations::is_recreated;
use merge::Live;

type Workloads = BTreeMap<WorkloadId, Arc<Workload>>;

/// The cluster's objects as their sources wrote them. A snapshot has none.
#[derive(Default)]
pub struct Running(FxHashMap<ManifestKey, Manifest>);

/// An object that a change adds, edits or deletes.
pub(super) struct ObjectEdit {
    /// The one after the change, or the one that it drops.
    pub manifest: Manifest,
    /// The manifest before the change, or else the cluster's object. Null for a new one.
    pub before: Value,
    /// Null if it is deleted.
    pub after: Value,
    /// The cluster's object, or null.
    pub running: Value,
    /// What was read of `after`, for a kind that is read.
    pub object: Option<Object>,
}

#[derive(Default)]
pub(super) struct Applied {
    pub edits: Vec<ObjectEdit>,
    /// The objects of kinds that are not read, and that the change leaves as they are.
    pub untouched: Vec<Manifest>,
    /// The workloads that are hooks.
    pub turns: Vec<(WorkloadId, Turn)>,
}

/// One object of the change, as the tool would apply it.
struct Outcome {
    /// None if the tool leaves it out.
    turn: Option<Turn>,
    /// The manifest before the change, or null.
    former: Value,
    written: Value,
    running: Value,
    /// What the server would hold with the manifest before the change and with this one, where kept fields are known.
    merged: [Option<Value>; 2],
}

impl Running {
    pub fn of(sources: &[Collection]) -> Self {
        Self(sources.iter().flat_map(Collection::manifests).map(|it| (it.key, it)).collect())
    }
}

pub(super) fn apply(
    changes: &mut [Collection],
    previous: &mut [Collection],
    running: &Running,
    workloads: &Workloads,
) -> Applied {
    for source in changes.iter_mut().chain(previous.iter_mut()) {
        keep_generated_apart(source, workloads);
    }
    let former: FxHashMap<_, _> = indexed(previous).map(|it| (it.1.key, it)).collect();
    let written: Vec<_> = indexed(changes).collect();
    let outcome_of = |(_, manifest): &(usize, Manifest)| {
        let former = former.get(&manifest.key).map(|(_, former)| former);
        Outcome::of(manifest, former, running.0.get(&manifest.key))
    };
    let outcomes: Vec<_> = written.par_iter().map(outcome_of).collect();
    let still_written: FxHashSet<_> = written.iter().map(|(_, manifest)| manifest.key).collect();

    let mut applied = Applied::default();
    for ((index, manifest), outcome) in written.into_iter().zip(outcomes) {
        let (source, earlier) = (&mut changes[index], former.get(&manifest.key));
        let is_done = !annotations::is_hook(&outcome.written)
            && is_finished_job(&manifest, source, workloads);
        let Some(turn) = outcome.turn.filter(|_| !is_done) else {
            source.withdraw(&manifest);
            if let Some((index, earlier)) = earlier {
                previous[*index].withdraw(earlier);
            }
            continue;
        };
        if let (Some((index, earlier)), Some(merged)) = (earlier, &outcome.merged[0]) {
            previous[*index].restate(earlier, merged);
        }
        if let Some(merged) = &outcome.merged[1] {
            source.restate(&manifest, merged);
        }
        if let Some(kind) = manifest.read_as
            && turn != Turn::With
        {
            applied.turns.push((workload_id(kind, manifest.key.id), turn));
        }
        applied.note(manifest, outcome, source);
    }
    let dropped: Vec<_> =
        indexed(previous).filter(|it| !still_written.contains(&it.1.key)).collect();
    for (index, manifest) in dropped {
        let before = manifest.value();
        let running = running.0.get(&manifest.key).map(Manifest::value).unwrap_or_default();
        let was_applied = annotations::turn(&before, false).is_some();
        if !was_applied || annotations::is_kept(&before) || annotations::is_kept(&running) {
            previous[index].withdraw(&manifest);
        } else {
            let after = Value::Null;
            applied.edits.push(ObjectEdit { manifest, before, after, running, object: None });
        }
    }
    applied
}

impl Outcome {
    fn of(manifest: &Manifest, former: Option<&Manifest>, running: Option<&Manifest>) -> Self {
        let (written, former) = (manifest.value(), former.map(Manifest::value).unwrap_or_default());
        let turn = annotations::turn(&written, running.is_some());
        let mut outcome =
            Self { turn, former, written, running: Value::Null, merged: [None, None] };
        let Some(running) = running.filter(|_| !has_generated_name(&manifest.piece)) else {
            return outcome;
        };
        let is_built_in = manifest.read_as.is_some_and(|kind| !kind.is_optional());
        let mut live = Live::new(running.value(), is_built_in);
        outcome.running = live.object.clone();
        // A field may have another name or meaning in another version.
        let is_same_version = |it: &Value| it["apiVersion"] == outcome.running["apiVersion"];
        if !is_same_version(&outcome.written) || annotations::replaces(&outcome.written) {
            return outcome;
        }
        if is_same_version(&outcome.former) {
            live.apply(&outcome.former);
            outcome.merged[0] = Some(live.object.clone());
        }
        if live.owned.is_some() {
            live.apply(&outcome.written);
            outcome.merged[1] = Some(live.object);
        }
        outcome
    }

    /// The object before and after the change, unless the change leaves it as it is.
    fn into_sides(self) -> Option<[Value; 2]> {
        let Self { former, written, running, merged: [_, merged], .. } = self;
        if !former.is_null() {
            return (former != written).then_some([former, written]);
        }
        let after = merged.unwrap_or(written);
        let is_same = is_within(&after, &running) && !drops_a_sign(&running, &after);
        (!is_same).then_some([running, after])
    }
}

impl Applied {
    pub fn edited_templates(&self) -> FxHashSet<WorkloadId> {
        let edited = self.edits.iter().filter(|edit| {
            let [before, after] = [&edit.before, &edit.after].map(|it| &it["spec"]["template"]);
            // The cluster's object has defaults that no manifest states, and writes quantities in its own way.
            let is_same = if edit.before == edit.running {
                is_within(&without_resources(after), before)
            } else {
                before == after
            };
            !before.is_null() && !is_same
        });
        edited
            .filter_map(|edit| Some(workload_id(edit.manifest.read_as?, edit.manifest.key.id)))
            .collect()
    }

    fn note(&mut self, manifest: Manifest, outcome: Outcome, source: &Collection) {
        let running = outcome.running.clone();
        if let Some([before, after]) = outcome.into_sides() {
            let read = |kind| source.objects.get(kind, manifest.key.id).cloned();
            let object = manifest.read_as.and_then(read);
            self.edits.push(ObjectEdit { manifest, before, after, running, object });
        } else if manifest.read_as.is_none() {
            self.untouched.push(manifest);
        }
    }
}

/// Whether the cluster's object has all that the manifest states. It has more, since the server adds defaults.
fn is_within(stated: &Value, live: &Value) -> bool {
    match (stated, live) {
        (Value::Null, _) => true,
        (Value::Object(fields), Value::Object(_) | Value::Null) => {
            fields.iter().all(|(key, value)| is_within(value, &live[key]))
        }
        (Value::Array(items), Value::Array(others)) => {
            items.len() == others.len() && items.iter().zip(others).all(|(a, b)| is_within(a, b))
        }
        (Value::Array(items), Value::Null) => items.is_empty(),
        _ => stated == live,
    }
}

fn without_resources(template: &Value) -> Value {
    let mut template = template.clone();
    for list in ["/spec/containers", "/spec/initContainers"] {
        let containers =
            template.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        containers
            .filter_map(Value::as_object_mut)
            .for_each(|container| drop(container.remove("resources")));
    }
    template
}

/// Whether a field that steers pods is missing from the manifest. Other missing fields are taken for defaults.
fn drops_a_sign(live: &Value, stated: &Value) -> bool {
    const DEFAULTED: [&str; 3] = ["containers", "schedulerName", "replicas"];
    let paths = crate::format::edited_paths(&live["spec"], &stated["spec"], Value::is_null);
    let mut keys = paths.iter().flat_map(|path| path.split('.'));
    keys.any(|key| !DEFAULTED.contains(&key) && crate::policy::Relevance::built_in().is_sign(key))
}

/// Each manifest with the index of its source.
fn indexed(sources: &[Collection]) -> impl Iterator<Item = (usize, Manifest)> {
    let sources = sources.iter().enumerate();
    sources.flat_map(|(index, source)| source.manifests().map(move |manifest| (index, manifest)))
}

pub(super) fn workload_id(kind: Kind, id: ObjectId) -> WorkloadId {
    WorkloadId { namespace: id.namespace, kind: kind.name().into(), name: id.name }
}

/// Whether the cluster has run this very Job to its end. Applying it again starts no pod.
fn is_finished_job(manifest: &Manifest, source: &Collection, workloads: &Workloads) -> bool {
    let id = manifest.key.id;
    let written = source.objects.get(Kind::Job, id).map(|object| &object.body);
    let (Some(Kind::Job), Some(Body::Workload(written))) = (manifest.read_as, written) else {
        return false;
    };
    workloads.get(&workload_id(Kind::Job, id)).is_some_and(|job| {
        job.replicas == Some(0) && !job.suspended && job.template.spec == written.template.spec
    })
}

/// Renames each workload whose generated name would take the place of one in the cluster.
fn keep_generated_apart(source: &mut Collection, workloads: &Workloads) {
    let exists = |kind, id| workloads.contains_key(&workload_id(kind, id));
    let is_generated = |object: &&Object| object.piece.as_deref().is_some_and(has_generated_name);
    let clashing = source.objects.iter().filter(|it| exists(it.kind, it.id)).filter(is_generated);
    for (kind, id) in clashing.map(|object| (object.kind, object.id)).collect::<Vec<_>>() {
        let free = free_id(id, |id| exists(kind, id) || source.objects.get(kind, id).is_some());
        if let Some(object) = source.objects.remove(kind, id) {
            source.objects.upsert(Object { id: free, ..object });
        }
    }
}
