//! What a plan marks sensitive. It is taken out of each resource before anything reads the resource.
//!
//! A marked value becomes a mask, whole, so the keys of a marked map go with it. The clear text is kept only as a
//! [`Secret`], which cannot be printed or serialised. Whatever exposes one must only compare it.

use std::fmt;

use serde_json::Value;

/// What stands for a sensitive value.
pub const MASK: &str = "(sensitive)";
/// The same in `after`, where it differs from the value before.
const CHANGED_MASK: &str = "(sensitive, changed)";

/// Something that may hold sensitive text.
#[derive(Clone, Default)]
pub struct Secret<T>(T);

impl<T> Secret<T> {
    pub fn new(clear: T) -> Self {
        Self(clear)
    }

    /// The clear value, to compare. Nothing of it may reach a message or the model.
    pub fn expose(&self) -> &T {
        &self.0
    }
}

impl<T> fmt::Debug for Secret<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(MASK)
    }
}

pub fn is_mask(value: &Value) -> bool {
    value == MASK || value == CHANGED_MASK
}

/// Masks, on both sides, each value at which the tree of marks says `true`.
pub fn mask(marks: &Value, before: Option<&mut Value>, after: Option<&mut Value>) {
    let (mut before, mut after) = (before, after);
    match marks {
        Value::Bool(true) => {
            let after_mask = if before == after { MASK } else { CHANGED_MASK };
            for (side, mask) in [(before, MASK), (after, after_mask)] {
                if let Some(value) = side.filter(|value| !value.is_null() && !is_mask(value)) {
                    *value = mask.into();
                }
            }
        }
        Value::Array(items) => {
            for (index, marks) in items.iter().enumerate() {
                let [before, after] =
                    [&mut before, &mut after].map(|it| it.as_mut()?.get_mut(index));
                mask(marks, before, after);
            }
        }
        Value::Object(entries) => {
            for (key, marks) in entries {
                let [before, after] = [&mut before, &mut after].map(|it| it.as_mut()?.get_mut(key));
                mask(marks, before, after);
            }
        }
        _ => {}
    }
}

/// Two trees of marks as one, which marks what either does.
pub fn either(one: &Value, other: &Value) -> Value {
    match (one, other) {
        (Value::Array(ones), Value::Array(others)) => {
            (0..ones.len().max(others.len())).map(|at| either(&one[at], &other[at])).collect()
        }
        (Value::Object(ones), Value::Object(others)) => {
            let keys = ones.keys().chain(others.keys().filter(|key| !ones.contains_key(*key)));
            keys.map(|key| (key.clone(), either(&one[key], &other[key]))).collect()
        }
        (Value::Null | Value::Bool(false), marks) | (marks, Value::Null | Value::Bool(false)) => {
            marks.clone()
        }
        _ => true.into(),
    }
}
