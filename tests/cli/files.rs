//! Sources on disk: folders, standard input, overlays, and what is said of a bad one.

mod not_judged;
mod odd;
mod outputs;

use crate::support::{Sandbox, checkout};

const NODE: &str = "apiVersion: v1\nkind: Node\nmetadata: {name: n1, uid: n1}
status: {allocatable: {cpu: 2, memory: 4Gi, pods: 10}}\n";

fn deployment(name: &str, more: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: {name}}}\nspec:
  selector: {{matchLabels: {{app: {name}}}}}\n  template:\n    metadata: {{labels: {{app: {name}}}}}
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
fn every_broken_manifest_is_named_in_one_run() {
    let sandbox = Sandbox::new();
    let broken = deployment("web", "      tolerations: [{effect: NoShedule}]\n");
    sandbox.write("k8s/nodes.yaml", NODE).write("k8s/web.yaml", broken);
    sandbox.write("k8s/api.yaml", deployment("api", "      nodeSelector: {a: b\n"));
    let words = ["web.yaml:10", "did you mean NoSchedule?", "api.yaml:1"];
    sandbox.run("audit --from k8s").refuses(&words);
    sandbox.run("audit --from k8s/api.yaml --from k8s/web.yaml").refuses(&words);
}

#[test]
fn a_snapshot_never_stands_in_for_the_folder_that_it_lies_in() {
    let sandbox = Sandbox::new();
    sandbox.write("prod/nodes.yaml", NODE);
    sandbox.run("snapshot --from prod --output-file prod/baseline.yaml").exits(0);
    sandbox.write("prod/nodes.yaml", NODE.replace("n1", "n2"));
    sandbox.run("audit --baseline prod/baseline.yaml --from prod").refuses(&["lies inside prod"]);
    assert_eq!(sandbox.run("audit --from prod -o json").json()["current"]["nodes"], 1);
}

#[test]
fn yaml_means_what_it_does_to_kubectl() {
    let selector = |written: &str| {
        let run = Sandbox::new().pipe(&deployment("web", written), "snapshot --from - -o json");
        run.exits(0).json()["workloads"]["default/Deployment/web"]["spec"]["nodeSelector"].take()
    };
    for written in [
        "nodeSelector: {disk: hdd, rack: a}\n      nodeSelector: {disk: ssd}",
        "nodeSelector: {disk: hdd, <<: {disk: ssd}}",
        "nodeSelector: {<<: {disk: hdd}, disk: ssd}",
        "nodeSelector: {<<: [{disk: ssd}, {disk: hdd}]}",
        "nodeSelector: {disk: 'ssd'}# glued\n---# glued too",
        "nodeSelector: {disk: ssd}\n      a: [-, \"it\\'s\"]\n      priority: 1e+03",
    ] {
        let expected = serde_json::json!({"disk": "ssd"});
        assert_eq!(selector(&format!("      {written}\n")), expected, "{written}");
    }
    let trailing_comma = r#"{"kind": "Node", "metadata": {"name": "n1",},}"#;
    assert!(
        Sandbox::new().pipe(trailing_comma, "snapshot --from -").exits(0).stdout.contains("n1")
    );
}

#[test]
fn values_that_the_server_would_refuse_are_warned_of_and_never_repeated() {
    for (written, expected) in [
        ("nodeSelector: {release: 1.10}", "stdin:10: Deployment web: the API server would refuse"),
        ("tolerations: [{key: a, value: yes}]", "tolerations[0].value: it must be a string"),
        ("nodeSelector: {team: hunter2 hunter2}", "nodeSelector.team: a label's value"),
        ("overhead: {PASSWORD: hunter2}", "overhead.PASSWORD: expected a quantity"),
        ("tolerations: [{effect: hunter2}]", "expected one of NoSchedule"),
        ("resources: {--password=hunter2}", "a field is ignored"),
    ] {
        let manifest = deployment("web", &format!("      {written}\n"));
        let said = Sandbox::new().pipe(&manifest, "snapshot --from -").stderr;
        assert!(said.contains(expected) && !said.contains("hunter2"), "{written}: {said}");
    }
    let astray = deployment("web", "").replace("{labels: {app: web", "{labels: {app: api");
    assert!(Sandbox::new().pipe(&astray, "snapshot --from -").stderr.contains("does not match"));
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
    assert!(run.stderr.starts_with("warning: all.yaml:10: Deployment web:"), "{run:?}");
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
