//! The formats on reports built by hand, at sizes and with names that no fixture has.

use super::*;
use crate::model::Caveat;
use crate::report::{Remedy, View};

const NARROW: View = View { width: 80, color: false, verbose: false };
const HOSTILE: &str = "x\x1b[2J\n\u{202e}</td><script>alert(1)</script>]]>&\"`|@all[a](b){0}\\";

fn change(id: &str, text: &str) -> Change {
    Change {
        id: id.to_owned(),
        summary: text.to_owned(),
        remedy: Remedy { advice: text.to_owned(), commands: vec![format!("kubectl label {text}")] },
        location: Some(Location { file: id.into(), line: Some(7) }),
        ..Change::default()
    }
}

fn finding(name: &str, message: &str, cause: &str) -> Finding {
    Finding {
        remedy: None,
        risk: None,
        rule: Rule::Unschedulable,
        severity: Severity::Error,
        fails: true,
        workload: Some(WorkloadId {
            namespace: "shop".into(),
            kind: "Deployment".into(),
            name: name.into(),
        }),
        message: message.to_owned(),
        running_pods: Some("Its pods keep running until they restart.".to_owned()),
        causes: vec![cause.to_owned()],
        waived: None,
        location: None,
        owner: Some(name.into()),
        urgency: Urgency::default(),
        clusters: Vec::new(),
    }
}

fn audit(name: &str, drift: Vec<Change>, mut findings: Vec<Finding>) -> AuditDocument {
    let side =
        Side { name: name.to_owned(), version: "v1.34".to_owned(), nodes: 3, ..Side::default() };
    let landing = |placed| Landing {
        replicas: 3,
        placed,
        preempting: 0,
        pools: [(name.into(), placed)].into_iter().collect(),
    };
    let placements = |workload| Placements { workload, before: landing(3), after: landing(1) };
    findings.sort_by_key(|finding| (finding.rank(), finding.workload));
    let report = AuditReport {
        passed: !findings.iter().any(|finding| finding.fails),
        policy: name.to_owned(),
        fail_on: FailOn::Warning,
        baseline: Some(side.clone()),
        current: side,
        workloads: findings.iter().filter_map(|it| it.workload).unique().map(placements).collect(),
        drift,
        findings,
        waivers: Vec::new(),
        is_proposal: false,
        for_people: ForPeople::default(),
    };
    Document::new(report, vec![Caveat::new("test", name)])
}

/// 5,000 workloads, each with its own message, spread over this many causes.
fn large(causes: usize, words: usize) -> AuditDocument {
    let id = |index: usize| format!("pool/p{}:label/disk", index % causes);
    let padding = "word ".repeat(words);
    let drift = (0..causes).map(|index| change(&id(index), &format!("pool p{index}: {padding}")));
    let findings = (0..5000).map(|index| Finding {
        rule: Rule::ALL[index / causes % 10],
        ..finding(&format!("app-{index}"), &format!("{index} replicas {padding}"), &id(index))
    });
    audit("prod", drift.collect(), findings.collect())
}

fn hostile() -> AuditDocument {
    let waived = Finding {
        fails: false,
        waived: Some(HOSTILE.to_owned()),
        ..finding("b", HOSTILE, HOSTILE)
    };
    let drift = vec![change(HOSTILE, HOSTILE), change("other", HOSTILE)];
    audit(HOSTILE, drift, vec![finding(HOSTILE, HOSTILE, HOSTILE), waived])
}

#[test]
fn a_large_audit_fits_one_screen_and_counts_what_it_leaves_out() {
    for (causes, words) in [(1, 1), (3, 1), (500, 1), (1, 500), (500, 500)] {
        let shown = text(&large(causes, words), NARROW);
        assert!(shown.lines().count() <= 40, "{shown}");
        assert!(shown.lines().all(|line| line.chars().count() <= 80), "{shown}");
        assert!(shown.contains("5000 of 5000 workloads"), "{shown}");
        assert!(shown.contains(" in all ") || shown.contains(" more causes"), "{shown}");
    }
}

#[test]
fn verbose_text_names_every_workload_and_id() {
    let shown = text(&large(500, 1), View { verbose: true, ..NARROW });
    assert_eq!(shown.matches("shop/Deployment/app-").count(), 5000);
    assert_eq!(shown.matches(" id pool/p").count(), 500);
}

#[test]
fn markdown_fits_a_comment() {
    for (causes, words) in [(1, 1), (500, 1), (500, 500)] {
        let comment = markdown(&large(causes, words));
        assert!(comment.len() < 65_536 && comment.contains(" more"), "{comment}");
    }
}

#[test]
fn the_worst_cause_comes_first_and_the_waived_last() {
    let warning =
        Finding { rule: Rule::Narrowed, severity: Severity::Warning, ..finding("w", "m", "a") };
    let waived =
        Finding { fails: false, waived: Some("known".to_owned()), ..finding("v", "m", "b") };
    let drift = ["a", "b", "c"].map(|id| change(id, &format!("cause-{id}"))).into();
    let shown = text(&audit("prod", drift, vec![warning, waived, finding("e", "m", "c")]), NARROW);
    let titles = shown.lines().filter(|line| !line.starts_with(' ') && line.contains("cause-"));
    assert_eq!(titles.collect_vec(), ["error    cause-c", "warning  cause-a", "waived   cause-b"]);
}

#[test]
fn no_format_passes_on_control_characters() {
    let document = hostile();
    for written in [
        text(&document, NARROW),
        text(&document, View { verbose: true, ..NARROW }),
        markdown(&document),
        junit(&document).unwrap(),
        prometheus(&document),
        html(&document),
    ] {
        assert!(written.contains("u{1b}"), "{written}");
        assert!(!written.contains(['\x1b', '\u{202e}']) && !written.contains("2J\n"), "{written}");
    }
}

#[test]
fn names_are_never_markup() {
    let document = hostile();
    for written in [html(&document), junit(&document).unwrap()] {
        assert!(written.contains("&lt;script&gt;") && !written.contains("<script"), "{written}");
    }
    // No name has two backticks in a row, so every other piece between such runs is outside code.
    let comment = markdown(&document).replace("```", "``");
    let prose = comment.split("``").step_by(2).join("");
    assert!(
        comment.contains("@all") && !prose.contains("@all") && !prose.contains("<script"),
        "{prose}"
    );

    let log: serde_json::Value =
        serde_json::from_str(&sarif(&document, &NO_FILES).unwrap()).unwrap();
    let message = log["runs"][0]["results"][0]["message"]["text"].as_str().unwrap();
    assert!(message.contains(r"\[a\](b){{0}}\\"), "{message}");
    assert!(prometheus(&document).contains(r#"&\"`|@all[a](b){0}\\",version="#));
}

const NO_FILES: Files = Files { named: &|_| None, anchor: "baseline.yaml" };

#[test]
fn a_waived_finding_is_set_apart_or_skipped_and_never_counted() {
    let document = hostile();
    let log: serde_json::Value =
        serde_json::from_str(&sarif(&document, &NO_FILES).unwrap()).unwrap();
    let run = &log["runs"][0];
    assert_eq!(run["results"].as_array().unwrap().len(), 1);
    assert!(run["properties"]["waived"][0]["properties"]["waiver"].is_string());
    assert!(junit(&document).unwrap().contains(r#"tests="2" skipped="1" errors="0" failures="1""#));
    let metrics = prometheus(&document);
    assert!(metrics.contains("schedrift_findings{rule=\"unschedulable\",severity=\"error\"} 1\n"));
    assert!(metrics.contains("schedrift_waived_findings 1\n"));
    assert!(metrics.contains("_attempts{world=\"current\",result=\"unschedulable\"} 4\n"));
}

#[test]
fn the_series_of_findings_are_capped_and_still_count_every_finding() {
    let metrics = prometheus(&large(3, 1));
    let series =
        metrics.lines().filter(|line| line.starts_with("schedrift_finding{")).collect_vec();
    let value = |line: &&str| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap();
    assert_eq!(series.iter().map(value).sum::<usize>(), 5000);
    assert_eq!(series.iter().filter(|line| line.contains("workload=\"shop/")).count(), 500);
    assert_eq!(series.iter().filter(|line| !line.contains("owner=\"\"")).count(), 1000);
    assert!(series.len() <= 1000 + Rule::ALL.len());
}

#[test]
fn a_served_page_keeps_the_choices_in_its_address_and_echoes_nothing() {
    let findings = vec![finding("a b", "m", "c"), finding("other", "m", "c")];
    let page = html(&audit("prod", vec![change("c", "cause")], findings));
    let served = with_filter(&page, "owner=a+b&namespace=%3Cscript%3E&severity=");
    assert_eq!(served.matches(" selected>").count(), 1);
    assert!(served.contains(" selected>a b</option>") && !served.contains("<script"), "{served}");
}
