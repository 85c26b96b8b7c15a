//! What one source holds: its objects in the order read, before owners, pools and overlays.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::scheduler::Evidence;
use crate::model::{
    Attachment, Caveat, Claim, Cluster, Controller, Coverage, CsiDriver, DisruptionBudget, Kind,
    Labels, LimitRange, Node, ObjectId, Origin, PersistentVolume, Phase, PodSpec, PriorityClass,
    RuntimeClass, StorageCapacity, StorageClass, Sym, Template, Version, Workload,
};

#[derive(Clone, Default)]
pub struct Collection {
    /// A context, or a path as it was given.
    pub name: String,
    /// The server's.
    pub version: Option<Version>,
    pub coverage: Coverage,
    pub caveats: Vec<Caveat>,
    pub scheduler: Evidence,
    pub objects: Vec<Object>,
    pub snapshots: Vec<Cluster>,
    /// For stderr.
    pub warnings: Vec<String>,
    shapes: FxHashSet<Arc<PodSpec>>,
    label_sets: FxHashSet<Labels>,
}

#[derive(Clone)]
pub struct Object {
    pub kind: Kind,
    pub id: ObjectId,
    /// It has a uid, so it came from an API server.
    pub dumped: bool,
    pub controller: Option<Controller>,
    pub origin: Origin,
    pub body: Body,
}

/// Whatever is larger than a pod is boxed: pods are nearly all of a collection.
#[derive(Clone, PartialEq)]
pub enum Body {
    Pod(PodBody),
    Node { node: Arc<Node>, kubelet: Option<Version> },
    Namespace { labels: Labels, uid: Option<Sym> },
    Service(Labels),
    Workload(Box<Workload>),
    PriorityClass(PriorityClass),
    RuntimeClass(RuntimeClass),
    LimitRange(Box<LimitRange>),
    Budget(DisruptionBudget),
    Claim(Box<Claim>),
    Volume(Box<PersistentVolume>),
    StorageClass(StorageClass),
    CsiDriver(CsiDriver),
    CsiNode(BTreeMap<Sym, Option<u32>>),
    Capacity(Box<StorageCapacity>),
    Attachment(Attachment),
}

#[derive(Clone, PartialEq)]
pub struct PodBody {
    pub template: Template,
    pub claim_templates: Vec<(Sym, Claim)>,
    pub presence: Presence,
    /// The API server's copy of a static pod.
    pub mirror: bool,
    /// The node named by a DaemonSet pod's pin, which is no longer in its spec.
    pub daemon_node: Option<Sym>,
    pub nominated_node: Option<Sym>,
    pub start_time: Option<i64>,
    pub phase: Phase,
    pub scheduler_message: Option<Sym>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// It has no uid, node or phase: it is yet to be created.
    Manifest,
    Exists,
    Finished,
}

impl Object {
    pub(super) fn warning(&self, line: usize, text: &str) -> String {
        format!(
            "{}:{line}: {} {}: {text}",
            self.origin.file,
            self.kind,
            self.id.name.escape_debug()
        )
    }
}

impl Body {
    pub(super) fn template(&self) -> Option<&Template> {
        match self {
            Self::Pod(pod) => Some(&pod.template),
            Self::Workload(workload) => Some(&workload.template),
            _ => None,
        }
    }
}

impl Collection {
    /// Adds the objects of another part of the same source.
    pub fn append(&mut self, later: Self) {
        later.objects.into_iter().for_each(|object| self.add(object));
        self.coverage.complete.extend(later.coverage.complete);
        self.coverage.unreadable.extend(later.coverage.unreadable);
        self.caveats.extend(later.caveats);
        self.scheduler.append(later.scheduler);
        self.snapshots.extend(later.snapshots);
        self.warnings.extend(later.warnings);
    }

    /// Shapes and label sets are shared as they arrive, so that memory never holds a copy a pod.
    pub(super) fn add(&mut self, mut object: Object) {
        let template = match &mut object.body {
            Body::Pod(pod) => Some(&mut pod.template),
            Body::Workload(workload) => Some(&mut workload.template),
            _ => None,
        };
        if let Some(template) = template {
            share(&mut self.shapes, &mut template.spec);
            share(&mut self.label_sets, &mut template.labels);
        }
        self.objects.push(object);
    }
}

fn share<T: Clone + Eq + Hash>(known: &mut FxHashSet<T>, value: &mut T) {
    match known.get(value) {
        Some(shared) => value.clone_from(shared),
        None => drop(known.insert(value.clone())),
    }
}
