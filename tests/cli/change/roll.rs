//! `simulate --roll`.

use serde_json::{Value, json};

use super::{Dump, on_apps, pod_spec, yaml};

fn roll(dump: &Dump, flags: &str, code: i32) -> Value {
    dump.sandbox()
        .run(&format!("simulate --from cluster.json --roll pool/apps {flags} -o json"))
        .exits(code)
        .json()
}

#[test]
fn a_full_pool_is_rolled_since_each_new_node_comes_first() {
    let mut dump = Dump::shop();
    dump.app("filler", on_apps("2"), &["apps-1", "apps-2", "apps-3"].map(String::from));
    dump.sandbox().run("simulate --from cluster.json --drain node/apps-1").exits(1);
    for (flags, steps) in [("", 3), ("--surge 2", 2), ("--surge 9", 1)] {
        let report = roll(&dump, flags, 0);
        assert_eq!(
            (&report["roll"]["finishes"], &report["roll"]["planned"]),
            (&json!(true), &json!(steps))
        );
        let steps = report["roll"]["steps"].as_array().unwrap().iter();
        assert_eq!(steps.map(|step| step["moved"].as_u64().unwrap()).sum::<u64>(), 9);
        assert_eq!(report["pools"][0]["before"], report["pools"][0]["after"]);
    }
}

#[test]
fn a_new_node_is_in_the_zone_of_the_old_one() {
    let mut dump = Dump::shop();
    dump.app(
        "zonal",
        pod_spec("1", "nodeSelector: {topology.kubernetes.io/zone: west-2}"),
        &["apps-2".to_owned()],
    );
    roll(&dump, "", 0);
}

#[test]
fn the_step_that_strands_a_pod_is_named() {
    let mut dump = Dump::shop();
    dump.app(
        "local",
        pod_spec("1", "nodeSelector: {kubernetes.io/hostname: apps-2}"),
        &["apps-2".to_owned()],
    );
    let report = roll(&dump, "", 1);
    assert_eq!(report["roll"]["steps"][1]["nodes"][0]["old"], "apps-2");
    let text = dump.sandbox().run("simulate --from cluster.json --roll pool/apps").exits(1).stdout;
    assert!(text.contains("step 2 of 3") && text.contains("shop/Deployment/local"), "{text}");
}

#[test]
fn a_budget_that_allows_nothing_blocks_the_roll() {
    for (least, code) in [(2, 0), (3, 1)] {
        let mut dump = Dump::shop();
        dump.add(yaml(&format!(
            "{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: web, namespace: shop}},
              spec: {{minAvailable: {least}, selector: {{matchLabels: {{app: web}}}}}},
              status: {{disruptionsAllowed: {}, observedGeneration: 1}}}}",
            3 - least
        )));
        let report = roll(&dump, "", code);
        assert_eq!(report["budgets"][0]["effect"] == "blocks", code == 1);
    }
}

#[test]
fn a_roll_needs_nodes() {
    let sandbox = Dump::shop().sandbox();
    sandbox
        .run("simulate --from cluster.json --roll pool/app")
        .refuses(&["--roll", "did you mean apps"]);
}

fn budget(app: &str, allowed: u32) -> Value {
    yaml(&format!(
        "{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: {app}, namespace: shop}},
          spec: {{maxUnavailable: {allowed}, selector: {{matchLabels: {{app: {app}}}}}}},
          status: {{disruptionsAllowed: {allowed}, observedGeneration: 1}}}}"
    ))
}

#[test]
fn every_blocker_is_named_once() {
    let mut dump = Dump::shop();
    dump.add(budget("web", 0));
    dump.app(
        "local",
        pod_spec("1", "nodeSelector: {kubernetes.io/hostname: apps-2}"),
        &["apps-2".to_owned()],
    );
    dump.app("late", on_apps("1"), &["apps-3".to_owned()]);
    dump.add(budget("late", 0));
    let report = roll(&dump, "", 1);
    let blockers = report["roll"]["blockers"].as_array().unwrap().iter();
    let blockers = blockers
        .map(|it| format!("{} {}", it.get("budget").unwrap_or(&it["workload"]), it["node"]));
    let expected = [
        r#""shop/web" "apps-1""#,
        r#""shop/Deployment/local" "apps-2""#,
        r#""shop/late" "apps-3""#,
    ];
    assert_eq!(blockers.collect::<Vec<_>>(), expected);
    assert_eq!(report["roll"]["steps"].as_array().unwrap().len(), 1);
}

#[test]
fn without_a_surge_pods_wait_for_the_new_node_unless_a_budget_forbids_it() {
    let mut dump = Dump::shop();
    let twice = ["apps-1", "apps-1", "apps-2", "apps-2", "apps-3", "apps-3"].map(String::from);
    dump.app("filler", on_apps("1"), &twice);
    assert_eq!(roll(&dump, "--surge 0", 0)["roll"]["planned"], 3);
    dump.add(budget("filler", 1));
    roll(&dump, "--surge 1", 0);
    assert_eq!(roll(&dump, "--surge 0", 1)["roll"]["blockers"][0]["budget"], "shop/filler");
}
