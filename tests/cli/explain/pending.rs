//! `--pending`, the real scheduler's messages, queues, and the drift to blame.

use insta::assert_snapshot;

use super::*;

const NO_CPU: &str = "0/1 nodes are available: 1 Insufficient cpu. preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling.";

fn refused(name: &str, cpu: &str, message: &str) -> Value {
    let mut pod = pod(name, spec(cpu, json!({})));
    let condition = json!({"type": "PodScheduled", "status": "False", "message": message});
    pod["status"] = json!({"phase": "Pending", "conditions": [condition]});
    pod
}

#[test]
fn a_pending_pod_is_told_in_full() {
    assert_snapshot!(demo("explain --pending -A").text(1));
}

#[test]
fn pods_are_grouped_by_reason_beside_the_schedulers_own_words() {
    let cluster = [
        node("a", "x"),
        refused("big-1", "5", NO_CPU),
        refused("big-2", "5", NO_CPU),
        refused("huge-1", "9", NO_CPU),
        refused("odd-1", "5", "0/1 nodes are available: 1 node(s) had untolerated taint(s)."),
        refused("stale-1", "1", NO_CPU),
        pod("young-1", spec("1", json!({}))),
    ];
    let ask = on(&cluster, "explain --pending");
    let items = &ask.json(1)["items"];
    let agreement = each(&each(items, "observed"), "agrees");
    assert_eq!(agreement, json!([true, true, true, false, false, null]));
    let queues = each(&each(items, "queue"), "name");
    let stuck = "unschedulable";
    assert_eq!(queues, json!([stuck, stuck, stuck, stuck, "backoff", "active"]));
    assert_snapshot!(ask.text(1));
}

#[test]
fn no_pending_pod_is_a_pass_only_where_pods_were_read() {
    assert!(demo("explain --pending -n shop").text(0).contains("no pod is Pending"));
    on(&[node("a", "x")], "explain --pending").run().refuses(&["no pods were read"]);
}

#[test]
fn a_workload_that_fits_alone_still_points_at_its_pending_pod() {
    let mut set = workload("ReplicaSet", "web", 1, spec("3", json!({})));
    set["metadata"]["uid"] = "web".into();
    let running = pod("web-1", spec("3", json!({"nodeName": "a"})));
    let ask = on(&[node("a", "x"), set, running, refused("web-2", "3", NO_CPU)], "explain rs/web");
    assert_eq!(ask.item(0)["pendingPods"], json!(["web-2"]));
    assert!(ask.text(0).contains("default/Pod/web-2"));
}

#[test]
fn a_baseline_names_the_drift_to_blame() {
    let ask = demo("explain sts/postgres --baseline baseline.yaml");
    let report = ask.json(1);
    assert_eq!(report["items"][0]["causes"], json!(["pool/db:label/disk"]));
    assert_eq!(each(&report["drift"], "id"), json!(["pool/db:label/disk"]));
    assert_snapshot!(ask.text(1));
}

#[test]
fn drift_that_makes_no_difference_is_not_blamed() {
    assert_eq!(demo("explain --pending --baseline baseline.yaml").item(1)["causes"], json!([]));
}

#[test]
fn a_template_or_a_lost_node_can_be_to_blame() {
    let causes = |before: &[Value], now: &[Value]| {
        let ask = on(now, "explain deploy/web --baseline before.json");
        ask.sandbox.write("before.json", list(before));
        ask.item(1)["causes"].take()
    };
    let web = |cpu| deployment("web", 2, spec(cpu, json!({})));
    let (a, b) = (|| node("a", "x"), || node("b", "x"));
    let requests = json!(["workload/default/Deployment/web:requests"]);
    assert_eq!(causes(&[a(), b(), web("1")], &[a(), web("3")]), requests);
    assert_eq!(causes(&[a(), b(), web("3")], &[a(), web("3")]), json!(["pool/workers:size"]));
}
