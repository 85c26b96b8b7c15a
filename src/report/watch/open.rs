//! The findings that are open, and the events that lead from one audit's to the next one's.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{AuditEvent, EventType};
use crate::policy::{Rule, Severity};
use crate::report::Change;
use crate::report::audit::{AuditReport, Finding};

/// A finding as plain data, which can pass between processes and holds no interned names.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    /// What makes it the same finding in another audit.
    key: String,
    pub(super) severity: Severity,
    pub(super) is_waived: bool,
    fails: bool,
    rule: Rule,
    workload: Option<String>,
    message: String,
    /// The id and the summary of each.
    causes: Vec<(String, String)>,
    pub(super) remedies: Vec<String>,
    pub(super) finding: Value,
    pub(super) drift: Value,
}

#[derive(Default)]
pub struct OpenFindings {
    /// With their ids, worst first.
    open: Vec<(u64, Entry)>,
    last_id: u64,
}

impl Entry {
    pub fn all_of(report: &AuditReport) -> Vec<Self> {
        let by_id: FxHashMap<_, _> = report.drift.iter().map(|it| (&it.id, it)).collect();
        let entry = |finding: &Finding| {
            let causes = finding.causes.iter().filter_map(|id| by_id.get(id).copied());
            Self::new(finding, &causes.collect_vec())
        };
        report.findings.iter().map(entry).collect()
    }

    fn new(finding: &Finding, causes: &[&Change]) -> Self {
        let Finding { rule, severity, fails, workload, waived, message, .. } = finding;
        // Only their words tell these apart. Their numbers come and go.
        let words = match rule {
            Rule::Unverified | Rule::Expectation => message.replace(char::is_numeric, ""),
            Rule::SchedulerDiverges => message.split(' ').next().unwrap_or_default().to_owned(),
            _ => String::new(),
        };
        let remedy = |change: &&Change| {
            let advice = change.remedy.lead_in().map(|words| format!("# {words}"));
            advice.into_iter().chain(change.remedy.commands.clone())
        };
        Self {
            key: json!([rule, severity, fails, workload, finding.causes, waived, words])
                .to_string(),
            severity: *severity,
            is_waived: waived.is_some(),
            fails: *fails,
            rule: *rule,
            workload: workload.map(|id| id.to_string()),
            message: message.clone(),
            causes: causes.iter().map(|it| (it.id.clone(), it.summary.clone())).collect(),
            remedies: causes.iter().flat_map(remedy).collect(),
            finding: json!(finding),
            drift: json!(causes),
        }
    }

    /// An error counts even under a gate that never fails, so that such a watch is not silent.
    pub(super) fn can_fail(&self) -> bool {
        self.fails || (self.severity == Severity::Error && !self.is_waived)
    }

    pub(super) fn label(&self) -> String {
        if self.is_waived { "waived".to_owned() } else { self.severity.to_string() }
    }

    /// Enough to recognise it by.
    pub(super) fn title(&self) -> String {
        match (&self.workload, &self.causes[..]) {
            (Some(workload), _) => format!("{} {workload}", self.rule),
            (None, []) => format!("{}: {}", self.rule, self.message),
            (None, causes) => format!("{} {}", self.rule, causes.iter().map(|it| &it.0).join(", ")),
        }
    }

    pub(super) fn sentence(&self) -> String {
        let summaries = self.causes.iter().map(|(_, summary)| summary).join("; ");
        match (&self.workload, self.causes.is_empty()) {
            (Some(_), true) => format!("{}: {}", self.title(), self.message),
            (Some(_), false) => format!("{}: {}. Cause: {summaries}", self.title(), self.message),
            (None, true) => self.title(),
            (None, false) => format!("{}: {summaries}; {}", self.rule, self.message),
        }
    }
}

impl OpenFindings {
    /// Takes the findings of a new audit. Closings come first, so that one which is replaced is never open twice.
    pub fn replace(&mut self, entries: Vec<Entry>, passed: bool) -> Vec<AuditEvent> {
        let mut earlier = self.open.drain(..).into_group_map_by(|(_, entry)| entry.key.clone());
        let mut changes = Vec::new();
        for entry in entries {
            let namesakes = earlier.get_mut(&entry.key).filter(|it| !it.is_empty());
            let id = match namesakes.map(|namesakes| namesakes.remove(0)) {
                Some((id, known)) => {
                    if (&known.finding, &known.drift) != (&entry.finding, &entry.drift) {
                        changes.push(AuditEvent::about(EventType::Updated, id, &entry, passed));
                    }
                    id
                }
                None => {
                    self.last_id += 1;
                    changes.push(AuditEvent::about(
                        EventType::Opened,
                        self.last_id,
                        &entry,
                        passed,
                    ));
                    self.last_id
                }
            };
            self.open.push((id, entry));
        }
        let gone = earlier.into_values().flatten().sorted_by_key(|(id, _)| *id);
        let closings = gone.map(|(id, it)| AuditEvent::about(EventType::Closed, id, &it, passed));
        closings.chain(changes).collect()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.open.iter().map(|(_, entry)| entry)
    }
}
