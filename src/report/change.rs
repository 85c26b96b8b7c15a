//! What the audit and diff reports share: the two sides, and the changes between them.

use itertools::Itertools;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{count, moment, some_of};
use crate::drift::changed::Evidence;
use crate::drift::{Drift, kubectl};
use crate::model::{Cluster, Origin, Sym};

/// One of the clusters compared.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Side {
    /// The context or the file that was read.
    pub name: String,
    /// The Kubernetes version, stated or assumed.
    pub version: String,
    pub nodes: usize,
    /// Pods that wait for a node.
    pub pending_pods: usize,
    /// What later sources did to the first, if there were any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlay: Option<Overlay>,
}

/// Counts of objects.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Overlay {
    pub replaced: usize,
    pub added: usize,
}

/// One drift: a difference in configuration that can be undone alone.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// SUBJECT:FIELD, with the baseline's names.
    pub id: String,
    pub subject: String,
    pub field: String,
    /// Null for absent.
    pub before: Value,
    pub after: Value,
    /// For people; its wording may change.
    pub summary: String,
    /// The current nodes concerned, for a change to a pool.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<Sym>,
    pub remedy: Remedy,
    /// The manifest that holds the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// In RFC 3339: when its field was last written, or else when its nodes were made or a watch first saw it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub changed_at: Option<Timestamp>,
    /// The manager that owns its field, such as `kubectl-label` or `helm`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_by: Option<Sym>,
    /// What it is a part of, such as the loss of a zone. The drifts of one event have the same text here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    /// The time and what shows it, such as `changed 2026-11-18 14:07 UTC by kubectl-label`.
    #[serde(skip)]
    pub when: Option<String>,
    /// In a fleet's merged report, the clusters that have it.
    #[serde(skip)]
    pub clusters: Vec<String>,
}

/// How to undo a change.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Remedy {
    /// Where the lasting fix belongs. It may be empty.
    pub advice: String,
    /// Quoted for a POSIX shell.
    pub commands: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Location {
    pub file: Sym,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

impl Side {
    pub fn of(cluster: &Cluster) -> Self {
        let overlays = &cluster.overlays;
        let overlay = (!overlays.is_empty()).then(|| Overlay {
            replaced: overlays.iter().map(|it| it.replaced).sum(),
            added: overlays.iter().map(|it| it.added).sum(),
        });
        Self {
            name: cluster.name.clone(),
            version: cluster.effective_version().to_string(),
            nodes: cluster.nodes.len(),
            pending_pods: cluster.pods.iter().filter(|pod| pod.node.is_none()).count(),
            overlay,
        }
    }

    /// Such as `baseline.yaml → prod (v1.34.3, 17 nodes)`.
    pub fn compared_with(&self, baseline: Option<&Self>) -> String {
        let nodes = (self.nodes > 0).then(|| count(self.nodes, "node"));
        let facts = [Some(self.version.clone()), nodes].into_iter().flatten().join(", ");
        let before = baseline.map(|side| match side.overlay {
            Some(overlay) => format!("{} ({overlay}) → ", side.name),
            None => format!("{} → ", side.name),
        });
        // A Terraform plan edits pools, and may hold no object.
        let overlay = self.overlay.filter(|overlay| overlay.replaced + overlay.added > 0);
        let overlay = overlay.map(|overlay| format!("; {overlay}")).unwrap_or_default();
        format!("{}{} ({facts}{overlay})", before.unwrap_or_default(), self.name)
    }
}

impl Remedy {
    /// The words that go before the commands, or stand alone.
    pub fn lead_in(&self) -> Option<String> {
        match (self.advice.as_str(), self.commands.is_empty()) {
            ("", true) => None,
            ("", false) => Some("to undo it:".to_owned()),
            (advice, true) => Some(advice.to_owned()),
            (advice, false) => Some(format!("{advice}; until then:")),
        }
    }
}

/// Every command of every report passes through here, so that pasted, it reaches the cluster that was read.
pub fn aimed(commands: &[String], kubectl_flags: &[String]) -> Vec<String> {
    let aim = |command: &String| match command.strip_prefix("kubectl ") {
        Some(rest) => format!("{} {rest}", kubectl(kubectl_flags)),
        None => command.clone(),
    };
    commands.iter().map(aim).collect()
}

impl Change {
    /// `kubectl_flags` are the current side's.
    pub fn new(drift: &Drift, kubectl_flags: &[String]) -> Self {
        let mut change = Self {
            id: drift.id(),
            subject: drift.subject.to_string(),
            field: drift.field.to_string(),
            before: drift.before.clone(),
            after: drift.after.clone(),
            summary: drift.summary.clone(),
            nodes: drift.nodes.clone(),
            remedy: Remedy {
                advice: drift.remedy.advice.clone(),
                commands: aimed(&drift.remedy.commands, kubectl_flags),
            },
            location: drift.origin.as_ref().map(Location::from),
            ..Self::default()
        };
        if let Some(changed) = drift.changed.filter(|_| drift.origin.is_none())
            && let Ok(at) = Timestamp::from_second(changed.at)
        {
            change.date(at, changed.evidence);
        }
        change
    }

    fn date(&mut self, at: Timestamp, evidence: Evidence) {
        self.changed_at = Some(at);
        self.when = Some(match evidence {
            Evidence::WrittenBy(manager) => {
                self.changed_by = Some(manager);
                format!("changed {} by {manager}", moment(at))
            }
            Evidence::Appeared => format!("since {}", moment(at)),
            Evidence::NodesMade => format!("on nodes made since {}", moment(at)),
        });
    }

    /// Dates a change that nothing in the cluster dates.
    pub fn first_seen(&mut self, at: Timestamp) {
        if self.changed_at.is_none() {
            (self.changed_at, self.when) = (Some(at), Some(format!("first seen {}", moment(at))));
        }
    }

    /// One change with the nodes and commands of all `parts`, and otherwise like the oldest of them.
    pub fn standing_for(parts: &[&Self]) -> Self {
        let oldest = parts.iter().min_by_key(|part| (part.changed_at.is_none(), part.changed_at));
        let mut whole = oldest.map(|oldest| Self::clone(oldest)).unwrap_or_default();
        whole.nodes = parts.iter().flat_map(|part| &part.nodes).copied().unique().collect();
        let commands = parts.iter().flat_map(|part| &part.remedy.commands);
        whole.remedy.commands = commands.unique().cloned().collect();
        whole
    }

    /// The summary without the number of nodes with which it may end.
    pub fn brief_summary(&self) -> &str {
        self.summary.rsplit_once("  (").map_or(&self.summary, |(brief, _)| brief)
    }

    /// Where and when it was made, as far as that is known, with at most `most` clusters named.
    pub fn circumstances(&self, most: usize) -> Option<String> {
        let clusters = (!self.clusters.is_empty()).then(|| some_of(&self.clusters, most));
        let clusters = clusters.map(|clusters| format!("in {clusters}"));
        clusters
            .into_iter()
            .chain(self.when.clone())
            .reduce(|place, time| format!("{place}; {time}"))
    }
}

impl From<&Origin> for Location {
    fn from(origin: &Origin) -> Self {
        Self { file: origin.file, line: origin.line }
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

impl std::fmt::Display for Overlay {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} replaced, {} added", count(self.replaced, "object"), self.added)
    }
}
