//! What a source's statuses say, gathered while its objects are filed.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::kinds::{Body, Event, Object, Presence, Trouble};
use crate::model::{Kind, ObjectId, Pod, Sym, WorkloadId};
use crate::normalize::existing_pod;
use crate::normalize::owners::Owners;

/// All times are in seconds since the epoch. Objects other than pods go by a [`WorkloadId`], in which a node's
/// namespace is empty.
#[derive(Clone, Default)]
pub struct Clock {
    pub now: Option<i64>,
    pub events: Vec<Event>,
    pub(super) troubles: BTreeMap<WorkloadId, Trouble>,
    pub(super) pod_troubles: FxHashMap<ObjectId, Trouble>,
    /// When each node, Deployment, StatefulSet and DaemonSet was made.
    pub(super) created: FxHashMap<WorkloadId, i64>,
    /// For a StatefulSet's pods: when the status of each last changed, as it does on becoming ready.
    pub(super) changed: FxHashMap<ObjectId, i64>,
    /// The pods that have succeeded or failed. A cluster leaves them out.
    pub(super) finished: Vec<Pod>,
    /// Pods were read with their statuses, and not only from a snapshot.
    pub(super) has_pods: bool,
}

impl Clock {
    pub fn note(&mut self, object: &Object) {
        self.now = self.now.max(object.newest_time);
        let trouble = object.trouble.as_deref().cloned();
        let Body::Pod(pod) = &object.body else {
            let ObjectId { namespace, name } = object.id;
            let id = WorkloadId { namespace, kind: object.kind.name().into(), name };
            let is_aged = object.kind == Kind::Node || matches!(trouble, Some(Trouble::Tally(_)));
            if is_aged {
                self.created.extend(object.created.map(|time| (id, time)));
            }
            // A manifest's controller has made no pods yet, whatever dates it was exported with.
            if object.dumped || !matches!(trouble, Some(Trouble::Tally(_))) {
                self.troubles.extend(trouble.map(|trouble| (id, trouble)));
            }
            return;
        };
        self.has_pods |= pod.presence != Presence::Manifest;
        self.pod_troubles.extend(trouble.map(|trouble| (object.id, trouble)));
        if object.controller.is_some_and(|owner| owner.kind == "StatefulSet") {
            self.changed.extend(object.newest_time.map(|time| (object.id, time)));
        }
        if pod.presence == Presence::Finished {
            self.finished.push(existing_pod(object.id, object.controller, pod.clone()));
        }
    }

    /// Takes in a later source. What that says of its `pods`, and of each object that `is_told_again`, replaces
    /// what was known of them.
    pub fn lay(&mut self, later: Self, pods: &[Pod], is_told_again: impl Fn(&WorkloadId) -> bool) {
        self.troubles.retain(|id, _| !is_told_again(id));
        if !self.pod_troubles.is_empty() || !self.finished.is_empty() {
            let told: FxHashSet<_> = pods.iter().chain(&later.finished).map(|pod| pod.id).collect();
            self.pod_troubles.retain(|id, _| !told.contains(id));
            self.finished.retain(|pod| !told.contains(&pod.id));
        }
        self.troubles.extend(later.troubles);
        self.pod_troubles.extend(later.pod_troubles);
        self.created.extend(later.created);
        self.changed.extend(later.changed);
        self.finished.extend(later.finished);
        self.events.extend(later.events);
        self.has_pods |= later.has_pods;
    }

    /// Files the refusal of a ReplicaSet under the workload that it is a revision of.
    pub(super) fn move_refusals_to(&mut self, owners: &Owners) {
        let is_refusal = |it: &Trouble| matches!(it, Trouble::ReplicaFailure { .. });
        for (id, trouble) in std::mem::take(&mut self.troubles) {
            let id = match owners.get(&id) {
                Some(owner) => WorkloadId { kind: owner.kind, name: owner.name, ..id },
                None => id,
            };
            if !self.troubles.get(&id).is_some_and(is_refusal) {
                self.troubles.insert(id, trouble);
            }
        }
    }

    pub(super) fn node_created(&self, name: Sym) -> Option<i64> {
        self.created.get(&node_id(name)).copied()
    }

    /// What the newest Event says about a controller or a pod.
    pub(super) fn last_word_on(&self, object: WorkloadId) -> Option<Sym> {
        let about = self.events.iter().filter(|event| event.object == object);
        about.max_by_key(|event| (event.time, &event.message)).map(|event| Sym::new(&event.message))
    }
}

pub(super) fn node_id(name: Sym) -> WorkloadId {
    WorkloadId { namespace: Sym::default(), kind: Kind::Node.name().into(), name }
}
