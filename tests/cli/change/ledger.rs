//! Every edited object is judged, irrelevant, not judged or passed over.

use serde_json::{Value, json};

use super::{Dump, audit, deployment, documents, on_apps, pod_spec, yaml};
use crate::support::Sandbox;

fn object(version: &str, kind: &str, spec: &str) -> Value {
    json!({
        "apiVersion": version, "kind": kind, "metadata": {"name": "a", "namespace": "shop"},
        "spec": yaml(spec),
    })
}

/// The one class that holds an edit, which must also decide the exit code.
#[track_caller]
fn class_of(sandbox: &Sandbox, flags: &str) -> &'static str {
    let run = sandbox.run(&format!("audit --from cluster.json -o json {flags}"));
    let report = run.json();
    let classes = ["judged", "irrelevant", "notJudged", "passedOver"].into_iter();
    let used: Vec<_> =
        classes.filter(|class| ![json!({}), json!([])].contains(&report[class])).collect();
    assert!(used.len() <= 1, "{report:#}");
    assert_eq!(run.code, i32::from(used == ["notJudged"]), "{report:#}");
    used.first().unwrap_or(&"untouched")
}

#[test]
fn an_edit_is_classed_by_its_kind_and_by_what_it_touches() {
    let sandbox = Dump::shop().sandbox();
    let topology = "{topology: {version: v2}}";
    for (version, kind, before, after, class) in [
        ("networking.k8s.io/v1", "Ingress", "{rules: [a]}", "{rules: [b]}", "irrelevant"),
        ("monitoring.coreos.com/v1", "ServiceMonitor", "{}", "{selector: {a: b}}", "irrelevant"),
        ("cluster.x-k8s.io/v1beta1", "Cluster", "{paused: true}", "{}", "irrelevant"),
        ("cluster.x-k8s.io/v1beta1", "Cluster", "{}", topology, "notJudged"),
        ("kueue.x-k8s.io/v1beta1", "ClusterQueue", "{cohort: a}", "{cohort: b}", "notJudged"),
        ("kueue.x-k8s.io/v1beta1", "ClusterQueue", "{cohort: a}", "{cohort: a}", "untouched"),
        ("config.openshift.io/v1", "Scheduler", "{profile: a}", "{profile: b}", "notJudged"),
        ("example.com/v1", "Cache", "{replicas: 1}", "{replicas: 9}", "notJudged"),
        ("example.com/v1", "Cache", "{nodeSelector: {a: b}}", "{}", "notJudged"),
        ("example.com/v1", "Cache", "{vm_size: a, ttl: 1}", "{vm_size: b, ttl: 1}", "notJudged"),
        (
            "example.com/v1",
            "Cache",
            "{nodeSelector: {a: b}}",
            "{nodeSelector: {a: b}, ttl: 2}",
            "passedOver",
        ),
        ("example.com/v1", "Cache", "{serviceAccount: a}", "{serviceAccount: b}", "passedOver"),
        (
            "kyverno.io/v1",
            "Policy",
            "{}",
            "{validationFailureAction: Enforce, kinds: [Pod]}",
            "notJudged",
        ),
        (
            "kyverno.io/v1",
            "ClusterPolicy",
            "{}",
            "{validationFailureAction: Audit, kinds: [Pod]}",
            "irrelevant",
        ),
        (
            "constraints.gatekeeper.sh/v1beta1",
            "K8sLimits",
            "{enforcementAction: warn}",
            "{}",
            "notJudged",
        ),
    ] {
        sandbox.write("old.yaml", documents(&[object(version, kind, before)]));
        sandbox.write("new.yaml", documents(&[object(version, kind, after)]));
        let found = class_of(&sandbox, "--previous old.yaml --change new.yaml");
        assert_eq!(found, class, "{kind}: {before} to {after}");
    }
}

#[test]
fn without_a_previous_side_the_cluster_shows_what_is_edited() {
    let queue = |spec| object("kueue.x-k8s.io/v1beta1", "LocalQueue", spec);
    let mut dump = Dump::shop();
    dump.add(queue("{clusterQueue: a, stopPolicy: None}"));
    let sandbox = dump.sandbox();
    for (manifest, class) in [
        (queue("{clusterQueue: a}"), "untouched"),
        (queue("{clusterQueue: b}"), "notJudged"),
        (deployment("web", 3, on_apps("1")), "untouched"),
        (deployment("web", 3, on_apps("900m")), "judged"),
    ] {
        sandbox.write("new.yaml", documents(std::slice::from_ref(&manifest)));
        assert_eq!(class_of(&sandbox, "--change new.yaml"), class, "{manifest}");
    }
}

#[test]
fn any_edit_to_a_kind_that_owns_pods_is_not_judged_unless_the_policy_says_otherwise() {
    let mut dump = Dump::shop();
    dump.pod(("example.com/v1", "Cache", "a"), &json!({}), &pod_spec("100m", "{}"), "apps-1");
    let sandbox = dump.sandbox();
    sandbox.write("new.yaml", documents(&[object("example.com/v1", "Cache", "{tier: large}")]));
    assert_eq!(class_of(&sandbox, "--change new.yaml"), "notJudged");
    sandbox.write("policy.yaml", "irrelevantKinds: [Cache.example.com]");
    assert_eq!(class_of(&sandbox, "--change new.yaml --policy policy.yaml"), "irrelevant");
}

#[test]
fn a_deletion_is_an_edit() {
    let sandbox = Dump::shop().sandbox();
    let web = deployment("web", 3, on_apps("1"));
    let queue = object("kueue.x-k8s.io/v1beta1", "LocalQueue", "{clusterQueue: a}");
    sandbox
        .write("old.yaml", documents(&[web.clone(), queue]))
        .write("new.yaml", documents(&[web]));
    assert_eq!(class_of(&sandbox, "--previous old.yaml --change new.yaml"), "notJudged");
}

#[test]
fn edits_are_counted_by_kind_and_no_value_is_told() {
    let change = [
        object("example.com/v1", "Widget", "{colour: blue}"),
        object("example.com/v1", "Gadget", "{replicas: hunter2}"),
    ];
    let run = audit(&Dump::shop().sandbox(), &change).exits(1);
    assert_eq!(run.json()["passedOver"], json!({"Widget": 1}));
    assert!(run.stdout.contains("spec.replicas") && !run.stdout.contains("hunter2"), "{run:?}");
}
