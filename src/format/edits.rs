//! Where two versions of a document differ.

use itertools::Itertools;
use serde_json::Value;

/// The dotted path of each leaf that differs, without the indexes of lists, in order and each once.
///
/// Two leaves that are both `is_unset` count as the same.
pub fn edited_paths(before: &Value, after: &Value, is_unset: fn(&Value) -> bool) -> Vec<String> {
    let mut found = Vec::new();
    compare(before, after, "", is_unset, &mut found);
    found.into_iter().unique().collect()
}

/// Whether a dotted path is `outer`, or lies inside it.
pub fn lies_under(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn compare(
    before: &Value,
    after: &Value,
    path: &str,
    is_unset: fn(&Value) -> bool,
    found: &mut Vec<String>,
) {
    if before == after {
        return;
    }
    let sides = [before, after];
    let keys = sides.iter().filter_map(|side| side.as_object()).flat_map(|fields| fields.keys());
    let keys = keys.unique().collect_vec();
    let items = sides.iter().filter_map(|side| side.as_array()).map(Vec::len).max().unwrap_or(0);
    let dot = if path.is_empty() { "" } else { "." };
    for key in &keys {
        compare(&before[*key], &after[*key], &format!("{path}{dot}{key}"), is_unset, found);
    }
    for index in 0..items {
        compare(&before[index], &after[index], path, is_unset, found);
    }
    let is_set_leaf = |side: &&Value| {
        let has_parts = side.as_object().is_some_and(|fields| !fields.is_empty())
            || side.as_array().is_some_and(|items| !items.is_empty());
        !has_parts && !is_unset(side)
    };
    if sides.iter().any(is_set_leaf) {
        found.push(path.to_owned());
    }
}
