//! What a kind must say about itself, and the one interface through which later layers reach any kind.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::api::Metadata;
use super::field::merge_patch;
use super::{Copier, FieldOf, Handling, Place, Repair};
use crate::format::{Malformed, Piece};
use crate::model::{Cluster, Field, ObjectId, Sym, Workload};

/// Implemented by a kind's struct as the API spells it.
pub trait Stored: DeserializeOwned + 'static {
    /// `Sym`, or `ObjectId` for a namespaced kind.
    type Name: Name;
    type Model: Clone + Debug + Default + PartialEq + Send + Sync + 'static;
    const ROLE: Role;
    /// Empty for state, which is never compared.
    const FIELDS: &'static [FieldOf<Self::Model>];
    /// How drift ids name the kind, if not by its name in lower case.
    const ID_PREFIX: Option<&'static str> = None;

    /// No model, for an object that is as good as absent.
    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String>;

    fn table(cluster: &Cluster) -> &BTreeMap<Self::Name, Self::Model>;

    fn table_mut(cluster: &mut Cluster) -> &mut BTreeMap<Self::Name, Self::Model>;

    /// Gives `new`, which replaces `old`, the status that it cannot know if it is a manifest.
    fn keep_status(new: &mut Self::Model, old: &Self::Model, is_manifest: bool);

    /// Whether a change to this object can matter to the workload. Saying yes costs only time.
    fn can_affect(id: ObjectId, workload: &Workload) -> bool {
        id.namespace.is_empty() || id.namespace == workload.id.namespace
    }

    /// Whether every cluster has this object, so that a source without it has only left it out.
    fn is_built_in(_id: ObjectId) -> bool {
        false
    }

    /// Whether a difference in this object is drift, given the baseline and the current cluster.
    fn is_compared(_id: ObjectId, _sides: [&Cluster; 2]) -> bool {
        true
    }

    /// The words after `kubectl` that create the object, if it has such a command.
    fn create_command(_id: ObjectId, _object: &Self::Model) -> Option<Vec<String>> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is compared, and a config-only snapshot holds it.
    Configuration,
    /// It is taken from the cluster that is looked at.
    State,
}

/// Writes `table` and `table_mut`, given the way from a cluster to the table.
macro_rules! kept_in {
    ($table:ident $(. $inner:ident)?) => {
        fn table(
            cluster: &$crate::model::Cluster,
        ) -> &std::collections::BTreeMap<Self::Name, Self::Model> {
            &cluster.$table$(.$inner)?
        }

        fn table_mut(
            cluster: &mut $crate::model::Cluster,
        ) -> &mut std::collections::BTreeMap<Self::Name, Self::Model> {
            let table = std::sync::Arc::make_mut(&mut cluster.$table);
            $(let table = &mut table.$inner;)?
            table
        }
    };
}
pub(super) use kept_in;

pub trait Name: Copy + Ord + 'static {
    fn of(id: ObjectId) -> Self;
    fn id(self) -> ObjectId;
}

impl Name for Sym {
    fn of(id: ObjectId) -> Self {
        id.name
    }

    fn id(self) -> ObjectId {
        ObjectId { namespace: Sym::default(), name: self }
    }
}

impl Name for ObjectId {
    fn of(id: ObjectId) -> Self {
        id
    }

    fn id(self) -> ObjectId {
        self
    }
}

/// The model of an object of any stored kind.
#[derive(Clone, Debug)]
pub struct Held(Arc<dyn AnyModel>);

trait AnyModel: Any + Debug + Send + Sync {
    fn equals(&self, other: &Held) -> bool;
}

impl<T: Any + Debug + PartialEq + Send + Sync> AnyModel for T {
    fn equals(&self, other: &Held) -> bool {
        other.as_model() == Some(self)
    }
}

impl Held {
    pub fn new(model: impl Any + Debug + PartialEq + Send + Sync) -> Self {
        Self(Arc::new(model))
    }

    pub fn as_model<T: Any>(&self) -> Option<&T> {
        (&*self.0 as &dyn Any).downcast_ref()
    }
}

impl PartialEq for Held {
    fn eq(&self, other: &Self) -> bool {
        self.0.equals(other)
    }
}

/// A [`Stored`] kind, for code that handles all of them alike.
pub trait Table: Sync {
    fn role(&self) -> Role;
    fn id_prefix(&self) -> Option<&'static str>;
    fn parse(&self, piece: &Piece) -> Result<(Metadata, Option<Held>), Malformed>;
    fn can_affect(&self, id: ObjectId, workload: &Workload) -> bool;
    fn is_built_in(&self, id: ObjectId) -> bool;
    fn is_compared(&self, id: ObjectId, sides: [&Cluster; 2]) -> bool;

    /// Sorted.
    fn ids(&self, cluster: &Cluster) -> Vec<ObjectId>;
    fn is_empty(&self, cluster: &Cluster) -> bool;
    fn contains(&self, cluster: &Cluster, id: ObjectId) -> bool;
    fn get(&self, cluster: &Cluster, id: ObjectId) -> Option<Held>;
    fn upsert(&self, cluster: &mut Cluster, id: ObjectId, object: &Held);
    /// Returns whether it was there.
    fn remove(&self, cluster: &mut Cluster, id: ObjectId) -> bool;
    /// As `upsert`, but a manifest keeps the status of what it replaces. Returns whether it replaced one.
    fn lay(&self, cluster: &mut Cluster, id: ObjectId, object: &Held, is_manifest: bool) -> bool;
    /// Gives `to` exactly the objects of `from`.
    fn copy_all(&self, to: &mut Cluster, from: &Cluster);
    /// Leaves of each object only what its manifest says.
    fn drop_status(&self, cluster: &mut Cluster);

    /// Every field that the object has, with its value.
    fn fields(&self, object: &Held) -> Vec<(Field, Value)>;
    /// The name of each field, whether it goes by key, and where a manifest holds it.
    fn places(&self) -> Vec<(&'static str, bool, Place)>;
    fn copy_field(&self, cluster: &mut Cluster, id: ObjectId, field: Field, from: &Held);
    /// How to give a field the value that it has in `former`, as the words of `Repair::Kubectl`.
    fn repair(&self, field: Field, former: &Held, patch: Value) -> Option<Vec<String>>;
    fn is_immutable(&self, field: Field) -> bool;
    fn create_command(&self, id: ObjectId, object: &Held) -> Option<Vec<String>>;
}

struct TableOf<K>(PhantomData<fn() -> K>);

pub(super) fn handled_by<K: Stored>() -> Handling {
    Handling::Table(&TableOf::<K>(PhantomData))
}

impl<K: Stored> TableOf<K> {
    fn model(object: &Held) -> &K::Model {
        object.as_model().expect("an object goes only to the table of its own kind")
    }

    fn field(field: Field) -> Option<&'static FieldOf<K::Model>> {
        K::FIELDS.iter().find(|known| known.name == field.parts().0)
    }
}

impl<K: Stored> Table for TableOf<K> {
    fn role(&self) -> Role {
        K::ROLE
    }

    fn id_prefix(&self) -> Option<&'static str> {
        K::ID_PREFIX
    }

    fn parse(&self, piece: &Piece) -> Result<(Metadata, Option<Held>), Malformed> {
        let raw: K = piece.parse()?;
        let (metadata, model) =
            raw.into_model().map_err(|cause| Malformed::at(piece.line, cause))?;
        Ok((metadata, model.map(Held::new)))
    }

    fn can_affect(&self, id: ObjectId, workload: &Workload) -> bool {
        K::can_affect(id, workload)
    }

    fn is_built_in(&self, id: ObjectId) -> bool {
        K::is_built_in(id)
    }

    fn is_compared(&self, id: ObjectId, sides: [&Cluster; 2]) -> bool {
        K::is_compared(id, sides)
    }

    fn ids(&self, cluster: &Cluster) -> Vec<ObjectId> {
        K::table(cluster).keys().map(|name| name.id()).collect()
    }

    fn is_empty(&self, cluster: &Cluster) -> bool {
        K::table(cluster).is_empty()
    }

    fn contains(&self, cluster: &Cluster, id: ObjectId) -> bool {
        K::table(cluster).contains_key(&Name::of(id))
    }

    fn get(&self, cluster: &Cluster, id: ObjectId) -> Option<Held> {
        K::table(cluster).get(&Name::of(id)).cloned().map(Held::new)
    }

    fn upsert(&self, cluster: &mut Cluster, id: ObjectId, object: &Held) {
        K::table_mut(cluster).insert(Name::of(id), Self::model(object).clone());
    }

    fn remove(&self, cluster: &mut Cluster, id: ObjectId) -> bool {
        self.contains(cluster, id) && K::table_mut(cluster).remove(&Name::of(id)).is_some()
    }

    fn lay(&self, cluster: &mut Cluster, id: ObjectId, object: &Held, is_manifest: bool) -> bool {
        let (table, mut new) = (K::table_mut(cluster), Self::model(object).clone());
        if let Some(old) = table.get(&Name::of(id)) {
            K::keep_status(&mut new, old, is_manifest);
        }
        table.insert(Name::of(id), new).is_some()
    }

    fn copy_all(&self, to: &mut Cluster, from: &Cluster) {
        *K::table_mut(to) = K::table(from).clone();
    }

    fn drop_status(&self, cluster: &mut Cluster) {
        let blank = K::Model::default();
        for object in K::table_mut(cluster).values_mut() {
            K::keep_status(object, &blank, true);
        }
    }

    fn fields(&self, object: &Held) -> Vec<(Field, Value)> {
        let mut fields = Vec::new();
        for field in K::FIELDS {
            let is_keyed = matches!(field.copy, Copier::ByKey(_));
            add_field(&mut fields, field.name, is_keyed, (field.show)(Self::model(object)));
        }
        fields
    }

    fn places(&self) -> Vec<(&'static str, bool, Place)> {
        let place = |it: &FieldOf<_>| (it.name, matches!(it.copy, Copier::ByKey(_)), it.place);
        K::FIELDS.iter().map(place).collect()
    }

    fn copy_field(&self, cluster: &mut Cluster, id: ObjectId, field: Field, from: &Held) {
        let Some(object) = K::table_mut(cluster).get_mut(&Name::of(id)) else { return };
        match (Self::field(field).map(|known| &known.copy), field.parts().1) {
            (Some(Copier::Whole(copy)), _) => copy(object, Self::model(from)),
            (Some(Copier::ByKey(copy)), Some(key)) => copy(object, Self::model(from), key),
            _ => {}
        }
    }

    fn repair(&self, field: Field, former: &Held, mut patch: Value) -> Option<Vec<String>> {
        let known = Self::field(field)?;
        if let Some(key) = field.parts().1 {
            patch = crate::kinds::manifest::nested(&[&key], patch);
        }
        match known.repair {
            Repair::Patch => Some(merge_patch(&known.place.manifest_with(patch).ok()?)),
            Repair::Kubectl(words) => Some(words(Self::model(former), patch)),
            Repair::Recreate | Repair::InManifest => None,
        }
    }

    fn is_immutable(&self, field: Field) -> bool {
        Self::field(field).is_some_and(|known| matches!(known.repair, Repair::Recreate))
    }

    fn create_command(&self, id: ObjectId, object: &Held) -> Option<Vec<String>> {
        K::create_command(id, Self::model(object))
    }
}

fn add_field(fields: &mut Vec<(Field, Value)>, name: &str, is_keyed: bool, value: Value) {
    match value {
        Value::Null => {}
        Value::Object(entries) if is_keyed => {
            for (key, value) in entries {
                fields.push((Field::new(name, Some(key.into())), value));
            }
        }
        value => fields.push((Field::new(name, None), value)),
    }
}
