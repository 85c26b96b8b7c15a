//! Policies, judged on the built-in example.

use serde_json::Value;

use crate::support::{Run, Sandbox, checkout};

/// Leaves only the error: pool db's label, which strands postgres.
const ONLY_DB: &str = "--only 'pool/db:*'";

fn audit(policy: &str, flags: &str) -> Run {
    let command = format!("audit --baseline baseline.yaml --from cluster.yaml {flags}");
    Sandbox::with_example().write(".schedrift.yaml", policy).run(&command)
}

/// The rules of the findings that fail, worst first.
fn failing(policy: &str, flags: &str) -> Vec<String> {
    let run = audit(policy, &format!("{flags} -o json"));
    let report = run.json();
    let findings = report["findings"].as_array().unwrap().iter().filter(|it| it["fails"] == true);
    let rules: Vec<_> = findings.map(|it| it["rule"].as_str().unwrap().to_owned()).collect();
    run.exits(i32::from(!rules.is_empty()));
    rules
}

#[test]
fn the_threshold_comes_from_the_flag_then_the_file_then_what_it_extends() {
    assert_eq!(failing("", ""), ["unschedulable", "narrowed", "selector-dead"]);
    assert_eq!(failing("extends: lenient", ""), ["unschedulable"]);
    assert_eq!(failing("{extends: lenient, failOn: never}", ""), [""; 0]);
    assert_eq!(failing("failOn: never", "--fail-on error"), ["unschedulable"]);
    assert_eq!(failing("not even read", "--policy lenient"), ["unschedulable"]);
}

#[test]
fn strict_fails_a_change_that_moves_nothing() {
    let harmless = "--only 'pool/apps:label/cost-centre'";
    assert_eq!(failing("", harmless), [""; 0]);
    assert_eq!(failing("extends: strict", harmless), ["drift"]);
}

#[test]
fn severities_and_ignores_take_findings_out() {
    assert_eq!(failing("severity: {narrowed: off, selector-dead: note}", ""), ["unschedulable"]);
    assert_eq!(failing("ignore: ['pool/*']", ""), ["selector-dead"]);
    assert_eq!(failing("ignore: ['pool/*']", "--ignore '*:podAntiAffinity'"), [""; 0]);
}

#[test]
fn a_waiver_holds_for_what_it_names_until_its_day() {
    for (waiver, code, state, said) in [
        ("workload: 'data/*', until: 2999-01-01", 0, "used", "Waived: moving disks"),
        ("cause: 'pool/db:label/*'", 0, "used", "1 finding waived"),
        ("rule: unschedulable, until: 2020-01-01", 1, "expired", "expired after 2020-01-01"),
        ("rule: unschedulable, workload: 'shop/*'", 1, "unused", "waives nothing"),
    ] {
        let policy = format!("waivers: [{{{waiver}, reason: moving disks}}]");
        let report = audit(&policy, &format!("{ONLY_DB} -o json")).exits(code).json();
        assert_eq!(report["waivers"][0]["state"], state, "{waiver}");
        let text = audit(&policy, ONLY_DB).exits(code).stdout;
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(words.contains(said) && words.contains("StatefulSet/postgres"), "{text}");
    }
}

#[test]
fn expectations_need_no_baseline() {
    let sandbox = Sandbox::with_example();
    for (expectation, holds) in [
        ("workload: data/StatefulSet/postgres, pools: [db], minZones: 3", true),
        ("workload: data/StatefulSet/postgres, pools: [apps]", false),
        ("workload: data/StatefulSet/postgres, minZones: 4", false),
        ("workload: shop/Deployment/web, survives: zone", true),
        ("workload: shop/Deployment/checkout, survives: node", true),
        // Four replicas that keep apart, on five nodes of which two share a zone.
        ("workload: shop/Deployment/checkout, survives: zone", false),
        ("workload: '*/DaemonSet/log-agent', covers: all", true),
        ("workload: shop/Deployment/web, covers: all", false),
        ("pool: db, only: ['data/*', '*/DaemonSet/*']", true),
        ("pool: apps, only: ['data/*']", false),
        ("workload: 'gone/*', minZones: 1", false),
        ("pool: gone, only: ['*']", false),
    ] {
        sandbox.write(".schedrift.yaml", format!("expect: [{{{expectation}}}]"));
        let report = sandbox.run("audit --from baseline.yaml -o json").json();
        let is_broken = |it: &Value| it["rule"] == "expectation" && it["fails"] == true;
        let broken = report["findings"].as_array().unwrap().iter().any(is_broken);
        assert_eq!((broken, &report["passed"]), (!holds, &holds.into()), "{expectation}");
    }
}

#[test]
fn a_stand_in_decides_for_an_out_of_tree_plugin() {
    let sandbox = Sandbox::with_example();
    let config = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration
profiles: [{plugins: {filter: {enabled: [{name: Racked}]}}}]";
    sandbox.write("scheduler.yaml", config);
    let outcome = |policy: &str| {
        let command = "audit --from baseline.yaml --scheduler-config scheduler.yaml -o json";
        let report = sandbox.write(".schedrift.yaml", policy).run(command).exits(0).json();
        let mut workloads = report["workloads"].as_array().unwrap().iter();
        let web = workloads.find(|it| it["workload"] == "shop/Deployment/web").unwrap();
        (report["caveats"].to_string().contains("Racked"), web["after"]["placed"] == 4)
    };
    assert_eq!(outcome(""), (true, true));
    assert_eq!(outcome("plugins: {Racked: no-effect}"), (false, true));
    assert_eq!(outcome("plugins: {Racked: {requireNodeLabels: {rack: a}}}"), (false, false));
}

#[test]
fn extends_is_relative_to_its_file_and_cannot_go_round() {
    let sandbox = Sandbox::with_example();
    let command = "audit --baseline baseline.yaml --from cluster.yaml --policy team/own.yaml";
    sandbox.write("team/own.yaml", "extends: base.yaml").write("team/base.yaml", "failOn: never");
    sandbox.run(command).exits(0);
    sandbox.write("team/base.yaml", "extends: own.yaml").run(command).refuses(&["extend itself"]);
    sandbox.write("team/base.yaml", "extends: strikt").run(command).refuses(&["strikt", "strict"]);
}

#[test]
fn a_mistake_is_refused_with_its_line_and_a_suggestion() {
    audit("failOn: error\nseverity:\n  narrowd: note", "")
        .refuses(&[".schedrift.yaml:3", "`narrowed`"]);
    audit("\nwavers: []", "").refuses(&[".schedrift.yaml:2", "`waivers`"]);
    audit("waivers: [{rule: drift}]", "").refuses(&[".schedrift.yaml:1", "reason"]);
}

#[test]
fn the_frozen_sample_is_read_and_follows_the_printed_schema() {
    let frozen = std::fs::read_to_string(checkout("fixtures/policies/v1.yaml")).unwrap();
    let report = audit(&frozen, "-o json").exits(1).json();
    assert_eq!(report["waivers"][0]["cause"], "pool/gpu:taint/*");
    // To a YAML 1.1 reader a bare `off` is false.
    let written: Value = serde_saphyr::from_str(&frozen.replace(": off", ": 'off'")).unwrap();
    jsonschema::validate(&Sandbox::new().run("schema policy").json(), &written).unwrap();
}
