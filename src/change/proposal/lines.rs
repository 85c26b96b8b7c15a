//! The line of a manifest that holds a drift.

use serde_json::Value;

use crate::drift::{Drift, Subject};
use crate::model::Field;

/// How many lines into the manifest the edit is. For a field that was removed, it is where the field would be.
pub fn of_edit(drift: &Drift, text: &str) -> usize {
    if drift.field == Field::Exists {
        return 0;
    }
    let mut search = Search { lines: text.lines().collect(), at: 0 };
    let (name, key) = drift.field.parts();
    search.key("spec");
    if matches!(drift.subject, Subject::Workload(_)) && !["replicas", "strategy"].contains(&name) {
        search.key("template");
    }
    let found = match drift.field {
        Field::Requests => search.container(drift),
        Field::Replicas => {
            ["replicas", "parallelism", "instances", "count"].iter().any(|key| search.key(key))
        }
        _ => [name.to_owned(), format!("{name}s")]
            .iter()
            .any(|key| search.key(key) || search.key_from_start(key)),
    };
    if !found && key.is_none() {
        return search.at;
    }
    if let Some(key) = key {
        search.word(&key);
    } else if let Some((key, value)) = first_new_leaf("", &drift.before, &drift.after) {
        // An amount is seldom written as it is shown.
        let _ = if drift.field == Field::Requests { search.key(&key) } else { search.word(&value) };
    }
    search.at
}

/// It moves only to what it finds.
struct Search<'a> {
    lines: Vec<&'a str>,
    at: usize,
}

impl Search<'_> {
    fn next(&mut self, from: usize, holds: impl Fn(&str) -> bool) -> bool {
        let is_it = |line: &&str| !line.trim_start().starts_with('#') && holds(line);
        let found = self.lines.iter().skip(from).position(is_it);
        self.at = found.map_or(self.at, |offset| from + offset);
        found.is_some()
    }

    fn key(&mut self, key: &str) -> bool {
        self.next(self.at, |line| has_key(line, key))
    }

    fn key_from_start(&mut self, key: &str) -> bool {
        self.next(0, |line| has_key(line, key))
    }

    fn word(&mut self, word: &str) -> bool {
        self.next(self.at, |line| line.split(is_separator).any(|it| it == word))
    }

    /// The resources of the first container whose requests differ.
    fn container(&mut self, drift: &Drift) -> bool {
        let (before, after) = (&drift.before["containers"], &drift.after["containers"]);
        let mut containers = after.as_object().into_iter().flatten();
        if let Some((name, _)) = containers.find(|(name, part)| before[name.as_str()] != **part) {
            self.next(self.at, |line| {
                has_key(line, "name") && line.split(is_separator).any(|it| it == name)
            });
        }
        let resources = self.at;
        self.key("requests") || self.next(resources, |line| has_key(line, "resources"))
    }
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || "\"':,[]{}".contains(character)
}

fn has_key(line: &str, key: &str) -> bool {
    line.match_indices(key).any(|(at, _)| {
        line[..at].chars().next_back().is_none_or(is_separator)
            && line[at + key.len()..].trim_start_matches(['"', '\'']).starts_with(':')
    })
}

/// A value of `after` that `before` lacks, with its key.
fn first_new_leaf(key: &str, before: &Value, after: &Value) -> Option<(String, String)> {
    match after {
        _ if before == after => None,
        Value::Null => None,
        Value::Object(entries) => {
            entries.iter().find_map(|(key, it)| first_new_leaf(key, &before[key], it))
        }
        Value::Array(items) => {
            let is_new = |item: &&Value| before.as_array().is_none_or(|old| !old.contains(item));
            let (index, item) = items.iter().enumerate().find(|(_, item)| is_new(item))?;
            first_new_leaf(key, &before[index], item)
        }
        Value::String(text) => Some((key.to_owned(), text.clone())),
        other => Some((key.to_owned(), other.to_string())),
    }
}
