//! Values in a manifest that the API server would refuse, each with its field. No value is repeated:
//! beside a label there may be a password.

use serde_json::Value;

use crate::format::{FieldPath, Trail};

/// A field, and the rule that it breaks.
pub type Fault = (FieldPath, &'static str);

const NEEDS_QUOTES: &str = "it must be a string; put it in quotes";
const BAD_VALUE: &str = "a label's value has at most 63 letters, digits, dashes, underscores and \
                         dots, with a letter or digit at each end";
const BAD_KEY: &str = "a label's key has at most 63 letters, digits, dashes, underscores and \
                       dots, after an optional domain and a slash";

pub fn faults(object: &Value) -> Vec<Fault> {
    let mut faults = Vec::new();
    visit(object, Trail::Top, "", &mut faults);
    faults
}

/// `field` is the name under which the value stands, or its list does.
fn visit(value: &Value, trail: Trail, field: &str, faults: &mut Vec<Fault>) {
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        if matches!(field, "values" | "args" | "command") && is_unquoted(item) {
            faults.push((Trail::Index(&trail, index).path(), NEEDS_QUOTES));
        } else if item.is_object() {
            visit(item, Trail::Index(&trail, index), field, faults);
        }
    }
    for (key, inner) in value.as_object().into_iter().flatten() {
        if let Some(rule) = broken_rule(field, key, inner) {
            faults.push((Trail::Key(&trail, key).path(), rule));
        } else if (inner.is_object() || inner.is_array()) && key != "status" {
            visit(inner, Trail::Key(&trail, key), key, faults);
        }
    }
}

fn broken_rule(field: &str, key: &str, value: &Value) -> Option<&'static str> {
    let holds_labels = matches!(field, "labels" | "matchLabels" | "nodeSelector");
    let is_label_value =
        holds_labels || matches!((field, key), ("tolerations" | "taints", "value"));
    let is_text = is_label_value
        || matches!(
            (field, key),
            ("annotations", _) | ("env", "value") | ("metadata", "name" | "namespace")
        );
    if is_text && is_unquoted(value) {
        return Some(NEEDS_QUOTES);
    }
    let text = value.as_str()?;
    if is_label_value && !text.is_empty() && !is_label_word(text) {
        return Some(BAD_VALUE);
    }
    let label_key = match (field, key) {
        _ if holds_labels => key,
        ("tolerations" | "taints" | "matchExpressions", "key") | (_, "topologyKey") => text,
        _ => "",
    };
    (!label_key.is_empty() && !is_label_key(label_key)).then_some(BAD_KEY)
}

fn is_unquoted(value: &Value) -> bool {
    value.is_boolean() || value.is_number()
}

fn is_label_key(key: &str) -> bool {
    let Some((prefix, name)) = key.split_once('/') else { return is_label_word(key) };
    is_dns_name(prefix) && is_label_word(name)
}

fn is_label_word(text: &str) -> bool {
    text.len() <= 63
        && has_plain_ends(text)
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

pub fn is_dns_name(text: &str) -> bool {
    let is_allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.');
    text.len() <= 253 && text.bytes().all(is_allowed) && text.split('.').all(has_plain_ends)
}

fn has_plain_ends(text: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_alphanumeric();
    text.starts_with(is_plain) && text.ends_with(is_plain)
}
