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
fn a_roll_needs_nodes_and_a_surge() {
    let sandbox = Dump::shop().sandbox();
    sandbox
        .run("simulate --from cluster.json --roll pool/app")
        .refuses(&["--roll", "did you mean apps"]);
    sandbox.run("simulate --from cluster.json --roll pool/apps --surge 0").refuses(&["--surge"]);
}
