//! What a document says that it is, found without reading more of it than that takes.

use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::Malformed;
use super::parse::from_json;
use super::yaml::{Content, Node};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub shape: Shape,
    /// Empty when absent.
    pub api_version: String,
    /// Empty when absent.
    pub kind: String,
    /// The other top-level keys. All of them are here only if `apiVersion` or `kind` is absent.
    pub keys: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    /// Nothing but comments, or null.
    #[default]
    Empty,
    Map,
    List,
    Scalar,
}

impl Header {
    pub(super) fn of_json(json: &str) -> Result<Self, Malformed> {
        let mut header = Self::default();
        from_json(json, &mut |json| {
            header = Self::default();
            let read = header.deserialize(&mut serde_json::Deserializer::from_str(json));
            if header.is_whole() { Ok(()) } else { read }
        })?;
        Ok(header)
    }

    pub(super) fn of_tree(tree: &Node) -> Self {
        let shape = match tree.content {
            _ if tree.is_null() => Shape::Empty,
            Content::Map(_) => Shape::Map,
            Content::List(_) => Shape::List,
            Content::Plain(_) | Content::Text(_) => Shape::Scalar,
        };
        let text = |key| {
            let value = tree.get(key).filter(|value| !value.is_null());
            value.and_then(Node::text).unwrap_or_default().to_owned()
        };
        let keys = tree.entries().iter().map(|entry| entry.key.to_string());
        let keys = keys.filter(|key| key != "apiVersion" && key != "kind").collect();
        Self { shape, api_version: text("apiVersion"), kind: text("kind"), keys }
    }

    /// The API group: empty for the core group.
    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub fn has(&self, key: &str) -> bool {
        self.keys.iter().any(|held| held == key)
    }

    fn is_whole(&self) -> bool {
        !self.api_version.is_empty() && !self.kind.is_empty()
    }
}

impl<'de> DeserializeSeed<'de> for &mut Header {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, reader: D) -> Result<(), D::Error> {
        reader.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty)),*) => {
        $(fn $method<E>(self, _: $type) -> Result<(), E> {
            self.shape = Shape::Scalar;
            Ok(())
        })*
    };
}

impl<'de> Visitor<'de> for &mut Header {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a document")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        self.shape = Shape::Map;
        while let Some(key) = map.next_key::<String>()? {
            let field = match key.as_str() {
                "apiVersion" => &mut self.api_version,
                "kind" => &mut self.kind,
                _ => {
                    self.keys.push(key);
                    map.next_value::<IgnoredAny>()?;
                    continue;
                }
            };
            if let Value::String(text) = map.next_value()? {
                *field = text;
            }
            if self.is_whole() {
                // An error is serde's only way to stop early.
                return Err(de::Error::custom(""));
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<(), A::Error> {
        self.shape = Shape::List;
        IgnoredAny.visit_seq(items).map(drop)
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    scalars!(visit_str(&str), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64));
}
