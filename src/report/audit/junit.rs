//! The audit as test results: a case for each workload, and one for each finding about the cluster.

use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::outline::Outline;
use super::{AuditDocument, Finding, FleetDocument};
use crate::report::{caveat_sentence, printable};

pub fn junit(document: &AuditDocument) -> Result<String, SerializeError> {
    let mut report = Report::new("schedrift");
    report.add_test_suites(suites(document, ""));
    report.to_string()
}

/// Each cluster's name goes before those of its suites and classes. One that was not audited has a case in error.
pub fn fleet_junit(fleet: &FleetDocument) -> Result<String, SerializeError> {
    let mut report = Report::new("schedrift");
    for cluster in &fleet.body.clusters {
        let prefix = format!("{}/", printable(&cluster.name));
        if let Some(document) = &cluster.audit {
            report.add_test_suites(suites(document, &prefix));
        }
        if let Some(error) = &cluster.error {
            let mut case =
                TestCase::new("audit", TestCaseStatus::non_success(NonSuccessKind::Error));
            case.status.set_message(printable(error).as_ref());
            case.set_classname(format!("{prefix}cluster"));
            let mut suite = TestSuite::new(format!("{prefix}cluster"));
            suite.add_test_case(case);
            report.add_test_suite(suite);
        }
    }
    report.to_string()
}

fn suites(document: &AuditDocument, prefix: &str) -> [TestSuite; 2] {
    let outline = Outline::of(document);
    let findings = &outline.report.findings;
    let mut by_workload = findings.iter().into_group_map_by(|finding| finding.workload);

    let mut cluster = TestSuite::new(format!("{prefix}cluster"));
    let about_cluster = by_workload.remove(&None).unwrap_or_default();
    let by_name = about_cluster.into_iter().into_group_map_by(|finding| name_of(finding));
    for (name, findings) in by_name.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
        cluster.add_test_case(case(&format!("{prefix}cluster"), &name, &findings, &outline));
    }
    let caveats =
        document.caveats.iter().map(|it| format!("Not verified: {}", caveat_sentence(it, 10)));
    let skipped = document.not_judged.iter().map(|it| format!("Not judged: {}", it.sentence()));
    let remarks = [outline.headline(), outline.sides()].into_iter().chain(skipped).chain(caveats);
    let remarks = remarks.chain(outline.waiver_complaints()).chain(outline.ledger());
    cluster.set_system_out(remarks.map(|line| printable(&line).into_owned()).join("\n"));

    let mut workloads = TestSuite::new(format!("{prefix}workloads"));
    let checked = outline.report.workloads.iter().map(|placements| placements.workload);
    for id in checked.chain(by_workload.keys().flatten().copied()).sorted().dedup() {
        let findings = by_workload.get(&Some(id)).map_or(&[][..], Vec::as_slice);
        let class = format!("{prefix}{}", id.namespace);
        workloads.add_test_case(case(&class, &id.to_string(), findings, &outline));
    }
    [workloads, cluster]
}

fn name_of(finding: &Finding) -> String {
    let about =
        if finding.causes.is_empty() { finding.message.clone() } else { finding.causes.join(", ") };
    format!("{}: {about}", finding.rule)
}

/// It fails with its worst finding, is skipped if only a waiver saved it, and otherwise passes.
fn case<'a>(class: &str, name: &str, findings: &[&'a Finding], outline: &Outline<'a>) -> TestCase {
    let told = |finding: &&'a Finding| {
        format!("{} {}: {}", finding.severity, finding.rule, outline.in_full(finding).join("\n"))
    };
    let story = findings.iter().map(told).join("\n\n");
    let mut case = TestCase::new(printable(name).as_ref(), TestCaseStatus::success());
    case.set_classname(printable(class).as_ref());
    if let Some(worst) = findings.iter().find(|finding| finding.fails) {
        case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        let message = printable(&worst.message);
        case.status.set_type(worst.rule.id()).set_message(message.as_ref()).set_description(story);
    } else if let Some(reason) = findings.iter().find_map(|finding| finding.waived.as_ref()) {
        case.status = TestCaseStatus::skipped();
        case.status.set_message(format!("waived: {}", printable(reason))).set_description(story);
    } else if !story.is_empty() {
        case.set_system_out(story);
    }
    case
}
