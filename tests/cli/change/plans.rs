//! Terraform plans.

use serde_json::{Value, json};

use super::{Dump, NONE, deployment, failures, on_apps, pod_spec, yaml};
use crate::support::{Run, Sandbox};

pub(super) const EKS: &str = "aws_eks_node_group";
pub(super) const GKE: &str = "google_container_node_pool";
const AKS: &str = "azurerm_kubernetes_cluster_node_pool";

pub(super) const EKS_APPS: &str =
    "{cluster_name: prod, node_group_name: apps, labels: {role: apps}, instance_types: [four],
    scaling_config: [{desired_size: 3, min_size: 1, max_size: 6}]}";
pub(super) const EKS_DB: &str = "{cluster_name: prod, node_group_name: db, labels: {disk: ssd}, instance_types: [four],
    taint: [{key: dedicated, value: db, effect: NO_SCHEDULE}], scaling_config: [{desired_size: 1, max_size: 1}]}";
pub(super) const GKE_APPS: &str = "{cluster: prod, location: west, name: apps, node_count: 1,
    node_locations: [west-1, west-2, west-3], node_config: [{labels: {role: apps}, machine_type: four}]}";
const AKS_DB: &str = "{kubernetes_cluster_id: /subscriptions/s/resourceGroups/shop/providers/p/managedClusters/prod,
    name: db, node_count: 1, vm_size: four, node_labels: {disk: ssd}, node_taints: ['dedicated=db:NoSchedule']}";

/// A resource whose `after` is `before` with these attributes replaced.
pub(super) fn resource(kind: &str, actions: &str, before: &str, edits: &str) -> Value {
    let (mut before, mut after) = (yaml(before), yaml(before));
    after.as_object_mut().unwrap().append(yaml(edits).as_object_mut().unwrap());
    match actions {
        "create" => before = Value::Null,
        "delete" | "forget" => after = Value::Null,
        _ => {}
    }
    let actions: Vec<_> = actions.split(' ').collect();
    json!({
        "address": format!("module.m.{kind}.it"), "mode": "managed", "type": kind,
        "change": {"actions": actions, "before": before, "after": after},
    })
}

pub(super) fn audit(sandbox: &Sandbox, resources: &[Value]) -> Run {
    let plan =
        json!({"format_version": "1.2", "planned_values": {}, "resource_changes": resources});
    sandbox.write("plan.json", plan.to_string());
    sandbox.run("audit --from cluster.json --change plan.json -o json")
}

fn gke() -> Sandbox {
    Dump::on_gke().sandbox()
}

fn aks() -> Sandbox {
    Dump::on_aks().sandbox()
}

/// The workloads that cannot be placed, and the drifts that are blamed.
#[track_caller]
pub(super) fn harm(run: &Run) -> String {
    let failures = failures(run);
    let down = failures.iter().filter_map(|it| it.strip_prefix("unschedulable "));
    let mut words: Vec<_> = down.flat_map(|it| it.split(' ')).filter(|it| *it != "<-").collect();
    words.sort_by_key(|word| (word.contains(':'), *word));
    words.dedup();
    assert_eq!(words.is_empty(), failures.is_empty(), "{failures:?}");
    words.join(" ")
}

#[test]
fn the_pools_of_each_provider_are_edited() {
    let (eks, gke, aks) = (Dump::shop().sandbox(), gke(), aks());
    let taint = "taint: [{key: new, effect: NO_SCHEDULE}]";
    let spot = "node_config: [{labels: {role: apps}, machine_type: four, spot: true}]";
    for (sandbox, resource, expected) in [
        (&eks, resource(EKS, "update", EKS_DB, "labels: {disk: nvme}"), "db pool/db:label/disk"),
        (&eks, resource(EKS, "update", EKS_APPS, taint), "api web pool/apps:taint/new"),
        (&eks, resource(EKS, "update", EKS_APPS, "{tags: {role: x}, version: '1.35'}"), ""),
        (&eks, resource(EKS, "update", EKS_APPS, "scaling_config: [{desired_size: 2}]"), ""),
        (&eks, resource(EKS, "delete", EKS_DB, "{}"), "db pool/db:exists"),
        (&eks, resource(EKS, "forget", EKS_DB, "{}"), ""),
        (&eks, resource(EKS, "create delete", EKS_DB, "node_group_name: db-2"), ""),
        (&gke, resource(GKE, "update", GKE_APPS, "node_locations: [west-1, west-2]"), ""),
        (&gke, resource(GKE, "create delete", GKE_APPS, spot), ""),
        (&aks, resource(AKS, "update", AKS_DB, "node_labels: {}"), "db pool/db:label/disk"),
        (
            &aks,
            resource(AKS, "delete create", AKS_DB, "priority: Spot"),
            "db pool/db:taint/kubernetes.azure.com/scalesetpriority",
        ),
    ] {
        let run = audit(sandbox, std::slice::from_ref(&resource));
        let is_harmless = expected.is_empty();
        if is_harmless {
            assert!(
                failures(&run).iter().all(|it| !it.starts_with("un")),
                "{resource}: {}",
                run.stdout
            );
        } else {
            assert_eq!(harm(&run), expected, "{resource}");
            let advice = format!("fix in {}", resource["address"].as_str().unwrap());
            assert_eq!(run.json()["drift"][0]["remedy"], json!({"advice": advice, "commands": []}));
        }
    }
}

#[test]
fn displaced_pods_compete_for_the_nodes_that_are_left() {
    // One node holds either workload, and not both.
    let run = audit(
        &Dump::shop().sandbox(),
        &[resource(EKS, "update", EKS_APPS, "scaling_config: [{desired_size: 1}]")],
    );
    assert!(harm(&run).contains("pool/apps:size"), "{}", run.stdout);
}

#[test]
fn under_an_autoscaler_the_maximum_binds() {
    let sandbox = gke();
    let scaled = GKE_APPS
        .replace("node_count: 1,", "node_count: 1, autoscaling: [{total_max_node_count: 6}],");
    assert_eq!(harm(&audit(&sandbox, &[resource(GKE, "update", &scaled, "node_count: 0")])), "");
    let cut = audit(
        &sandbox,
        &[resource(GKE, "update", &scaled, "autoscaling: [{total_max_node_count: 1}]")],
    );
    assert!(harm(&cut).contains("pool/apps:"), "{}", cut.stdout);
}

#[test]
fn the_end_state_of_the_whole_plan_is_judged() {
    let sandbox = Dump::shop().sandbox();
    let gone = resource(EKS, "delete", EKS_DB, "{}");
    let plan = [gone.clone(), resource(EKS, "create", EKS_DB, "node_group_name: db-2")];
    assert_eq!(failures(&audit(&sandbox, &plan)), NONE);
    // Two pools cannot have one name, so the old one must be gone first.
    let gap = audit(&sandbox, &[gone.clone(), resource(EKS, "create", EKS_DB, "{}")]);
    assert_eq!(failures(&gap), ["unschedulable db <- "]);
    assert!(gap.stdout.contains("until it is made again"), "{gap:?}");
    let unlabelled = resource(EKS, "create", EKS_DB, "{node_group_name: db-2, labels: {}}");
    assert!(harm(&audit(&sandbox, &[gone, unlabelled])).starts_with("db "));
}

#[test]
fn the_pool_of_another_cluster_is_named_and_passed_over() {
    let elsewhere =
        EKS_DB.replace("prod,", "staging, arn: 'arn:aws:eks:east:1:nodegroup/staging/db/1',");
    for (sandbox, kind, pool) in [
        (gke(), GKE, GKE_APPS.replace("prod", "staging")),
        (aks(), AKS, AKS_DB.replace("prod", "staging")),
        (Dump::shop().sandbox(), EKS, elsewhere),
        (gke(), EKS, EKS_DB.replace("prod", "staging")),
    ] {
        let report = audit(&sandbox, &[resource(kind, "delete", &pool, "{}")]).exits(0).json();
        assert_eq!(report["drift"], json!([]));
        assert!(report["caveats"].to_string().contains("another cluster, staging"), "{report}");
    }
}

#[test]
fn what_a_plan_does_not_show_is_said_and_fails() {
    let sandbox = Dump::shop().sandbox();
    let mut unknown = resource(EKS, "update", EKS_DB, "labels: null");
    unknown["change"]["after_unknown"] = json!({"labels": true});
    for (resource, why) in [
        (unknown, "not known until apply"),
        (resource(EKS, "create delete", EKS_DB, "instance_types: [huge]"), "not its room"),
        (resource("helm_release", "update", "version: '1'", "version: '2'"), "helm template"),
        (
            resource("aws_launch_template", "update", "user_data: a", "user_data: b"),
            "labels and taints",
        ),
    ] {
        let run = audit(&sandbox, std::slice::from_ref(&resource));
        assert_eq!(failures(&run), ["unverified - <- "]);
        let skipped = &run.json()["notJudged"][0];
        assert_eq!(skipped["what"], resource["address"]);
        assert!(skipped["why"].as_str().unwrap().contains(why), "{skipped}");
    }
    audit(&sandbox, &[resource("aws_s3_bucket", "create", "bucket: b", "{}")]).exits(0);
}

#[test]
fn the_objects_in_a_plan_are_a_change() {
    let sandbox = Dump::shop().sandbox();
    let (old, new) =
        (deployment("web", 3, on_apps("1")), deployment("web", 3, pod_spec("9", "{}")));
    for (kind, attribute, [old, new]) in [
        ("kubernetes_manifest", "manifest", [old.clone(), new.clone()]),
        ("kubectl_manifest", "yaml_body_parsed", [old, new].map(|it| json!(it.to_string()))),
    ] {
        let [old, new] = [old, new].map(|it| json!({attribute: it}).to_string());
        let run = audit(&sandbox, &[resource(kind, "update", &old, &new)]);
        assert_eq!(harm(&run), "web Deployment/web:requests");
        assert_eq!(run.json()["findings"][0]["location"], json!({"file": "plan.json"}));
        assert!(run.stdout.contains(&format!("fix in module.m.{kind}.it")));

        let deleted = audit(&sandbox, &[resource(kind, "delete", &old, "{}")]).exits(0).json();
        assert_eq!(deleted["drift"][0]["id"], "workload/shop/Deployment/web:exists");
    }
}

#[test]
fn no_secret_of_a_plan_is_printed() {
    let sandbox = Dump::shop().sandbox();
    let mut pool = resource(EKS, "update", EKS_DB, "labels: {disk: hunter2}");
    pool["change"]["after_sensitive"] = json!({"labels": {"disk": true}});
    let selecting =
        json!({"manifest": deployment("new", 1, pod_spec("1", "nodeSelector: {a: hunter2}"))});
    let mut object = resource("kubernetes_manifest", "create", &selecting.to_string(), "{}");
    object["change"]["after_sensitive"] =
        yaml("manifest: {spec: {template: {spec: {nodeSelector: {a: true}}}}}");
    let database = resource("aws_db_instance", "update", "password: a", "password: hunter2");
    assert!(harm(&audit(&sandbox, &[pool, object, database])).starts_with("db "));

    let plan = sandbox.read("plan.json");
    sandbox.write("cut.json", &plan[..plan.rfind("hunter2").unwrap() + 8]);
    for (arguments, code) in [
        ("audit -v --change plan.json", 1),
        ("audit -o json --change plan.json", 1),
        ("explain -v deploy/db --node db-1 --change plan.json", 1),
        ("simulate -v --change plan.json", 1),
        ("audit --change cut.json", 2),
    ] {
        let run = sandbox.run(&format!("{arguments} --from cluster.json")).exits(code);
        assert!(!format!("{run:?}").contains("hunter2"), "{run:?}");
    }
}

/// Audits one resource with these marks, and holds every report to leaving `hunter2` out.
#[track_caller]
fn audit_marked(sandbox: &Sandbox, mut resource: Value, marks: &str) -> Run {
    resource["change"]["after_sensitive"] = yaml(marks);
    let run = audit(sandbox, &[resource]);
    for command in ["audit -v", "audit -o json", "explain -v deploy/db --node db-1", "simulate -v"]
    {
        let run = sandbox.run(&format!("{command} --from cluster.json --change plan.json"));
        assert!(!format!("{run:?}").contains("hunter2"), "{run:?}");
    }
    run
}

#[test]
fn sensitive_labels_and_taints_are_judged_with_their_keys_hidden_too() {
    let sandbox = Dump::shop().sandbox();
    let harm_of =
        |edits, marks| harm(&audit_marked(&sandbox, resource(EKS, "update", EKS_DB, edits), marks));
    assert_eq!(harm_of("labels: {disk: ssd, hunter2: hunter2}", "labels: true"), "");
    assert!(harm_of("labels: {hunter2: ssd}", "labels: true").starts_with("db "));
    let tainted = "taint: [{key: hunter2, value: hunter2, effect: NO_SCHEDULE}]";
    for marks in ["taint: true", "taint: [true]", "taint: [{key: true, value: true}]"] {
        assert!(harm_of(tainted, marks).starts_with("db "), "{marks}");
    }
    let sku = resource(AKS, "update", AKS_DB, "os_sku: hunter2");
    audit_marked(&aks(), sku, "os_sku: true");
}

#[test]
fn a_manifest_is_not_judged_only_if_a_mask_hides_what_is_read() {
    let sandbox = Dump::shop().sandbox();
    let is_judged = |manifest: Value, marks: &str| {
        let values = json!({"manifest": manifest}).to_string();
        let object = resource("kubernetes_manifest", "create", &values, "{}");
        let run = audit_marked(&sandbox, object, &format!("manifest: {marks}"));
        !run.stdout.contains("part of its manifest is sensitive")
    };
    let namespace = |key: &str| {
        let metadata = json!({"name": "shop", "annotations": {key: "tenant=hunter2"}});
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    };
    let marks = "{metadata: {annotations: true}}";
    assert!(is_judged(namespace("example.com/owner"), marks));
    assert!(!is_judged(namespace("scheduler.alpha.kubernetes.io/node-selector"), marks));

    let mut new = deployment("new", 1, pod_spec("1", "{}"));
    new["spec"]["template"]["spec"]["containers"][0]["image"] = json!("hunter2");
    assert!(is_judged(new, "{spec: {template: {spec: {containers: [{image: true}]}}}}"));

    let config = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n\
        profiles: [{schedulerName: hunter2}]";
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "scheduler"},
        "data": {"config.yaml": config}});
    assert!(!is_judged(map, "{data: true}"));
}

#[test]
fn what_is_nearly_a_plan_gets_the_right_command() {
    let sandbox = Dump::shop().sandbox();
    for content in [
        "PK\u{3}\u{4}\u{14}\0\u{8}\0tfplan",
        r#"{"@level":"info","@message":"Terraform 1.9.0","type":"version"}"#,
        r#"{"format_version":"1.0","terraform_version":"1.9.0","values":{}}"#,
        r#"{"version":4,"terraform_version":"1.9.0","resources":[]}"#,
    ] {
        sandbox.write("plan.out", content);
        sandbox
            .run("audit --from cluster.json --change plan.out")
            .refuses(&["plan.out", "terraform show -json"]);
    }
    audit(&sandbox, &[]).exits(0);
    sandbox
        .run("snapshot --from cluster.json --from plan.json")
        .refuses(&["plan.json", "--change"]);
}

#[test]
fn a_dropped_zone_is_the_cause_and_its_pods_are_evicted() {
    let mut dump = Dump::shop_with("cloud.google.com/gke-nodepool", |pool, zone| {
        format!("gke-prod-{pool}-abc{zone}-xyz")
    });
    let pinned = pod_spec("100m", "nodeSelector: {topology.kubernetes.io/zone: west-3}");
    dump.app("pinned", pinned, &["gke-prod-apps-abc3-xyz".to_owned()]);
    let fewer = resource(GKE, "update", GKE_APPS, "node_locations: [west-1, west-2]");
    let run = audit(&dump.sandbox(), &[fewer]);
    assert_eq!(harm(&run), "pinned pool/apps:zones");
    assert!(!run.stdout.contains("until it restarts"), "{}", run.stdout);
}

#[test]
fn an_unseen_machine_type_fails_only_where_a_workload_may_be_the_worse_for_it() {
    for (old, new, code) in [
        ("m6i.xlarge", "m6i.2xlarge", 0),
        ("m6i.xlarge", "m6i.large", 1),
        ("m6i.xlarge", "c6i.2xlarge", 1),
        ("e2-standard-4", "e2-standard-16", 0),
        ("e2-standard-4", "e2-highcpu-8", 1),
        ("Standard_D4ds_v5", "Standard_D16ds_v5", 0),
        ("Standard_D4ds_v5", "Standard_D8ls_v5", 1),
    ] {
        let sandbox = Dump::shop().sandbox();
        sandbox.write("cluster.json", sandbox.read("cluster.json").replace("four", old));
        let edit = format!("instance_types: [{new}]");
        let run =
            audit(&sandbox, &[resource(EKS, "create delete", &EKS_DB.replace("four", old), &edit)]);
        assert!(run.exits(code).stdout.contains("not its room"), "{old} to {new}");
    }

    let sandbox = Dump::shop().sandbox();
    let added =
        || resource(EKS, "create", EKS_DB, "{node_group_name: new, instance_types: [huge]}");
    assert_eq!(failures(&audit(&sandbox, &[added()])), NONE);
    let mut removed = resource(EKS, "delete", EKS_DB, "{}");
    removed["address"] = json!("aws_eks_node_group.old");
    assert_eq!(failures(&audit(&sandbox, &[added(), removed])), ["unverified - <- "]);
}

#[test]
fn an_added_pool_of_unseen_machines_fails_once_pods_may_be_sent_there() {
    let sandbox = Dump::shop().sandbox();
    let added = resource(EKS, "create", EKS_APPS, "{node_group_name: new, instance_types: [tiny]}");
    audit(&sandbox, &[added]).exits(0);
    sandbox.write(
        "class.yaml",
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: new}, value: 1}",
    );
    for (command, more) in [
        ("simulate", "--drain pool/apps"),
        ("simulate", "--scale shop/Deployment/web=12"),
        ("audit", "--change class.yaml"),
    ] {
        let run = sandbox.run(&format!("{command} --from cluster.json --change plan.json {more}"));
        assert!(!run.stdout.contains("no workload needs it"), "{more}: {run:?}");
        assert!(run.exits(1).stdout.contains("not its room"), "{more}");
    }
}

#[test]
fn a_smaller_pool_that_still_holds_its_pods_passes() {
    let smaller = "scaling_config: [{desired_size: 2, min_size: 1, max_size: 2}]";
    let run = audit(&Dump::shop().sandbox(), &[resource(EKS, "update", EKS_APPS, smaller)]);
    assert_eq!(failures(&run), NONE);
}

#[test]
fn a_zone_that_an_autoscaled_pool_drops_is_still_drift() {
    let bounds = "autoscaling: [{min_node_count: 1, max_node_count: 3}], node_count";
    let pool = GKE_APPS.replace("node_count", bounds);
    let run = audit(&gke(), &[resource(GKE, "update", &pool, "node_locations: [west-1, west-2]")]);
    assert!(failures(&run).contains(&"narrowed web <- pool/apps:zones".to_owned()), "{run:?}");
}
