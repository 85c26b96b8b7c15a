//! Drift as text: summaries, shell commands, and the two canonical forms of `diff -o unified`.

use std::fmt::{Display, Write};

use itertools::Itertools;
use serde_json::Value;

use super::Drift;

/// The baseline's and the current form of every field that drifted, under a line for its subject.
pub fn canonical(drifts: &[Drift]) -> (String, String) {
    let (mut before, mut after) = (String::new(), String::new());
    for (subject, drifts) in &drifts.iter().chunk_by(|drift| drift.subject) {
        for text in [&mut before, &mut after] {
            write_line(text, 0, format_args!("{}:", subject.to_string().escape_debug()));
        }
        for drift in drifts {
            let lead = format!("{}:", drift.field.to_string().escape_debug());
            write_entry(&mut before, 2, &lead, &drift.before);
            write_entry(&mut after, 2, &lead, &drift.after);
        }
    }
    (before, after)
}

/// As YAML, with one leaf a line, so that a patch shows only the leaves that differ.
fn write_entry(text: &mut String, indent: usize, lead: &str, value: &Value) {
    match value {
        Value::Null if indent == 2 => {}
        Value::Object(entries) if !entries.is_empty() => {
            let mut inner = String::new();
            for (key, value) in entries {
                write_entry(&mut inner, indent + 2, &format!("{}:", key.escape_debug()), value);
            }
            if lead == "-" {
                inner.replace_range(indent..=indent, lead);
            } else {
                write_line(text, indent, lead);
            }
            text.push_str(&inner);
        }
        Value::Array(items) if !items.is_empty() => {
            write_line(text, indent, lead);
            items.iter().for_each(|item| write_entry(text, indent + 2, "-", item));
        }
        Value::String(word) if !word.is_empty() && word != "null" => {
            write_line(text, indent, format_args!("{lead} {}", word.escape_debug()));
        }
        leaf => write_line(text, indent, format_args!("{lead} {leaf}")),
    }
}

fn write_line(text: &mut String, indent: usize, line: impl Display) {
    // Writing to a String cannot fail.
    let _ = writeln!(text, "{:indent$}{line}", "");
}

/// `WHAT  old → new`, or what was added or removed. The two lists hold what each side has.
pub fn difference(what: &str, before: &[String], after: &[String]) -> String {
    let only = |these: &[String], those: &[String]| {
        these.iter().filter(|item| !those.contains(item)).join(", ")
    };
    match (only(before, after), only(after, before)) {
        (gone, new) if gone.is_empty() && new.is_empty() => format!("{what} changed"),
        (gone, new) if gone.is_empty() => format!("{what} {new} added"),
        (gone, new) if new.is_empty() => format!("{what} {gone} removed"),
        (gone, new) => format!("{what}  {gone} → {new}"),
    }
}

/// `label KEY  old → new`, or `label KEY=VALUE` added or removed.
pub fn label_difference(key: &str, before: Option<&str>, after: Option<&str>) -> String {
    let pair = |value: &str| if value.is_empty() { key.into() } else { format!("{key}={value}") };
    match (before, after) {
        (Some(old), Some(new)) => format!("label {key}  {} → {}", visible(old), visible(new)),
        (Some(old), None) => format!("label {} removed", pair(old)),
        (None, new) => format!("label {} added", pair(new.unwrap_or_default())),
    }
}

pub fn visible(value: &str) -> &str {
    if value.is_empty() { "\"\"" } else { value }
}

pub fn each<T: Display>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

/// The first few, and how many more there are.
pub fn some_of(items: &[String]) -> String {
    const MOST: usize = 4;
    match items.len() {
        count if count <= MOST + 1 => items.join(", "),
        count => format!("{} and {} more", items[..MOST].join(", "), count - MOST),
    }
}

pub fn nodes(count: usize) -> String {
    crate::model::words::count(count, "node")
}

/// The arguments of `kubectl label` that give a key this value.
pub fn label_argument(key: &str, value: Option<&str>) -> String {
    value.map_or_else(|| format!("{key}-"), |value| format!("{key}={value}"))
}

/// A kubectl command line, each word quoted for a POSIX shell where it needs it.
pub fn kubectl<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    let quoted = words.into_iter().map(|word| {
        let word = word.as_ref();
        let plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=,@+".contains(c);
        if !word.is_empty() && word.chars().all(plain) {
            word.to_owned()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    });
    std::iter::once("kubectl".to_owned()).chain(quoted).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_each_word_back_unchanged() {
        let words = ["a=b", "", "it's", "$(reboot)", "a b;c", "{\"x\":[1]}", "*", "~", "a\nb"];
        assert_eq!(shlex::split(&kubectl(words)).unwrap()[1..], words);
        assert_eq!(kubectl(["-l", "a/b=c", "$x"]), "kubectl -l a/b=c '$x'");
    }
}
