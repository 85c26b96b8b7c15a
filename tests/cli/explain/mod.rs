//! `explain` and `simulate`, on the demo cluster and on small ones written out here.

mod fixes;
mod pending;
mod placement;
mod simulate;

use serde_json::{Value, json};

use crate::support::{Run, Sandbox, checkout};

const ZONE: &str = "topology.kubernetes.io/zone";

/// A command and the cluster that it is asked of.
struct Ask {
    sandbox: Sandbox,
    arguments: String,
}

fn demo(arguments: &str) -> Ask {
    on_fixture("demo/cluster.yaml", arguments)
}

fn on_fixture(name: &str, arguments: &str) -> Ask {
    let copy = |name| std::fs::read(checkout(&format!("fixtures/{name}"))).unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("cluster.yaml", copy(name)).write("baseline.yaml", copy("demo/baseline.yaml"));
    Ask { sandbox, arguments: format!("{arguments} --from cluster.yaml") }
}

/// Under the default scheduler configuration.
fn on(objects: &[Value], arguments: &str) -> Ask {
    let config = json!({
        "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
    });
    let sandbox = Sandbox::new();
    sandbox.write("cluster.json", list(&[objects, &[config]].concat()));
    Ask { sandbox, arguments: format!("{arguments} --from cluster.json") }
}

fn list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

impl Ask {
    fn given(self, manifests: &[Value]) -> Self {
        self.sandbox.write("given.json", list(manifests));
        Self { arguments: format!("{} -f given.json", self.arguments), ..self }
    }

    fn run(&self) -> Run {
        self.sandbox.run(&self.arguments)
    }

    /// Which must fit 80 columns, but for commands, which paste whole.
    #[track_caller]
    fn text(&self, code: i32) -> String {
        let text = self.run().exits(code).stdout;
        let is_wide = |line: &&str| line.chars().count() > 80 && !line.contains(" kubectl ");
        assert_eq!(text.lines().find(is_wide), None, "{text}");
        text
    }

    /// Which must pass the command's schema.
    #[track_caller]
    fn json(&self, code: i32) -> Value {
        let report = self.sandbox.run(&format!("{} -o json", self.arguments)).exits(code).json();
        let command = self.arguments.split(' ').next().unwrap();
        let schema = self.sandbox.run(&format!("schema {command}")).exits(0).json();
        jsonschema::validate(&schema, &report).unwrap();
        report
    }

    #[track_caller]
    fn item(&self, code: i32) -> Value {
        self.json(code)["items"][0].take()
    }
}

/// With 4 cpus.
fn node(name: &str, zone: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "uid": name, "labels": {"kubernetes.io/hostname": name, ZONE: zone}},
        "status": {"allocatable": {"cpu": "4", "memory": "16Gi", "pods": "110"}},
    })
}

fn spec(cpu: &str, mut more: Value) -> Value {
    more["containers"] = json!([{"name": "app", "resources": {"requests": {"cpu": cpu}}}]);
    more
}

fn workload(kind: &str, name: &str, replicas: u32, spec: Value) -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name},
        "spec": {
            "replicas": replicas, "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": {"labels": {"app": name}}, "spec": spec},
        },
    })
}

fn deployment(name: &str, replicas: u32, spec: Value) -> Value {
    workload("Deployment", name, replicas, spec)
}

/// One that exists, and that a ReplicaSet named as the part of `name` before any dash brings back.
fn pod(name: &str, spec: Value) -> Value {
    let app = name.split('-').next().unwrap();
    let owner =
        json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": app, "controller": true});
    json!({
        "apiVersion": "v1", "kind": "Pod", "spec": spec,
        "metadata": {"name": name, "uid": name, "labels": {"app": app}, "ownerReferences": [owner]},
    })
}

fn budget(app: &str, allowed: u32) -> Value {
    json!({
        "apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": app},
        "spec": {"selector": {"matchLabels": {"app": app}}},
        "status": {"disruptionsAllowed": allowed},
    })
}

fn class(name: &str, value: i32) -> Value {
    json!({
        "apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass",
        "metadata": {"name": name}, "value": value,
    })
}

/// `kind` is podAffinity or podAntiAffinity.
fn requiring(kind: &str, app: &str) -> Value {
    let term = json!({
        "topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": app}},
    });
    json!({"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}})
}

/// One field of each element.
fn each(array: &Value, field: &str) -> Value {
    array.as_array().into_iter().flatten().map(|element| element[field].clone()).collect()
}
