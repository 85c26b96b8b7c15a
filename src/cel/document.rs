//! JSON as CEL values, without a copy, and a record of which parts of it an expression has read.
//!
//! Two documents that agree on those parts give the same result, which is what lets `program` remember results.
//! A null field is absent. A field that is [`NOT_KEPT`] is an error of its own, which `||` and `&&` absorb as they
//! do any other, so an expression still has an answer wherever the unknown part does not decide it.

use std::any::Any;
use std::sync::{Mutex, OnceLock, PoisonError};

use ::cel::ExecutionError;
use ::cel::common::traits::{self, Container, Indexer, Iterable, Sizer};
use ::cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelNull, CelString, CelUInt, Kind, Type,
};
use ::cel::common::value::{CowVal, Val};
use serde_json::{Map, Value};

use crate::model::NOT_KEPT;

/// The function that an error names when it is about a field that is not known.
pub const UNKNOWN_FIELD: &str = "@unknown";

/// The paths that were read, as a tree. The items of a list share their list's node.
#[derive(Debug)]
pub struct Reads {
    nodes: Vec<Node>,
    /// Something new was read since this was last cleared.
    pub has_grown: bool,
}

#[derive(Debug, Default)]
struct Node {
    fields: Vec<(String, usize)>,
    /// Its value was taken, where `has` and `in` only ask whether there is one.
    is_taken: bool,
    /// Its keys were listed or counted, or it was compared.
    is_whole: bool,
}

/// An object of a document.
#[derive(Clone, Debug)]
struct Object<'v> {
    fields: &'v Map<String, Value>,
    node: usize,
    reads: &'v Mutex<Reads>,
    keys: OnceLock<CelList<'v>>,
}

/// What an [`Object`] answers to `as_any`: copying one copies only a reference.
pub struct Borrowed;

impl Reads {
    /// The first nodes are those of the documents themselves.
    pub fn of(documents: usize) -> Self {
        Self { nodes: (0..documents).map(|_| Node::default()).collect(), has_grown: false }
    }

    pub fn has_entered(&self, node: usize) -> bool {
        self.nodes[node].is_whole || !self.nodes[node].fields.is_empty()
    }

    /// Appends what has been read of `value`, in a form that differs whenever that does.
    pub fn summarise(&self, value: &Value, node: usize, into: &mut Vec<u8>) {
        match value {
            Value::Object(fields) if !self.nodes[node].is_whole => {
                into.push(b'{');
                for (key, child) in &self.nodes[node].fields {
                    match fields.get(key) {
                        Some(inner) if self.nodes[*child].is_taken => {
                            self.summarise(inner, *child, into);
                        }
                        Some(inner) => into.push(if inner.is_null() { b'-' } else { b'+' }),
                        None => into.push(if fields.contains_key(NOT_KEPT) { b'?' } else { b'-' }),
                    }
                }
            }
            Value::Array(items) => {
                into.push(b'[');
                items.iter().for_each(|item| self.summarise(item, node, into));
            }
            _ => serde_json::to_writer(&mut *into, value).expect("a vector takes any JSON"),
        }
        into.push(b';');
    }

    /// The node of a field whose value is read.
    fn take(&mut self, node: usize, key: &str) -> usize {
        let child = self.child(node, key);
        self.has_grown |= !std::mem::replace(&mut self.nodes[child].is_taken, true);
        child
    }

    fn child(&mut self, node: usize, key: &str) -> usize {
        if let Some((_, child)) = self.nodes[node].fields.iter().find(|it| it.0 == key) {
            return *child;
        }
        let child = self.nodes.len();
        self.nodes.push(Node::default());
        self.nodes[node].fields.push((key.to_owned(), child));
        self.has_grown = true;
        child
    }
}

/// `node` is where reads of it are recorded.
pub fn view<'v>(value: &'v Value, node: usize, reads: &'v Mutex<Reads>) -> Box<dyn Val + 'v> {
    match value {
        Value::Null => Box::new(CelNull),
        Value::Bool(flag) => Box::new(CelBool::from(*flag)),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => Box::new(CelInt::from(whole)),
            None => Box::new(CelDouble::from(number.as_f64().unwrap_or_default())),
        },
        Value::String(text) => Box::new(CelString::from(text.as_str())),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| view(item, node, reads)).collect();
            Box::new(CelList::from(items))
        }
        Value::Object(fields) => Box::new(Object { fields, node, reads, keys: OnceLock::new() }),
    }
}

/// Fails for what JSON cannot hold, such as a quantity.
pub fn to_json(value: &dyn Val) -> Result<Value, ExecutionError> {
    if let Some(flag) = value.downcast_ref::<CelBool>() {
        return Ok((*flag.inner()).into());
    } else if let Some(text) = value.downcast_ref::<CelString>() {
        return Ok(text.inner().into());
    } else if let Some(number) = value.downcast_ref::<CelInt>() {
        return Ok((*number.inner()).into());
    } else if let Some(number) = value.downcast_ref::<CelUInt>() {
        return Ok((*number.inner()).into());
    } else if let Some(number) = value.downcast_ref::<CelDouble>() {
        return Ok((*number.inner()).into());
    } else if value.downcast_ref::<CelNull>().is_some() {
        return Ok(Value::Null);
    }
    let no_json = || ExecutionError::function_error("the result", "it cannot be written as JSON");
    let mut items = value.as_iterable().ok_or_else(no_json)?.iter();
    let (mut list, mut fields) = (Vec::new(), Map::new());
    let map = if value.get_type().kind() == Kind::Map { value.as_indexer() } else { None };
    while let Some(item) = items.next() {
        match map {
            Some(map) => {
                let key = item.downcast_ref::<CelString>().ok_or_else(no_json)?;
                fields.insert(key.inner().to_owned(), to_json(map.get(item)?.as_ref())?);
            }
            None => list.push(to_json(item)?),
        }
    }
    // A CEL map has no order, and what is made from it must not differ from run to run.
    fields.sort_keys();
    Ok(if map.is_some() { fields.into() } else { list.into() })
}

fn unknown_field(key: &str) -> ExecutionError {
    ExecutionError::function_error(UNKNOWN_FIELD, key)
}

impl<'v> Object<'v> {
    fn field(&self, key: &dyn Val) -> Result<Box<dyn Val + 'v>, ExecutionError> {
        let key = key.downcast_ref::<CelString>().map_or("", |key| key.inner());
        let child = self.reads.lock().unwrap_or_else(PoisonError::into_inner).take(self.node, key);
        match self.fields.get(key) {
            Some(value) if value == NOT_KEPT => Err(unknown_field(key)),
            None if self.fields.contains_key(NOT_KEPT) => Err(unknown_field(key)),
            None | Some(Value::Null) => Err(ExecutionError::NoSuchKey(key.to_owned().into())),
            Some(value) => Ok(view(value, child, self.reads)),
        }
    }

    /// The keys that are present. All of the object counts as read from then on.
    fn keys(&self) -> &CelList<'v> {
        self.keys.get_or_init(|| {
            let mut reads = self.reads.lock().unwrap_or_else(PoisonError::into_inner);
            let was_whole = std::mem::replace(&mut reads.nodes[self.node].is_whole, true);
            reads.has_grown |= !was_whole;
            let fields: &'v Map<String, Value> = self.fields;
            let present = fields.iter().filter(|(_, value)| !value.is_null());
            let keys = present
                .map(|(key, _)| Box::new(CelString::from(key.as_str())) as Box<dyn Val + 'v>);
            CelList::from(keys.collect::<Vec<_>>())
        })
    }
}

impl Val for Object<'_> {
    fn get_type(&self) -> &Type {
        Self::cel_type()
    }

    fn cel_type() -> &'static Type {
        CelMap::cel_type()
    }

    fn as_container(&self) -> Option<&dyn Container> {
        Some(self)
    }

    fn as_indexer<'b, 'w>(&'b self) -> Option<&'b (dyn Indexer + 'w)>
    where
        Self: 'w,
    {
        Some(self)
    }

    fn as_iterable<'b, 'w>(&'b self) -> Option<&'b (dyn Iterable + 'w)>
    where
        Self: 'w,
    {
        Some(self)
    }

    fn as_sizer(&self) -> Option<&dyn Sizer> {
        Some(self)
    }

    fn equals(&self, other: &dyn Val) -> bool {
        other.get_type().kind() == Kind::Map
            && to_json(self).is_ok_and(|own| to_json(other) == Ok(own))
    }

    fn clone_as_boxed<'w>(&self) -> Box<dyn Val + 'w>
    where
        Self: 'w,
    {
        Box::new(Self { keys: OnceLock::new(), ..*self })
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(&Borrowed)
    }
}

impl Indexer for Object<'_> {
    fn get<'b, 'w>(&'b self, key: &dyn Val) -> Result<CowVal<'b, 'w>, ExecutionError>
    where
        Self: 'w,
    {
        Ok(CowVal::Owned(self.field(key)?))
    }

    fn steal<'w>(self: Box<Self>, key: &dyn Val) -> Result<Box<dyn Val + 'w>, ExecutionError>
    where
        Self: 'w,
    {
        self.field(key)
    }
}

impl Container for Object<'_> {
    fn contains(&self, key: &dyn Val) -> Result<bool, ExecutionError> {
        let key = key.downcast_ref::<CelString>().map_or("", |key| key.inner());
        self.reads.lock().unwrap_or_else(PoisonError::into_inner).child(self.node, key);
        match self.fields.get(key) {
            // An annotation's key is kept where its value is not.
            Some(value) => Ok(!value.is_null()),
            None if self.fields.contains_key(NOT_KEPT) => Err(unknown_field(key)),
            None => Ok(false),
        }
    }
}

impl Iterable for Object<'_> {
    fn iter<'b, 'w>(&'b self) -> Box<dyn traits::Iterator<'b, 'w> + 'b>
    where
        Self: 'w,
    {
        Iterable::iter(self.keys())
    }
}

impl Sizer for Object<'_> {
    fn size(&self) -> CelInt {
        Sizer::size(self.keys())
    }
}
