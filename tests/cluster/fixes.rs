//! Each kind of fix that `explain` suggests is carried out, and the real scheduler then binds the pod.

use serde_json::{Value, json};

use crate::harness::{ControlPlane, eventually};

/// Also the names of the fixture's workloads.
const KINDS: [&str; 11] = [
    "add-nodes",
    "label",
    "lower-request",
    "node-affinity",
    "node-selector",
    "recreate",
    "remove-gates",
    "soften-anti-affinity",
    "soften-spread",
    "tolerate",
    "uncordon",
];

#[test]
fn each_suggested_fix_gets_its_pod_scheduled() {
    let plane = ControlPlane::start();
    plane.api.load_yaml(include_str!("../../fixtures/explain/fixes.yaml"));
    let _running = (plane.scheduler(&json!({}), &[]), plane.workload_controllers());
    for kind in KINDS {
        let pod = eventually("a controller to make its pod", || pods_of(&plane, kind).pop());
        let name = pod["metadata"]["name"].as_str().unwrap();
        assert!(plane.api.outcome("default", name).is_err(), "{name} fits without a fix");
    }
    let lighter = "set resources sts/recreate --requests cpu=1";
    plane.kubectl().args(lighter.split(' ')).assert().success();
    eventually("the StatefulSet's controller to see its new template", || {
        let set = plane.api.get("/apis/apps/v1/namespaces/default/statefulsets/recreate");
        (set["status"]["observedGeneration"] == 2).then_some(())
    });

    let explained = plane.schedrift().args(["explain", "--pending", "-o", "json"]).assert().code(1);
    let report: Value = serde_json::from_slice(&explained.get_output().stdout).unwrap();
    let items = report["items"].as_array().unwrap();
    assert_eq!(items.len(), KINDS.len());
    for kind in KINDS {
        let start = format!("default/Pod/{kind}-");
        let item = items.iter().find(|it| it["workload"].as_str().unwrap().starts_with(&start));
        let item = item.expect("every Pending pod is explained");
        assert_eq!(item["observed"]["agrees"], true, "{item}");
        let fixes = item["fixes"].as_array().unwrap_or_else(|| panic!("no fix in {item}"));
        let fix = fixes.iter().find(|fix| fix["changes"][0] == kind);
        let fix = fix.unwrap_or_else(|| panic!("no {kind} in {item}"));
        println!("{kind}: {}", fix["summary"]);
        carry_out(&plane, kind, fix);
        let node = eventually(&format!("{kind} to be bound"), || {
            pods_of(&plane, kind).iter().find_map(|pod| pod["spec"].get("nodeName").cloned())
        });
        assert_eq!(json!([node]), fix["nodes"], "{kind}");
    }
}

fn pods_of(plane: &ControlPlane, app: &str) -> Vec<Value> {
    let mut pods = plane.api.list("v1", "Pod");
    pods.retain(|pod| pod["metadata"]["labels"]["app"] == app);
    pods
}

/// Runs the fix's commands. Where it has none, does what its summary says.
fn carry_out(plane: &ControlPlane, kind: &str, fix: &Value) {
    let path = format!("/apis/apps/v1/namespaces/default/deployments/{kind}");
    let edit = |spec| plane.api.patch(&path, &json!({"spec": {"template": {"spec": spec}}}));
    let current = |pointer| {
        plane.api.get(&path)["spec"]["template"]["spec"].pointer(pointer).unwrap().clone()
    };
    match fix["summary"].as_str().unwrap() {
        "add 1 node to pool full" => {
            let (mut node, name) = (plane.api.get("/api/v1/nodes/n7"), &fix["nodes"][0]);
            node["metadata"] = json!({"name": name, "labels": node["metadata"]["labels"]});
            node["metadata"]["labels"]["kubernetes.io/hostname"] = name.clone();
            plane.api.create(&node);
        }
        "drop tier in (gold,silver) from its node affinity" => {
            edit(json!({"affinity": null}));
        }
        "make its spread by zone ScheduleAnyway" => {
            let mut spread = current("/topologySpreadConstraints/0");
            spread["whenUnsatisfiable"] = "ScheduleAnyway".into();
            edit(json!({"topologySpreadConstraints": [spread]}));
        }
        "make its anti-affinity by node preferred, not required" => {
            let term = current(
                "/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/0",
            );
            edit(json!({"affinity": {"podAntiAffinity": {
                "requiredDuringSchedulingIgnoredDuringExecution": null,
                "preferredDuringSchedulingIgnoredDuringExecution":
                    [{"weight": 100, "podAffinityTerm": term}],
            }}}));
        }
        summary => {
            let commands = fix["commands"].as_array().unwrap();
            assert!(!commands.is_empty(), "no command for: {summary}");
            for command in commands {
                let words = shlex::split(command.as_str().unwrap()).unwrap();
                plane.kubectl().args(&words[1..]).assert().success();
            }
        }
    }
}
