//! Kubernetes objects as the API spells them, with only the fields that scheduling reads.
//!
//! Each becomes its canonical form as soon as it is parsed, with the defaults that need no other
//! object, so that pods of one shape can share it and no raw object outlives its text.

pub mod disk;
pub mod matching;
pub mod node_group;
pub mod placement;
pub mod pod_spec;
pub mod security;

use std::fmt;

use serde::de::{self, IgnoredAny, IntoDeserializer};
use serde::{Deserialize, Deserializer};

use crate::model::{Controller, Kind, Labels, Mesh, ObjectId, Sym};

/// Declares structs in which, as for the API server, any field may be absent or null.
macro_rules! api_structs {
    ($($(#[$doc:meta])* struct $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Default, serde::Deserialize)]
        #[serde(remote = "Self", rename_all = "camelCase")]
        pub struct $name {$(
            $(#[$attribute])*
            #[serde(default, deserialize_with = "crate::kinds::api::nullable")]
            pub $field: $type,
        )*}

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
                Self::deserialize(crate::kinds::api::MapOnly(reader))
            }
        }
    )*};
}
pub(crate) use api_structs;

api_structs! {
    struct Metadata {
        name: Sym,
        generate_name: String,
        namespace: Sym,
        uid: String,
        labels: Labels,
        annotations: Annotations,
        owner_references: Vec<OwnerReference>,
        generation: i64,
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
        #[serde(rename = "resource.kubernetes.io/pod-claim-name")]
        pod_claim_name: Sym,
        #[serde(rename = "scheduler.alpha.kubernetes.io/node-selector")]
        node_selector: Option<Sym>,
        #[serde(rename = "openshift.io/node-selector")]
        project_node_selector: Option<Sym>,
        #[serde(rename = "scheduler.alpha.kubernetes.io/defaultTolerations")]
        default_tolerations: Option<Sym>,
        #[serde(rename = "scheduler.alpha.kubernetes.io/tolerationsWhitelist")]
        tolerations_whitelist: Option<Sym>,
        #[serde(rename = "linkerd.io/inject")]
        linkerd_inject: Option<Sym>,
        #[serde(rename = "sidecar.istio.io/inject")]
        istio_inject: Option<Sym>,
        #[serde(rename = "cluster-autoscaler.kubernetes.io/safe-to-evict")]
        safe_to_evict: Sym,
        #[serde(rename = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes")]
        safe_volumes: Sym,
        #[serde(rename = "cluster-autoscaler.kubernetes.io/scale-down-disabled")]
        scale_down_disabled: Sym,
        #[serde(rename = "karpenter.sh/do-not-disrupt")]
        do_not_disrupt: Sym,
        #[serde(rename = "cluster.x-k8s.io/cluster-namespace")]
        machine_namespace: Sym,
        #[serde(rename = "cluster.x-k8s.io/owner-name")]
        machine_owner: Option<Sym>,
        #[serde(rename = "machine.openshift.io/machine")]
        openshift_machine: Option<Sym>,
    }

    struct OwnerReference {
        api_version: Sym,
        kind: Sym,
        name: Sym,
        controller: bool,
    }

    struct Condition {
        r#type: String,
        status: String,
        reason: String,
        message: String,
        last_transition_time: Option<Time>,
        last_heartbeat_time: Option<Time>,
        last_update_time: Option<Time>,
    }
}

/// Whether a field is there at all.
pub type Present = Option<IgnoredAny>;

/// An enumerated field in which the empty string means absent.
pub struct Blank<T>(pub Option<T>);

/// Seconds since the epoch.
#[derive(Clone, Copy)]
pub struct Time(pub i64);

/// serde would fill a struct from a list too, by position, and so misread a stray dash.
pub struct MapOnly<D>(pub D);

impl Annotations {
    /// Of a node, as `NS/NAME`. OpenShift names a Machine after its set, with a suffix.
    pub fn machine_set(&self) -> Option<Sym> {
        let of_cluster_api =
            self.machine_owner.map(|set| format!("{}/{set}", self.machine_namespace).into());
        of_cluster_api.or_else(|| Some(self.openshift_machine?.rsplit_once('-')?.0.into()))
    }

    /// What those of a pod or its template say for or against each mesh's sidecar.
    pub fn injection(&self) -> Vec<(Mesh, bool)> {
        let istio = self.istio_inject.map(|it| (Mesh::Istio, it == "true"));
        let linkerd = self.linkerd_inject.map(|it| (Mesh::Linkerd, it != "disabled"));
        istio.into_iter().chain(linkerd).collect()
    }
}

impl Metadata {
    pub fn id_in(&self, default_namespace: Sym) -> ObjectId {
        let namespace = non_empty(self.namespace).unwrap_or(default_namespace);
        ObjectId { namespace, name: self.name() }
    }

    pub fn name(&self) -> Sym {
        non_empty(self.name).unwrap_or_else(|| self.generate_name.trim_end_matches('-').into())
    }

    /// A custom kind that shares a built-in one's name, such as Volcano's Job, gets its group too.
    pub fn controller(&self) -> Option<Controller> {
        let owner = self.owner_references.iter().find(|owner| owner.controller)?;
        let group = owner.api_version.split_once('/').map_or("", |(group, _)| group);
        let clashes = Kind::named(&owner.kind) != Kind::of(group, &owner.kind);
        let kind = if clashes { format!("{}.{group}", owner.kind).into() } else { owner.kind };
        Some(Controller { kind, name: owner.name })
    }
}

pub fn newest_time(conditions: &[Condition]) -> Option<i64> {
    let times =
        |it: &Condition| [it.last_transition_time, it.last_heartbeat_time, it.last_update_time];
    conditions.iter().flat_map(times).flatten().map(|time| time.0).max()
}

pub fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    reader: D,
) -> Result<T, D::Error> {
    Option::deserialize(reader).map(Option::unwrap_or_default)
}

pub fn non_empty(text: Sym) -> Option<Sym> {
    (!text.is_empty()).then_some(text)
}

/// For the lists whose order means nothing.
pub fn sorted<T: Ord>(items: impl IntoIterator<Item = impl Into<T>>) -> Vec<T> {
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
