//! Seeded changes to a cluster that real controllers run: whatever they leave down must have a finding,
//! and nothing sound may have an error.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::harness::{ControlPlane, eventually, path_of};

const POOL: &str = "eks.amazonaws.com/nodegroup";
/// Each pool runs one workload of its own name, so no two race for room.
const WORKLOADS: [(&str, &str); 4] =
    [("web", "Deployment"), ("api", "Deployment"), ("db", "StatefulSet"), ("queue", "StatefulSet")];

type Change = fn(&ControlPlane, (&str, &str));

const CHANGES: [(&str, Change); 8] = [
    ("lost its label", |plane, (pool, _)| {
        patch_nodes(plane, pool, "", &json!({"metadata": {"labels": {"role": null}}}));
    }),
    ("gained a label", |plane, (pool, _)| {
        patch_nodes(plane, pool, "", &json!({"metadata": {"labels": {"team": "shop"}}}));
    }),
    ("was tainted", |plane, (pool, _)| {
        let taints = json!([{"key": "reserved", "effect": "NoSchedule"}]);
        patch_nodes(plane, pool, "", &json!({"spec": {"taints": taints}}));
    }),
    ("offers less", |plane, (pool, _)| {
        patch_nodes(plane, pool, "/status", &json!({"status": {"allocatable": {"cpu": "2500m"}}}));
    }),
    ("lost one node", |plane, (pool, _)| remove_nodes(plane, pool, 1)),
    ("lost two nodes", |plane, (pool, _)| remove_nodes(plane, pool, 2)),
    ("was scaled a little", |plane, workload| scale(plane, workload, 5)),
    ("was scaled a lot", |plane, workload| scale(plane, workload, 9)),
];

#[test]
fn every_outage_is_found_and_no_sound_workload_has_an_error() {
    let plane = ControlPlane::start();
    let _scheduler = plane.scheduler(&json!({}), &[]);
    plane.write("policy.yaml", "pendingGrace: 0s");
    let (mut harmed, mut sound) = (0, 0);
    for seed in 0..3 {
        plane.api.clear();
        plane.api.load(&cluster());
        assert_eq!(settle(&plane), BTreeSet::new());
        plane.schedrift().args(["snapshot", "--output-file", "baseline.json"]).assert().code(0);

        let mut changes = CHANGES;
        Rng::with_seed(seed).shuffle(&mut changes);
        let mut story = Vec::new();
        for (workload, (what, change)) in WORKLOADS.into_iter().zip(changes) {
            change(&plane, workload);
            story.push(format!("{} {what}", workload.0));
        }
        let mut down = settle(&plane);
        // Times are in whole seconds, and a wait must be longer than the grace.
        std::thread::sleep(Duration::from_secs(2));
        let flags =
            ["audit", "--baseline", "baseline.json", "--policy", "policy.yaml", "-o", "json"];
        let report: Value =
            serde_json::from_slice(&plane.schedrift().args(flags).output().unwrap().stdout)
                .unwrap();

        plane.api.delete("/api/v1/namespaces/default/pods");
        down.extend(settle(&plane));
        assert_eq!(with_errors(&report), down, "seed {seed}: {story:?}\n{:#}", report["findings"]);
        harmed += down.len();
        sound += WORKLOADS.len() - down.len();
    }
    assert!(harmed >= 3 && sound >= 3, "{harmed} harmed and {sound} sound prove too little");
}

/// Three nodes of 4 cpus for each workload, whose four replicas ask for 1.5 each.
fn cluster() -> Vec<Value> {
    let mut objects = Vec::new();
    for (name, kind) in WORKLOADS {
        objects.extend((0..3).map(|number| {
            let node = format!("{name}-{number}");
            let labels = json!({POOL: name, "role": name, "kubernetes.io/hostname": node});
            json!({
                "apiVersion": "v1", "kind": "Node", "metadata": {"name": node, "labels": labels},
                "status": {"allocatable": {"cpu": "4", "memory": "16Gi", "pods": "110"}},
            })
        }));
        let container =
            json!({"name": "main", "image": "app", "resources": {"requests": {"cpu": "1500m"}}});
        let mut workload = json!({
            "apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name, "namespace": "default"},
            "spec": {
                "replicas": 4,
                "selector": {"matchLabels": {"app": name}},
                "template": {
                    "metadata": {"labels": {"app": name}},
                    "spec": {"containers": [container], "nodeSelector": {"role": name}},
                },
            },
        });
        // No kubelet is there to make one pod ready before the next.
        if kind == "StatefulSet" {
            workload["spec"]["podManagementPolicy"] = "Parallel".into();
        }
        objects.push(workload);
    }
    objects
}

/// Runs the controllers until every pod is made and tried, and gives the workloads that are short.
/// They are stopped in between, so that no new pod meets a half-made change.
fn settle(plane: &ControlPlane) -> BTreeSet<String> {
    let _controllers = plane.workload_controllers();
    let workloads =
        ["Deployment", "StatefulSet"].map(|kind| plane.api.list("apps/v1", kind)).concat();
    let wanted: u64 = workloads.iter().map(|it| it["spec"]["replicas"].as_u64().unwrap()).sum();
    eventually("every pod to be made and tried", || {
        let pods = plane.api.list("v1", "Pod");
        let is_tried = |pod: &Value| pod["status"]["conditions"][0]["type"] == "PodScheduled";
        let waiting = pods.iter().filter(|pod| pod["spec"]["nodeName"].is_null());
        let short =
            waiting.map(|pod| pod["metadata"]["labels"]["app"].as_str().unwrap().to_owned());
        (pods.len() as u64 == wanted && pods.iter().all(is_tried)).then(|| short.collect())
    })
}

fn with_errors(report: &Value) -> BTreeSet<String> {
    let errors =
        report["findings"].as_array().unwrap().iter().filter(|it| it["severity"] == "error");
    errors
        .map(|it| it["workload"].as_str().unwrap().rsplit('/').next().unwrap().to_owned())
        .collect()
}

fn patch_nodes(plane: &ControlPlane, pool: &str, part: &str, patch: &Value) {
    for number in 0..3 {
        plane.api.patch(&format!("/api/v1/nodes/{pool}-{number}{part}"), patch);
    }
}

/// With their pods, as the garbage collector would.
fn remove_nodes(plane: &ControlPlane, pool: &str, count: usize) {
    for node in (0..count).map(|number| format!("{pool}-{number}")) {
        plane.api.delete(&format!("/api/v1/nodes/{node}"));
        for pod in plane.api.list("v1", "Pod").iter().filter(|it| it["spec"]["nodeName"] == node) {
            plane.api.delete(&path_of(pod));
        }
    }
}

fn scale(plane: &ControlPlane, (name, kind): (&str, &str), replicas: u32) {
    let path = format!("/apis/apps/v1/namespaces/default/{}s/{name}", kind.to_lowercase());
    plane.api.patch(&path, &json!({"spec": {"replicas": replicas}}));
}
