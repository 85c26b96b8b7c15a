//! Pod Security, ServiceAccounts, the toleration whitelist, and quotas on claims.

use serde_json::{Value, json};

use super::{Dump, QUIET};
use crate::support::Sandbox;

const ENFORCE: &str = "metadata/labels/pod-security.kubernetes.io~enforce";
const VERSION: &str = "metadata/labels/pod-security.kubernetes.io~enforce-version";
const WHITELIST: &str = "metadata/annotations/scheduler.alpha.kubernetes.io~tolerationsWhitelist";

/// It met the restricted level until 1.21, since it drops no capabilities.
fn dated() -> Dump {
    let pod = json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    let container = json!({"name": "app", "securityContext": {"allowPrivilegeEscalation": false}});
    Dump::new().running("web", 2, json!({"securityContext": pod, "containers": [container]}))
}

fn account(name: &str) -> Value {
    json!({"kind": "ServiceAccount", "metadata": {"name": name}})
}

#[test]
fn a_level_refuses_by_the_checks_of_its_version() {
    let pinned = dated().set("Namespace", ENFORCE, json!("restricted")).set(
        "Namespace",
        VERSION,
        json!("v1.21"),
    );
    assert_eq!(dated().audit(&pinned), QUIET);
    assert_eq!(
        pinned.audit(&pinned.clone().set("Namespace", VERSION, json!("latest"))),
        ["unschedulable web <- namespace/shop:label/pod-security.kubernetes.io/enforce-version: \
          new pods are refused: namespace shop enforces Pod Security restricted:latest, \
          and the pod has no capabilities.drop: [ALL]"]
    );
    let warned = "metadata/labels/pod-security.kubernetes.io~warn";
    assert_eq!(dated().audit(&dated().set("Namespace", warned, json!("restricted"))), QUIET);
}

#[test]
fn a_security_context_is_drift_only_where_it_is_refused() {
    let path = "spec/template/spec/containers/0/securityContext/capabilities";
    let privileged =
        |cluster: &Dump| cluster.clone().set("Deployment", path, json!({"add": ["NET_ADMIN"]}));
    let sandbox = Sandbox::new();
    sandbox.write("a.json", dated().text()).write("b.json", privileged(&dated()).text());
    sandbox.run("diff --baseline a.json --from b.json").exits(0);

    let enforced = dated().set("Namespace", ENFORCE, json!("baseline"));
    assert_eq!(
        enforced.audit(&privileged(&enforced)),
        [
            "unschedulable web <- workload/shop/Deployment/web:securityContext: new pods are refused: \
          namespace shop enforces Pod Security baseline:latest, and the pod has the capability NET_ADMIN"
        ]
    );
}

#[test]
fn explain_names_the_stage_and_what_would_satisfy_it() {
    let cluster = Dump::new().running("web", 2, json!({"hostPID": true})).set(
        "Namespace",
        ENFORCE,
        json!("baseline"),
    );
    let answer = &cluster.ask("explain shop/Deployment/web").json()["items"][0];
    assert_eq!(answer["refusedBy"], "PodSecurity");
    assert!(answer["remedy"].as_str().unwrap().contains("pod-security.kubernetes.io/enforce"));
}

#[test]
fn a_new_pod_that_breaks_the_level_shows_an_exemption() {
    let running = |name: &str, start: &str| {
        (Dump::new().running(name, 2, json!({"hostPID": true})))
            .set("Namespace", ENFORCE, json!("baseline"))
            .set("Pod", "status/startTime", json!(start))
    };
    let sandbox = Sandbox::new();
    sandbox.write("a.json", running("old", "2026-01-01T00:00:00Z").text());
    sandbox.write("b.json", running("new", "2026-02-01T00:00:00Z").text());
    let run = sandbox.run("audit --baseline a.json --from b.json -o json").exits(0);
    assert!(run.stdout.contains("pod-security-exemption"), "{run:#?}");
}

#[test]
fn only_an_account_that_pods_name_is_missed() {
    let web = Dump::new().running("web", 2, json!({"serviceAccountName": "web"}));
    let before = web.with(account("default")).with(account("web")).with(account("idle"));
    assert_eq!(
        before.audit(&before.clone().without("ServiceAccount", "web")),
        ["unschedulable web <- serviceaccount/shop/web:exists: new pods are refused: \
          ServiceAccount shop/web does not exist"]
    );
    let sandbox = Sandbox::new();
    sandbox
        .write("a.json", before.text())
        .write("b.json", before.without("ServiceAccount", "idle").text());
    sandbox.run("diff --baseline a.json --from b.json").exits(0);
}

#[test]
fn a_change_that_deletes_an_account_fails_though_the_dump_lists_none() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "dump.json",
        Dump::new().running("web", 2, json!({"serviceAccountName": "web"})).text(),
    );
    let manifest = |name: &str| {
        format!(
            "{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: {name}, namespace: shop}}}}"
        )
    };
    sandbox.write("old.yaml", manifest("web")).write("new.yaml", manifest("other"));
    sandbox.run("audit --from dump.json --change new.yaml").exits(0);
    let run = sandbox.run("audit --from dump.json --change new.yaml --previous old.yaml").exits(1);
    assert!(run.stdout.contains("shop/web"), "{run:#?}");
}

#[test]
fn the_whitelist_holds_where_pods_show_its_plugin() {
    let exists = |key: &str| json!({"key": key, "operator": "Exists"});
    let added = ["not-ready", "unreachable", "memory-pressure"]
        .map(|it| exists(&format!("node.kubernetes.io/{it}")));
    let restricted = |cluster: &Dump| {
        cluster.clone().set("Namespace", WHITELIST, json!(json!(added).to_string()))
    };
    let off = Dump::new().running("web", 2, json!({"tolerations": [exists("edge")]}));
    assert_eq!(off.audit(&restricted(&off)), QUIET);

    let mark = json!({"key": "node.kubernetes.io/memory-pressure", "operator": "Exists", "effect": "NoSchedule"});
    let on = off.set("Pod", "spec/tolerations", json!([exists("edge"), mark]));
    let findings = on.audit(&restricted(&on));
    assert!(
        findings[0].starts_with("unschedulable web <- namespace/shop:tolerationsWhitelist"),
        "{findings:?}"
    );
}

/// Two replicas, of which the first has its claim of 10Gi.
fn stateful(hard: Value) -> Dump {
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "10Gi"}}});
    let labels = json!({"app": "db"});
    let spec = json!({"replicas": 2, "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "db"}]}},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}]});
    Dump::new()
        .with(json!({"kind": "StatefulSet", "metadata": {"name": "db"}, "spec": spec}))
        .with(json!({"kind": "PersistentVolumeClaim", "metadata": {"name": "data-db-0"}, "spec": claim}))
        .with(json!({"kind": "ResourceQuota", "metadata": {"name": "disks"}, "spec": {"hard": hard}}))
}

#[test]
fn a_quota_on_claims_stops_only_the_replicas_that_need_new_ones() {
    let placed = |hard: Value| {
        stateful(hard).ask("explain shop/StatefulSet/db").json()["items"][0]["placed"].clone()
    };
    assert_eq!(placed(json!({"requests.storage": "20Gi"})), 2);
    assert_eq!(placed(json!({"requests.storage": "5Gi"})), 1);
    assert_eq!(placed(json!({"persistentvolumeclaims": "1"})), 1);
    assert_eq!(placed(json!({"other.storageclass.storage.k8s.io/persistentvolumeclaims": "0"})), 2);
}

#[test]
fn a_new_claim_gets_the_newest_default_class_and_must_be_in_reach() {
    let class = |name: &str, year: u32, tier: &str| {
        json!({"kind": "StorageClass", "provisioner": "disks.example.com",
            "metadata": {"name": name, "creationTimestamp": format!("{year}-01-01T00:00:00Z"),
                "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
            "allowedTopologies": [{"matchLabelExpressions": [{"key": "tier", "values": [tier]}]}]})
    };
    let placed = |near: u32, far: u32| {
        let cluster = stateful(json!({})).without("PersistentVolumeClaim", "data-db-0");
        let cluster = cluster.with(class("near", near, "gold")).with(class("far", far, "lead"));
        cluster.ask("explain shop/StatefulSet/db").json()["items"][0]["placed"].clone()
    };
    assert_eq!(placed(2026, 2020), 2);
    assert_eq!(placed(2020, 2026), 0);
}
