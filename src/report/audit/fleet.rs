//! The report of a fleet: a document of documents for scripts, and one merged audit for people.
//!
//! In the merged audit, a change that several clusters share stands once, as does a finding, and each names its
//! clusters. It has a banner and a table of its own, so the formats of a single audit can show it.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::outline::Outline;
use super::{AuditDocument, AuditReport, Banner, Finding, ForPeople, PoolMap, Table, Urgency};
use super::{Waiver, WaiverState};
use crate::model::Caveat;
use crate::policy::{FailOn, Policy, Rule, Severity};
use crate::report::{Change, Document, NotJudged, Report, Side, Tone, count, some_of};

pub type FleetDocument = Document<FleetReport>;

/// The audits of several clusters. Its `caveats` and `notJudged` are those of all of them.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FleetReport {
    /// Every cluster was audited, and passed.
    pub passed: bool,
    pub policy: String,
    pub fail_on: FailOn,
    /// By name.
    pub clusters: Vec<ClusterAudit>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ClusterAudit {
    /// As the policy's `clusters` has it.
    pub name: String,
    pub passed: bool,
    /// Why it could not be audited. For people; its wording may change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Absent where there is an `error`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit: Option<AuditDocument>,
}

impl Report for FleetReport {
    const KIND: &'static str = "Fleet";
}

impl ClusterAudit {
    pub fn new(name: String, result: Result<AuditDocument, String>) -> Self {
        let (audit, error) = match result {
            Ok(audit) => (Some(audit), None),
            Err(error) => (None, Some(error)),
        };
        Self { name, passed: audit.as_ref().is_some_and(|it| it.body.passed), error, audit }
    }

    /// `PASS`, `FAIL` or `ERROR`, and the reason in one line.
    pub fn verdict(&self) -> (&'static str, String) {
        match self.audit.as_ref().map(Outline::of) {
            Some(outline) => (outline.verdict(), outline.headline()),
            None => ("ERROR", "could not be audited".to_owned()),
        }
    }
}

impl FleetDocument {
    pub fn of_clusters(clusters: Vec<ClusterAudit>, policy: &Policy) -> Self {
        let passed = clusters.iter().all(|cluster| cluster.passed);
        let report =
            FleetReport { passed, policy: policy.name.clone(), fail_on: policy.fail_on, clusters };
        let mut document = Document::new(report, Vec::new());
        (document.caveats, document.not_judged) = gaps(&document.body.outlines(), |outline| {
            (&outline.document.caveats, &outline.document.not_judged)
        });
        document
    }

    pub fn is_whole(&self) -> bool {
        self.body.clusters.iter().all(|cluster| cluster.audit.is_some())
    }

    /// All the audits as one.
    pub fn merged(&self) -> AuditDocument {
        let (fleet, outlines) = (&self.body, self.body.outlines());
        let reports = outlines.iter().map(|(_, outline)| outline.report).collect_vec();
        let (drift, ids) = changes(&outlines);
        let mut findings = findings(&outlines, &ids);
        findings.extend(fleet.clusters.iter().filter_map(failure));
        findings.sort_by_key(|finding| (finding.rank(), finding.workload));
        let maps =
            outlines.iter().filter(|(_, it)| !it.report.passed).flat_map(|(name, outline)| {
                let named =
                    |map: &PoolMap| PoolMap { cluster: Some((*name).to_owned()), ..map.clone() };
                outline.report.for_people.maps.iter().map(named)
            });
        let report = AuditReport {
            passed: fleet.passed,
            policy: fleet.policy.clone(),
            fail_on: fleet.fail_on,
            baseline: reports.iter().find_map(|report| report.baseline.clone()),
            current: Side { name: "fleet".to_owned(), ..Side::default() },
            drift,
            findings,
            waivers: waivers(&reports),
            workloads: Vec::new(),
            is_proposal: reports.iter().any(|report| report.is_proposal),
            for_people: ForPeople {
                audited_at: Timestamp::now(),
                narrowing: reports.iter().find_map(|it| it.for_people.narrowing.clone()),
                events: Vec::new(),
                maps: maps.collect(),
                banner: Some(fleet.banner(&reports)),
                table: Some(fleet.table()),
            },
        };
        let mut merged = Document::new(report, Vec::new());
        (merged.caveats, merged.not_judged) = gaps(&outlines, |it| (&it.caveats, &it.not_judged));
        merged
    }
}

/// An audited cluster's name, and its story.
type Named<'a> = (&'a str, Outline<'a>);

impl FleetReport {
    fn outlines(&self) -> Vec<Named<'_>> {
        let audited = self.clusters.iter().filter_map(|it| Some((&it.name, it.audit.as_ref()?)));
        audited.map(|(name, audit)| (name.as_str(), Outline::of(audit))).collect()
    }

    fn banner(&self, reports: &[&AuditReport]) -> Banner {
        let clusters = count(self.clusters.len(), "cluster");
        let unread = self.clusters.len() - reports.len();
        let failing = reports.iter().filter(|report| !report.passed).count();
        let fail = if failing == 1 { "fails" } else { "fail" };
        let (verdict, headline) = match (unread, failing) {
            (0, 0) => ("PASS", format!("{} of {clusters} passed", reports.len())),
            (0, _) => ("FAIL", format!("{failing} of {clusters} {fail}")),
            (_, 0) => ("ERROR", format!("{unread} of {clusters} could not be audited")),
            _ => {
                ("ERROR", format!("{unread} of {clusters} could not be audited; {failing} {fail}"))
            }
        };
        let nodes = count(reports.iter().map(|report| report.current.nodes).sum(), "node");
        Banner { verdict, headline, sides: format!("the clusters of {} ({nodes})", self.policy) }
    }

    /// A line for each cluster, the worst first.
    fn table(&self) -> Table {
        let row = |cluster: &ClusterAudit| {
            let (verdict, headline) = cluster.verdict();
            let ledger = cluster.audit.as_ref().and_then(|it| it.ledger.as_ref()?.sentence());
            let headline = [headline].into_iter().chain(ledger).join(". ");
            let tone = if cluster.passed { Tone::Good } else { Tone::Error };
            (tone, vec![verdict.to_owned(), cluster.name.clone(), headline])
        };
        let clusters = self.clusters.iter().sorted_by_key(|it| (it.audit.is_some(), it.passed));
        Table { columns: vec!["result", "cluster", "summary"], rows: clusters.map(row).collect() }
    }
}

/// By cluster and the id that a change has there, its id in the merged report.
type Ids<'a> = FxHashMap<(&'a str, &'a str), String>;

/// Changes are the same if they take the same field from and to the same values, at the same line.
fn changes<'a>(outlines: &[Named<'a>]) -> (Vec<Change>, Ids<'a>) {
    let mut alike = BTreeMap::<_, Vec<(&str, &Change)>>::new();
    for (cluster, outline) in outlines {
        for change in outline.changes() {
            let place = change.location.as_ref().map(ToString::to_string);
            let edit = (change.before.to_string(), change.after.to_string(), &change.event, place);
            alike.entry((&change.id, edit)).or_default().push((cluster, change));
        }
    }
    let namesakes = alike.keys().counts_by(|(id, _)| *id);
    let (mut merged, mut ids) = (Vec::new(), Ids::default());
    for ((id, _), parts) in alike {
        let (clusters, parts): (Vec<&str>, Vec<&Change>) = parts.into_iter().unzip();
        let mut whole = Change::standing_for(&parts);
        if !parts.iter().map(|part| &part.summary).all_equal() {
            whole.summary = whole.brief_summary().to_owned();
        }
        if !parts.iter().map(|part| part.changed_by).all_equal() {
            whole.when = None;
        }
        if namesakes[id] > 1 {
            whole.id = format!("{id} ({})", clusters[0]);
        }
        ids.extend(clusters.iter().map(|cluster| ((*cluster, id.as_str()), whole.id.clone())));
        whole.clusters = clusters.into_iter().map(str::to_owned).collect();
        merged.push(whole);
    }
    (merged, ids)
}

/// Findings are the same if all that they say is.
fn findings(outlines: &[Named], ids: &Ids) -> Vec<Finding> {
    let mut alike = BTreeMap::<String, Finding>::new();
    for (cluster, outline) in outlines {
        for finding in &outline.report.findings {
            let causes = outline.causes(finding).map(|it| ids[&(*cluster, it.id.as_str())].clone());
            let finding = Finding { causes: causes.sorted().collect(), ..finding.clone() };
            let known = alike.entry(serde_json::json!(finding).to_string()).or_insert(finding);
            if known.clusters.last().is_none_or(|last| last != cluster) {
                known.clusters.push((*cluster).to_owned());
            }
        }
    }
    alike.into_values().collect()
}

/// A cluster that could not be audited, as a finding, so that every format tells of it.
fn failure(cluster: &ClusterAudit) -> Option<Finding> {
    Some(Finding {
        rule: Rule::Unverified,
        severity: Severity::Error,
        fails: true,
        workload: None,
        owner: None,
        message: cluster.error.as_ref()?.lines().join("; "),
        running_pods: None,
        causes: Vec::new(),
        waived: None,
        location: None,
        remedy: None,
        risk: None,
        urgency: Urgency::default(),
        clusters: vec![cluster.name.clone()],
    })
}

/// A waiver is in use if any cluster uses it.
fn waivers(reports: &[&AuditReport]) -> Vec<Waiver> {
    let mut waivers = reports.first().map(|report| report.waivers.clone()).unwrap_or_default();
    for report in reports {
        for (merged, own) in waivers.iter_mut().zip(&report.waivers) {
            if own.state == WaiverState::Used {
                merged.state = own.state;
            }
        }
    }
    waivers
}

/// The caveats and what was not judged, each once. One that only some clusters have names them.
fn gaps(
    outlines: &[Named],
    of: impl for<'a> Fn(&'a Outline) -> (&'a Vec<Caveat>, &'a Vec<NotJudged>),
) -> (Vec<Caveat>, Vec<NotJudged>) {
    let mut caveats = BTreeMap::<&str, (Caveat, Vec<&str>)>::new();
    let mut not_judged = BTreeMap::<&str, (NotJudged, Vec<&str>)>::new();
    for (cluster, outline) in outlines {
        let (own_caveats, own_not_judged) = of(outline);
        for caveat in own_caveats {
            let known = caveats.entry(&caveat.message).or_insert((caveat.clone(), Vec::new()));
            known.0.workloads.extend(&caveat.workloads);
            known.1.push(cluster);
        }
        for item in own_not_judged {
            not_judged.entry(&item.message).or_insert((item.clone(), Vec::new())).1.push(cluster);
        }
    }
    let in_clusters = |text: &str, clusters: &[&str]| {
        if clusters.len() == outlines.len() {
            text.to_owned()
        } else {
            format!("in {}, {text}", some_of(clusters, 3))
        }
    };
    let caveats = caveats.into_values().map(|(caveat, clusters)| Caveat {
        message: in_clusters(&caveat.message, &clusters),
        workloads: caveat.workloads.iter().copied().sorted().dedup().collect(),
        ..caveat
    });
    let not_judged = (not_judged.into_values())
        .map(|(item, clusters)| NotJudged { what: in_clusters(&item.what, &clusters), ..item });
    (caveats.collect(), not_judged.collect())
}
