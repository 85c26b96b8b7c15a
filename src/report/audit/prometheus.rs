//! The audit in Prometheus's text format. The series are the same on every run and do not grow with
//! the cluster, so an alert never has to tell zero from absent.

use itertools::{Itertools, iproduct};

use super::{AuditDocument, AuditReport, Landing, WaiverState};
use crate::policy::{Rule, Severity};
use crate::report::printable;

#[derive(Default)]
struct Gauges(String);

pub fn prometheus(document: &AuditDocument) -> String {
    let report = &document.body;
    let (mut gauges, current) = (Gauges::default(), &report.current);
    let info = labels([
        ("source", &current.name),
        ("version", &current.version),
        ("policy", &report.policy),
    ]);
    gauges.family("audit_info", "What was audited.", [(info, 1)]);
    gauges.one("audit_passed", "1 if the audit passed, 0 if not.", report.passed.into());
    gauges.one("drifts", "Changes since the baseline.", report.drift.len());
    gauges.one("workloads", "Workloads checked.", report.workloads.len());
    gauges.one("nodes", "Nodes in the cluster.", current.nodes);
    gauges.one("pending_pods", "Pods in the cluster that wait for a node.", current.pending_pods);
    gauges.one("caveats", "Things that the audit does not vouch for.", document.caveats.len());
    let help = "Files and objects that could not be read or understood.";
    gauges.one("not_judged", help, document.not_judged.len());
    findings(&mut gauges, report);
    simulation(&mut gauges, report);
    gauges.0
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
    fn one(&mut self, name: &str, help: &str, value: usize) {
        self.family(name, help, [(String::new(), value)]);
    }

    fn family(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (String, usize)>,
    ) {
        self.0 += &format!("# HELP schedrift_{name} {help}\n# TYPE schedrift_{name} gauge\n");
        for (labels, value) in series {
            self.0 += &format!("schedrift_{name}{labels} {value}\n");
        }
    }
}

fn labels<const N: usize>(pairs: [(&str, &str); N]) -> String {
    let quoted = |value| printable(value).replace('\\', r"\\").replace('"', "\\\"");
    format!(
        "{{{}}}",
        pairs.iter().map(|(name, value)| format!("{name}=\"{}\"", quoted(value))).join(",")
    )
}
