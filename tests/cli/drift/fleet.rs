//! `audit --fleet`: several clusters in one run.

use serde_json::{Value, json};

use super::world::World;
use crate::support::Sandbox;

const FLEET: &str = "audit --policy ops/fleet.yaml --fleet";
const CAUSE: &str = "pool db: label storage=nvme removed";

/// `east` and `west` have lost the same label, and `staging` has not.
fn fleet() -> Sandbox {
    let (sandbox, sound) = (Sandbox::new(), World::eks());
    let mut drifted = sound.clone();
    drifted.pool("db").label("storage-");
    sandbox.write("ops/baseline.json", sound.dump()).write("ops/staging.json", sound.dump());
    sandbox.write("ops/east.json", drifted.dump()).write("ops/west.json", drifted.dump());
    let cluster = |name| format!("  {name}: {{from: {name}.json, baseline: [baseline.json]}}\n");
    sandbox.write(
        "ops/fleet.yaml",
        format!("clusters:\n{}", ["east", "staging", "west"].map(cluster).concat()),
    );
    sandbox
}

#[test]
fn each_cluster_has_a_line_and_each_cause_stands_once() {
    let sandbox = fleet();
    let text = sandbox.run(FLEET).exits(1).stdout;
    assert!(text.starts_with("FAIL  2 of 3 clusters fail"), "{text}");
    for line in [
        "FAIL    east     1 change affects 1 of 3",
        "FAIL    west ",
        "PASS    staging  nothing drifted",
    ] {
        assert!(text.lines().any(|it| it.starts_with(line)), "{text}");
    }
    for format in ["text", "markdown", "html", "sarif"] {
        let report = sandbox.run(&format!("{FLEET} -o {format}")).exits(1).stdout;
        assert_eq!(report.matches(CAUSE).count(), 1, "{report}");
        assert!(report.contains("in east and west"), "{report}");
    }
    let page = sandbox.run(&format!("{FLEET} -o html")).stdout;
    assert!(page.contains("Pools of east, by zone"), "{page}");
    let only = sandbox.run(&format!("{FLEET} 'st*'")).exits(0).stdout;
    assert!(only.contains("staging") && !only.contains("west"), "{only}");
}

#[test]
fn one_field_with_other_values_is_another_cause() {
    let (sandbox, mut other) = (fleet(), World::eks());
    other.pool("db").label("storage=ssd");
    let text = sandbox.write("ops/west.json", other.dump()).run(FLEET).exits(1).stdout;
    assert!(
        text.contains(CAUSE) && text.contains("nvme → ssd") && !text.contains("east and west"),
        "{text}"
    );
}

#[test]
fn the_json_holds_each_clusters_own_audit() {
    let sandbox = fleet();
    let report = sandbox.run(&format!("{FLEET} --fleet-jobs 2 -o json")).exits(1).json();
    jsonschema::validate(&sandbox.run("schema fleet").json(), &report).unwrap();
    let flags = "--policy ops/fleet.yaml --baseline ops/baseline.json --from ops/west.json";
    let alone = sandbox.run(&format!("audit {flags} -o json")).json();
    assert_eq!(report["clusters"][2], json!({"name": "west", "passed": false, "audit": alone}));
    let yaml = sandbox.run(&format!("{FLEET} -o yaml")).stdout;
    assert_eq!(serde_saphyr::from_str::<Value>(&yaml).unwrap(), report);
}

#[test]
fn a_cluster_that_cannot_be_read_is_exit_2_and_hides_no_other() {
    let sandbox = fleet();
    sandbox.write("ops/staging.json", "{\"kind\": ");
    for format in ["text", "json", "markdown", "junit", "sarif", "html"] {
        let report = sandbox.run(&format!("{FLEET} -o {format}")).exits(2).stdout;
        assert!(report.contains("ops/staging.json:1") && report.contains(CAUSE), "{report}");
    }
    let metrics = sandbox.run(&format!("{FLEET} -o prometheus")).exits(2).stdout;
    for line in [
        "schedrift_cluster_audited{cluster=\"staging\"} 0",
        "schedrift_audit_passed{cluster=\"staging\"} 0",
        "schedrift_findings{cluster=\"west\",rule=\"unschedulable\",severity=\"error\"} 1",
        "# TYPE schedrift_findings gauge",
    ] {
        assert_eq!(metrics.lines().filter(|it| *it == line).count(), 1, "{line} in {metrics}");
    }
}

#[cfg(unix)]
#[test]
fn a_cluster_that_hangs_gives_up_its_place() {
    let sandbox = fleet();
    std::fs::remove_file(sandbox.path("ops/east.json")).unwrap();
    // Nothing ever writes to this pipe.
    assert!(sandbox.command("mkfifo").arg("ops/east.json").status().unwrap().success());
    let run = sandbox.run(&format!("{FLEET} --fleet-jobs 1 --fleet-timeout 5s -o json")).exits(2);
    let clusters = &run.json()["clusters"];
    assert!(clusters[0]["error"].as_str().unwrap().contains("within 5s"), "{clusters}");
    assert!(clusters[1]["passed"] == true && clusters[2]["audit"].is_object(), "{clusters}");
}

#[test]
fn a_change_is_judged_on_each_cluster_without_its_old_drift() {
    let (sandbox, mut world) = (fleet(), World::eks());
    let manifest = world.app("web").requests("{cpu: 300m, memory: 256Mi}").manifest();
    sandbox
        .write("web.json", manifest.to_string())
        .run(&format!("{FLEET} --change web.json"))
        .exits(0);
    let manifest = world.app("web").spec("nodeSelector: {disk: tape}").manifest();
    let run =
        sandbox.write("web.json", manifest.to_string()).run(&format!("{FLEET} --change web.json"));
    assert!(run.exits(1).stdout.contains("in east, staging and west"));
}

#[test]
fn slips_are_refused_before_any_cluster_is_read() {
    let sandbox = fleet();
    sandbox.run("audit --fleet").refuses(&["lists no clusters"]);
    sandbox
        .run(&format!("{FLEET} prod"))
        .refuses(&["no cluster matches prod", "east, staging, west"]);
    sandbox.run(&format!("{FLEET} --from ops/east.json")).refuses(&["cannot be used with"]);
    sandbox.run(&format!("{FLEET} --change -")).refuses(&["needs a file"]);
    sandbox.run(&format!("{FLEET} east --report json=ops/west.json")).refuses(&["would be lost"]);
    sandbox.write("ops/fleet.yaml", "clusters:\n  east: {form: east.json}");
    sandbox.run(FLEET).refuses(&["fleet.yaml:2", "did you mean `from`"]);
}
