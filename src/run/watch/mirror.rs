//! The cluster as the watches have told it, and its recent history.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::pace::Urgency;
use crate::audit::divergence::{History, Record, Stay};
use crate::collect::{Collection, CustomResource};
use crate::kinds::{Body, Object, Presence};
use crate::model::{Cluster, Kind, NotJudged, ObjectId, Pod};
use crate::normalize;
use crate::policy::Policy;

pub struct Mirror {
    pub cluster: Collection,
    history: History,
    /// By pod, its stay in the history, while it has not left.
    staying: FxHashMap<ObjectId, usize>,
    latest_moment: Instant,
    /// Objects replaced or removed since the store last forgot what only they used.
    dropped: usize,
}

impl Mirror {
    pub fn new(cluster: Collection, at: Instant) -> Self {
        let (history, staying) = Default::default();
        Self { cluster, history, staying, latest_moment: at, dropped: 0 }
    }

    /// None if nothing changed that an audit reads, as with most updates of a status.
    pub fn put(&mut self, object: Object, at: Instant) -> Option<Urgency> {
        let (kind, id) = (object.kind, object.id);
        let known = self.cluster.objects.get(kind, id);
        let is_same = |it: &Object| {
            (&it.body, it.controller, &it.trouble)
                == (&object.body, object.controller, &object.trouble)
        };
        if known.is_some_and(is_same) {
            return None;
        }
        self.forget_odd(kind, id);
        let earlier = self.cluster.objects.upsert(object);
        Some(self.changed(kind, id, earlier, at))
    }

    pub fn delete(&mut self, object: &Object, at: Instant) -> Option<Urgency> {
        let earlier = self.cluster.objects.remove(object.kind, object.id)?;
        Some(self.changed(object.kind, object.id, Some(earlier), at))
    }

    /// Takes the place of the object as it was last read.
    pub fn put_odd(&mut self, item: NotJudged, at: Instant) -> Option<Urgency> {
        let (kind, id) = item.odd_object()?;
        self.forget_odd(kind, id);
        self.cluster.caveats.push(item.into());
        let earlier = self.cluster.objects.remove(kind, id);
        Some(self.changed(kind, id, earlier, at))
    }

    pub fn delete_odd(&mut self, item: &NotJudged) -> Option<Urgency> {
        let (kind, id) = item.odd_object()?;
        self.forget_odd(kind, id);
        Some(Urgency::of(kind))
    }

    fn forget_odd(&mut self, kind: Kind, id: ObjectId) {
        self.cluster.caveats.retain(|caveat| {
            caveat.not_judged.as_ref().and_then(|item| item.odd_object()) != Some((kind, id))
        });
    }

    pub fn put_custom(&mut self, resource: CustomResource) -> Urgency {
        let spec =
            |it: &CustomResource| it.piece.parse::<Value>().ok().map(|mut it| it["spec"].take());
        let is_only_status =
            self.take_custom(&resource).is_some_and(|it| spec(&it) == spec(&resource));
        self.cluster.custom.push(resource);
        if is_only_status { Urgency::Routine } else { Urgency::Prompt }
    }

    pub fn delete_custom(&mut self, resource: &CustomResource) -> Option<Urgency> {
        self.take_custom(resource).map(|_| Urgency::Prompt)
    }

    fn take_custom(&mut self, like: &CustomResource) -> Option<CustomResource> {
        let is_it =
            |it: &CustomResource| (it.group, it.kind, it.id) == (like.group, like.kind, like.id);
        let position = self.cluster.custom.iter().position(is_it)?;
        Some(self.cluster.custom.swap_remove(position))
    }

    /// Replaces all that no list holds.
    pub fn surveyed(&mut self, found: Collection, at: Instant) -> Option<Urgency> {
        let cluster = &mut self.cluster;
        let before = (cluster.version, cluster.coverage.clone());
        let mut has_changed =
            cluster.scheduler != found.scheduler || cluster.parameters != found.parameters;
        cluster.parameters = found.parameters;
        (cluster.version, cluster.scheduler) = (found.version, found.scheduler);
        let mut gone = Vec::new();
        for kind in Kind::ALL.into_iter().filter(|kind| !Kind::listed().any(|it| it == *kind)) {
            cluster.coverage.complete.remove(&kind);
            cluster.coverage.unreadable.remove(&kind);
            let known = cluster.objects.iter().filter(|object| object.kind == kind);
            gone.extend(known.filter(|it| found.objects.get(kind, it.id).is_none()).cloned());
        }
        cluster.coverage.complete.extend(found.coverage.complete);
        cluster.coverage.unreadable.extend(found.coverage.unreadable);
        has_changed |= before != (cluster.version, cluster.coverage.clone());
        for object in gone {
            has_changed |= self.delete(&object, at).is_some();
        }
        for object in found.objects {
            has_changed |= self.put(object, at).is_some();
        }
        has_changed.then_some(Urgency::Prompt)
    }

    pub fn compare_bindings(&mut self, cluster: &Cluster, policy: &Policy, record: &mut Record) {
        self.history.compare(cluster, policy, self.latest_moment, record);
        let stays = self.history.stays.iter().enumerate();
        self.staying =
            stays.filter(|(_, it)| it.left.is_none()).map(|(at, it)| (it.pod.id, at)).collect();
    }

    /// Says that every update up to now has been taken in.
    pub fn is_current_at(&mut self, now: Instant) {
        self.latest_moment = self.latest_moment.max(now);
    }

    pub fn has_bindings_to_compare(&self) -> bool {
        self.history.has_due()
    }

    fn changed(
        &mut self,
        kind: Kind,
        id: ObjectId,
        earlier: Option<Object>,
        at: Instant,
    ) -> Urgency {
        self.latest_moment = at.max(self.latest_moment + Duration::from_nanos(1));
        self.dropped += usize::from(earlier.is_some());
        if self.dropped > 1000 + self.cluster.objects.len() / 4 {
            self.cluster.objects.forget_unused();
            self.dropped = 0;
        }
        match kind {
            Kind::Pod => self.note_pod(id, earlier),
            Kind::Node => drop(self.history.changed_nodes.insert(id.name, self.latest_moment)),
            _ => {}
        }
        Urgency::of(kind)
    }

    fn note_pod(&mut self, id: ObjectId, earlier: Option<Object>) {
        let before = earlier.and_then(unfinished_pod);
        let after = self.cluster.objects.get(Kind::Pod, id).cloned().and_then(unfinished_pod);
        let node = |pod: &Option<Pod>| pod.as_ref().and_then(|pod| pod.node);
        if node(&before) == node(&after) {
            return;
        }
        let now = Some(self.latest_moment);
        // One that was nominated takes its node unscored. One with claims is bound long after it was scored.
        let was_scored = before.as_ref().is_some_and(|pod| {
            pod.node.is_none()
                && pod.nominated_node.is_none()
                && pod.claims().next().is_none()
                && pod.spec.resource_claims.is_empty()
        });
        let stays = &mut self.history.stays;
        if let Some(pod) = before.filter(|pod| pod.node.is_some()) {
            match self.staying.remove(&id) {
                Some(stay) => stays[stay].left = now,
                None => stays.push(Stay { pod, arrived: None, left: now, is_due: false }),
            }
        }
        if let Some(pod) = after.filter(|pod| pod.node.is_some()) {
            self.staying.insert(id, stays.len());
            let is_due = was_scored && pod.daemon_node.is_none();
            stays.push(Stay { pod, arrived: now, left: None, is_due });
        }
    }
}

fn unfinished_pod(object: Object) -> Option<Pod> {
    match object.body {
        Body::Pod(pod) if pod.presence == Presence::Exists => {
            Some(normalize::existing_pod(object.id, object.controller, pod))
        }
        _ => None,
    }
}
