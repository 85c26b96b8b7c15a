//! Manifests are applied as kubectl, Helm, Flux and Argo CD apply them.

use serde_json::{Value, json};

use super::{Dump, NONE, audit, deployment, documents, failures, on_apps, pod_spec, yaml};
use crate::support::{Run, Sandbox};

const WEB_IS_STUCK: &str = "unschedulable web <- Deployment/web:nodeSelector";

fn job(name: &str, cpu: &str) -> Value {
    json!({
        "apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name, "namespace": "shop"},
        "spec": {"template": {"spec": pod_spec(cpu, "{restartPolicy: Never}")}},
    })
}

fn annotated(mut object: Value, annotation: &str) -> Value {
    object["metadata"]["annotations"] = yaml(annotation);
    object
}

fn with_previous(sandbox: &Sandbox, previous: &[Value], change: &[Value]) -> Run {
    sandbox.write("old.yaml", documents(previous)).write("new.yaml", documents(change));
    sandbox.run("audit --from cluster.json --previous old.yaml --change new.yaml -o json")
}

fn web_selecting(selector: &str) -> Value {
    deployment("web", 3, pod_spec("1", &format!("{{nodeSelector: {selector}}}")))
}

/// The shop, with this in the metadata of its Deployment `web`, which selects `role=apps`.
fn shop_where_web_has(key: &str, value: Value) -> Sandbox {
    let mut dump = Dump::shop();
    let web = dump.0.iter_mut().find(|object| object["metadata"]["name"] == "web").unwrap();
    web["metadata"][key] = value;
    dump.sandbox()
}

fn is_stuck(run: &Run) -> bool {
    failures(run).iter().any(|failure| failure.starts_with(WEB_IS_STUCK))
}

/// It fits on the database's node, unless it also still selects `role=apps`.
fn web_beside_the_database() -> Value {
    let fields = "{nodeSelector: {disk: ssd}, tolerations: [{operator: Exists}]}";
    deployment("web", 3, pod_spec("100m", fields))
}

#[test]
fn a_field_stays_unless_the_last_applied_manifest_had_it() {
    for (applied, stays) in [("{}", true), ("{role: apps}", false)] {
        let key = "kubectl.kubernetes.io/last-applied-configuration";
        let annotations = json!({key: web_selecting(applied).to_string()});
        let run =
            audit(&shop_where_web_has("annotations", annotations), &[web_beside_the_database()]);
        assert_eq!(is_stuck(&run), stays, "{applied}: {:?}", failures(&run));
    }
}

#[test]
fn a_field_stays_unless_the_previous_manifest_had_it() {
    for (previous, stays) in [("{}", true), ("{role: apps}", false)] {
        let sandbox = Dump::shop().sandbox();
        let run = with_previous(&sandbox, &[web_selecting(previous)], &[web_beside_the_database()]);
        assert_eq!(is_stuck(&run), stays, "{previous}: {:?}", failures(&run));
    }
}

#[test]
fn a_field_stays_if_its_manager_applies_no_manifests() {
    let entry = |manager: &str, operation: &str, field: &str| {
        let fields = json!({"f:spec": {"f:template": {"f:spec": {field: {}}}}});
        json!({"manager": manager, "operation": operation, "fieldsV1": fields})
    };
    for (applier, operation, other, stays) in [
        ("helm", "Update", "kubectl-patch", true),
        ("argocd-controller", "Apply", "rancher", true),
        ("kustomize-controller", "Apply", "kubectl-patch", false),
        ("helm", "Update", "helm", false),
    ] {
        let entries = json!([
            entry(applier, operation, "f:containers"),
            entry(other, "Update", "f:nodeSelector")
        ]);
        let sandbox = shop_where_web_has("managedFields", entries);
        let report = audit(&sandbox, &[deployment("web", 3, pod_spec("1", "{}"))]).json();
        assert_eq!(
            report["drift"] == json!([]),
            stays,
            "{applier} and {other}: {}",
            report["drift"]
        );
    }
}

#[test]
fn only_the_hooks_of_an_install_or_a_sync_are_applied() {
    let sandbox = Dump::shop().sandbox();
    for (annotation, runs) in [
        ("{helm.sh/hook: test}", false),
        ("{helm.sh/hook: 'pre-delete,post-rollback'}", false),
        ("{argocd.argoproj.io/hook: Skip}", false),
        ("{config.kubernetes.io/local-config: 'true'}", false),
        ("{helm.sh/hook: 'test, pre-upgrade'}", true),
        ("{argocd.argoproj.io/hook: PostSync}", true),
        ("{}", true),
    ] {
        let run = audit(&sandbox, &[annotated(job("check", "64"), annotation)]);
        assert_eq!(!failures(&run).is_empty(), runs, "{annotation}");
    }
}

#[test]
fn an_object_that_is_marked_to_be_kept_outlives_its_manifest() {
    let class = yaml(
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: gold}, value: 9}",
    );
    let spec = pod_spec("100m", "{priorityClassName: gold}");
    let mut dump = Dump::shop();
    dump.add(class.clone());
    dump.app("till", spec.clone(), &["apps-1".to_owned()]);
    let (sandbox, till) = (dump.sandbox(), [deployment("till", 1, spec)]);
    for (annotation, is_kept) in [
        ("{helm.sh/resource-policy: keep}", true),
        ("{argocd.argoproj.io/sync-options: 'Validate=false,Prune=false'}", true),
        ("{kustomize.toolkit.fluxcd.io/prune: disabled}", true),
        ("{argocd.argoproj.io/sync-options: Validate=false}", false),
    ] {
        let previous = [annotated(class.clone(), annotation), till[0].clone()];
        let run = with_previous(&sandbox, &previous, &till);
        assert_eq!(failures(&run).is_empty(), is_kept, "{annotation}");
    }
}

#[test]
fn a_finished_job_runs_again_only_as_a_hook() {
    let mut dump = Dump::shop();
    dump.add(job("seed", "64"))["status"] =
        yaml("{succeeded: 1, conditions: [{type: Complete, status: 'True'}]}");
    let sandbox = dump.sandbox();
    assert_eq!(failures(&audit(&sandbox, &[job("seed", "64")])), NONE);
    let hook = annotated(job("seed", "64"), "{helm.sh/hook: post-upgrade}");
    assert!(failures(&audit(&sandbox, &[hook]))[0].contains(" seed <- "));
}

#[test]
fn each_generated_name_is_an_object_of_its_own() {
    let generated = |cpu| {
        let mut job = job("", cpu);
        job["metadata"] = yaml("{generateName: import-, namespace: shop}");
        job
    };
    let sandbox = Dump::shop().sandbox();
    assert!(
        failures(&audit(&sandbox, &[generated("64"), generated("1")]))[0].contains(" import <- ")
    );
    assert!(
        failures(&audit(&sandbox, &[generated("1"), generated("64")]))[0].contains(" import-2 <- ")
    );
}

#[test]
fn what_the_api_server_would_refuse_fails() {
    let mut dump = Dump::shop();
    dump.add(job("seed", "100m"));
    let sandbox = dump.sandbox();
    let mut relabelled = deployment("web", 3, on_apps("1"));
    relabelled["spec"]["template"]["metadata"]["labels"]["tier"] = json!("front");
    let mut reselected = relabelled.clone();
    reselected["spec"]["selector"]["matchLabels"]["tier"] = json!("front");
    let mut mismatched = deployment("new", 1, on_apps("100m"));
    mismatched["spec"]["selector"]["matchLabels"]["app"] = json!("other");
    let forced = "{kustomize.toolkit.fluxcd.io/force: enabled}";
    for (manifest, refusal) in [
        (reselected.clone(), Some("spec.selector is immutable")),
        (job("seed", "200m"), Some("spec.template is immutable")),
        (mismatched, Some("selector does not match")),
        (relabelled, None),
        (annotated(reselected, forced), None),
    ] {
        let report = audit(&sandbox, &[manifest]).exits(refusal.is_some().into()).json();
        let why = report["notJudged"][0]["why"].as_str();
        assert!(refusal.is_none_or(|words| why.unwrap().contains(words)), "{why:?}");
    }
}

#[test]
fn a_misspelt_field_is_in_the_report() {
    let misspelt = deployment("new", 1, pod_spec("100m", "{nodeSelecter: {disk: tape}}"));
    let mut rollout = misspelt.clone();
    (rollout["apiVersion"], rollout["kind"]) = (json!("argoproj.io/v1alpha1"), json!("Rollout"));
    for manifest in [misspelt, rollout] {
        let caveats = audit(&Dump::shop().sandbox(), &[manifest]).json()["caveats"].to_string();
        assert!(caveats.contains("`nodeSelecter` is ignored; did you mean"), "{caveats}");
    }
}
