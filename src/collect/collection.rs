//! What one source holds: its objects, before owners, pools and overlays.

use super::parameters::{Parameters, Standing};
use super::scheduler::Evidence;
use super::terraform::Plan;
use super::{CustomResource, Manifest, free_id, has_generated_name};
use crate::kinds::{Body, Event, Object, Presence, Store};
use crate::model::{Caveat, Cluster, Coverage, Kind, NotJudged, ObjectId, Sym, Version};

#[derive(Clone, Default)]
pub struct Collection {
    /// A context, or a path as it was given.
    pub name: String,
    /// As `Cluster::kubectl_flags`.
    pub kubectl_flags: Vec<String>,
    /// The server's.
    pub version: Option<Version>,
    /// When a live cluster was read, in seconds since the epoch. A file tells its time by its objects.
    pub read_at: Option<i64>,
    pub coverage: Coverage,
    pub caveats: Vec<Caveat>,
    pub scheduler: Evidence,
    pub objects: Store,
    pub custom: Vec<CustomResource>,
    /// The objects of the kinds that are not read, with those of `custom`.
    pub unread: Vec<Manifest>,
    /// The API versions that a server has, as `GROUP/VERSION`.
    pub api_versions: Vec<String>,
    pub parameters: Parameters,
    pub events: Vec<Event>,
    pub plans: Vec<Plan>,
    pub snapshots: Vec<Cluster>,
    /// For stderr.
    pub warnings: Vec<String>,
}

impl Collection {
    /// The code of the caveat for custom resources that may not be listed.
    pub const UNREADABLE_CUSTOM_KIND: &str = "unreadable-custom-kind";
    /// Why two sources cannot be one side: the pods of one cluster would fit on the nodes of the other.
    pub const OF_ANOTHER_CLUSTER: &str =
        "is from another cluster: kube-system has a different uid; audit each cluster by itself";

    /// The uid of kube-system in its objects and in each snapshot.
    pub fn cluster_uids(&self) -> impl Iterator<Item = Sym> {
        let id = ObjectId { namespace: Sym::default(), name: "kube-system".into() };
        let dumped = self.objects.get(Kind::Namespace, id).and_then(Object::cluster_uid);
        dumped.into_iter().chain(self.snapshots.iter().filter_map(|snapshot| snapshot.uid))
    }

    /// The objects that a server stored and that cannot be read.
    pub fn odd_objects(&self) -> impl Iterator<Item = &NotJudged> {
        let items = self.caveats.iter().filter_map(|caveat| caveat.not_judged.as_deref());
        items.filter(|item| item.odd_object().is_some())
    }

    pub fn has_objects(&self) -> bool {
        !self.objects.is_empty() || !self.custom.is_empty()
    }

    /// Whether it shows a cluster as it is, and not only manifests.
    pub fn has_state(&self) -> bool {
        let is_state = |object: &Object| match &object.body {
            Body::Node { node, .. } => !node.allocatable.is_empty(),
            Body::Pod(pod) => pod.presence != Presence::Manifest,
            _ => false,
        };
        !self.snapshots.is_empty()
            || !self.coverage.complete.is_empty()
            || self.custom.iter().any(|resource| resource.dumped)
            || self.objects.iter().any(is_state)
    }

    /// The same objects, as if none had come from a server.
    pub fn into_manifests(mut self) -> Self {
        for object in std::mem::take(&mut self.objects) {
            self.objects.upsert(Object { dumped: false, ..object });
        }
        self.custom.iter_mut().for_each(|resource| resource.dumped = false);
        self.parameters.candidates.iter_mut().for_each(|it| it.standing = Standing::Manifest);
        Self { coverage: Coverage::default(), ..self }
    }

    /// Adds the objects of another part of the same source.
    pub fn append(&mut self, later: Self) {
        later.objects.into_iter().for_each(|object| self.add(object));
        self.coverage.complete.extend(later.coverage.complete);
        self.coverage.unreadable.extend(later.coverage.unreadable);
        self.caveats.extend(later.caveats);
        self.scheduler.append(later.scheduler);
        self.custom.extend(later.custom);
        self.unread.extend(later.unread);
        self.parameters.append(later.parameters);
        self.events.extend(later.events);
        self.plans.extend(later.plans);
        self.snapshots.extend(later.snapshots);
        self.warnings.extend(later.warnings);
    }

    pub(super) fn add_custom(&mut self, mut resource: CustomResource) {
        if !resource.dumped && has_generated_name(&resource.piece) {
            let is_taken =
                |id| self.custom.iter().any(|it| (it.kind, it.id) == (resource.kind, id));
            resource.id = free_id(resource.id, is_taken);
        }
        self.custom.push(resource);
    }

    /// Warns of two manifests of one object that disagree, as in a folder with one subfolder for
    /// each environment.
    pub(super) fn add(&mut self, mut object: Object) {
        if !object.dumped && object.piece.as_deref().is_some_and(has_generated_name) {
            object.id = free_id(object.id, |id| self.objects.get(object.kind, id).is_some());
        }
        let (kind, id) = (object.kind, object.id);
        let Some(earlier) = self.objects.upsert(object) else { return };
        let Some(later) = self.objects.get(kind, id) else { return };
        if !earlier.dumped && !later.dumped && earlier.body != later.body {
            let (file, line) = (earlier.origin.file, earlier.origin.line.unwrap_or(1));
            let warning = format!("it replaces a different one at {file}:{line}");
            self.warnings.push(later.warning(later.origin.line.unwrap_or(1) as usize, &warning));
        }
    }
}
