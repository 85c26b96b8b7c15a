//! The small language in which a kind's row points into a resource.
//!
//! | Form | Example | Gives |
//! |---|---|---|
//! | Place | `/spec/replicas`, or `./count` within the item of `each` | The value there |
//! | Alternatives | `/spec/size\|1` | The first that is there; what is no pointer stands for itself |
//! | Guard | `/spec/type=Recreate?0` | The alternative after `?`, if the condition before it holds |
//! | Condition | `/spec/rack & !/spec/roles=controller` | Whether every part holds |
//! | Placeholder | `"{name}-{./id}"` | Text, or the value itself if it stands alone |

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::{Map, Value};

use crate::model::Sym;

/// The pointers that a row has looked at. The rest of the resource is what the row does not cover.
pub type Covered = RefCell<BTreeSet<String>>;

/// A resource, and the part of it that is being read.
#[derive(Clone)]
pub struct Places<'a> {
    pub resource: &'a Value,
    name: Sym,
    pub group: Option<String>,
    /// The pointer to the item of `each`.
    item: String,
    covered: &'a Covered,
}

impl<'a> Places<'a> {
    pub fn new(resource: &'a Value, name: Sym, covered: &'a Covered) -> Self {
        Self { resource, name, group: None, item: String::new(), covered }
    }

    /// The items of a list or a map, each with its key in a map. Without a place, the part that is being read.
    pub fn each(&self, place: &Option<String>) -> Result<Vec<(Option<String>, Self)>, String> {
        let Some(place) = place else { return Ok(vec![(None, self.clone())]) };
        let pointer = self.pointer(place);
        let items = self.resource.pointer(&pointer).unwrap_or(&Value::Null);
        if !(items.is_array() || items.is_object() || items.is_null()) {
            return Err(format!("{place}: expected a list or a map"));
        }
        let within = |(key, _): (String, _)| {
            let item = join(&pointer, &key);
            (items.is_object().then_some(key), Self { item, ..self.clone() })
        };
        Ok(children(items).into_iter().map(within).collect())
    }

    pub fn get(&self, place: &Option<String>) -> Option<Value> {
        self.first(place.as_deref()?)
    }

    /// The first of `a|b|c` that is there.
    pub fn first(&self, alternatives: &str) -> Option<Value> {
        let alternatives = self.text(alternatives)?;
        for alternative in alternatives.split('|') {
            self.cover(alternative.rsplit('?').next().unwrap_or_default());
        }
        self.peek(&alternatives)
    }

    fn cover(&self, place: &str) {
        if is_pointer(place) {
            let found = matching(self.resource, &self.pointer(place));
            self.covered.borrow_mut().extend(found.into_iter().map(|(pointer, _)| pointer));
        }
    }

    /// Whether the resource gives a value, and not only the row a default.
    pub fn is_stated(&self, alternatives: &str) -> bool {
        alternatives.split('|').any(|place| is_pointer(place) && self.peek(place).is_some())
    }

    pub fn number(&self, alternatives: &str) -> Result<Option<u32>, String> {
        let Some(value) = self.first(alternatives) else { return Ok(None) };
        let place = alternatives.split('|').find(|place| self.peek(place).is_some());
        let place = place.and_then(|it| it.rsplit('?').next()).unwrap_or_default();
        let complaint = |_| format!("{}: expected a whole number", self.pointer(place));
        text_of(&value).parse().map(Some).map_err(complaint)
    }

    /// Whether a condition holds, if there is one.
    pub fn allows(&self, condition: &Option<String>) -> bool {
        condition.as_deref().is_none_or(|condition| self.holds(condition))
    }

    /// `PLACE` or `PLACE=VALUE`, with `!` for not and ` & ` for and. A list equals each of its items.
    pub fn holds(&self, condition: &str) -> bool {
        let Some(condition) = self.text(condition) else { return false };
        condition.split(" & ").all(|part| match part.strip_prefix('!') {
            Some(part) => !self.passes(part),
            None => self.passes(part),
        })
    }

    fn passes(&self, test: &str) -> bool {
        let Some((place, wanted)) = test.split_once('=') else {
            // That a map is there says nothing of its fields, so it is not covered by this.
            let has_fields = |value: &Value| value.as_object().is_some_and(|it| !it.is_empty());
            let Some(value) = self.peek(test) else { return false };
            if !has_fields(&value) && !value.as_array().is_some_and(|it| it.iter().any(has_fields))
            {
                self.first(test);
            }
            return true;
        };
        match self.first(place) {
            Some(Value::Array(items)) => items.iter().any(|item| text_of(item) == wanted),
            Some(value) => text_of(&value) == wanted,
            None => false,
        }
    }

    /// A value with its placeholders filled in. What stands for a place that is not there is left out, and so is a
    /// map or list in which nothing else is left.
    pub fn filled(&self, pattern: &Value) -> Option<Value> {
        match pattern {
            Value::String(text) => match split_placeholder(text) {
                Some(("", inner, "")) => self.placeholder(inner),
                _ => self.text(text).map(Value::from),
            },
            Value::Array(items) if !items.is_empty() => {
                let items: Vec<Value> = items.iter().filter_map(|it| self.filled(it)).collect();
                (!items.is_empty()).then_some(Value::Array(items))
            }
            Value::Object(fields) if !fields.is_empty() => {
                let fill = |(key, value): (&String, _)| Some((key.clone(), self.filled(value)?));
                let fields: Map<_, _> = fields.iter().filter_map(fill).collect();
                (!fields.is_empty()).then_some(Value::Object(fields))
            }
            constant => Some(constant.clone()),
        }
    }

    /// Text with its placeholders filled in. None if one of them is not there, or would bring in another.
    pub fn text(&self, pattern: &str) -> Option<String> {
        let Some((before, inner, after)) = split_placeholder(pattern) else {
            return Some(pattern.to_owned());
        };
        let value = text_of(&self.placeholder(inner)?);
        if value.contains('{') {
            return None;
        }
        Some(format!("{before}{value}{}", self.text(after)?))
    }

    /// `name`, `group`, a place, or `#` and a place whose text is a number, as an annotation's may be.
    fn placeholder(&self, inner: &str) -> Option<Value> {
        if let Some(place) = inner.strip_prefix('#') {
            return self.first(place).map(|value| literal(&text_of(&value)));
        }
        match inner {
            "name" => Some(self.name.as_str().into()),
            "group" => Some(self.group.as_deref().unwrap_or_default().into()),
            place => self.first(place),
        }
    }

    /// As `first`, without counting the places as covered.
    fn peek(&self, alternatives: &str) -> Option<Value> {
        alternatives.split('|').find_map(|alternative| match alternative.split_once('?') {
            Some((guard, place)) if self.holds(guard) => self.at(place),
            Some(_) => None,
            None => self.at(alternative),
        })
    }

    /// A `*` within a pointer gives a list of all that match. One at its end gives a map, by the rest of each key.
    fn at(&self, place: &str) -> Option<Value> {
        if !is_pointer(place) {
            return Some(literal(place));
        }
        let pointer = self.pointer(place);
        let found = matching(self.resource, &pointer);
        let (_, first) = found.first()?;
        let Some(stem) = pointer.strip_suffix('*') else {
            let all = || found.iter().map(|(_, value)| Value::clone(value)).collect();
            return Some(if pointer.contains('*') { all() } else { Value::clone(first) });
        };
        let by_rest = found.iter().filter_map(|(at, value)| {
            let rest = at.strip_prefix(stem)?.replace("~1", "/").replace("~0", "~");
            Some((rest, Value::from(text_of(value))))
        });
        Some(Value::Object(by_rest.collect()))
    }

    fn pointer(&self, place: &str) -> String {
        match place.strip_prefix('.') {
            Some(within) => format!("{}{within}", self.item),
            None => place.to_owned(),
        }
    }
}

/// The values at a pointer, each with its own pointer. A step that ends in `*` matches every key that starts so.
pub fn matching<'v>(root: &'v Value, pattern: &str) -> Vec<(String, &'v Value)> {
    let mut found = vec![(String::new(), root)];
    for step in pattern.split('/').skip(1) {
        let mut next = Vec::new();
        for (pointer, value) in found {
            if let Some(prefix) = step.strip_suffix('*') {
                let meant = children(value).into_iter().filter(|(key, _)| key.starts_with(prefix));
                next.extend(meant.map(|(key, child)| (join(&pointer, &key), child)));
            } else if let Some(child) = value.pointer(&format!("/{step}")) {
                next.push((format!("{pointer}/{step}"), child));
            }
        }
        found = next;
    }
    found.retain(|(_, value)| !value.is_null() && value.as_str() != Some(""));
    found
}

/// A map's values by key, or a list's by position.
pub fn children(value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Object(fields) => fields.iter().map(|(key, it)| (key.clone(), it)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(n, it)| (n.to_string(), it)).collect()
        }
        _ => Vec::new(),
    }
}

pub fn join(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

pub fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn is_pointer(place: &str) -> bool {
    place.starts_with(['/', '.'])
}

fn literal(text: &str) -> Value {
    text.parse::<u32>().map_or_else(|_| text.into(), Value::from)
}

/// The text before the first placeholder, within it and after it. Placeholders may nest.
fn split_placeholder(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once('{')?;
    let mut depth = 1;
    let end = rest.find(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        depth == 0
    })?;
    Some((before, &rest[..end], &rest[end + 1..]))
}
