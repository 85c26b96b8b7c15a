//! The small, sorted, cheaply cloned map behind labels and resource lists.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Quantity, Sym};

pub type Labels = Map<Sym>;
pub type Resources = Map<Quantity>;

/// Immutable and sorted by key. Lookups scan: these hold a few dozen entries at most.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Map<V>(Arc<[(Sym, V)]>);

impl<V: Copy> Map<V> {
    pub fn get(&self, key: Sym) -> Option<V> {
        self.0.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    pub fn has(&self, key: Sym) -> bool {
        self.get(key).is_some()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Sym, V)> + Clone + '_ {
        self.0.iter().copied()
    }

    pub fn keys(&self) -> impl Iterator<Item = Sym> + Clone + '_ {
        self.0.iter().map(|entry| entry.0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A copy in which `key` has `value`, or is absent.
    pub fn with(&self, key: Sym, value: Option<V>) -> Self {
        self.iter().filter(|entry| entry.0 != key).chain(value.map(|value| (key, value))).collect()
    }

    /// A copy that also holds the entries of `defaults` whose keys this one lacks.
    pub fn or(&self, defaults: &Self) -> Self {
        if defaults.keys().all(|key| self.has(key)) {
            return self.clone();
        }
        defaults.iter().chain(self.iter()).collect()
    }
}

impl<V: Copy + PartialEq> Map<V> {
    /// The keys that the two do not give the same value. One may come twice.
    pub fn keys_differing_from<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Sym> + 'a {
        let lacking = |these: &'a Self, those: &'a Self| {
            let entries = if Arc::ptr_eq(&these.0, &those.0) { &[] } else { &*these.0 };
            entries.iter().filter(|entry| !those.0.contains(entry)).map(|entry| entry.0)
        };
        lacking(self, other).chain(lacking(other, self))
    }
}

/// Of two entries with one key, the later wins.
impl<V> FromIterator<(Sym, V)> for Map<V> {
    fn from_iter<I: IntoIterator<Item = (Sym, V)>>(entries: I) -> Self {
        let mut entries: Vec<_> = entries.into_iter().collect();
        if entries.is_empty() {
            return Self::default();
        }
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by_key(|entry| entry.0);
            entries.dedup_by_key(|entry| entry.0);
        }
        Self(entries.into())
    }
}

impl<V> Default for Map<V> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<V: Copy + fmt::Display> fmt::Display for Map<V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, (key, value)) in self.iter().enumerate() {
            write!(f, "{}{key}={value}", if index == 0 { "" } else { "," })?;
        }
        Ok(())
    }
}

impl<V: Copy + fmt::Debug> fmt::Debug for Map<V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl<V: Copy + Serialize> Serialize for Map<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de, V: Deserialize<'de> + Default> Deserialize<'de> for Map<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries<V>(PhantomData<V>);

        impl<'de, V: Deserialize<'de> + Default> de::Visitor<'de> for Entries<V> {
            type Value = Map<V>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a map")
            }

            fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Map<V>, A::Error> {
                let mut entries = Vec::new();
                // The API server reads a null value as the empty one.
                while let Some((key, value)) = map.next_entry::<Sym, Option<V>>()? {
                    entries.push((key, value.unwrap_or_default()));
                }
                Ok(entries.into_iter().collect())
            }
        }

        deserializer.deserialize_map(Entries(PhantomData))
    }
}

impl<V: JsonSchema> JsonSchema for Map<V> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        BTreeMap::<String, V>::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        BTreeMap::<String, V>::json_schema(generator)
    }
}
