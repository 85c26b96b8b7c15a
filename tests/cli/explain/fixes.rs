//! What is suggested when nothing fits. tests/cluster carries each kind out on a real control plane.

use insta::assert_snapshot;

use super::*;

fn summaries(cluster: &[Value], workload: Value) -> Value {
    each(&on(cluster, "explain").given(&[workload]).item(1)["fixes"], "summary")
}

#[test]
fn each_obstacle_has_its_fixes() {
    let report = on_fixture("explain/fixes.yaml", "explain -f cluster.yaml -l app").json(1);
    let mut lines = Vec::new();
    for item in report["items"].as_array().unwrap() {
        lines.push(format!("{}: {}", item["workload"], item["reason"]).replace('"', ""));
        for fix in item["fixes"].as_array().into_iter().flatten() {
            lines.push(format!("  {} → {}", fix["summary"], fix["nodes"]).replace('"', ""));
        }
    }
    assert_snapshot!(lines.join("\n"));
}

#[test]
fn a_fix_places_every_replica_and_is_no_larger_than_it_must_be() {
    let fixes = summaries(&[node("a", "x")], deployment("web", 13, spec("1", json!({}))));
    let lower = "lower container app's cpu request from 1 to 300m";
    assert_eq!(fixes, json!(["add 3 nodes to pool workers in x", lower]));
}

#[test]
fn a_new_node_runs_the_daemon_sets_too() {
    let mut agent = pod("agent-1", spec("1", json!({"nodeName": "a"})));
    agent["metadata"]["ownerReferences"][0]["kind"] = "DaemonSet".into();
    let fixes = summaries(&[node("a", "x"), agent], deployment("web", 1, spec("3500m", json!({}))));
    assert_eq!(fixes, json!(["lower container app's cpu request from 3500m to 3"]));
}

#[test]
fn a_new_node_is_in_the_zone_of_the_volume() {
    let item = demo("explain queue-1 --drain zone=eu-west-1b").item(1);
    let expected = json!(["uncordon apps-b3", "add 1 node to pool apps in eu-west-1b"]);
    assert_eq!(each(&item["fixes"], "summary"), expected);
}

#[test]
fn no_request_is_suggested_that_a_limit_range_refuses() {
    let range = json!({
        "apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "floor"},
        "spec": {"limits": [{"type": "Container", "min": {"cpu": "4500m"}}]},
    });
    let large = deployment("web", 1, spec("5", json!({})));
    assert_eq!(summaries(&[node("a", "x"), range], large), json!([]));
}

#[test]
fn facts_about_a_machine_are_neither_forged_nor_tolerated() {
    let mut broken = node("a", "x");
    broken["spec"]["taints"] =
        json!([{"key": "node.kubernetes.io/disk-pressure", "effect": "NoSchedule"}]);
    let plain = deployment("web", 1, spec("1", json!({})));
    assert_eq!(summaries(&[broken], plain), json!(["add 1 node to pool workers in x"]));

    let selecting =
        |key: &str| deployment("web", 1, spec("1", json!({"nodeSelector": {key: "y"}})));
    assert_eq!(summaries(&[node("a", "x")], selecting("kubernetes.io/arch")), json!([]));
    let reselect = format!("change its nodeSelector to {ZONE}=x");
    assert_eq!(summaries(&[node("a", "x")], selecting(ZONE)), json!([reselect]));
}

#[test]
fn a_pod_that_its_template_has_outgrown_gets_no_command_for_that_template() {
    let mut old = pod("db-0", spec("5", json!({})));
    old["metadata"]["ownerReferences"][0]["kind"] = "StatefulSet".into();
    let cluster = [node("a", "x"), workload("StatefulSet", "db", 1, spec("1", json!({}))), old];
    let fixes = &on(&cluster, "explain db-0").item(1)["fixes"];
    assert_eq!(each(fixes, "changes"), json!([["recreate"], ["lower-request"]]));
    assert_eq!(each(fixes, "commands"), json!([["kubectl delete pod/db-0 -n default"], []]));
}
