//! What clusters do all day. None of it may be reported as drift.

use serde_json::json;

use super::check::{audit, drift_ids, finds, harmless, sandbox, silent};
use super::provider::Provider;
use super::render::{HOSTNAME, ZONE};
use super::world::World;

#[test]
fn every_node_and_pod_is_replaced_on_a_new_image_and_a_patch_release() {
    for provider in Provider::ALL {
        let before = World::on(provider);
        let mut after = World { version: "v1.34.2", ..before.later() };
        after.pool("general").only(0..2).offers("memory", "33554000Ki");
        after.pool("db").offers("memory", "32500Mi");
        after.app("web").rolled_out().spec["containers"][0]["image"] = json!("web:2");
        silent(&before, &after);
    }
}

#[test]
fn nodes_are_cordoned_or_carry_a_passing_taint() {
    for provider in Provider::ALL {
        let (before, taint) = (World::on(provider), provider.passing_taint());
        let mut after = before.later();
        after.pool("general").only(0..2).cordon();
        after.pool("db").taint(taint);
        silent(&before, &after);
        silent(&after, &before);
    }
}

#[test]
fn a_node_that_is_still_starting_lacks_labels_and_devices() {
    for provider in Provider::ALL {
        let mut before = World::on(provider);
        before.pool("db").offers("example.com/fpga", "1");
        let mut after = before.later();
        after.resize("db", 4);
        let starting = after.pool("db").only(3..4).zones("").label("storage-");
        starting.offers("example.com/fpga", "0").taint("node.kubernetes.io/not-ready:NoSchedule");
        silent(&before, &after);
        silent(&after, &before);
    }
}

#[test]
fn a_node_has_joined_and_has_no_pool_label_yet() {
    let before = World::on(Provider::ClusterApi);
    let mut after = before.later();
    after.add_pool("", 1).taint("node.cluster.x-k8s.io/uninitialized:NoSchedule");
    silent(&before, &after);
}

#[test]
fn pools_and_workloads_are_scaled() {
    for provider in Provider::ALL {
        let before = World::on(provider);
        let mut after = before.later();
        after.resize("general", 10);
        after.app("web").replicas = 17;
        after.app("postgres").replicas = 0;
        silent(&before, &after);
        silent(&after, &before);
    }
}

#[test]
fn a_pool_is_scaled_down_and_full_of_other_work() {
    let mut before = World::on(Provider::Gke);
    before.add_app("data/Deployment/cruncher", 3, "general").requests("{cpu: 7}");
    before.app("web").requests("{cpu: 3}").replicas = 4;
    let mut after = before.later();
    after.resize("general", 3);
    after.app("web").runs_on("nowhere");
    after.app("cruncher").replicas = 3;
    silent(&before, &after);
}

#[test]
fn an_elastic_pool_picks_other_zones_and_machines() {
    let mut before = World::on(Provider::Karpenter);
    before.pool("general").label("node.kubernetes.io/instance-type=m6i.2xlarge");
    before.pool("general").label("karpenter.sh/capacity-type=spot");
    before.app("web").spread_by(ZONE);
    let mut after = before.later();
    after.resize("general", 2);
    let general = after.pool("general").offers("memory", "8Gi").offers("cpu", "2");
    let general = general.label("node.kubernetes.io/instance-type=c7a.large");
    general.label("karpenter.sh/capacity-type=on-demand").offers("vpc.amazonaws.com/pod-eni", "9");
    silent(&before, &after);
}

#[test]
fn an_elastic_pool_empties_and_fills() {
    let before = World::on(Provider::Karpenter);
    let mut after = before.later();
    after.resize("db", 0);
    silent(&before, &after);
    silent(&after, &before);
}

#[test]
fn fargate_makes_a_node_for_each_pod() {
    let mut before = World::eks();
    let fargate = before.add_pool("", 2).label("eks.amazonaws.com/compute-type=fargate");
    fargate.taint("eks.amazonaws.com/compute-type=fargate:NoSchedule").offers("pods", "1");
    let mut after = before.later();
    after.resize("", 5);
    after.pool("").zones("c").only(1..3).offers("memory", "2Gi");
    silent(&before, &after);
}

#[test]
fn a_policy_makes_a_pool_elastic() {
    let before = World::on(Provider::Gke);
    let mut after = before.later();
    after.pool("general").zones("a").offers("cpu", "4");
    after.resize("db", 0);
    let sandbox = sandbox(&before, &after);
    sandbox.write(".schedrift.yaml", "elastic: [gen*, db]");
    assert_eq!(drift_ids(&audit(&sandbox, "--baseline before.json --from after.json")), [""; 0]);
}

#[test]
fn jobs_bare_pods_and_pipeline_runs_come_and_go() {
    let mut before = World::eks();
    before.add_app("ci/Job/migrate-1", 1, "general");
    before.add_app("ci/Job/backup", 1, "general");
    before.add_app("ci/Workflow/build-1", 2, "general");
    let mut after = World::eks().later();
    after.add_app("ci/Job/migrate-2", 1, "nowhere").spec("nodeSelector: {missing: label}");
    after.add_app("ci/Job/backup", 1, "general").requests("{cpu: 1}");
    after.add_app("ci/Workflow/build-2", 2, "general");
    after.add_app("shop/Pod/debug", 1, "general");
    silent(&before, &after);
}

#[test]
fn a_release_changes_pod_labels_that_nothing_in_its_namespace_selects_on() {
    let mut before = World::eks();
    before.object("Service/data/primary", "spec: {selector: {version: '16'}}");
    before.app("web").labels["version"] = json!("1");
    let mut after = before.later();
    after.app("web").labels["version"] = json!("2");
    silent(&before, &after);
}

#[test]
fn the_same_template_is_written_in_other_words() {
    let mut before = World::eks();
    before
        .app("web")
        .apart_from("web", HOSTNAME)
        .spec("tolerations: [{key: a, operator: Exists}, {key: b, value: x}]");
    let mut after = before.later();
    after.app("web").spec(
        "{schedulerName: default-scheduler, nodeSelector: {},
          tolerations: [{key: b, operator: Equal, value: x}, {key: a, operator: Exists}],
          containers: [{name: renamed, image: other, resources: {limits: {cpu: 0.25, memory: '268435456'}}}],
          affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
            {topologyKey: kubernetes.io/hostname, namespaces: [shop],
             labelSelector: {matchExpressions: [{key: app, operator: In, values: [web]}]}}]}}}",
    );
    silent(&before, &after);
}

#[test]
fn a_webhook_injects_a_sidecar_and_a_toleration() {
    let before = World::eks();
    let mut after = before.later();
    let (_, running) = after.app("web").running.as_mut().unwrap();
    running["tolerations"] = json!([{"key": "mesh", "operator": "Exists"}]);
    let proxy = json!({"name": "proxy", "image": "proxy", "resources": {"requests": {"cpu": "1"}}});
    running["containers"].as_array_mut().unwrap().push(proxy);
    silent(&before, &after);
}

#[test]
fn a_noisy_label_counts_once_a_workload_selects_on_it() {
    let mut before = World::on(Provider::Aks);
    let key = "kubernetes.azure.com/node-image-version";
    before.app("web").spec(&format!("nodeSelector: {{{key}: Ubuntu-1}}"));
    finds(&before, &before.later(), &[&format!("unschedulable web: pool/general:label/{key}")]);
}

#[test]
fn an_elastic_pool_stops_offering_the_capacity_type_that_a_workload_needs() {
    let mut before = World::on(Provider::Karpenter);
    before.pool("general").label("karpenter.sh/capacity-type=on-demand");
    before.app("web").spec("nodeSelector: {karpenter.sh/capacity-type: on-demand}");
    let mut after = before.later();
    after.pool("general").label("karpenter.sh/capacity-type=spot");
    after.app("web").runs_on("nowhere");
    finds(&before, &after, &["unschedulable web: pool/general:label/karpenter.sh/capacity-type"]);
    after.app("web").replicas = 0;
    silent(&before, &after);
}

#[test]
fn an_upgrade_of_kubernetes_is_drift_that_moves_nothing() {
    let before = World { version: "v1.33.5", ..World::on(Provider::Kops) };
    harmless(&before, &World { version: "v1.34.1", ..before.later() }, &["scheduler:version"]);
}
