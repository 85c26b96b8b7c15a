//! The audit as SARIF 2.1.0, which code-scanning views show beside the manifest to blame.

use itertools::Itertools;
use serde_json::{Value, json};

use super::outline::Outline;
use super::{AuditDocument, Finding};
use crate::policy::{Policy, Rule, Severity};
use crate::report::rules::about;
use crate::report::{caveat_sentence, printable};

/// GitHub refuses the whole upload if one result has no file.
pub struct Files<'a> {
    /// The path of a source, if it is a file.
    pub named: &'a dyn Fn(&str) -> Option<String>,
    /// Where a finding is pinned that no manifest explains.
    pub anchor: &'a str,
}

pub fn sarif(document: &AuditDocument, files: &Files) -> serde_json::Result<String> {
    let outline = Outline::of(document);
    let defaults = Policy::default().severities;
    let rules = defaults.iter().map(|(&rule, &severity)| descriptor(rule, severity)).collect_vec();
    // GitHub ignores `suppressions`, and would open an alert for a waived finding too.
    let (waived, open): (Vec<_>, Vec<_>) =
        outline.report.findings.iter().partition(|finding| finding.waived.is_some());
    let results = |findings: &[&Finding]| {
        findings.iter().map(|finding| result(finding, document, &outline, files)).collect_vec()
    };
    let notifications = (document.caveats.iter().map(|caveat| caveat_sentence(caveat, 10)))
        .chain(document.not_judged.iter().map(|item| format!("Not judged: {}", item.sentence())))
        .chain(outline.waiver_complaints())
        .chain(outline.ledger())
        .map(|text| json!({ "level": "note", "message": message(&printable(&text)) }));
    crate::format::to_json(&json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {
                    "driver": { "name": "schedrift", "version": env!("CARGO_PKG_VERSION"), "rules": rules },
                },
                "invocations": [{
                    "executionSuccessful": true,
                    "toolExecutionNotifications": notifications.collect_vec(),
                }],
                "results": results(&open),
                "properties": { "passed": outline.report.passed,
    "waived": results(&waived),
    "notJudged": document.not_judged,
    },
            }],
        }))
}

fn descriptor(rule: Rule, severity: Severity) -> Value {
    let about = about(rule);
    json!({
        "id": rule,
        "shortDescription": { "text": about.summary },
        "fullDescription": { "text": about.description },
        "help": { "text": about.remedy },
        "defaultConfiguration": { "level": severity },
    })
}

fn result<'a>(
    finding: &'a Finding,
    document: &AuditDocument,
    outline: &Outline<'a>,
    files: &Files,
) -> Value {
    let causes = outline.causes(finding).filter_map(|cause| cause.location.as_ref());
    let skipped = document.not_judged.iter().filter(|item| item.message == finding.message);
    let (file, line) = (causes.chain(&finding.location))
        .chain(skipped.filter_map(|item| item.location.as_ref()))
        .find_map(|place| Some(((files.named)(&place.file)?, place.line)))
        .unwrap_or_else(|| (files.anchor.to_owned(), None));
    let workload = finding.workload.map(|id| id.to_string());
    let subject =
        workload.as_ref().or(finding.causes.first()).unwrap_or(&outline.report.current.name);
    let location = json!({
        "logicalLocations": [{ "fullyQualifiedName": subject, "kind": "resource" }],
        "physicalLocation": {
            "artifactLocation": { "uri": uri(&file) },
            "region": { "startLine": line.unwrap_or(1).max(1) },
        },
    });
    // What makes it the same finding tomorrow. Only where there are no causes does the message count.
    let why =
        if finding.causes.is_empty() { finding.message.clone() } else { finding.causes.join(" ") };
    let identity = format!("{} {} {why}", finding.rule, workload.unwrap_or_default());
    let identity = [&identity].into_iter().chain(&finding.clusters).join(" ");
    let mut properties = json!({ "causes": finding.causes });
    if let Some(owner) = finding.owner {
        properties["owner"] = json!(owner);
    }
    if !finding.clusters.is_empty() {
        properties["clusters"] = json!(finding.clusters);
    }
    if let Some(reason) = &finding.waived {
        properties["waiver"] = reason.as_str().into();
    }
    json!({
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": message(&outline.in_full(finding).join("\n")),
        "locations": [location],
        "partialFingerprints": { "schedrift/v1": identity },
        "properties": properties,
    })
}

/// Even in plain text, SARIF reads `[a](b)` as a link and `{0}` as a placeholder.
fn message(text: &str) -> Value {
    let text = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}

fn uri(file: &str) -> String {
    let path = file.replace(std::path::MAIN_SEPARATOR, "/");
    let encode = |byte: u8| match byte {
        b'/' | b'-' | b'.' | b'_' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let encoded: String = path.trim_start_matches("./").bytes().map(encode).collect();
    if std::path::Path::new(file).is_absolute() {
        format!("file:///{}", encoded.trim_start_matches('/'))
    } else {
        encoded
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_names_become_uris() {
        assert_eq!(uri("./k8s/a b#é.yaml"), "k8s/a%20b%23%C3%A9.yaml");
        #[cfg(unix)]
        assert_eq!(uri("/srv/web.yaml"), "file:///srv/web.yaml");
    }
}
