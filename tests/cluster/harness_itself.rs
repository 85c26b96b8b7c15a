//! The other tests mean something only if the harness really schedules, limits and stops.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::harness::{ControlPlane, User};

const ONE_NODE_AND_TWO_PODS: &str = "
{apiVersion: v1, kind: Node, metadata: {name: only}, status: {allocatable: {cpu: '2', pods: '9'}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: small, namespace: default},
 spec: {containers: [{name: app, image: app, resources: {requests: {cpu: '1'}}}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: large, namespace: default},
 spec: {containers: [{name: app, image: app, resources: {requests: {cpu: '3'}}}]}}
";

#[test]
fn schedules_pods_enforces_roles_and_leaves_nothing_running() {
    let plane = ControlPlane::start();
    plane.api.load_yaml(ONE_NODE_AND_TWO_PODS);
    let scheduler = plane.scheduler(&json!({}), &[]);
    assert_eq!(plane.api.outcome("default", "small").as_deref(), Ok("only"));
    assert!(plane.api.outcome("default", "large").unwrap_err().contains("Insufficient cpu"));
    assert!(scheduler.metric("scheduler_scheduling_algorithm_duration_seconds_count") >= 1.0);

    plane.grant(&json!([{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}]));
    let get = |kind| {
        plane
            .kubectl()
            .env("KUBECONFIG", plane.kubeconfig(User::Limited))
            .args(["get", kind])
            .assert()
    };
    get("nodes").success();
    get("pods").failure();

    let (servers, folder) = (plane.server_ids(), plane.path(""));
    assert!(servers.iter().all(is_running));
    drop((scheduler, plane));
    assert!(!servers.iter().any(is_running));
    assert!(!folder.exists());
}

fn is_running(id: &u32) -> bool {
    let mut probe = Command::new("sh");
    probe.args(["-c", &format!("kill -0 {id}")]).stderr(Stdio::null()).status().unwrap().success()
}
