//! The diff report: drift alone, as a table or as a patch.

use comfy_table::{ColumnConstraint, ContentArrangement, Table, Width, presets};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::{Change, Document, Line, Page, Report, Side, Tone, View, count, printable, shorten};

/// How much of a value a cell holds without `-v`.
const MOST_COLUMNS: usize = 120;
/// Between columns.
const GAP: u16 = 2;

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
        0 if document.is_partial() => {
            (Line::of(Tone::Warning, "PARTIAL"), "nothing drifted in what was judged".to_owned())
        }
        0 => (Line::of(Tone::Good, "SAME"), "nothing drifted".to_owned()),
        changes => (Line::of(Tone::Warning, "DRIFT"), count(changes, "change")),
    };
    page.banner(verdict, &headline, &report.current.compared_with(Some(&report.baseline)));
    page.blank();
    let rows = report.drift.iter().map(|change| row(change, view)).collect_vec();
    match table(&rows, view) {
        _ if rows.is_empty() => {}
        Some(table) => table.lines().enumerate().for_each(|(index, line)| {
            page.line(Line::of(if index == 0 { Tone::Dim } else { Tone::Plain }, line));
        }),
        None => report.drift.iter().zip(&rows).for_each(|(it, row)| stack(it, row, &mut page)),
    }
    page.blank();
    page.not_judged(&document.not_judged);
    page.caveats(&document.caveats);
    page.finish()
}

/// The id, before, after, and how many nodes.
type Row = [String; 4];

fn row(change: &Change, view: View) -> Row {
    let (before, after) = (&change.before, &change.after);
    let (before, after) = match view.verbose || (is_short(before) && is_short(after)) {
        true => (before.clone(), after.clone()),
        false => differences(before, after),
    };
    let most = if view.verbose { usize::MAX } else { MOST_COLUMNS };
    let cell = |value: &Value| match in_words(value, true) {
        words if words == "-" && change.field == "exists" && !value.is_null() => {
            "exists".to_owned()
        }
        words => shorten(&printable(&words), most).into_owned(),
    };
    let nodes = (!change.nodes.is_empty()).then(|| change.nodes.len().to_string());
    [printable(&change.id).into_owned(), cell(&before), cell(&after), nodes.unwrap_or_default()]
}

/// Nothing, if it would have to break a word: ids and values are there to be copied.
fn table(rows: &[Row], view: View) -> Option<Table> {
    let columns = if rows.iter().all(|[.., nodes]| nodes.is_empty()) { 3 } else { 4 };
    let header = &["CHANGE", "BEFORE", "AFTER", "NODES"][..columns];
    let least = |column: usize| {
        let words = rows.iter().flat_map(|row| row[column].split(' ')).chain([header[column]]);
        words.map(|word| word.width()).max().unwrap_or_default() + usize::from(GAP)
    };
    let least = (0..columns).map(least).collect_vec();
    if least.iter().sum::<usize>() > view.width {
        return None;
    }
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(view.width.try_into().unwrap_or(u16::MAX))
        .set_header(header)
        .add_rows(rows.iter().map(|row| &row[..columns]));
    for (column, least) in table.column_iter_mut().zip(least) {
        let least = Width::Fixed(least.try_into().ok()?);
        column.set_padding((0, GAP)).set_constraint(ColumnConstraint::LowerBoundary(least));
    }
    Some(table)
}

fn stack(change: &Change, [id, before, after, _]: &Row, page: &mut Page) {
    let nodes =
        (!change.nodes.is_empty()).then(|| format!("  ({})", count(change.nodes.len(), "node")));
    page.hanging("", 2, Line::of(Tone::Strong, id).with(Tone::Dim, nodes.unwrap_or_default()));
    page.wrapped(Line::of(Tone::Dim, "  before  "), before);
    page.wrapped(Line::of(Tone::Dim, "  after   "), after);
}

/// Two maps or lists, less what they have in common. In a list, `…` stands for that.
fn differences(before: &Value, after: &Value) -> (Value, Value) {
    let folded = (only_in(before, after), only_in(after, before));
    if folded.0 == folded.1 { (before.clone(), after.clone()) } else { folded }
}

fn only_in(this: &Value, other: &Value) -> Value {
    // A short part is kept whole, since what is the same in it says which one it is.
    let within = |this: &Value, other: &Value| match is_short(this) && is_short(other) {
        true => this.clone(),
        false => only_in(this, other),
    };
    match (this, other) {
        (Value::Array(items), Value::Array(others)) => {
            let own = items.iter().filter(|it| !others.contains(it)).collect_vec();
            let theirs = others.iter().filter(|it| !items.contains(it)).collect_vec();
            let shared = (own.len() < items.len()).then(|| Value::from("…"));
            match (&own[..], &theirs[..]) {
                ([own], [theirs]) => shared.into_iter().chain([within(own, theirs)]).collect(),
                _ => shared.into_iter().chain(own.into_iter().cloned()).collect(),
            }
        }
        (Value::Object(entries), Value::Object(others)) => (entries.iter())
            .filter(|(key, value)| others.get(*key) != Some(value))
            .map(|(key, value)| (key.clone(), within(value, &other[key])))
            .collect(),
        _ => this.clone(),
    }
}

fn is_short(value: &Value) -> bool {
    in_words(value, true).width() <= 72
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
    let (before, after) = (before.lines().collect_vec(), after.lines().collect_vec());
    for (index, hunk) in
        similar::group_diff_ops(crate::format::line_edits(&before, &after), 3).iter().enumerate()
    {
        if index == 0 {
            page.line(Line::of(Tone::Strong, format!("--- {}", report.baseline.name)));
            page.line(Line::of(Tone::Strong, format!("+++ {}", report.current.name)));
        }
        page.line(Line::of(Tone::Command, similar::udiff::UnifiedHunkHeader::new(hunk)));
        for change in hunk.iter().flat_map(|edit| edit.iter_changes(&before, &after)) {
            let tone = match change.tag() {
                similar::ChangeTag::Delete => Tone::Removed,
                similar::ChangeTag::Insert => Tone::Added,
                similar::ChangeTag::Equal => Tone::Plain,
            };
            page.line(Line::of(tone, format!("{}{}", change.tag(), change.value())));
        }
    }
    page.finish()
}
