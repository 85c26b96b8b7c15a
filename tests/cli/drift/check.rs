//! Audits one world against another, from a dump and from both kinds of snapshot.

use serde_json::Value;

use super::render::list;
use super::world::World;
use crate::support::Sandbox;

/// A folder with `before.json` and `after.json`.
pub fn sandbox(before: &World, after: &World) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("before.json", before.dump()).write("after.json", after.dump());
    sandbox
}

/// Every warning and error, sorted, as `RULE WORKLOAD: CAUSE CAUSE` with the workload's bare name.
pub fn alarms(report: &Value) -> Vec<String> {
    findings(report, |finding| finding["severity"] != "note")
}

pub fn findings(report: &Value, keep: impl Fn(&Value) -> bool) -> Vec<String> {
    let lines =
        report["findings"].as_array().unwrap().iter().filter(|it| keep(it)).map(|finding| {
            let workload = finding["workload"].as_str().and_then(|id| id.rsplit('/').next());
            let mut causes = texts(finding["causes"].as_array().unwrap().iter());
            causes.sort();
            format!(
                "{} {}: {}",
                finding["rule"].as_str().unwrap(),
                workload.unwrap_or("-"),
                causes.join(" ")
            )
        });
    let mut lines: Vec<_> = lines.collect();
    lines.sort();
    lines
}

pub fn drift_ids(report: &Value) -> Vec<String> {
    texts(report["drift"].as_array().unwrap().iter().map(|drift| &drift["id"]))
}

fn texts<'a>(values: impl Iterator<Item = &'a Value>) -> Vec<String> {
    values.map(|value| value.as_str().unwrap().to_owned()).collect()
}

/// The JSON report of a command whose exit code must agree with its alarms.
#[track_caller]
pub fn audit(sandbox: &Sandbox, flags: &str) -> Value {
    let run = sandbox.run(&format!("audit {flags} -o json"));
    let report = run.json();
    run.exits(i32::from(!alarms(&report).is_empty()));
    report
}

/// The audit of `after`, once from each form of the baseline, with the form's name.
#[track_caller]
pub fn audits(before: &World, after: &World) -> [(String, Value); 3] {
    let sandbox = sandbox(before, after);
    sandbox.write("reversed.json", list(after.items().into_iter().rev().collect()));
    sandbox.run("snapshot --from before.json --output-file full.json").exits(0);
    sandbox.run("snapshot --from before.json --output-file config.yaml --config-only").exits(0);
    [("before.json", "after.json"), ("full.json", "reversed.json"), ("config.yaml", "after.json")]
        .map(|(baseline, current)| {
            let report = audit(&sandbox, &format!("--baseline {baseline} --from {current}"));
            (format!("{:?}, from {baseline}", after.provider), report)
        })
}

/// Asserts that these are the only alarms, and returns the report.
#[track_caller]
pub fn finds(before: &World, after: &World, expected: &[&str]) -> Value {
    let mut expected = expected.to_vec();
    expected.sort();
    let [first, others @ ..] = audits(before, after);
    for (form, report) in [&first].into_iter().chain(&others) {
        assert_eq!(alarms(report), expected, "{form}; drift {:?}", drift_ids(report));
    }
    first.1
}

/// Asserts that exactly these drifted, and that none of them raises an alarm.
#[track_caller]
pub fn harmless(before: &World, after: &World, ids: &[&str]) {
    for (form, report) in audits(before, after) {
        assert_eq!(drift_ids(&report), ids, "{form}");
        assert_eq!(alarms(&report), [""; 0], "{form}");
    }
}

#[track_caller]
pub fn silent(before: &World, after: &World) {
    harmless(before, after, &[]);
}
