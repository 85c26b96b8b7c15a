//! Node groups: how they are read, what they would launch, and what every command makes of that.

mod audit;
mod changes;
mod evidence;
mod launch;
mod reading;
mod simulate;

use serde_json::Value;

use crate::support::Sandbox;

const TYPES: &str = "--instance-types types.json";
const WORKERS: &str = "eks-workers-6ec5a1f0-0000-4000-8000-000000000001";

/// With the shop of fixtures/autoscalers as cluster.yaml, and its catalogue as types.json.
fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy("fixtures/autoscalers/cluster.yaml", "cluster.yaml");
    sandbox.copy("fixtures/autoscalers/instance-types.json", "types.json");
    sandbox
}

/// Writes a copy of cluster.yaml without the documents that hold any of these words.
fn without(sandbox: &Sandbox, words: &[&str], name: &str) {
    let cluster = sandbox.read("cluster.yaml");
    let kept = cluster.split("---\n").filter(|it| !words.iter().any(|word| it.contains(word)));
    sandbox.write(name, kept.collect::<Vec<_>>().join("---\n"));
}

/// The Deployment `new`, whose pod spec has these further fields, in YAML's flow style.
fn deployment(replicas: u32, requests: &str, fields: &str) -> String {
    format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: new, namespace: shop}}, spec: {{
          replicas: {replicas}, selector: {{matchLabels: {{app: new}}}}, template: {{metadata: {{labels: {{app: new}}}},
          spec: {{containers: [{{name: main, image: main, resources: {{requests: {{{requests}}}}}}}], {fields}}}}}}}}}"
    )
}

/// Each warning or error, as `RULE NAME: CAUSE, CAUSE`.
fn alarms(sandbox: &Sandbox, arguments: &str) -> Vec<String> {
    let report = sandbox.run(&format!("audit {arguments} -o json")).json();
    let loud = items(&report["findings"]).filter(|it| it["severity"] != "note").map(|finding| {
        let name = text(&finding["workload"]).rsplit('/').next().unwrap_or_default();
        let causes: Vec<_> = items(&finding["causes"]).map(text).collect();
        format!("{} {name}: {}", text(&finding["rule"]), causes.join(", "))
    });
    let mut alarms: Vec<_> = loud.collect();
    alarms.sort();
    alarms
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
