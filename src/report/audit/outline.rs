//! The story that the formats for people tell: a verdict, then findings grouped by cause, worst first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{AuditDocument, AuditReport, Finding};
use crate::model::Caveat;
use crate::policy::{Rule, Severity};
use crate::report::{Change, NotJudged, Remedy, count};

pub struct Outline<'a> {
    pub report: &'a AuditReport,
    pub document: &'a AuditDocument,
    pub groups: Vec<Group<'a>>,
    /// Changes that move nothing.
    pub harmless: Vec<&'a Change>,
    /// Changes whose findings the policy has turned off.
    pub muted: Vec<&'a Change>,
    /// Those that no group already tells of.
    pub caveats: Vec<Caveat>,
    /// Likewise.
    pub not_judged: Vec<NotJudged>,
    /// By a drift's id, what is told of it.
    changes: BTreeMap<&'a str, &'a Change>,
}

/// The findings that have the same causes.
pub struct Group<'a> {
    /// Those that all its findings share, then the edits of each one's own workload.
    pub causes: Vec<&'a Change>,
    /// Worst first, and never empty.
    pub findings: Vec<&'a Finding>,
}

impl<'a> Outline<'a> {
    pub fn of(document: &'a AuditDocument) -> Self {
        let report = &document.body;
        let (quiet, told): (Vec<_>, Vec<_>) = report.findings.iter().partition(|it| is_quiet(it));
        let unverified = told.iter().filter(|it| it.rule == Rule::Unverified).collect_vec();
        let is_untold = |message: &String| unverified.iter().all(|it| it.message != *message);
        let not_judged = document.not_judged.iter().filter(|it| is_untold(&it.message));
        let mut outline = Self {
            report,
            document,
            groups: Vec::new(),
            harmless: Vec::new(),
            muted: Vec::new(),
            caveats: document.caveats.iter().filter(|it| is_untold(&it.message)).cloned().collect(),
            not_judged: not_judged.cloned().collect(),
            changes: report.drift.iter().map(|it| (it.id.as_str(), as_told(it, report))).collect(),
        };
        let (quiet_causes, told_causes) = (outline.causes_of(&quiet), outline.causes_of(&told));
        (outline.harmless, outline.muted) = (outline.changes().into_iter())
            .filter(|change| !told_causes.contains(change.id.as_str()))
            .partition(|change| quiet_causes.contains(change.id.as_str()));
        outline.groups = outline.grouped(told);
        outline
    }

    /// Findings go together if they share the causes that are not their own workloads' edits. So a pool that
    /// was capped is one group, whichever of its workloads have also grown.
    fn grouped(&self, findings: Vec<&'a Finding>) -> Vec<Group<'a>> {
        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        for finding in findings {
            let title = finding.causes.is_empty().then(|| title_without_cause(finding.rule));
            let shared = self.leading_causes(finding).iter().map(|it| it.id.as_str()).collect_vec();
            by_cause.entry((shared, title, finding.waived.is_some())).or_default().push(finding);
        }
        let groups = by_cause.into_values().map(|findings| self.group(findings));
        groups.sorted_by_key(|group| group.rank()).collect()
    }

    fn group(&self, mut findings: Vec<&'a Finding>) -> Group<'a> {
        findings.sort_by_key(|finding| (finding.rank(), finding.urgency.rank()));
        let all = findings.iter().flat_map(|finding| self.causes(finding));
        let causes = self.leading_causes(findings[0]).into_iter().chain(all);
        Group { causes: causes.unique_by(|cause| cause.id.as_str()).collect(), findings }
    }

    /// Its causes that are not edits of its workload, or all of them if there are no others.
    fn leading_causes(&self, finding: &'a Finding) -> Vec<&'a Change> {
        let own = finding.workload.map(|id| format!("workload/{id}"));
        let (own, others): (Vec<_>, Vec<_>) =
            self.causes(finding).partition(|cause| Some(&cause.subject) == own.as_ref());
        if others.is_empty() { own } else { others }
    }

    /// With each event in place of its drifts.
    pub fn causes(&self, finding: &'a Finding) -> impl Iterator<Item = &'a Change> {
        let causes = finding.causes.iter().filter_map(|id| self.changes.get(id.as_str()).copied());
        causes.unique_by(|cause| cause.id.as_str())
    }

    /// The ids of the findings' causes.
    pub fn causes_of(&self, findings: &[&'a Finding]) -> BTreeSet<&'a str> {
        let causes = findings.iter().flat_map(|finding| self.causes(finding));
        causes.map(|cause| cause.id.as_str()).collect()
    }

    /// Every change, with each event in place of its drifts.
    pub fn changes(&self) -> Vec<&'a Change> {
        let told = self.report.drift.iter().map(|drift| self.changes[drift.id.as_str()]);
        told.unique_by(|change| change.id.as_str()).collect()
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

    /// The changes that no group shows, each lot under what is to be said of it.
    pub fn other_changes(&self) -> impl Iterator<Item = (String, &[&'a Change])> {
        let verb = if self.harmless.len() == 1 { "moves" } else { "move" };
        let harmless = match &self.report.for_people.narrowing {
            Some(flags) => format!("{verb} no workload of {flags}; the others were not checked"),
            None => format!("{verb} nothing"),
        };
        [(&self.harmless, harmless), (&self.muted, "left unreported by the policy".to_owned())]
            .into_iter()
            .filter(|(changes, _)| !changes.is_empty())
            .map(|(changes, verb)| {
                (format!("{} {verb}", count(changes.len(), "change")), &changes[..])
            })
    }

    /// Where an audit had nothing to compare with, what else there is to run.
    pub fn next_step(&self) -> Option<&'static str> {
        let is_first_run =
            self.report.baseline.is_none() && self.report.for_people.banner.is_none();
        is_first_run.then_some("With no baseline, nothing was compared. `schedrift risks` tries the loss of each zone and node.")
    }

    /// What became of a change's edits, as a sentence.
    pub fn ledger(&self) -> Option<String> {
        self.document.ledger.as_ref()?.sentence()
    }

    pub fn waiver_complaints(&self) -> Vec<String> {
        self.report.waivers.iter().filter_map(|waiver| waiver.complaint()).collect()
    }

    /// A finding that stands alone, for formats that do not group: effect, causes and remedies.
    pub fn in_full(&self, finding: &'a Finding) -> Vec<String> {
        let subject = finding.workload.map(|id| format!("{id}: ")).unwrap_or_default();
        let whose = finding.whose(10).map(|whose| format!(" ({whose})")).unwrap_or_default();
        let mut lines = vec![format!("{subject}{}{whose}", finding.message)];
        lines.extend(finding.running_pods.clone());
        lines.extend(finding.remedy.map(|cure| format!("Cure: {cure}.")));
        for cause in self.causes(finding) {
            let when = cause.when.as_ref().map(|when| format!("; {when}")).unwrap_or_default();
            lines.push(format!("Cause: {}{when}", cause.summary));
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

    /// Sorts by severity, then puts first who is down, then the graver rule, then the more findings.
    fn rank(&self) -> impl Ord + use<> {
        let (is_waived, severity, rule) = self.worst().rank();
        let gravest = self.findings.iter().filter(|it| it.severity == self.worst().severity);
        let urgency = gravest.map(|finding| finding.urgency.rank()).min();
        (is_waived, severity, urgency, rule, Reverse((self.worst_count(), self.findings.len())))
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
    fn needs_remedy(&self) -> bool {
        self.worst().is_problem()
    }

    /// The remedies of its first causes. Causes with the same advice share it.
    pub fn remedies(&self, causes: usize) -> Vec<Remedy> {
        let mut remedies: Vec<Remedy> = Vec::new();
        if !self.needs_remedy() {
            return remedies;
        }
        for remedy in self.causes.iter().take(causes).map(|cause| &cause.remedy) {
            match remedies.iter_mut().find(|known| known.advice == remedy.advice) {
                Some(known) => known.commands.extend(remedy.commands.iter().cloned()),
                None => remedies.push(remedy.clone()),
            }
        }
        remedies
    }
}

/// Such as `3 errors, 12 warnings`, for groups that there is no room to show.
pub fn tally<'g>(groups: impl IntoIterator<Item = &'g Group<'g>>) -> String {
    let labels =
        groups.into_iter().flat_map(|group| &group.findings).map(|finding| match finding.waived {
            Some(_) => (true, Reverse(Severity::Note)),
            None => (false, Reverse(finding.severity)),
        });
    let say = |(number, (waived, Reverse(severity))): (usize, (bool, Reverse<Severity>))| {
        if waived { format!("{number} waived") } else { count(number, &severity.to_string()) }
    };
    labels.sorted().dedup_with_count().map(say).join(", ")
}

/// Harmless changes and caveats are listed after the groups, unless they matter more than usual.
pub fn is_quiet(finding: &Finding) -> bool {
    let is_caveat = finding.rule == Rule::Unverified && finding.causes.is_empty();
    (finding.rule == Rule::Drift || is_caveat)
        && finding.severity == Severity::Note
        && !finding.fails
}

/// The event that a drift is part of, or else the drift.
fn as_told<'a>(drift: &'a Change, report: &'a AuditReport) -> &'a Change {
    let mut events = report.for_people.events.iter();
    events.find(|event| Some(&event.summary) == drift.event.as_ref()).unwrap_or(drift)
}

fn title_without_cause(rule: Rule) -> &'static str {
    match rule {
        Rule::SchedulerDiverges => "how the real scheduler behaves",
        Rule::Expectation => "expectations of the policy",
        Rule::Stranded => "pods that wait, with no change to blame",
        Rule::Unverified => "what could not be checked",
        Rule::NodeLoss => "when a node is lost",
        Rule::ZoneLoss => "when a zone is lost",
        Rule::SpotLoss => "when spot machines are reclaimed",
        Rule::DrainBlocked | Rule::RolloutBlocked | Rule::ScaleBlocked => "what is blocked today",
        _ => "also worth knowing",
    }
}
