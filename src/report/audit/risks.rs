//! The first lines of `risks`, and its table: a row for each event, fate and cure, worst first.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{AuditReport, Banner, Finding, Table};
use crate::audit::risks::{Fate, Risk, Tried};
use crate::policy::{Rule, Severity};
use crate::report::{Tone, count, shorten, some_of};

/// How many workloads a row names, and how long a reason may be.
const MOST_NAMED: usize = 2;
const MOST_COLUMNS: usize = 140;

impl AuditReport {
    pub fn tell_risks(&mut self, tried: &[Tried]) {
        let risks = self.findings.iter().filter(|it| it.waived.is_none());
        let risks =
            risks.filter_map(|finding| Some((finding, finding.risk.as_deref()?))).collect_vec();
        // A note that holds for the loss of one node holds for its zone too, and need not be repeated.
        let of_nodes: FxHashSet<_> = risks
            .iter()
            .filter(|it| it.0.rule == Rule::NodeLoss)
            .map(|(it, risk)| (it.workload, risk.fate))
            .collect();
        let is_implied = |(finding, risk): &(&Finding, &Risk)| {
            finding.severity == Severity::Note
                && finding.rule == Rule::ZoneLoss
                && of_nodes.contains(&(finding.workload, risk.fate))
        };
        let key = |(finding, risk): &(&Finding, &Risk)| {
            (Reverse(finding.severity), risk.fate, finding.rule, risk.cure)
        };
        let alike = risks.into_iter().filter(|it| !is_implied(it)).into_group_map_by(key);
        let mut rows = alike
            .into_iter()
            .sorted_by_key(|(key, _)| *key)
            .map(|(_, alike)| row(&alike))
            .collect_vec();
        rows.extend(tried.iter().filter_map(|tried| self.row_in_sum(tried)));
        self.for_people.banner = Some(Banner {
            verdict: if self.passed { "PASS" } else { "FAIL" },
            headline: self.headline_of_risks(),
            sides: self.current.compared_with(None),
        });
        self.for_people.table = Some(Table { columns: vec!["", "when", "what happens"], rows });
    }

    /// What was tried and needs no action, and how many nodes that takes.
    fn row_in_sum(&self, tried: &Tried) -> Option<(Tone, Vec<String>)> {
        let is_clear =
            !self.findings.iter().any(|it| it.rule == tried.rule && it.severity > Severity::Note);
        let launches = (tried.launched > 0)
            .then(|| format!("autoscalers add up to {}", count(tried.launched, "node")));
        let outcome = is_clear
            .then(|| all_is_well(tried))
            .into_iter()
            .chain(launches)
            .reduce(|a, b| format!("{a}; {b}"))?;
        let (tone, label) = if is_clear { (Tone::Good, "ok") } else { (Tone::Note, "note") };
        Some((tone, vec![label.to_owned(), event(tried.rule).to_owned(), format!("{outcome}.")]))
    }

    fn headline_of_risks(&self) -> String {
        let problems = || self.findings.iter().filter(|it| it.is_problem());
        let at_risk = problems().filter_map(|it| it.workload).unique().count();
        let all = count(self.workloads.len().max(at_risk), "workload");
        match (at_risk, problems().count()) {
            (0, 0) => format!("none of {all} is at risk"),
            (0, problems) => {
                format!("{} with the cluster; {all} checked", count(problems, "problem"))
            }
            (1, _) => format!("1 of {all} is at risk"),
            _ => format!("{at_risk} of {all} are at risk"),
        }
    }
}

/// Findings come sorted by priority, so the first are those to name.
fn row(alike: &[(&Finding, &Risk)]) -> (Tone, Vec<String>) {
    let (first, risk) = alike[0];
    let name = |(finding, risk): &(&Finding, &Risk)| {
        let place = risk
            .place
            .as_ref()
            .filter(|_| finding.severity > Severity::Note)
            .map(|place| format!(" ({place})"))
            .unwrap_or_default();
        finding.workload.map(|id| format!("{id}{place}"))
    };
    let mut what = match first.workload {
        None => first.message.clone(),
        Some(_) => format!(
            "{} {}",
            some_of(alike.iter().filter_map(name), MOST_NAMED),
            fate(first.rule, risk.fate, alike.len())
        ),
    };
    if let Some(reason) = risk.reason.as_ref().filter(|_| first.severity > Severity::Note) {
        let whose = if alike.len() == 1 { "" } else { "for the first, " };
        what += &format!(": {whose}{}", shorten(reason, MOST_COLUMNS));
    }
    let cells = [
        first.severity.to_string(),
        event(first.rule).to_owned(),
        format!("{what}. Cure: {}.", risk.cure),
    ];
    (first.severity.into(), cells.into())
}

fn event(rule: Rule) -> &'static str {
    match rule {
        Rule::NodeLoss => "a node is lost",
        Rule::ZoneLoss => "a zone is lost",
        Rule::SpotLoss => "spot is reclaimed",
        Rule::DrainBlocked => "nodes are upgraded",
        Rule::RolloutBlocked => "it is deployed",
        _ => "load peaks",
    }
}

fn fate(rule: Rule, fate: Fate, workloads: usize) -> &'static str {
    let [one, many] = match (fate, rule) {
        (Fate::StaysDown, _) => ["stays down", "stay down"],
        (Fate::GoesDark, _) => ["loses all replicas at once", "lose all replicas at once"],
        (Fate::Restarts, _) => {
            ["is away until its one pod restarts", "are away until their one pod restarts"]
        }
        (Fate::RunsShort, _) => ["runs with fewer replicas", "run with fewer replicas"],
        (Fate::Blocked, Rule::DrainBlocked) => ["blocks the drain", "block the drain"],
        (Fate::Blocked, Rule::RolloutBlocked) => ["cannot roll out", "cannot roll out"],
        (Fate::Blocked, _) => ["cannot reach its maximum", "cannot reach their maximum"],
    };
    if workloads == 1 { one } else { many }
}

fn all_is_well(tried: &Tried) -> String {
    match tried.rule {
        Rule::NodeLoss => {
            format!("nothing stays down without any one of {}", count(tried.count, "node"))
        }
        Rule::ZoneLoss => {
            format!("nothing stays down without any one of {}", count(tried.count, "zone"))
        }
        Rule::SpotLoss => {
            format!("nothing stays down without the {}", count(tried.count, "spot machine"))
        }
        _ => format!(
            "{} can reach its maximum",
            if tried.count == 1 { "the one autoscaler" } else { "each autoscaler" }
        ),
    }
}
