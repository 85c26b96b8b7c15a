//! The audit as test results: a case for each workload, and one for each finding about the cluster.

use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::outline::Outline;
use super::{AuditDocument, Finding};
use crate::report::{caveat_sentence, printable};

pub fn junit(document: &AuditDocument) -> Result<String, SerializeError> {
    let outline = Outline::of(document);
    let findings = &outline.report.findings;
    let mut by_workload = findings.iter().into_group_map_by(|finding| finding.workload);

    let mut cluster = TestSuite::new("cluster");
    let about_cluster = by_workload.remove(&None).unwrap_or_default();
    let by_name = about_cluster.into_iter().into_group_map_by(|finding| name_of(finding));
    for (name, findings) in by_name.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
        cluster.add_test_case(case("cluster", &name, &findings, &outline));
    }
    let caveats =
        document.caveats.iter().map(|it| format!("Not verified: {}", caveat_sentence(it, 10)));
    let skipped = document.not_judged.iter().map(|it| format!("Not judged: {}", it.sentence()));
    let remarks = [outline.headline(), outline.sides()].into_iter().chain(skipped).chain(caveats);
    let remarks = remarks.chain(outline.waiver_complaints());
    cluster.set_system_out(remarks.map(|line| printable(&line).into_owned()).join("\n"));

    let mut workloads = TestSuite::new("workloads");
    let checked = outline.report.workloads.iter().map(|placements| placements.workload);
    for id in checked.chain(by_workload.keys().flatten().copied()).sorted().dedup() {
        let findings = by_workload.get(&Some(id)).map_or(&[][..], Vec::as_slice);
        workloads.add_test_case(case(&id.namespace, &id.to_string(), findings, &outline));
    }

    let mut report = Report::new("schedrift");
    report.add_test_suites([workloads, cluster]);
    report.to_string()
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
