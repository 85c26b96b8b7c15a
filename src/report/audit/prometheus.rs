//! The audit in Prometheus's text format.
//!
//! All series but those of `schedrift_finding` are written on every run and do not grow with the cluster, so an
//! alert never has to tell zero from absent. That one names workloads and owners, up to a limit.

use std::collections::BTreeMap;

use itertools::{Itertools, iproduct};

use super::{AuditDocument, AuditReport, Finding, FleetDocument, Landing, WaiverState};
use crate::policy::{Rule, Severity};
use crate::report::printable;

/// For one cluster, the most series of `schedrift_finding` that name a workload, and the most that name only an owner.
const MOST_SERIES: usize = 500;
const PASSED: &str = "1 if the audit passed, 0 if not.";

/// The format wants the series of one metric together, so they are gathered before they are written.
#[derive(Default)]
struct Gauges {
    /// Each metric's name, and its lines.
    families: Vec<(&'static str, String)>,
    /// The label of the cluster whose series are being added, in a fleet.
    cluster: Option<String>,
}

pub fn prometheus(document: &AuditDocument) -> String {
    let mut gauges = Gauges::default();
    audit(&mut gauges, document);
    gauges.finish()
}

pub fn fleet_prometheus(fleet: &FleetDocument) -> String {
    let mut gauges = Gauges::default();
    for cluster in &fleet.body.clusters {
        gauges.cluster = Some(labels([("cluster", &cluster.name)]));
        let help = "1 if the cluster could be audited, 0 if not.";
        gauges.one("cluster_audited", help, cluster.audit.is_some().into());
        match &cluster.audit {
            Some(document) => audit(&mut gauges, document),
            None => gauges.one("audit_passed", PASSED, 0),
        }
    }
    gauges.finish()
}

fn audit(gauges: &mut Gauges, document: &AuditDocument) {
    let report = &document.body;
    let current = &report.current;
    let info = labels([
        ("source", &current.name),
        ("version", &current.version),
        ("policy", &report.policy),
    ]);
    gauges.family("audit_info", "What was audited.", [(info, 1)]);
    gauges.one("audit_passed", PASSED, report.passed.into());
    gauges.one("drifts", "Changes since the baseline.", report.drift.len());
    gauges.one("workloads", "Workloads checked.", report.workloads.len());
    gauges.one("nodes", "Nodes in the cluster.", current.nodes);
    gauges.one("pending_pods", "Pods in the cluster that wait for a node.", current.pending_pods);
    gauges.one("caveats", "Things that the audit does not vouch for.", document.caveats.len());
    let help = "Files and objects that could not be read or understood.";
    gauges.one("not_judged", help, document.not_judged.len());
    let ledger = document.ledger.as_ref();
    let classes = [
        ("judged", ledger.map(|it| &it.judged)),
        ("irrelevant", ledger.map(|it| &it.irrelevant)),
        ("passed_over", ledger.map(|it| &it.passed_over)),
    ];
    let series = classes.map(|(class, kinds)| {
        (labels([("class", class)]), kinds.map_or(0, |kinds| kinds.values().sum::<usize>()))
    });
    gauges.family("edits", "Edits of a change, but for those that were not judged.", series);
    findings(gauges, report);
    simulation(gauges, report);
}

fn findings(gauges: &mut Gauges, report: &AuditReport) {
    let (waived, open): (Vec<_>, Vec<_>) =
        report.findings.iter().partition(|it| it.waived.is_some());
    let counts = open.iter().counts_by(|finding| (finding.rule, finding.severity));
    let series = iproduct!(Rule::ALL, [Severity::Error, Severity::Warning, Severity::Note]);
    let series = series.map(|(&rule, severity)| {
        let number = counts.get(&(rule, severity)).copied().unwrap_or_default();
        (labels([("rule", rule.id()), ("severity", &severity.to_string())]), number)
    });
    gauges.family("findings", "Findings that no waiver covers.", series);
    let help = "Findings that no waiver covers, by workload and owner.";
    gauges.family("finding", help, each_finding(&open));
    gauges.one("waived_findings", "Findings that a waiver covers.", waived.len());
    let states = [
        ("used", WaiverState::Used),
        ("unused", WaiverState::Unused),
        ("expired", WaiverState::Expired),
    ];
    let series = states.map(|(name, state)| {
        (labels([("state", name)]), report.waivers.iter().filter(|it| it.state == state).count())
    });
    gauges.family("waivers", "Waivers in the policy.", series);
}

/// Findings come worst first. Those past the limit are counted under their owner alone, who thus still hears of
/// them, and past as many again under no owner.
fn each_finding(findings: &[&Finding]) -> BTreeMap<String, usize> {
    let mut series = BTreeMap::new();
    for finding in findings {
        let named = |namespace: &str, workload: &str, owner: &str| {
            labels([
                ("rule", finding.rule.id()),
                ("severity", &finding.severity.to_string()),
                ("namespace", namespace),
                ("workload", workload),
                ("owner", owner),
            ])
        };
        let namespace = finding.workload.map(|id| id.namespace).unwrap_or_default();
        let workload = finding.workload.map(|id| id.to_string()).unwrap_or_default();
        let owner = finding.owner.unwrap_or_default();
        let has_room = |key: &String, most| series.len() < most || series.contains_key(key);
        let key = Some(named(&namespace, &workload, &owner))
            .filter(|key| has_room(key, MOST_SERIES))
            .or_else(|| Some(named("", "", &owner)).filter(|key| has_room(key, 2 * MOST_SERIES)))
            .unwrap_or_else(|| named("", "", ""));
        *series.entry(key).or_default() += 1;
    }
    series
}

fn simulation(gauges: &mut Gauges, report: &AuditReport) {
    let before = report.workloads.iter().map(|it| &it.before).collect_vec();
    let after = report.workloads.iter().map(|it| &it.after).collect_vec();
    let worlds = [("baseline", &before), ("current", &after)];
    let sum = |landings: &[&Landing], part: fn(&Landing) -> u32| {
        landings.iter().map(|landing| part(landing) as usize).sum::<usize>()
    };
    let by_world =
        |part| worlds.map(|(world, landings)| (labels([("world", world)]), sum(landings, part)));
    let help = "Replicas that find no node when each workload is placed again.";
    gauges.family("simulated_pending_pods", help, by_world(Landing::pending));
    let help = "Replicas that are placed only by evicting others.";
    gauges.family("simulated_preemptions", help, by_world(|landing| landing.preempting));

    let attempts = worlds.into_iter().flat_map(|(world, landings)| {
        let scheduled = sum(landings, |landing| landing.placed.saturating_sub(landing.preempting));
        let preempting = sum(landings, |landing| landing.preempting);
        [
            ("scheduled", scheduled),
            ("preempting", preempting),
            ("unschedulable", sum(landings, Landing::pending)),
        ]
        .map(|(result, number)| (labels([("world", world), ("result", result)]), number))
    });
    gauges.family("simulated_attempts", "Attempts to place a replica, by result.", attempts);
}

impl Gauges {
    fn one(&mut self, name: &'static str, help: &str, value: usize) {
        self.family(name, help, [(String::new(), value)]);
    }

    fn family(
        &mut self,
        name: &'static str,
        help: &str,
        series: impl IntoIterator<Item = (String, usize)>,
    ) {
        let known = self.families.iter().position(|(known, _)| *known == name);
        let index = known.unwrap_or_else(|| {
            let head = format!("# HELP schedrift_{name} {help}\n# TYPE schedrift_{name} gauge\n");
            self.families.push((name, head));
            self.families.len() - 1
        });
        for (own, value) in series {
            let all = self.cluster.iter().chain([&own]).filter(|it| !it.is_empty()).join(",");
            let all = if all.is_empty() { all } else { format!("{{{all}}}") };
            self.families[index].1 += &format!("schedrift_{name}{all} {value}\n");
        }
    }

    fn finish(self) -> String {
        self.families.into_iter().map(|(_, lines)| lines).collect()
    }
}

/// Without the braces around them.
fn labels<const N: usize>(pairs: [(&str, &str); N]) -> String {
    let quoted = |value| printable(value).replace('\\', r"\\").replace('"', "\\\"");
    pairs.iter().map(|(name, value)| format!("{name}=\"{}\"", quoted(value))).join(",")
}
