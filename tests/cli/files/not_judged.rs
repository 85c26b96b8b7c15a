//! What is skipped is named, and fails a run only where it matters.

use serde_json::Value;

use super::{NODE, deployment};
use crate::support::Sandbox;

const AUDIT: &str = "audit --baseline cluster.yaml --from cluster.yaml --from";
const HELM_RELEASE: &str = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease
metadata: {name: tracer}\nspec: {values: {replicas: 2}}\n";
const PATCH: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}
spec: {template: {spec: {containers: [{name: app, image: 'app:2'}]}}}\n";
const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n";

fn web() -> String {
    deployment("web", "      tolerations: [{key: spot, operator: Exists}]\n")
}

fn cluster() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("cluster.yaml", format!("{NODE}---\n{}", web()));
    sandbox
}

fn listed(report: &Value) -> String {
    let items = report["notJudged"].as_array().unwrap().iter();
    items
        .map(|it| format!("{}: {}\n", it["what"].as_str().unwrap(), it["why"].as_str().unwrap()))
        .collect()
}

#[test]
fn a_change_that_cannot_be_judged_fails_and_says_what_to_give_instead() {
    let object = |version: &str, kind: &str, spec: &str| {
        format!("apiVersion: {version}\nkind: {kind}\nmetadata: {{name: a}}\nspec: {spec}\n")
    };
    let cases = [
        (HELM_RELEASE.to_owned(), "HelmRelease tracer in change.yaml:1: it must be rendered"),
        (object("argoproj.io/v1alpha1", "Application", "{}"), "`argocd app manifests`"),
        (object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "{}"), "`flux build"),
        (object("example.com/v1", "Fleet", "{pod: {containers: [{name: a}]}}"), "workloadKinds"),
        (object("example.com/v1", "Cache", "{nodeSelector: {disk: ssd}}"), "workloadKinds"),
        (object("example.com/v1", "Queue", "{resources: {requests: {cpu: 500}}}"), "workloadKinds"),
        (object("kops.k8s.io/v1alpha2", "InstanceGroup", "{maxSize: 1}"), "it defines nodes"),
        (object("karpenter.sh/v1alpha5", "Provisioner", "{}"), "it defines nodes"),
        (object("kyverno.io/v1", "ClusterPolicy", "{mutate: {tolerations: []}}"), "may rewrite"),
        (object("apps/v1", "Deploy", "{}"), "did you mean Deployment?"),
        (object("v1", "pod", "{}"), "did you mean Pod?"),
        (object("apps.k8s.io/v1", "DaemonSet", "{}"), "did you mean apiVersion apps/v1?"),
        (object("apps/v1", "Deployment", "{replicas: 9}"), "it is a patch"),
        (PATCH.to_owned(), "Deployment web in change.yaml:1: it is a patch"),
        (web() + "      affinity: {$patch: delete}\n", "it is a patch"),
        ("- {op: replace, path: /spec/replicas, value: 9}\n".to_owned(), "it is a patch"),
        (format!("{SETTINGS}---\nBuild failed: no space left\n"), "it has no `kind`"),
    ];
    let sandbox = cluster();
    for (change, expected) in cases {
        sandbox.write("change.yaml", &change);
        let report = sandbox.run(&format!("{AUDIT} change.yaml -o json")).exits(1).json();
        assert!(listed(&report).contains(expected), "{change}\n{}", listed(&report));
        assert_eq!(report["drift"], serde_json::json!([]), "{change}");
    }
}

#[test]
fn kinds_that_make_no_pods_are_not_listed() {
    let others = "apiVersion: cert-manager.io/v1\nkind: Certificate\nmetadata: {name: a}\n---
apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: a}
spec: {pattern: {containers: [{name: '*'}]}}\n---
apiVersion: example.com/v1\nkind: Peering\nmetadata: {name: a}
spec: {peers: [{asn: 64512}]}\n";
    let sandbox = cluster();
    sandbox.write("change.yaml", format!("{SETTINGS}---\n{others}"));
    assert_eq!(listed(&sandbox.run(&format!("{AUDIT} change.yaml -o json")).exits(0).json()), "");
}

#[test]
fn it_is_only_a_note_in_a_dump_and_where_the_baseline_has_the_same() {
    let sandbox = cluster();
    let applied = HELM_RELEASE.replace("name: tracer", "name: tracer, uid: t");
    sandbox.write("dump.yaml", format!("{}---\n{applied}", sandbox.read("cluster.yaml")));
    sandbox.write("alone.yaml", format!("{NODE}---\n{applied}"));
    sandbox.write("old.yaml", HELM_RELEASE).write("new.yaml", format!("# Moved.\n{HELM_RELEASE}"));
    for (flags, code) in [
        ("--from dump.yaml", 0),
        ("--baseline cluster.yaml --baseline old.yaml --from cluster.yaml --from new.yaml", 0),
        ("--from alone.yaml", 1),
    ] {
        let report = sandbox.run(&format!("audit {flags} -o json")).exits(code).json();
        assert_eq!(listed(&report).matches("HelmRelease tracer").count(), 1, "{flags}");
    }
}

#[test]
fn values_without_their_chart_and_other_languages_fail() {
    for (file, text, advice) in [
        ("prod.yaml", "nodeSelector: {disk: ssd}", "`helm template`"),
        ("main.jsonnet", "{}", "`jsonnet`"),
        ("helmfile.yaml", "releases: []", "`helmfile template`"),
    ] {
        let sandbox = cluster();
        sandbox.write("repo/web.yaml", web()).write(&format!("repo/{file}"), text);
        let report = sandbox.run(&format!("{AUDIT} repo -o json")).exits(1).json();
        assert!(listed(&report).contains(advice), "{file}: {}", listed(&report));
    }
    let sandbox = cluster();
    sandbox.write("repo/prod.yaml", "nodeSelector: {disk: ssd}");
    assert!(sandbox.run(&format!("{AUDIT} repo")).exits(2).stderr.contains("`helm template`"));
}

#[test]
fn every_command_and_format_tells_it() {
    let sandbox = cluster();
    sandbox.write("change.yaml", format!("{}---\n{HELM_RELEASE}", web()));
    for format in ["text", "yaml", "markdown", "junit", "sarif", "html"] {
        let run = sandbox.run(&format!("{AUDIT} change.yaml -o {format}")).exits(1);
        assert!(run.stdout.contains("HelmRelease tracer"), "{run:?}");
    }
    let metrics = sandbox.run(&format!("{AUDIT} change.yaml -o prometheus")).stdout;
    assert!(metrics.contains("schedrift_not_judged 1\n"), "{metrics}");
    for command in [
        "diff --baseline cluster.yaml --from cluster.yaml --from change.yaml",
        "explain --from cluster.yaml -f change.yaml",
        "simulate --from cluster.yaml -f change.yaml",
    ] {
        assert!(sandbox.run(command).exits(1).stdout.contains("Not judged: HelmRelease tracer"));
        assert!(listed(&sandbox.run(&format!("{command} -o json")).json()).contains("HelmRelease"));
    }
}

#[test]
fn charts_and_kustomizations_are_named_with_the_command_that_renders_them() {
    let sandbox = cluster();
    sandbox
        .write("repo/chart/Chart.yaml", "apiVersion: v2\nname: shop\n")
        .write("repo/chart/values.yaml", "kind: DaemonSet\n")
        .write("repo/chart/templates/web.yaml", web().replace("web", "{{ .Release.Name }}"))
        .write(
            "repo/prod/kustomization.yaml",
            "resources: [../base]\npatches: [{path: web.yaml}]\n",
        )
        .write("repo/prod/web.yaml", deployment("web", ""))
        .write("repo/base/kustomization.yaml", "resources: [web.yaml]\n")
        .write("repo/pools.tf", "resource \"aws_eks_node_group\" \"db\" {}\n")
        .write("repo/base/web.yaml", web());
    let report = sandbox.run(&format!("{AUDIT} repo -o json")).exits(1).json();
    assert_eq!(report["drift"], serde_json::json!([]));
    let said = listed(&report).replace('\\', "/");
    assert_eq!(said.lines().count(), 4, "{said}");
    for words in [
        "helm template",
        "terraform show",
        "kubectl kustomize",
        "repo/prod/web.yaml: it is a patch",
    ] {
        assert!(said.contains(words), "{said}");
    }
    sandbox.run(&format!("{AUDIT} repo/base")).exits(0);
    // What is unchanged need not be rendered.
    sandbox.run("audit --from cluster.yaml --change repo --previous repo").exits(0);
    sandbox.run("audit --from cluster.yaml --change repo/prod --previous repo/prod").exits(0);
    let report = sandbox.run(&format!("{AUDIT} repo/prod/web.yaml -o json")).exits(1).json();
    assert!(listed(&report).contains("it is a patch"));
}

#[test]
fn an_unreadable_file_stops_a_folder_only_if_it_may_matter() {
    let cases = [
        ("values.yaml", "host: {{ .Release.Name }}\n".to_owned(), 0),
        ("settings.yaml", format!("{SETTINGS}data: {{region: ${{REGION}}}}\n"), 0),
        ("secrets.yaml", "Error from server (Forbidden): no\n".to_owned(), 0),
        ("shop.yaml", String::new(), 1),
        ("nodes.yaml", String::new(), 2),
        ("shop.yaml", "error: You must be logged in to the server\n".to_owned(), 2),
        ("shop.yaml", "NAME   STATUS\nn1     Ready\n".to_owned(), 2),
        ("shop.yaml", format!("{SETTINGS}---\nError: no such template\n"), 2),
        ("shop.yaml", format!("{SETTINGS}data: {{a: ${{A}}}}\n---\n{}", web()), 2),
    ];
    for (name, text, code) in cases {
        let sandbox = cluster();
        sandbox.write("change/web.yaml", web()).write(&format!("change/{name}"), &text);
        let run = sandbox.run(&format!("{AUDIT} change")).exits(code);
        assert!((run.stdout + &run.stderr).contains(name), "{text}");
    }
}

#[test]
fn a_dump_with_a_misspelt_kind_neither_passes_nor_becomes_a_baseline() {
    let sandbox = cluster();
    for kind in ["NODE", "Node.", "Knoten"] {
        let misspelt = NODE.replace("Node", kind).replace("n1", "n2");
        sandbox.write("dump.yaml", format!("{}---\n{misspelt}", sandbox.read("cluster.yaml")));
        sandbox.run("audit --from dump.yaml").exits(1);
        sandbox.run("snapshot --from dump.yaml").refuses(&["n2 in dump.yaml", "no such kind"]);
    }
}
