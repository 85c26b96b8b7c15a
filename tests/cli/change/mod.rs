//! Changes that are not applied yet: manifests, Terraform plans, custom resources and node upgrades.

mod applying;
mod custom;
mod leaves;
mod ledger;
mod manifests;
mod modules;
mod operators;
mod plans;
mod playing;
mod roll;

use serde_json::{Value, json};

use crate::support::{Run, Sandbox};

const EKS_POOL: &str = "eks.amazonaws.com/nodegroup";

/// The objects of a dump.
#[derive(Clone, Default)]
struct Dump(Vec<Value>);

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// A pod's spec with one container, and these other fields.
fn pod_spec(cpu: &str, fields: &str) -> Value {
    let mut spec = yaml(fields);
    spec["containers"] =
        json!([{"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu}}}]);
    spec
}

fn deployment(name: &str, replicas: usize, spec: Value) -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "strategy": {"type": "Recreate"},
            "template": {"metadata": {"labels": {"app": name}}, "spec": spec},
        },
    })
}

fn on_apps(cpu: &str) -> Value {
    pod_spec(cpu, "nodeSelector: {role: apps}")
}

impl Dump {
    /// Three nodes with `role=apps` run `web` and `api`, a pod of one CPU each. One tainted node runs `db`.
    /// Every node has 4 CPUs.
    fn shop() -> Self {
        Self::shop_with(EKS_POOL, |pool, zone| format!("{pool}-{zone}"))
    }

    fn on_gke() -> Self {
        Self::shop_with("cloud.google.com/gke-nodepool", |pool, zone| {
            format!("gke-prod-{pool}-abc{zone}-xyz")
        })
    }

    fn on_aks() -> Self {
        let mut dump = Self::shop_with("kubernetes.azure.com/agentpool", |pool, zone| {
            format!("aks-{pool}-{zone}")
        });
        for node in dump.0.iter_mut().filter(|it| it["kind"] == "Node") {
            node["metadata"]["labels"]["kubernetes.azure.com/cluster"] = json!("MC_shop_prod_west");
        }
        dump
    }

    fn shop_with(pool_label: &str, name: fn(&str, &str) -> String) -> Self {
        let mut dump = Self::default();
        let apps = ["1", "2", "3"].map(|zone| name("apps", zone));
        for (node, zone) in apps.iter().zip(["1", "2", "3"]) {
            dump.node(node, zone, json!({pool_label: "apps", "role": "apps"}));
        }
        let db = dump.node(&name("db", "1"), "1", json!({pool_label: "db", "disk": "ssd"}));
        db["spec"]["taints"] = yaml("[{key: dedicated, value: db, effect: NoSchedule}]");
        dump.app("web", on_apps("1"), &apps);
        dump.app("api", on_apps("1"), &apps);
        let fields = "{nodeSelector: {disk: ssd}, tolerations: [{key: dedicated, value: db}]}";
        dump.app("db", pod_spec("1", fields), &[name("db", "1")]);
        dump
    }

    fn add(&mut self, mut object: Value) -> &mut Value {
        object["metadata"]["uid"] = json!(format!("uid-{}", self.0.len()));
        self.0.push(object);
        self.0.last_mut().unwrap()
    }

    fn node(&mut self, name: &str, zone: &str, mut labels: Value) -> &mut Value {
        labels["kubernetes.io/hostname"] = json!(name);
        labels["kubernetes.io/arch"] = json!("amd64");
        labels["kubernetes.io/os"] = json!("linux");
        labels["node.kubernetes.io/instance-type"] = json!("four");
        labels["topology.kubernetes.io/region"] = json!("west");
        labels["topology.kubernetes.io/zone"] = json!(format!("west-{zone}"));
        self.add(json!({
            "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
            "status": {
                "allocatable": {"cpu": "4", "memory": "16Gi", "pods": "110"},
                "nodeInfo": {"kubeletVersion": "v1.34.1"},
            },
        }))
    }

    /// A Deployment with a pod on each of these nodes.
    fn app(&mut self, name: &str, spec: Value, nodes: &[String]) {
        self.add(deployment(name, nodes.len(), spec.clone()));
        let labels = json!({"app": name, "pod-template-hash": "h"});
        for node in nodes {
            self.pod(("apps/v1", "ReplicaSet", &format!("{name}-h")), &labels, &spec, node);
        }
    }

    fn pod(&mut self, owner: (&str, &str, &str), labels: &Value, spec: &Value, node: &str) {
        let (api_version, kind, name) = owner;
        let owner =
            json!({"apiVersion": api_version, "kind": kind, "name": name, "controller": true});
        let name = format!("{name}-{}", self.0.len());
        let pod = self.add(json!({
            "apiVersion": "v1", "kind": "Pod", "spec": spec, "status": {"phase": "Running"},
            "metadata": {"name": name, "namespace": "shop", "labels": labels, "ownerReferences": [owner]},
        }));
        pod["spec"]["nodeName"] = json!(node);
    }

    /// With it as cluster.json.
    fn sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        let list = json!({"apiVersion": "v1", "kind": "List", "items": self.0});
        sandbox.write("cluster.json", list.to_string());
        sandbox
    }
}

fn documents(objects: &[Value]) -> String {
    objects
        .iter()
        .map(|object| format!("---\n{}", serde_saphyr::to_string(object).unwrap()))
        .collect()
}

/// The audit of these documents as a change.
fn audit(sandbox: &Sandbox, change: &[Value]) -> Run {
    sandbox.write("change.yaml", documents(change));
    sandbox.run("audit --from cluster.json --change change.yaml -o json")
}

/// Each finding that fails, as `RULE NAME <- CAUSES`.
#[track_caller]
fn failures(run: &Run) -> Vec<String> {
    let report = run.json();
    let failing = report["findings"].as_array().unwrap().iter().filter(|it| it["fails"] == true);
    let line = |finding: &Value| {
        let name = finding["workload"].as_str().unwrap_or("-").rsplit('/').next().unwrap();
        let causes = finding["causes"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        let causes: Vec<_> = causes.map(|id| id.trim_start_matches("workload/shop/")).collect();
        format!("{} {name} <- {}", finding["rule"].as_str().unwrap(), causes.join(" "))
    };
    let failures: Vec<_> = failing.map(line).collect();
    assert_eq!(run.code, i32::from(!failures.is_empty()), "{failures:?}");
    failures
}

const NONE: [&str; 0] = [];
