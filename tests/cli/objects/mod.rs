//! Quotas, devices, namespace admission, budgets and the other objects that decide whether a pod runs.

mod admission;
mod budgets;
mod devices;
mod policies;
mod quota;
mod security;
mod shared_devices;

use serde_json::{Value, json};

use crate::support::{Run, Sandbox};

/// Two nodes of 4 cpu in the pool `main`, and the namespace `shop`.
#[derive(Clone)]
struct Dump(Vec<Value>);

impl Dump {
    fn new() -> Self {
        let node = |name: &str| {
            json!({"kind": "Node",
                "metadata": {"name": name, "labels": {"tier": "gold", "kubernetes.io/hostname": name,
                    "node-role.kubernetes.io/main": ""}},
                "status": {"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "110"}}})
        };
        Self(Vec::new())
            .with(node("n1"))
            .with(node("n2"))
            .with(json!({"kind": "Namespace", "metadata": {"name": "shop"}}))
    }

    /// Fills in the API version, the namespace and a uid.
    fn with(mut self, mut object: Value) -> Self {
        let (api_version, is_namespaced) = match object["kind"].as_str().unwrap() {
            "Node" | "Namespace" => ("v1", false),
            "CSINode" | "StorageClass" => ("storage.k8s.io/v1", false),
            "DeviceClass" | "DeviceTaintRule" | "ResourceSlice" => ("resource.k8s.io/v1", false),
            "ResourceClaim" | "ResourceClaimTemplate" => ("resource.k8s.io/v1", true),
            "Deployment" | "ReplicaSet" | "DaemonSet" | "StatefulSet" => ("apps/v1", true),
            "PodDisruptionBudget" => ("policy/v1", true),
            "HorizontalPodAutoscaler" => ("autoscaling/v2", true),
            _ => ("v1", true),
        };
        object["apiVersion"] = api_version.into();
        object["metadata"]["uid"] = format!("uid-{}", self.0.len()).into();
        if is_namespaced && object["metadata"]["namespace"].is_null() {
            object["metadata"]["namespace"] = "shop".into();
        }
        self.0.push(object);
        self
    }

    /// A Deployment whose pods ask for 1 cpu each and run on the nodes in turn. `spec` adds to their spec.
    fn running(mut self, name: &str, replicas: usize, spec: Value) -> Self {
        let mut whole =
            json!({"containers": [{"name": "app", "resources": {"requests": {"cpu": "1"}}}]});
        whole.as_object_mut().unwrap().extend(spec.as_object().unwrap().clone());
        let (labels, revision) = (json!({"app": name}), format!("{name}-1"));
        let set = json!({"replicas": replicas, "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": whole}});
        let owner = |kind, name| json!([{"apiVersion": "apps/v1", "kind": kind, "name": name, "controller": true}]);
        self = self.with(json!({"kind": "Deployment", "metadata": {"name": name}, "spec": set}));
        let metadata = json!({"name": revision, "ownerReferences": owner("Deployment", name)});
        self = self.with(json!({"kind": "ReplicaSet", "metadata": metadata, "spec": set}));
        for replica in 0..replicas {
            whole["nodeName"] = format!("n{}", replica % 2 + 1).into();
            let metadata = json!({"name": format!("{name}-{replica}"), "labels": labels,
                "ownerReferences": owner("ReplicaSet", &revision)});
            self = self.with(json!({"kind": "Pod", "metadata": metadata, "spec": whole, "status": {"phase": "Running"}}));
        }
        self
    }

    /// Sets a field, given as a path with slashes and with `~` for a slash in a key, in every object of a kind.
    fn set(mut self, kind: &str, path: &str, value: Value) -> Self {
        for object in self.0.iter_mut().filter(|object| object["kind"] == kind) {
            let place = path.split('/').fold(object, |place, step| match step.parse::<usize>() {
                Ok(index) => &mut place[index],
                Err(_) => &mut place[step.replace('~', "/")],
            });
            *place = value.clone();
        }
        self
    }

    fn without(mut self, kind: &str, name: &str) -> Self {
        self.0.retain(|object| object["kind"] != kind || object["metadata"]["name"] != name);
        self
    }

    fn text(&self) -> String {
        json!({"apiVersion": "v1", "kind": "List", "items": self.0}).to_string()
    }

    /// Runs a command on this cluster, from its dump and from its snapshot, which must agree.
    #[track_caller]
    fn ask(&self, arguments: &str) -> Run {
        let sandbox = Sandbox::new();
        sandbox.write("dump.json", self.text());
        sandbox.run("snapshot --from dump.json --output-file snapshot.yaml").exits(0);
        let [of_dump, of_snapshot] = ["dump.json", "snapshot.yaml"]
            .map(|file| sandbox.run(&format!("{arguments} --from {file} -o json")));
        for part in ["items", "results", "budgets", "fills"] {
            assert_eq!(of_dump.json()[part], of_snapshot.json()[part], "{arguments}");
        }
        of_dump
    }

    /// The verdict on a Deployment, how many replicas are placed, and why not more.
    #[track_caller]
    fn explain(&self, name: &str, flags: &str) -> String {
        let report = self.ask(&format!("explain shop/Deployment/{name} {flags}")).json();
        let item = &report["items"][0];
        let reason = item["reason"].as_str().map(|it| format!(": {it}")).unwrap_or_default();
        format!(
            "{} {}/{}{reason}",
            item["verdict"].as_str().unwrap(),
            item["placed"],
            item["replicas"]
        )
    }

    /// The warnings and errors, each as `RULE NAME <- CAUSES: MESSAGE`. They must be the same with this
    /// baseline as a dump, as a snapshot and as a config-only snapshot.
    #[track_caller]
    fn audit(&self, now: &Self) -> Vec<String> {
        let sandbox = Sandbox::new();
        sandbox.write("dump.json", self.text()).write("now.json", now.text());
        sandbox.run("snapshot --from dump.json --output-file snapshot.yaml").exits(0);
        sandbox.run("snapshot --from dump.json --config-only --output-file config.yaml").exits(0);
        let [of_dump, of_snapshot, of_config] =
            ["dump.json", "snapshot.yaml", "config.yaml"].map(|baseline| {
                let report = sandbox
                    .run(&format!("audit --baseline {baseline} --from now.json -o json"))
                    .json();
                let findings = report["findings"].as_array().unwrap().iter();
                findings.filter(|it| it["severity"] != "note").map(line).collect::<Vec<_>>()
            });
        assert_eq!(of_dump, of_snapshot);
        assert_eq!(of_dump, of_config);
        of_dump
    }
}

fn line(finding: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let causes: Vec<_> = finding["causes"].as_array().into_iter().flatten().map(text).collect();
    let name = text(&finding["workload"]).rsplit('/').next().unwrap().to_owned();
    format!(
        "{} {name} <- {}: {}",
        text(&finding["rule"]),
        causes.join(" "),
        text(&finding["message"])
    )
}

const QUIET: [&str; 0] = [];
