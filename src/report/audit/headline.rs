//! The first lines of a report for people: the verdict, what decided it, and what was read.

use itertools::Itertools;

use super::outline::{Outline, is_quiet};
use super::{Banner, Finding};
use crate::policy::{Rule, Severity};
use crate::report::count;

impl Outline<'_> {
    pub fn verdict(&self) -> &'static str {
        let own = if self.report.passed { "PASS" } else { "FAIL" };
        self.banner().map_or(own, |banner| banner.verdict)
    }

    /// Such as `1 workload down; 2 of 9 changes affect 8 of 13 workloads`, then whatever else decided the verdict.
    pub fn headline(&self) -> String {
        if let Some(banner) = self.banner() {
            return banner.headline.clone();
        }
        let down = self.tally(&|it| it.fails && it.urgency.is_down() && !it.urgency.is_placeholder);
        let stalled = self.tally(&|it| it.fails && it.urgency.is_stalled);
        let urgent = counted([(down, "workload", "down"), (stalled, "rollout", "stalled")]);
        urgent.chain([self.effect()]).chain(self.remarks()).join("; ")
    }

    pub fn sides(&self) -> String {
        match self.banner() {
            Some(banner) => banner.sides.clone(),
            None => self.report.current.compared_with(self.report.baseline.as_ref()),
        }
    }

    fn banner(&self) -> Option<&Banner> {
        self.report.for_people.banner.as_ref()
    }

    fn tally(&self, wanted: &dyn Fn(&Finding) -> bool) -> usize {
        self.report.findings.iter().filter(|finding| wanted(finding)).count()
    }

    fn remarks(&self) -> impl Iterator<Item = String> {
        let failing = |rule| self.tally(&|it| it.rule == rule && it.fails);
        let unchecked = self.tally(&|it| it.rule == Rule::Unverified && !it.causes.is_empty());
        let blind =
            self.tally(&|it| it.rule == Rule::Unverified && it.causes.is_empty() && !is_quiet(it));
        let tolerated =
            self.tally(&|it| it.severity > Severity::Note && !it.fails && it.waived.is_none());
        counted([
            (failing(Rule::Expectation), "expectation", "broken"),
            (failing(Rule::Drift), "change", "not allowed"),
            (failing(Rule::NoRoom) + failing(Rule::Misplaced), "problem", "not caused by drift"),
            (failing(Rule::SchedulerDiverges), "scheduler", "not behaving as expected"),
            (unchecked, "change", "not verified"),
            (blind, "gap", "in what was checked"),
            (tolerated, "finding", "tolerated"),
            (self.tally(&|it| it.waived.is_some()), "finding", "waived"),
        ])
    }

    fn change_without_drift(&self) -> String {
        let document = self.document;
        let judged = document.ledger.as_ref().map_or(0, |ledger| ledger.judged.values().sum());
        if document.is_partial() {
            "the change could not be judged in full".to_owned()
        } else if judged > 0 {
            format!("{} judged, with no change to where pods may run", count(judged, "edit"))
        } else if document.not_judged.is_empty() {
            "no edit to scheduling was found".to_owned()
        } else {
            "what could be judged is unchanged".to_owned()
        }
    }

    fn effect(&self) -> String {
        let report = self.report;
        let is_effect = |finding: &&Finding| {
            finding.workload.is_some()
                && !finding.causes.is_empty()
                && finding.rule != Rule::Unverified
        };
        let effects = report.findings.iter().filter(is_effect).collect_vec();
        let affected = effects.iter().map(|finding| finding.workload).unique().count();
        let workloads = count(report.workloads.len().max(affected), "workload");
        let all = self.changes().len();
        let changes = count(all, "change");
        let affect = |number| if number == 1 { "affects" } else { "affect" };
        match (all, self.causes_of(&effects).len()) {
            _ if report.baseline.is_none() => format!("{workloads} checked without a baseline"),
            (0, _) if report.is_proposal => self.change_without_drift(),
            (0, _) => format!("nothing drifted; {workloads} checked"),
            (_, 0) if !self.muted.is_empty() => format!("{changes}; {workloads} checked"),
            (_, 0) => format!("{changes} {} 0 of {workloads}", affect(all)),
            (_, harmful) if harmful == all => {
                format!("{changes} {} {affected} of {workloads}", affect(all))
            }
            (_, harmful) => {
                format!("{harmful} of {changes} {} {affected} of {workloads}", affect(harmful))
            }
        }
    }
}

/// Such as `2 workloads down`, for each number that is not zero.
fn counted<const N: usize>(
    tallies: [(usize, &'static str, &'static str); N],
) -> impl Iterator<Item = String> {
    let tallies = tallies.into_iter().filter(|(number, ..)| *number > 0);
    tallies.map(|(number, noun, state)| format!("{} {state}", count(number, noun)))
}
