//! Sources on disk: folders, standard input, overlays, and what is said of a bad one.

use crate::support::{Sandbox, checkout};

const NODE: &str = "apiVersion: v1\nkind: Node\nmetadata: {name: n1, uid: n1}
status: {allocatable: {cpu: 2, memory: 4Gi, pods: 10}}\n";

fn deployment(name: &str, more: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: {name}}}\nspec:\n  template:
    spec:\n      containers: [{{name: app}}]\n{more}"
    )
}

#[test]
fn a_folder_is_read_past_its_logs_notes_and_other_data() {
    let sandbox = Sandbox::new();
    sandbox
        .write("bundle/cluster/nodes.txt", NODE)
        .write("bundle/apps/deep/web.YML", deployment("web", ""))
        .write("bundle/apps/web.yaml.bak", deployment("old", ""))
        .write("bundle/.git/stash.yaml", deployment("hidden", ""))
        .write("bundle/README.md", deployment("example", ""))
        .write("bundle/logs.txt", "I0105 starting: {oops\n")
        .write("bundle/core", [0, 159, 146, 150, 255])
        .write("bundle/values.yaml", "replicas: 3\n")
        .write("bundle/package.json", r#"{"name": "site"}"#);
    let report = sandbox.run("audit --from bundle -o json").exits(0).json();
    assert_eq!(report["current"]["nodes"], 1);
    let workloads = report["workloads"].as_array().unwrap().iter().map(|it| &it["workload"]);
    assert_eq!(workloads.collect::<Vec<_>>(), ["default/Deployment/web"]);
}

#[test]
fn one_broken_manifest_stops_the_whole_folder() {
    let sandbox = Sandbox::new();
    let broken = deployment("web", "      tolerations: [{effect: NoShedule}]\n");
    sandbox.write("k8s/nodes.yaml", NODE).write("k8s/web.yaml", broken);
    sandbox.run("audit --from k8s").refuses(&["web.yaml:8", "did you mean NoSchedule?"]);
}

#[test]
fn a_source_that_holds_nothing_is_never_a_pass() {
    let sandbox = Sandbox::new();
    sandbox
        .write("nodes.yaml", NODE)
        .write("notes/README.md", "")
        .write("web.yaml", deployment("web", ""));
    sandbox.run("audit --from absent.yaml").refuses(&["absent.yaml", "cannot be read"]);
    sandbox.run("audit --from notes").refuses(&["notes", "no Kubernetes objects"]);
    sandbox.run("audit --from web.yaml").refuses(&["no nodes"]);
    sandbox.run("audit --from nodes.yaml --baseline ''").refuses(&["is a variable not set?"]);
    // What a chart that fails to render leaves in the pipe.
    sandbox.pipe("", "audit --baseline nodes.yaml --from nodes.yaml --from -").refuses(&["stdin"]);
}

#[test]
fn standard_input_overlays_a_file_and_keeps_its_replicas() {
    let manifest = deployment("web", "      nodeSelector: {disk: tape}\n");
    let cluster = checkout("fixtures/demo/cluster.yaml");
    let flags =
        format!("--baseline '{cluster}' --from '{cluster}' --from - --default-namespace shop");
    let report = Sandbox::new().pipe(&manifest, &format!("audit {flags} -o json")).exits(1).json();
    let finding = &report["findings"][0];
    assert_eq!(finding["rule"], "unschedulable");
    assert_eq!(finding["causes"], serde_json::json!(["workload/shop/Deployment/web:nodeSelector"]));
    assert_eq!(report["current"]["overlay"]["replaced"], 1);
    let mut workloads = report["workloads"].as_array().unwrap().iter();
    let web = workloads.find(|it| it["workload"] == "shop/Deployment/web").unwrap();
    assert!(web["after"]["replicas"].as_u64() > Some(1), "{web}");
}

#[test]
fn a_misspelled_field_is_a_warning_on_standard_error() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "all.yaml",
        deployment("web", &format!("      nodeSelecter: {{a: b}}\n---\n{NODE}")),
    );
    let run = sandbox.run("audit --from all.yaml -o json").exits(0);
    assert!(run.stderr.starts_with("warning: all.yaml:8: Deployment web:"), "{run:?}");
    assert!(run.stderr.contains("did you mean `nodeSelector`?"), "{run:?}");
    assert_eq!(run.json()["passed"], true);
}

#[test]
fn deep_nesting_is_read_up_to_the_limit_and_refused_past_it() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let sandbox = Sandbox::new();
    for (name, depth) in [("deep.yaml", 120), ("deeper.yaml", 100_000)] {
        sandbox.write(name, format!("{NODE}spec: {{other: {}}}\n", nested(depth)));
    }
    sandbox.run("audit --from deep.yaml").exits(0);
    sandbox.run("audit --from deeper.yaml").refuses(&["deeper.yaml:5", "more than 128 deep"]);
    sandbox.run("audit --from deep.yaml --policy deeper.yaml").refuses(&["deeper.yaml:5"]);
}
