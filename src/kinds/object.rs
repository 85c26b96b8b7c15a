//! One object of any kind, before owners, pools and overlays.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::api::{Metadata, Present, api_structs};
use super::{Handling, Held, Role, Trouble, handling, table};
use crate::format::{Malformed, Piece};
use crate::model::{
    Claim, Controller, Health, Kind, Labels, Managed, Node, ObjectId, Origin, Phase, Sym, Template,
    Version, Workload, Written,
};

#[derive(Clone)]
pub struct Object {
    pub kind: Kind,
    pub id: ObjectId,
    /// It has a uid, so it came from an API server.
    pub dumped: bool,
    pub controller: Option<Controller>,
    pub origin: Origin,
    /// The newest time that it shows to have passed, in seconds since the epoch.
    pub newest_time: Option<i64>,
    pub created: Option<i64>,
    pub trouble: Option<Box<Trouble>>,
    /// As it is written: of a manifest, and of a dumped object that a manifest may be applied to.
    pub piece: Option<Arc<Piece>>,
    /// Who wrote its fields, and when.
    pub managed: Option<Arc<Managed>>,
    pub body: Body,
}

/// What the reader learns beside an object's metadata and body.
#[derive(Default)]
pub(super) struct Remarks {
    pub runs_scheduler: bool,
    pub newest_condition: Option<i64>,
    pub trouble: Option<Trouble>,
}

/// Whatever is larger than a pod is boxed: pods are nearly all of a store.
#[derive(Clone, PartialEq)]
pub enum Body {
    Pod(PodBody),
    Node {
        node: Arc<Node>,
        kubelet: Option<Version>,
    },
    Namespace {
        labels: Labels,
        /// Those that steer admission.
        annotations: Labels,
        uid: Option<Sym>,
    },
    Workload(Box<Workload>),
    /// Of a kind that has a table. None if it is as good as absent.
    Stored(Option<Held>),
}

#[derive(Clone, PartialEq)]
pub struct PodBody {
    pub template: Template,
    pub claim_templates: Vec<(Sym, Claim)>,
    pub presence: Presence,
    /// Only a manifest's is kept.
    pub written: Option<Written>,
    /// The API server's copy of a static pod.
    pub mirror: bool,
    /// The node named by a DaemonSet pod's pin, which is no longer in its spec.
    pub daemon_node: Option<Sym>,
    pub nominated_node: Option<Sym>,
    pub start_time: Option<i64>,
    pub phase: Phase,
    pub health: Health,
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
    /// What tells its cluster from others, if it is the namespace kube-system.
    pub fn cluster_uid(&self) -> Option<Sym> {
        match self.body {
            Body::Namespace { uid, .. } if self.id.name == "kube-system" => uid,
            _ => None,
        }
    }

    pub fn warning(&self, line: usize, text: &str) -> String {
        format!(
            "{}:{line}: {} {}: {text}",
            self.origin.file,
            self.kind,
            self.id.name.escape_debug()
        )
    }
}

impl Body {
    pub fn template(&self) -> Option<&Template> {
        match self {
            Self::Pod(pod) => Some(&pod.template),
            Self::Workload(workload) => Some(&workload.template),
            _ => None,
        }
    }
}

pub(super) type Parse = fn(Kind, &Piece) -> Result<(Metadata, Body, Remarks), Malformed>;

/// An object of a kind that has code of its own, as parsed.
pub(super) trait Raw: DeserializeOwned {
    fn into_body(self) -> Result<(Metadata, Body), String>;

    fn remarks(&self, _kind: Kind) -> Remarks {
        Remarks::default()
    }
}

/// An object, and whether it runs a scheduler.
pub fn read(
    kind: Kind,
    piece: &Piece,
    file: Sym,
    default_namespace: Sym,
) -> Result<(Object, bool), Malformed> {
    let (metadata, mut body, remarks) = match handling(kind) {
        Handling::Own(parse) => parse(kind, piece)?,
        Handling::Table(table) => {
            let (metadata, model) = table.parse(piece)?;
            (metadata, Body::Stored(model), Remarks::default())
        }
    };
    let ObjectId { namespace, name } = metadata.id_in(default_namespace);
    if name.is_empty() {
        return Err(Malformed::at(piece.line, "it has no name"));
    }
    if [name, namespace].iter().any(|text| text.contains('{')) {
        return Err(Malformed::at(piece.line, "its name is an unrendered template"));
    }
    let namespace = if kind.is_namespaced() { namespace } else { Sym::default() };
    super::written::keep(&mut body, kind, metadata.controller(), piece);
    let created = metadata.creation_timestamp.map(|time| time.0);
    let object = Object {
        kind,
        id: ObjectId { namespace, name },
        dumped: !metadata.uid.is_empty(),
        controller: metadata.controller(),
        origin: Origin::new(file, piece.line.try_into().ok()),
        newest_time: remarks.newest_condition.max(created),
        created,
        managed: super::managed_fields::read(kind, piece, &metadata, remarks.trouble.as_ref()),
        trouble: remarks.trouble.map(Box::new),
        piece: may_be_applied(kind, &metadata, &body).then(|| Arc::new(piece.without_caches())),
        body,
    };
    Ok((object, remarks.runs_scheduler))
}

/// Whether it is a manifest, or of those that people keep manifests of. The rest is most of a dump.
fn may_be_applied(kind: Kind, metadata: &Metadata, body: &Body) -> bool {
    let is_configuration = || table(kind).is_some_and(|it| it.role() == Role::Configuration);
    match body {
        Body::Pod(pod) => pod.presence == Presence::Manifest,
        _ if metadata.uid.is_empty() => true,
        Body::Node { .. } => false,
        Body::Namespace { .. } => true,
        Body::Workload(_) => metadata.controller().is_none(),
        Body::Stored(_) => is_configuration(),
    }
}

/// The name of an object that may be broken elsewhere.
pub fn name_in(piece: &Piece) -> Option<String> {
    api_structs! {
        struct Named { metadata: Name, }
        struct Name { namespace: String, name: String, }
    }
    let Name { namespace, name } = piece.parse::<Named>().ok()?.metadata;
    let slash = if namespace.is_empty() { "" } else { "/" };
    (!name.is_empty()).then(|| format!("{namespace}{slash}{name}"))
}

/// The kind of a list item that states none. Only pods and nodes are unmistakable.
pub fn kind_by_shape(piece: &Piece) -> Option<Kind> {
    api_structs! {
        struct Outline { spec: Spec, status: Status, }
        struct Spec { containers: Present, }
        struct Status { node_info: Present, allocatable: Present, }
    }
    let Outline { spec, status } = piece.parse().ok()?;
    let is_node = status.node_info.or(status.allocatable).is_some();
    spec.containers.map(|_| Kind::Pod).or(is_node.then_some(Kind::Node))
}

pub(super) fn parse<T: Raw>(
    kind: Kind,
    piece: &Piece,
) -> Result<(Metadata, Body, Remarks), Malformed> {
    let raw: T = piece.parse()?;
    let remarks = raw.remarks(kind);
    let (metadata, body) = raw.into_body().map_err(|cause| Malformed::at(piece.line, cause))?;
    Ok((metadata, body, remarks))
}
