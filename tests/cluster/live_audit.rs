//! The main job, on a cluster whose pods real controllers made and the real scheduler placed.

use std::collections::BTreeSet;

use assert_cmd::assert::Assert;
use serde_json::{Value, json};

use crate::harness::{ControlPlane, eventually, path_of};

const POOL: &str = "eks.amazonaws.com/nodegroup";

const WORKLOADS: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {eks.amazonaws.com/nodegroup: general}
      containers: [{name: web, image: 'web:1', resources: {requests: {cpu: 500m, memory: 1Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reports, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: reports}}
  template:
    metadata: {labels: {app: reports}}
    spec:
      nodeSelector: {eks.amazonaws.com/nodegroup: batch}
      containers: [{name: reports, image: 'reports:1', resources: {requests: {cpu: '1'}}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres, namespace: shop}
spec:
  replicas: 3
  serviceName: postgres
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: postgres}}
  template:
    metadata: {labels: {app: postgres}}
    spec:
      nodeSelector: {storage: nvme}
      tolerations: [{key: dedicated, value: db, effect: NoSchedule}]
      containers: [{name: db, image: 'postgres:17', resources: {requests: {cpu: '2', memory: 8Gi}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs, namespace: kube-system}
spec:
  selector: {matchLabels: {app: logs}}
  template:
    metadata: {labels: {app: logs}}
    spec:
      tolerations: [{operator: Exists}]
      containers: [{name: logs, image: 'logs:1', resources: {requests: {cpu: 50m}}}]
";

/// The StatefulSet as a chart would render it: no namespace, no replica count, a new image.
pub const RENDERED: &str = "
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: postgres}
spec:
  serviceName: postgres
  selector: {matchLabels: {app: postgres}}
  template:
    metadata: {labels: {app: postgres}}
    spec:
      nodeSelector: {storage: nvme}
      tolerations: [{key: dedicated, value: db, effect: NoSchedule}]
      containers: [{name: db, image: 'postgres:18', resources: {requests: {cpu: 2000m, memory: 8Gi}}}]
";

#[test]
fn a_taint_and_a_relabelling_are_each_blamed_for_their_own_workload() {
    let plane = running_cluster();
    plane.schedrift().args(["snapshot", "--output-file", "baseline.yaml"]).assert().code(0);
    let audit = |format| {
        plane.schedrift().args(["audit", "--baseline", "baseline.yaml", "-o", format]).assert()
    };
    assert_eq!(report(audit("json").code(0))["drift"], json!([]));

    let change = |verb, pool, change| {
        let selector = format!("{POOL}={pool}");
        plane
            .kubectl()
            .args([verb, "nodes", "-l", &selector, change, "--overwrite"])
            .assert()
            .success()
    };
    change("taint", "batch", "dedicated=ml:NoSchedule");
    change("label", "db", "storage=local-nvme");

    let expected = [
        r#"unschedulable shop/Deployment/reports ["pool/batch:taint/dedicated"]"#,
        r#"unschedulable shop/StatefulSet/postgres ["pool/db:label/storage"]"#,
    ];
    assert_eq!(failures(&report(audit("json").code(1))), expected.map(String::from).into());
    let text = String::from_utf8(audit("text").code(1).get_output().stdout.clone()).unwrap();
    println!("{text}");
    for words in ["Deployment/reports", "dedicated=ml", "StatefulSet/postgres", "local-nvme"] {
        assert!(text.contains(words), "no {words:?} in the report");
    }
}

#[test]
fn a_pull_request_is_judged_before_it_merges() {
    let plane = running_cluster();
    let before = plane.api.dump();
    let judge = |manifest: &str| {
        let flags = "audit --baseline live --from live --from - --default-namespace shop -o json";
        plane.schedrift().args(flags.split(' ')).write_stdin(manifest).assert()
    };
    assert_eq!(report(judge(RENDERED).code(0))["drift"], json!([]));

    let harmful = report(judge(&RENDERED.replace("value: db", "value: database")).code(1));
    let expected = r#"unschedulable shop/StatefulSet/postgres ["workload/shop/StatefulSet/postgres:tolerations"]"#;
    assert_eq!(failures(&harmful), [expected.to_owned()].into());
    assert_eq!(plane.api.dump(), before, "an audit only reads");
}

#[test]
fn kubectl_runs_and_completes_the_plugin() {
    let plane = running_cluster();
    plane.schedrift().args(["install-plugin", "--dir", "plugins"]).assert().code(0);
    let kubectl = |words: &str| {
        let run =
            plane.kubectl().env("PATH", plane.path("plugins")).args(words.split(' ')).assert();
        String::from_utf8(run.code(0).get_output().stdout.clone()).unwrap()
    };
    assert!(
        kubectl("schedrift explain sts/postgres -n shop").contains("shop/StatefulSet/postgres")
    );
    // This is what the completion script of each shell runs.
    assert!(kubectl("__complete schedrift aud").starts_with("audit\t"));
    assert!(kubectl("__complete schedrift audit --fail").starts_with("--fail-on\t"));
}

/// Three pools of three nodes, with every pod running.
pub fn running_cluster() -> ControlPlane {
    let plane = ControlPlane::start();
    for (pool, zone) in itertools::iproduct!(["general", "batch", "db"], ["a", "b", "c"]) {
        plane.api.create(&node(pool, zone, &plane.version));
    }
    plane.api.load_yaml(WORKLOADS);
    let scheduler = plane.scheduler(&json!({}), &[]);
    let controllers = plane.workload_controllers();
    let pods = eventually("every pod to be bound", || {
        let pods = plane.api.list("v1", "Pod");
        let bound = pods.iter().filter(|pod| pod["spec"]["nodeName"].is_string());
        (bound.count() == 4 + 2 + 3 + 9).then_some(pods)
    });
    drop((scheduler, controllers));
    for pod in pods {
        plane
            .api
            .patch(&format!("{}/status", path_of(&pod)), &json!({"status": {"phase": "Running"}}));
    }
    plane
}

fn node(pool: &str, zone: &str, version: &str) -> Value {
    let name = format!("{pool}-{zone}");
    let mut node = json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "labels": {
            POOL: pool, "kubernetes.io/hostname": name,
            "topology.kubernetes.io/zone": format!("eu-west-1{zone}"),
        }},
        "status": {
            "allocatable": {"cpu": "3920m", "memory": "15Gi", "pods": "58"},
            "conditions": [{"type": "Ready", "status": "True"}],
            "nodeInfo": {"kubeletVersion": version},
        },
    });
    if pool == "db" {
        node["metadata"]["labels"]["storage"] = "nvme".into();
        node["spec"]["taints"] =
            json!([{"key": "dedicated", "value": "db", "effect": "NoSchedule"}]);
    }
    node
}

fn report(run: Assert) -> Value {
    serde_json::from_slice(&run.get_output().stdout).expect("a JSON report")
}

/// Every finding above a note, as its rule, workload and causes.
fn failures(report: &Value) -> BTreeSet<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    let describe = |finding: &Value| {
        let [rule, workload] = ["rule", "workload"].map(|key| finding[key].as_str().unwrap_or("-"));
        format!("{rule} {workload} {}", finding["causes"])
    };
    findings.filter(|finding| finding["severity"] != "note").map(describe).collect()
}
