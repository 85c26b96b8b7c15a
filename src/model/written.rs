//! A pod template as it was written, for the admission policies that read more of it than the model holds.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Stands for a value that is not known. As a key, it says that the object may have more keys.
pub const NOT_KEPT: &str = "(not kept)";

/// The fields that may hold a password. Of the first four, the names inside are safe.
pub const PRIVATE_FIELDS: [&str; 9] = [
    "env",
    "httpHeaders",
    "annotations",
    "httpGet",
    "args",
    "command",
    "options",
    "volumeAttributes",
    "repository",
];

/// Without these, no container could be matched with the model's.
const OUTLINE: [&str; 5] = ["metadata", "spec", "containers", "initContainers", "name"];

/// JSON text with `metadata` and `spec`, which is parsed only when a policy matches the pod.
/// It may hold secrets, so only what [`Written::redacted`] returns is ever stored.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Written(Arc<String>);

impl Written {
    pub fn new(json: &str) -> Self {
        // A string holds no line break, so this takes only indentation.
        let mut text = String::with_capacity(json.len());
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', json.as_bytes()).chain([json.len()]) {
            text += json[start..end].trim_ascii();
            start = end;
        }
        Self(Arc::new(text.as_str().into()))
    }

    pub fn contains(&self, text: &str) -> bool {
        self.0.contains(text)
    }

    pub fn parse(&self) -> Option<Value> {
        serde_json::from_str(&self.0).ok().filter(|it: &Value| it["spec"].is_object())
    }

    /// With only the fields that `words` name, and never a value that could be a secret.
    pub fn redacted(&self, words: &BTreeSet<&str>) -> Option<Self> {
        let mut template = self.parse()?;
        redact(&mut template, "", words);
        Some(Self::new(&template.to_string()))
    }
}

/// `parent` is the field that holds `value`.
fn redact(value: &mut Value, parent: &str, words: &BTreeSet<&str>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| redact(item, parent, words)),
        Value::Object(fields) => {
            for (key, inner) in fields {
                let key = key.as_str();
                let is_read = words.contains(key) || OUTLINE.contains(&key);
                let is_private = match parent {
                    "env" | "httpHeaders" => !matches!(key, "name" | "valueFrom"),
                    "httpGet" => key == "path",
                    // One that an expression spells out, such as `true`, is no secret.
                    "annotations" => !inner.as_str().is_some_and(|text| words.contains(text)),
                    _ => PRIVATE_FIELDS[4..].contains(&key),
                };
                if is_read && !is_private {
                    redact(inner, key, words);
                } else if !inner.is_null() {
                    *inner = NOT_KEPT.into();
                }
            }
        }
        _ => {}
    }
}

impl fmt::Debug for Written {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Written({} bytes)", self.0.len())
    }
}
