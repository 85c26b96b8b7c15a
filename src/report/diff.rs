//! The diff report: drift alone, as a table or as a patch.

use comfy_table::{ContentArrangement, Table, presets};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::{Change, Document, Line, Page, Report, Side, Tone, View, count, printable, shorten};

/// How much of a value a cell holds without `-v`.
const MOST_COLUMNS: usize = 120;

/// How the configuration of one cluster differs from that of another.
#[derive(Debug, Serialize, JsonSchema)]
pub struct DiffReport {
    pub baseline: Side,
    pub current: Side,
    pub drift: Vec<Change>,
}

impl Report for DiffReport {
    const KIND: &'static str = "Diff";
}

pub fn text(document: &Document<DiffReport>, view: View) -> String {
    let report = &document.body;
    let mut page = Page::new(view);
    let (verdict, headline) = match report.drift.len() {
        0 => (Line::of(Tone::Good, "SAME"), "nothing drifted".to_owned()),
        changes => (Line::of(Tone::Warning, "DRIFT"), count(changes, "change")),
    };
    page.banner(verdict, &headline, &report.current.compared_with(Some(&report.baseline)));
    page.blank();
    if !report.drift.is_empty() {
        for (index, row) in table(&report.drift, view).lines().enumerate() {
            page.line(Line::of(if index == 0 { Tone::Dim } else { Tone::Plain }, row.trim_end()));
        }
    }
    page.blank();
    page.caveats(&document.caveats);
    page.finish()
}

fn table(changes: &[Change], view: View) -> Table {
    let has_nodes = changes.iter().any(|change| !change.nodes.is_empty());
    let columns = if has_nodes { 4 } else { 3 };
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(view.width.try_into().unwrap_or(u16::MAX))
        .set_header(&["CHANGE", "BEFORE", "AFTER", "NODES"][..columns]);
    for change in changes {
        let (before, after) = if view.verbose {
            (change.before.clone(), change.after.clone())
        } else {
            differences(&change.before, &change.after)
        };
        let nodes =
            Some(change.nodes.len()).filter(|&nodes| nodes > 0).map(|nodes| nodes.to_string());
        let row =
            [id(change, view), cell(&before, view), cell(&after, view), nodes.unwrap_or_default()];
        table.add_row(&row[..columns]);
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 1)));
    table
}

/// A long id breaks between its subject and its field, not wherever the column ends.
fn id(change: &Change, view: View) -> String {
    if change.id.width() <= view.width * 2 / 5 {
        printable(&change.id).into_owned()
    } else {
        format!("{}:\n  {}", printable(&change.subject), printable(&change.field))
    }
}

fn cell(value: &Value, view: View) -> String {
    let most = if view.verbose { usize::MAX } else { MOST_COLUMNS };
    shorten(&printable(&in_words(value, true)), most).into_owned()
}

/// Two maps or lists, with what they have in common folded into `…`.
fn differences(before: &Value, after: &Value) -> (Value, Value) {
    let only_in = |this: &Value, other: &Value| match (this, other) {
        (Value::Array(items), Value::Array(others)) => {
            let (shared, own): (Vec<_>, Vec<_>) =
                items.iter().cloned().partition(|it| others.contains(it));
            let shared = (!shared.is_empty()).then(|| Value::from("…"));
            shared.into_iter().chain(own).collect()
        }
        (Value::Object(entries), Value::Object(others)) => (entries.iter())
            .filter(|(key, value)| others.get(*key) != Some(value))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect(),
        _ => this.clone(),
    };
    let is_short = |value| in_words(value, true).width() <= 40;
    let folded = (only_in(before, after), only_in(after, before));
    if folded.0 == folded.1 || (is_short(before) && is_short(after)) {
        (before.clone(), after.clone())
    } else {
        folded
    }
}

fn in_words(value: &Value, is_outermost: bool) -> String {
    let enclosed = |open, words: String, close| match (is_outermost, words.is_empty()) {
        (true, true) => "-".to_owned(),
        (true, false) => words,
        (false, _) => format!("{open}{words}{close}"),
    };
    match value {
        Value::Null => "-".to_owned(),
        Value::String(text) if !text.is_empty() => text.clone(),
        Value::Array(items) => {
            enclosed('[', items.iter().map(|it| in_words(it, false)).join(", "), ']')
        }
        Value::Object(entries) => {
            let entry = |(key, value)| format!("{key}: {}", in_words(value, false));
            enclosed('{', entries.iter().map(entry).join(", "), '}')
        }
        other => other.to_string(),
    }
}

/// The two canonical forms as a patch, which is empty when they are the same.
pub fn unified(report: &DiffReport, (before, after): (String, String), view: View) -> String {
    let mut page = Page::new(view);
    let diff = similar::TextDiff::from_lines(&before, &after);
    for (index, hunk) in diff.unified_diff().iter_hunks().enumerate() {
        if index == 0 {
            page.line(Line::of(Tone::Strong, format!("--- {}", report.baseline.name)));
            page.line(Line::of(Tone::Strong, format!("+++ {}", report.current.name)));
        }
        page.line(Line::of(Tone::Command, hunk.header()));
        for change in hunk.iter_changes() {
            let tone = match change.tag() {
                similar::ChangeTag::Delete => Tone::Removed,
                similar::ChangeTag::Insert => Tone::Added,
                similar::ChangeTag::Equal => Tone::Plain,
            };
            page.line(Line::of(
                tone,
                format!("{}{}", change.tag(), change.value().trim_end_matches('\n')),
            ));
        }
    }
    page.finish()
}
