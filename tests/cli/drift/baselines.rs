//! The committed baseline: config-only snapshots, accepting drift, and choosing which drift counts.

use itertools::Itertools;
use serde_json::json;

use super::check::{alarms, audit, drift_ids, sandbox};
use super::provider::Provider;
use super::world::World;
use crate::support::Sandbox;

fn config_only(world: &World) -> String {
    Sandbox::new().pipe(&world.dump(), "snapshot --from - --config-only").exits(0).stdout
}

/// Two harmful changes and a harmless one.
fn drifted() -> Sandbox {
    let before = World::eks();
    let mut after = before.later();
    after.pool("db").label("storage=ssd").label("team=data");
    after.app("web").spec("tolerations: [{operator: Exists}]");
    sandbox(&before, &after)
}

#[test]
fn churn_changes_no_line_of_a_config_only_snapshot() {
    for provider in Provider::ALL {
        let before = World::on(provider);
        let mut after = World { version: "v1.34.2", ..before.later() };
        after.pool("general").zones("cbaacc").only(0..1).cordon().taint(provider.passing_taint());
        after.pool("db").only(1..3).offers("memory", "33554000Ki");
        after.add_app("ci/Job/migrate", 1, "general");
        let web = after.app("web");
        (web.replicas, web.labels["release"]) = (9, json!("2"));
        web.spec["containers"][0]["image"] = json!("web:2");
        web.spec["containers"][0]["resources"]["limits"] = json!({"memory": "1Gi"});
        if provider == Provider::Karpenter {
            after.resize("general", 2);
            after.pool("db").offers("cpu", "64");
        }
        assert_eq!(config_only(&before), config_only(&after), "{provider:?}");
    }
}

#[test]
fn drift_and_a_resized_fixed_pool_change_a_config_only_snapshot() {
    let before = World::eks();
    let (mut resized, mut relabelled) = (before.clone(), before.clone());
    resized.resize("general", 9);
    relabelled.pool("db").label("storage=ssd");
    assert_ne!(config_only(&before), config_only(&resized));
    let (before, relabelled) = (config_only(&before), config_only(&relabelled));
    let added = relabelled.lines().filter(|line| !before.contains(line)).map(str::trim);
    let added: Vec<_> = added.dedup().collect();
    assert_eq!(added, ["misplaced: [data/StatefulSet/postgres]", "storage: ssd"]);
}

#[test]
fn accepting_one_change_leaves_the_others_failing() {
    for kind in ["", "--config-only"] {
        let sandbox = drifted();
        sandbox
            .run(&format!("snapshot --from before.json --output-file base.yaml {kind}"))
            .exits(0);
        sandbox.run("snapshot --from after.json --update base.yaml --accept 'workload/*'").exits(0);
        let report = audit(&sandbox, "--baseline base.yaml --from after.json");
        assert_eq!(drift_ids(&report), ["pool/db:label/storage", "pool/db:label/team"]);
        assert_eq!(alarms(&report), ["unschedulable postgres: pool/db:label/storage"]);
        sandbox.run("snapshot --from after.json --update base.yaml --accept pool/db").exits(0);
        sandbox.run("diff --baseline base.yaml --from after.json").exits(0);
    }
}

#[test]
fn accepting_a_change_that_there_is_not_leaves_the_file_alone() {
    let sandbox = drifted();
    sandbox.run("snapshot --from before.json --output-file base.yaml").exits(0);
    let written = sandbox.read("base.yaml");
    let run = sandbox
        .run("snapshot --from after.json --update base.yaml --accept pool/db --accept pool/bd");
    run.refuses(&["pool/bd", "pool/db:label/storage"]);
    assert_eq!(sandbox.read("base.yaml"), written);
}

#[test]
fn a_smaller_size_can_be_accepted() {
    let mut before = World::eks();
    before.app("web").apart_from("web", super::render::HOSTNAME);
    let mut after = before.later();
    after.resize("general", 3);
    let sandbox = sandbox(&before, &after);
    sandbox.run("snapshot --from before.json --output-file base.yaml --config-only").exits(0);
    sandbox.run("audit --baseline base.yaml --from after.json").exits(1);
    sandbox.run("snapshot --from after.json --update base.yaml --accept '*:size'").exits(0);
    sandbox.run("audit --baseline base.yaml --from after.json").exits(0);
}

#[test]
fn only_and_ignore_choose_the_drift_that_counts() {
    let sandbox = drifted();
    let sides = "--baseline before.json --from after.json";
    let ids = |flags| drift_ids(&sandbox.run(&format!("diff {sides} {flags} -o json")).json());
    assert_eq!(ids("--only pool/db --ignore '*/team'"), ["pool/db:label/storage"]);
    assert_eq!(ids("--ignore 'pool/*'"), ["workload/shop/Deployment/web:tolerations"]);
    assert_eq!(
        alarms(&audit(&sandbox, &format!("{sides} --only '*:tolerations'"))),
        ["widened web: workload/shop/Deployment/web:tolerations"]
    );
    assert_eq!(alarms(&audit(&sandbox, &format!("{sides} --only '*/team'"))), [""; 0]);
}

#[test]
fn a_unified_diff_shows_the_canonical_forms() {
    let run = drifted().run("diff --baseline before.json --from after.json -o unified").exits(1);
    let patch = run.stdout.split_once("@@\n").unwrap().1;
    let expected = [
        " pool/db:",
        "-  label/storage: nvme",
        "+  label/storage: ssd",
        "+  label/team: data",
        " workload/shop/Deployment/web:",
        "+  tolerations:",
        "+    - operator: Exists",
    ];
    assert_eq!(patch.lines().collect::<Vec<_>>(), expected);
}
