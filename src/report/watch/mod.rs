//! What `watch` prints: an event a line, in JSON or for people.

mod open;
mod served;

use itertools::Itertools;
use jiff::Timestamp;
use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde_json::Value;

use super::audit::Finding;
use super::document::{API_VERSION, schema_of};
use super::{Change, Line, Page, Tone, View};
pub use open::{Entry, OpenFindings};
pub use served::{Health, Stale};

const KIND: &str = "AuditEvent";

/// One thing that happened while a cluster was watched.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuditEvent {
    api_version: &'static str,
    kind: &'static str,
    pub r#type: EventType,
    /// In RFC 3339.
    pub time: String,
    /// Whether the audit passes now. Absent for `stale`, when that is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed: Option<bool>,
    /// What was read, for `synced`, or why nothing is known, for `stale`. For people; its wording may change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The same in each event of one finding, from `opened` to `closed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<u64>,
    /// As an audit reports it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Finding>")]
    pub finding: Option<Value>,
    /// The changes that the finding's causes name.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<Change>>")]
    pub drift: Option<Value>,
    #[serde(skip)]
    entry: Option<Entry>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum EventType {
    /// The cluster was read in full and audited. Findings that differ from before follow.
    Synced,
    /// The cluster cannot be seen, until the next `synced`. Open findings stay open.
    Stale,
    Opened,
    /// Only the wording of an open finding changed, as when it counts other replicas.
    Updated,
    Closed,
}

impl AuditEvent {
    pub fn schema() -> Schema {
        schema_of::<Self>(KIND)
    }

    pub fn synced(passed: bool, sides: String) -> Self {
        Self { passed: Some(passed), message: Some(sides), ..Self::now(EventType::Synced) }
    }

    pub fn stale(cause: String) -> Self {
        Self { message: Some(cause), ..Self::now(EventType::Stale) }
    }

    fn about(r#type: EventType, id: u64, entry: &Entry, passed: bool) -> Self {
        Self {
            passed: Some(passed),
            id: Some(id),
            finding: Some(entry.finding.clone()),
            drift: Some(entry.drift.clone()),
            entry: Some(entry.clone()),
            ..Self::now(r#type)
        }
    }

    fn now(r#type: EventType) -> Self {
        let time = whole_seconds(Timestamp::now());
        Self {
            api_version: API_VERSION,
            kind: KIND,
            r#type,
            time,
            passed: None,
            message: None,
            id: None,
            finding: None,
            drift: None,
            entry: None,
        }
    }
}

fn whole_seconds(moment: Timestamp) -> String {
    format!("{moment:.0}")
}

/// One line, never wrapped, so that a log can be searched. `-v` adds the findings that fail nothing, the updates
/// and the remedies.
pub fn text(event: &AuditEvent, view: View) -> String {
    if !view.verbose && event.entry.as_ref().is_some_and(|entry| !entry.can_fail()) {
        return String::new();
    }
    let (tone, name) = match event.r#type {
        EventType::Synced => (Tone::Strong, "synced "),
        EventType::Stale => (Tone::Warning, "stale  "),
        EventType::Opened => (Tone::Strong, "opened "),
        EventType::Updated if view.verbose => (Tone::Dim, "updated"),
        EventType::Updated => return String::new(),
        EventType::Closed => (Tone::Good, "closed "),
    };
    let verdict = match event.passed {
        Some(true) => Line::of(Tone::Good, "PASS"),
        Some(false) => Line::of(Tone::Error, "FAIL"),
        None => Line::of(Tone::Warning, "????"),
    };
    let start = Line::of(Tone::Dim, &event.time).plain("  ").join(verdict).plain("  ");
    let start = start.with(tone, name).plain(" ");
    let mut page = Page::new(view);
    let Some(entry) = &event.entry else {
        page.line(start.plain(event.message.iter().flat_map(|it| it.lines()).join("; ")));
        return page.finish();
    };
    let label = format!("{:7}", entry.label());
    if event.r#type == EventType::Closed {
        page.line(start.with(Tone::Dim, label).plain(format!(" {}", entry.title())));
        return page.finish();
    }
    let tone = if entry.is_waived { Tone::Dim } else { entry.severity.into() };
    page.line(start.with(tone, label).plain(format!(" {}", entry.sentence())));
    if view.verbose && event.r#type == EventType::Opened {
        entry.remedies.iter().for_each(|line| page.line(Line::indent(4).with(Tone::Command, line)));
    }
    page.finish()
}
