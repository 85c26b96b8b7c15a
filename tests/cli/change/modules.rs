//! Plans as the popular modules make them: launch templates, clusters, disks and what else a state holds. And eksctl's files.

use serde_json::{Value, json};

use super::plans::{EKS, EKS_APPS, EKS_DB, GKE, GKE_APPS, audit, harm, resource};
use super::{Dump, deployment, failures, pod_spec, yaml};
use crate::support::{Run, Sandbox};

const TEMPLATE: &str = "aws_launch_template";
const GKE_CLUSTER: &str = "google_container_cluster";
const GKE_PROD: &str = "{name: prod, location: west, node_locations: [west-1, west-2, west-3]}";

/// `pass`, `not judged`, or the workloads that are harmed.
#[track_caller]
fn verdict(run: &Run) -> String {
    let failures = failures(run);
    let harmed =
        failures.iter().filter_map(|it| it.strip_prefix("unschedulable ")?.split(' ').next());
    let harmed = harmed.collect::<Vec<_>>().join(" ");
    if run.json()["notJudged"] != json!([]) {
        "not judged".to_owned()
    } else if failures.is_empty() {
        "pass".to_owned()
    } else {
        harmed
    }
}

/// A shop whose database node offers this, and runs `job`, which needs that.
fn with_a_job(mut dump: Dump, resource: &str, offered: &str, needed: &str) -> Sandbox {
    let node = dump.0.iter_mut().find(|it| it["metadata"]["labels"]["disk"] == "ssd").unwrap();
    node["status"]["allocatable"][resource] = json!(offered);
    let name = node["metadata"]["name"].as_str().unwrap().to_owned();
    let mut spec =
        pod_spec("100m", "{nodeSelector: {disk: ssd}, tolerations: [{operator: Exists}]}");
    spec["containers"][0]["resources"]["limits"] = json!({resource: needed});
    dump.app("job", spec, &[name]);
    dump.sandbox()
}

fn unknown(mut resource: Value, marks: &str) -> Value {
    resource["change"]["after_unknown"] = yaml(marks);
    resource
}

fn at(mut resource: Value, address: &str) -> Value {
    resource["address"] = json!(address);
    resource
}

#[test]
fn a_launch_template_is_judged_with_the_group_that_uses_it() {
    let sandbox = with_a_job(Dump::shop(), "ephemeral-storage", "90Gi", "60Gi");
    let template = "{id: lt-1, latest_version: 1, image_id: ami-1, block_device_mappings: [{ebs: [{volume_size: 100}]}]}";
    let group = EKS_DB.replace("prod,", "prod, launch_template: [{id: lt-1, version: '1'}],");
    for (edit, expected) in [
        ("image_id: ami-2", "pass"),
        ("metadata_options: [{http_tokens: required}]", "pass"),
        ("block_device_mappings: [{ebs: [{volume_size: 200}]}]", "pass"),
        ("block_device_mappings: [{ebs: [{volume_size: 50}]}]", "job"),
        ("block_device_mappings: []", "job"),
        ("user_data: abc", "not judged"),
    ] {
        let plan = [
            unknown(resource(TEMPLATE, "update", template, edit), "latest_version: true"),
            unknown(resource(EKS, "update", &group, "{}"), "launch_template: [{version: true}]"),
        ];
        assert_eq!(verdict(&audit(&sandbox, &plan)), expected, "{edit}");
    }
    let elsewhere = resource(EKS, "update", &group, "launch_template: [{id: lt-1, version: '7'}]");
    assert_eq!(verdict(&audit(&sandbox, &[elsewhere])), "not judged");
}

#[test]
fn machines_are_irrelevant_only_if_no_node_can_be_one_of_them() {
    let sandbox = Dump::shop().sandbox();
    let kept = |pool, address| at(resource(EKS, "no-op", pool, "{}"), address);
    let relay = || resource("aws_autoscaling_group", "update", "max_size: 2", "max_size: 1");
    let whole = [kept(EKS_APPS, "apps"), kept(EKS_DB, "db"), relay()];
    assert_eq!(verdict(&audit(&sandbox, &whole)), "pass");
    assert_eq!(verdict(&audit(&sandbox, &whole[1..])), "not judged");

    let bastion = [resource("aws_instance", "delete", "instance_type: four", "{}")];
    assert_eq!(verdict(&audit(&sandbox, &bastion)), "pass");
    let by_hand = Dump::shop_with("example.com/pool", |pool, zone| format!("{pool}-{zone}"));
    assert_eq!(verdict(&audit(&by_hand.sandbox(), &bastion)), "not judged");
}

#[test]
fn each_other_resource_has_its_class() {
    let sandbox = Dump::shop().sandbox();
    let pools = "type: Microsoft.ContainerService/managedClusters/agentPools@2025-01-01";
    let addon = "{cluster_name: prod, addon_name: coredns, addon_version: v1}";
    for (kind, actions, before, edit, class) in [
        ("aws_iam_role", "update", "name: a", "name: b", "irrelevant"),
        ("helm_release", "update", "timeout: 300", "timeout: 900", "irrelevant"),
        ("helm_release", "update", "values: [a]", "values: [b]", "notJudged"),
        (
            "kubernetes_deployment_v1",
            "update",
            "spec: [{replicas: 1}]",
            "spec: [{replicas: 2}]",
            "notJudged",
        ),
        ("aws_eks_addon", "update", addon, "addon_version: v2", "irrelevant"),
        ("aws_eks_addon", "update", addon, "configuration_values: '{}'", "notJudged"),
        ("aws_eks_cluster", "update", "name: prod", "version: '1.35'", "irrelevant"),
        (
            "aws_eks_cluster",
            "update",
            "name: prod",
            "compute_config: [{enabled: true}]",
            "notJudged",
        ),
        ("aws_eks_cluster", "delete", "name: prod", "{}", "notJudged"),
        ("aws_eks_cluster", "delete", "{name: prod, region: east}", "{}", "irrelevant"),
        ("digitalocean_kubernetes_node_pool", "delete", "name: db", "{}", "notJudged"),
        ("azapi_resource", "delete", pools, "{}", "notJudged"),
        (
            "azapi_resource",
            "delete",
            "type: Microsoft.KeyVault/vaults@2025-01-01",
            "{}",
            "irrelevant",
        ),
        (
            "example_fleet",
            "update",
            r#"body: '{"size": 1}'"#,
            r#"body: '{"size": 2}'"#,
            "notJudged",
        ),
        ("example_fleet", "update", "{size: 1, owner: a}", "owner: b", "passedOver"),
    ] {
        let run = audit(&sandbox, &[resource(kind, actions, before, edit)]);
        let report = run.exits((class == "notJudged").into()).json();
        assert!(report[class].to_string().contains(kind), "{kind} {actions} {edit}: {report:#}");
    }
    let values = resource("helm_release", "update", "values: [a]", "values: [b]");
    audit(&sandbox, &[values]).exits(1);
    sandbox.write("policy.yaml", "irrelevantKinds: [helm_release]");
    sandbox.run("audit --from cluster.json --change plan.json --policy policy.yaml").exits(0);
}

#[test]
fn a_string_that_holds_a_manifest_is_read_as_one() {
    let huge = json!({"manifest": deployment("new", 1, pod_spec("64", "{}")).to_string()});
    let plan = [resource("kustomization_resource", "create", &huge.to_string(), "{}")];
    assert_eq!(verdict(&audit(&Dump::shop().sandbox(), &plan)), "new");
}

#[test]
fn ephemeral_and_deposed_resources_and_new_clusters_are_told_apart() {
    let sandbox = Dump::shop().sandbox();
    let mut password = resource("random_password", "open", "{}", "{}");
    password["mode"] = json!("ephemeral");
    assert_eq!(verdict(&audit(&sandbox, &[password])), "pass");

    for (pool, expected) in
        [(EKS_DB.to_owned(), "db"), (EKS_DB.replace("name: db", "name: gone"), "pass")]
    {
        let mut leftover = at(resource(EKS, "delete", &pool, "{}"), "old");
        leftover["deposed"] = json!("0a1b2c3d");
        let plan = [leftover, resource(EKS, "no-op", EKS_APPS, "{}")];
        assert_eq!(verdict(&audit(&sandbox, &plan)), expected);
    }

    let plan = [
        resource("aws_eks_cluster", "create", "name: trial", "{}"),
        resource(EKS, "create", EKS_DB, "{cluster_name: trial, node_group_name: first}"),
    ];
    assert_eq!(audit(&sandbox, &plan).exits(0).json()["drift"], json!([]));
}

#[test]
fn a_gke_cluster_moves_and_removes_its_pools() {
    let mut dump = Dump::on_gke();
    let pinned = pod_spec("100m", "nodeSelector: {topology.kubernetes.io/zone: west-3}");
    dump.app("pinned", pinned, &["gke-prod-apps-abc3-xyz".to_owned()]);
    let fewer = resource(GKE_CLUSTER, "update", GKE_PROD, "node_locations: [west-1, west-2]");
    let run = audit(&dump.sandbox(), &[fewer, resource(GKE, "no-op", GKE_APPS, "{}")]);
    assert_eq!(harm(&run), "pinned pool/apps:zones");
    assert!(run.stdout.contains("fix in module.m.google_container_cluster.it"), "{run:?}");

    let sandbox = Dump::on_gke().sandbox();
    sandbox.write(
        "cluster.json",
        sandbox.read("cluster.json").replace("nodepool\":\"db", "nodepool\":\"default-pool"),
    );
    let removed = resource(GKE_CLUSTER, "update", GKE_PROD, "remove_default_node_pool: true");
    assert_eq!(verdict(&audit(&sandbox, &[removed])), "db");
}

#[test]
fn disks_and_accelerators_decide_what_a_node_offers() {
    let gke_db = |config: &str| format!("node_config: [{{machine_type: four, {config}}}]");
    let shared =
        "guest_accelerator: [{count: 1, gpu_sharing_config: [{max_shared_clients_per_gpu: 4}]}]";
    let local = "disk_size_gb: 100, ephemeral_storage_local_ssd_config: [{local_ssd_count: 1}]";
    for (name, offered, needed, before, after, expected) in [
        ("ephemeral-storage", "44Gi", "30Gi", "disk_size_gb: 100", "disk_size_gb: 50", "job"),
        ("ephemeral-storage", "44Gi", "30Gi", "disk_size_gb: 100", "disk_size_gb: 80", "pass"),
        ("ephemeral-storage", "280Gi", "99Gi", local, "disk_size_gb: 100", "job"),
        ("nvidia.com/gpu", "4", "2", shared, "guest_accelerator: [{count: 1}]", "job"),
    ] {
        let sandbox = with_a_job(Dump::on_gke(), name, offered, needed);
        let pool = format!("{{cluster: prod, name: db, node_count: 1, {}}}", gke_db(before));
        let run = audit(&sandbox, &[resource(GKE, "update", &pool, &gke_db(after))]);
        assert_eq!(verdict(&run), expected, "{after}");
    }
    let sandbox = with_a_job(Dump::shop(), "nvidia.com/gpu", "1", "1");
    let group = EKS_DB.replace("prod,", "prod, ami_type: AL2023_x86_64_NVIDIA,");
    for (image, expected) in
        [("BOTTLEROCKET_x86_64_NVIDIA", "pass"), ("AL2023_x86_64_STANDARD", "job")]
    {
        let plan = [resource(EKS, "create delete", &group, &format!("ami_type: {image}"))];
        assert_eq!(verdict(&audit(&sandbox, &plan)), expected, "{image}");
    }
}

#[test]
fn on_demand_launches_the_first_type_and_spot_the_smallest() {
    let sandbox = Dump::shop().sandbox();
    let listed =
        |name, cpu| format!("{{name: {name}, capacity: {{cpu: {cpu}, memory: 16Gi, pods: 110}}}}");
    sandbox.write(
        "types.yaml",
        format!("instanceTypes: [{}, {}]", listed("half", "500m"), listed("eight", "8")),
    );
    for (capacity, types, expected) in [
        ("ON_DEMAND", "[four, half]", "pass"),
        ("ON_DEMAND", "[half, four]", "db"),
        ("ON_DEMAND", "[eight]", "pass"),
        ("ON_DEMAND", "[unlisted, four]", "not judged"),
        ("SPOT", "[four, half]", "db"),
        ("SPOT", "[eight, four]", "pass"),
    ] {
        let group = EKS_DB.replace("prod,", &format!("prod, capacity_type: {capacity},"));
        audit(
            &sandbox,
            &[resource(EKS, "create delete", &group, &format!("instance_types: {types}"))],
        );
        let run = sandbox.run(
            "audit --from cluster.json --change plan.json --instance-types types.yaml -o json",
        );
        assert_eq!(verdict(&run), expected, "{capacity} {types}");
    }
}

#[test]
fn a_cluster_config_is_judged_like_a_plan() {
    let mut dump = Dump::shop();
    for node in dump.0.iter_mut().filter(|it| it["kind"] == "Node") {
        node["metadata"]["labels"]["alpha.eksctl.io/cluster-name"] = json!("prod");
    }
    let sandbox = dump.sandbox();
    let config = |cluster: &str, db: &str| {
        format!(
            "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {{name: {cluster}, region: west}}\n\
             managedNodeGroups:\n- {{name: db, instanceType: four, desiredCapacity: 1, \
             taints: {{dedicated: 'db:NoSchedule'}}, {db}}}\n"
        )
    };
    for (cluster, db, with_previous, without) in [
        ("prod", "labels: {disk: ssd}, tags: {team: a}", "pass", "pass"),
        ("prod", "labels: {storage: ssd}", "db", "db"),
        ("prod", "labels: {disk: ssd}, preBootstrapCommands: [reboot]", "not judged", "pass"),
        ("staging", "labels: {storage: ssd}", "pass", "pass"),
    ] {
        sandbox.write("old.yaml", config(cluster, "labels: {disk: ssd}"));
        sandbox.write("new.yaml", config(cluster, db));
        for (flags, expected) in [("--previous old.yaml", with_previous), ("", without)] {
            let run = sandbox
                .run(&format!("audit --from cluster.json --change new.yaml {flags} -o json"));
            assert_eq!(verdict(&run), expected, "{cluster} {db} {flags}");
        }
    }
}
