//! The story that the formats for people tell: a verdict, then findings grouped by cause, worst first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{AuditDocument, AuditReport, Finding};
use crate::model::Caveat;
use crate::policy::{Rule, Severity};
use crate::report::{Change, NotJudged, count};

pub struct Outline<'a> {
    pub report: &'a AuditReport,
    pub groups: Vec<Group<'a>>,
    /// Changes that move nothing.
    pub harmless: Vec<&'a Change>,
    /// Changes whose findings the policy has turned off.
    pub muted: Vec<&'a Change>,
    /// Those that no group already tells of.
    pub caveats: Vec<Caveat>,
    /// Likewise.
    pub not_judged: Vec<NotJudged>,
    changes: BTreeMap<&'a str, &'a Change>,
}

/// The findings that have the same causes.
pub struct Group<'a> {
    pub causes: Vec<&'a Change>,
    /// Worst first, and never empty.
    pub findings: Vec<&'a Finding>,
}

impl<'a> Outline<'a> {
    pub fn of(document: &'a AuditDocument) -> Self {
        let report = &document.body;
        let (quiet, told): (Vec<_>, Vec<_>) = report.findings.iter().partition(|it| is_quiet(it));
        let (quiet_causes, told_causes) = (causes_of(&quiet), causes_of(&told));
        let (harmless, muted) = (report.drift.iter())
            .filter(|change| !told_causes.contains(change.id.as_str()))
            .partition(|change| quiet_causes.contains(change.id.as_str()));
        let unverified = told.iter().filter(|it| it.rule == Rule::Unverified).collect_vec();
        let is_untold = |message: &String| unverified.iter().all(|it| it.message != *message);
        let mut outline = Self {
            report,
            groups: Vec::new(),
            harmless,
            muted,
            caveats: document.caveats.iter().filter(|it| is_untold(&it.message)).cloned().collect(),
            not_judged: document
                .not_judged
                .iter()
                .filter(|it| is_untold(&it.message))
                .cloned()
                .collect(),
            changes: report.drift.iter().map(|change| (change.id.as_str(), change)).collect(),
        };
        outline.groups = outline.grouped(told);
        outline
    }

    fn grouped(&self, findings: Vec<&'a Finding>) -> Vec<Group<'a>> {
        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        for finding in findings {
            let title = finding.causes.is_empty().then(|| title_without_cause(finding.rule));
            let key = (&finding.causes, title, finding.waived.is_some());
            by_cause.entry(key).or_default().push(finding);
        }
        (by_cause.into_values())
            .map(|findings| Group { causes: self.causes(findings[0]).collect(), findings })
            .sorted_by_key(|it| (it.worst().rank(), Reverse((it.worst_count(), it.findings.len()))))
            .collect()
    }

    pub fn causes(&self, finding: &'a Finding) -> impl Iterator<Item = &'a Change> {
        finding.causes.iter().filter_map(|id| self.changes.get(id.as_str()).copied())
    }

    pub fn verdict(&self) -> &'static str {
        if self.report.passed { "PASS" } else { "FAIL" }
    }

    /// Such as `2 of 9 changes affect 8 of 13 workloads`, then whatever else decided the verdict.
    pub fn headline(&self) -> String {
        let report = self.report;
        let tally = |wanted: &dyn Fn(&Finding) -> bool| {
            report.findings.iter().filter(|finding| wanted(finding)).count()
        };
        let failing = |rule| tally(&|it| it.rule == rule && it.fails);
        let unchecked = tally(&|it| it.rule == Rule::Unverified && !it.causes.is_empty());
        let blind =
            tally(&|it| it.rule == Rule::Unverified && it.causes.is_empty() && !is_quiet(it));
        let tolerated =
            tally(&|it| it.severity > Severity::Note && !it.fails && it.waived.is_none());
        let remarks = [
            (failing(Rule::Expectation), "expectation", "broken"),
            (failing(Rule::Drift), "change", "not allowed"),
            (failing(Rule::NoRoom) + failing(Rule::Misplaced), "problem", "not caused by drift"),
            (failing(Rule::SchedulerDiverges), "scheduler", "not behaving as expected"),
            (unchecked, "change", "not verified"),
            (blind, "gap", "in what was checked"),
            (tolerated, "finding", "tolerated"),
            (tally(&|it| it.waived.is_some()), "finding", "waived"),
        ];
        let remarks = remarks.into_iter().filter(|(number, ..)| *number > 0);
        let remarks =
            remarks.map(|(number, noun, state)| format!("{} {state}", count(number, noun)));
        let down = tally(&|it| it.rule == Rule::Stranded && it.fails);
        let down = (down > 0).then(|| format!("{} down", count(down, "workload")));
        down.into_iter().chain([self.effect()]).chain(remarks).join("; ")
    }

    /// Without those that cannot have changed the verdict.
    pub fn telling_caveats(&self) -> Vec<Caveat> {
        let report = self.report;
        let holds = |rules: &[Rule]| report.findings.iter().any(|it| rules.contains(&it.rule));
        let has_nothing_to_simulate =
            report.baseline.is_some() && report.drift.is_empty() && report.passed;
        let is_telling = |caveat: &&Caveat| match caveat.code.as_str() {
            // Sampling decides which node a pod gets, and never whether it gets one.
            "sampling" => holds(&[Rule::Concentrated, Rule::Shifted, Rule::Expectation]),
            "suspended" | "assumed-profile" | "unverified-version" => !has_nothing_to_simulate,
            _ => true,
        };
        self.caveats.iter().filter(is_telling).cloned().collect()
    }

    fn effect(&self) -> String {
        let report = self.report;
        let effects = (report.findings.iter())
            .filter(|it| {
                it.workload.is_some() && !it.causes.is_empty() && it.rule != Rule::Unverified
            })
            .collect_vec();
        let affected = effects.iter().map(|finding| finding.workload).unique().count();
        let workloads = count(report.workloads.len().max(affected), "workload");
        let changes = count(report.drift.len(), "change");
        let affect = |number| if number == 1 { "affects" } else { "affect" };
        match (report.drift.len(), causes_of(&effects).len()) {
            _ if report.baseline.is_none() => format!("{workloads} checked without a baseline"),
            (0, _) if report.is_proposal => "no edit to scheduling was found".to_owned(),
            (0, _) => format!("nothing drifted; {workloads} checked"),
            (_, 0) if !self.muted.is_empty() => format!("{changes}; {workloads} checked"),
            (all, 0) => format!("{changes} {} 0 of {workloads}", affect(all)),
            (all, harmful) if all == harmful => {
                format!("{changes} {} {affected} of {workloads}", affect(all))
            }
            (_, harmful) => {
                format!("{harmful} of {changes} {} {affected} of {workloads}", affect(harmful))
            }
        }
    }

    pub fn sides(&self) -> String {
        self.report.current.compared_with(self.report.baseline.as_ref())
    }

    /// The changes that no group shows, each lot under what is to be said of it.
    pub fn other_changes(&self) -> impl Iterator<Item = (String, &[&'a Change])> {
        let verb = if self.harmless.len() == 1 { "moves nothing" } else { "move nothing" };
        [(&self.harmless, verb), (&self.muted, "left unreported by the policy")]
            .into_iter()
            .filter(|(changes, _)| !changes.is_empty())
            .map(|(changes, verb)| {
                (format!("{} {verb}", count(changes.len(), "change")), &changes[..])
            })
    }

    pub fn waiver_complaints(&self) -> Vec<String> {
        self.report.waivers.iter().filter_map(|waiver| waiver.complaint()).collect()
    }

    /// A finding that stands alone, for formats that do not group: effect, causes and remedies.
    pub fn in_full(&self, finding: &'a Finding) -> Vec<String> {
        let subject = finding.workload.map(|id| format!("{id}: ")).unwrap_or_default();
        let mut lines = vec![format!("{subject}{}", finding.message)];
        lines.extend(finding.running_pods.clone());
        for cause in self.causes(finding) {
            lines.push(format!("Cause: {}", cause.summary));
            lines.extend(cause.remedy.lead_in());
            lines.extend(cause.remedy.commands.iter().map(|command| format!("  {command}")));
        }
        lines.iter().map(|line| crate::report::printable(line).into_owned()).collect()
    }
}

impl<'a> Group<'a> {
    pub fn worst(&self) -> &'a Finding {
        self.findings[0]
    }

    /// How many of its findings are as bad as the worst.
    pub fn worst_count(&self) -> usize {
        self.by_rule().next().map_or(0, <[_]>::len)
    }

    /// Its severity, or `waived`.
    pub fn label(&self) -> String {
        match self.worst() {
            Finding { waived: Some(_), .. } => "waived".to_owned(),
            finding => finding.severity.to_string(),
        }
    }

    /// Its first cause, or what stands in for one.
    pub fn title(&self) -> &'a str {
        self.causes.first().map_or(title_without_cause(self.worst().rule), |cause| &cause.summary)
    }

    /// Its findings in runs of one rule and severity.
    pub fn by_rule(&self) -> impl Iterator<Item = &[&'a Finding]> {
        self.findings.chunk_by(|a, b| a.rank() == b.rank())
    }

    /// Only what is a problem now is worth undoing.
    pub fn needs_remedy(&self) -> bool {
        let worst = self.worst();
        worst.waived.is_none() && (worst.fails || worst.severity > Severity::Note)
    }
}

/// Such as `3 errors, 12 warnings`, for groups that there is no room to show.
pub fn tally(groups: &[Group]) -> String {
    let labels =
        groups.iter().flat_map(|group| &group.findings).map(|finding| match finding.waived {
            Some(_) => (true, Reverse(Severity::Note)),
            None => (false, Reverse(finding.severity)),
        });
    let say = |(number, (waived, Reverse(severity))): (usize, (bool, Reverse<Severity>))| {
        if waived { format!("{number} waived") } else { count(number, &severity.to_string()) }
    };
    labels.sorted().dedup_with_count().map(say).join(", ")
}

/// Harmless changes and caveats are listed after the groups, unless they matter more than usual.
fn is_quiet(finding: &Finding) -> bool {
    let is_caveat = finding.rule == Rule::Unverified && finding.causes.is_empty();
    (finding.rule == Rule::Drift || is_caveat)
        && finding.severity == Severity::Note
        && !finding.fails
}

fn causes_of<'a>(findings: &[&'a Finding]) -> BTreeSet<&'a str> {
    findings.iter().flat_map(|finding| &finding.causes).map(String::as_str).collect()
}

fn title_without_cause(rule: Rule) -> &'static str {
    match rule {
        Rule::SchedulerDiverges => "how the real scheduler behaves",
        Rule::Expectation => "expectations of the policy",
        Rule::Stranded => "pods that wait, with no change to blame",
        Rule::Unverified => "what could not be checked",
        _ => "also worth knowing",
    }
}
