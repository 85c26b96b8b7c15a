//! Kubernetes objects as the API spells them, with only the fields that scheduling reads.
//!
//! Each becomes its canonical form as soon as it is parsed, with the defaults that need no other
//! object, so that pods of one shape can share it and no raw object outlives its text.

mod classes;
mod node;
mod placement;
mod pod;
mod pod_spec;
mod process;
mod storage;
mod workload;

use std::fmt;

use serde::de::{self, DeserializeOwned, IgnoredAny, IntoDeserializer};
use serde::{Deserialize, Deserializer};

pub use process::processes;

use super::collection::{Body, Object};
use super::recognise::Source;
use crate::format::{Malformed, Piece};
use crate::model::{Controller, Kind, Labels, ObjectId, Origin, Sym};

/// Declares structs in which, as for the API server, any field may be absent or null.
macro_rules! api_structs {
    ($($(#[$doc:meta])* struct $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Default, serde::Deserialize)]
        #[serde(remote = "Self", rename_all = "camelCase")]
        pub struct $name {$(
            $(#[$attribute])*
            #[serde(default, deserialize_with = "crate::collect::api::nullable")]
            pub $field: $type,
        )*}

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
                Self::deserialize(crate::collect::api::MapOnly(reader))
            }
        }
    )*};
}
use api_structs;

api_structs! {
    struct Metadata {
        name: Sym,
        generate_name: String,
        namespace: Sym,
        uid: String,
        labels: Labels,
        annotations: Annotations,
        owner_references: Vec<OwnerReference>,
        creation_timestamp: Option<Time>,
        deletion_timestamp: Present,
    }

    /// The only annotations that are kept: others can hold anything.
    struct Annotations {
        #[serde(rename = "kubernetes.io/config.mirror")]
        mirror: Present,
        #[serde(rename = "pv.kubernetes.io/bind-completed")]
        bind_completed: Present,
        #[serde(rename = "volume.kubernetes.io/selected-node")]
        selected_node: Sym,
        #[serde(rename = "volume.beta.kubernetes.io/storage-class")]
        storage_class: Option<Sym>,
        #[serde(rename = "storageclass.kubernetes.io/is-default-class")]
        default_class: Sym,
        #[serde(rename = "storageclass.beta.kubernetes.io/is-default-class")]
        beta_default_class: Sym,
    }

    struct OwnerReference {
        api_version: Sym,
        kind: Sym,
        name: Sym,
        controller: bool,
    }

    struct Bare {
        metadata: Metadata,
    }

    struct Condition {
        r#type: String,
        status: String,
        reason: String,
        message: String,
    }
}

/// Whether a field is there at all.
type Present = Option<IgnoredAny>;

/// An enumerated field in which the empty string means absent.
pub struct Blank<T>(Option<T>);

/// Seconds since the epoch.
#[derive(Clone, Copy)]
pub struct Time(i64);

/// serde would fill a struct from a list too, by position, and so misread a stray dash.
struct MapOnly<D>(D);

/// An object of one kind, as parsed.
trait Raw: DeserializeOwned {
    fn into_body(self) -> Result<(Metadata, Body), String>;

    /// Whether one of its containers looks like a kube-scheduler.
    fn runs_scheduler(&self) -> bool {
        false
    }
}

/// An object, and whether `processes` will find a scheduler in it.
pub fn read(kind: Kind, piece: &Piece, source: &Source) -> Result<(Object, bool), Malformed> {
    let parse = match kind {
        Kind::Node => parse::<node::Node>,
        Kind::Pod => parse::<pod::Pod>,
        Kind::Namespace => parse::<Bare>,
        Kind::Service => parse::<classes::Service>,
        Kind::Deployment => parse::<workload::Deployment>,
        Kind::ReplicaSet | Kind::StatefulSet | Kind::DaemonSet => parse::<workload::Set>,
        Kind::ReplicationController => parse::<workload::ReplicationController>,
        Kind::Job => parse::<workload::Job>,
        Kind::CronJob => parse::<workload::CronJob>,
        Kind::PriorityClass => parse::<classes::PriorityClass>,
        Kind::RuntimeClass => parse::<classes::RuntimeClass>,
        Kind::LimitRange => parse::<classes::LimitRange>,
        Kind::PodDisruptionBudget => parse::<classes::Budget>,
        Kind::PersistentVolumeClaim => parse::<storage::Claim>,
        Kind::PersistentVolume => parse::<storage::PersistentVolume>,
        Kind::StorageClass => parse::<storage::StorageClass>,
        Kind::CsiDriver => parse::<storage::CsiDriver>,
        Kind::CsiNode => parse::<storage::CsiNode>,
        Kind::CsiStorageCapacity => parse::<storage::Capacity>,
        Kind::VolumeAttachment => parse::<storage::Attachment>,
    };
    let (metadata, body, runs_scheduler) = parse(piece)?;
    let ObjectId { namespace, name } = metadata.id_in(source.default_namespace);
    if name.is_empty() {
        return Err(Malformed::at(piece.line, "it has no name"));
    }
    if [name, namespace].iter().any(|text| text.contains('{')) {
        return Err(Malformed::at(piece.line, "its name is an unrendered template"));
    }
    let namespace = if kind.is_namespaced() { namespace } else { Sym::default() };
    let object = Object {
        kind,
        id: ObjectId { namespace, name },
        dumped: !metadata.uid.is_empty(),
        controller: metadata.controller(),
        origin: Origin { file: source.file, line: piece.line.try_into().ok() },
        body,
    };
    Ok((object, runs_scheduler))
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

fn parse<T: Raw>(piece: &Piece) -> Result<(Metadata, Body, bool), Malformed> {
    let raw: T = piece.parse()?;
    let runs_scheduler = raw.runs_scheduler();
    let (metadata, body) = raw.into_body().map_err(|cause| Malformed::at(piece.line, cause))?;
    Ok((metadata, body, runs_scheduler))
}

impl Raw for Bare {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let uid = non_empty(self.metadata.uid.as_str().into());
        let body = Body::Namespace { labels: self.metadata.labels.clone(), uid };
        Ok((self.metadata, body))
    }
}

impl Metadata {
    pub fn id_in(&self, default_namespace: Sym) -> ObjectId {
        let namespace = non_empty(self.namespace).unwrap_or(default_namespace);
        ObjectId { namespace, name: self.name() }
    }

    fn name(&self) -> Sym {
        non_empty(self.name).unwrap_or_else(|| self.generate_name.trim_end_matches('-').into())
    }

    /// A custom kind that shares a built-in one's name, such as Volcano's Job, gets its group too.
    fn controller(&self) -> Option<Controller> {
        let owner = self.owner_references.iter().find(|owner| owner.controller)?;
        let group = owner.api_version.split_once('/').map_or("", |(group, _)| group);
        let clashes = Kind::named(&owner.kind) != Kind::of(group, &owner.kind);
        let kind = if clashes { format!("{}.{group}", owner.kind).into() } else { owner.kind };
        Some(Controller { kind, name: owner.name })
    }
}

fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    reader: D,
) -> Result<T, D::Error> {
    Option::deserialize(reader).map(Option::unwrap_or_default)
}

fn non_empty(text: Sym) -> Option<Sym> {
    (!text.is_empty()).then_some(text)
}

/// For the lists whose order means nothing.
fn sorted<T: Ord>(items: impl IntoIterator<Item = impl Into<T>>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().map(Into::into).collect();
    items.sort();
    items
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for MapOnly<D> {
    type Error = D::Error;

    fn deserialize_any<V: de::Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_map(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<T> Default for Blank<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Blank<T> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        let name = non_empty(Sym::deserialize(reader)?);
        name.map(|name| T::deserialize(name.as_str().into_deserializer())).transpose().map(Self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        struct Rfc3339;

        impl de::Visitor<'_> for Rfc3339 {
            type Value = Time;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a time such as 2026-01-05T08:00:00Z")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Time, E> {
                let time = text.parse::<jiff::Timestamp>().map(|time| Time(time.as_second()));
                time.map_err(|_| E::invalid_value(de::Unexpected::Other("text"), &self))
            }
        }

        reader.deserialize_str(Rfc3339)
    }
}
