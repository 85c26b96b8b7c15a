//! Changes that have taken real clusters down.

use super::check::{finds, sandbox};
use super::provider::Provider;
use super::render::{HOSTNAME, ZONE};
use super::world::World;

#[test]
fn an_upgrade_taints_the_control_plane_and_an_agent_stops_covering_it() {
    let mut before = World::on(Provider::Kubeadm);
    before.add_pool("control-plane", 3).taint("node-role.kubernetes.io/master:NoSchedule");
    before.app("agent").runs_on("general db control-plane").spec(
        "tolerations: [{key: dedicated, operator: Exists}, {key: node-role.kubernetes.io/master}]",
    );
    let mut after = before.later();
    after.pool("control-plane").taint("node-role.kubernetes.io/control-plane:NoSchedule");
    let cause = "pool/control-plane:taint/node-role.kubernetes.io/control-plane";
    finds(&before, &after, &[&format!("narrowed agent: {cause}")]);
}

#[test]
fn a_deprecated_label_is_missing_from_replaced_nodes() {
    for provider in Provider::ALL {
        let mut before = World::on(provider);
        before.pool("general").label("beta.kubernetes.io/os=linux");
        before.app("web").spec("nodeSelector: {beta.kubernetes.io/os: linux}");
        let mut after = before.later();
        after.pool("general").label("beta.kubernetes.io/os-");
        finds(&before, &after, &["unschedulable web: pool/general:label/beta.kubernetes.io/os"]);
    }
}

#[test]
fn a_label_set_by_hand_on_one_node_is_lost_when_that_node_is_replaced() {
    for provider in Provider::ALL {
        let mut before = World::on(provider);
        before.pool("general").only(0..1).label("egress=true");
        before
            .add_app("ops/Deployment/gateway", 1, "general")
            .spec("nodeSelector: {egress: 'true'}");
        let mut after = before.later();
        after.pool("general").label("egress-");
        finds(&before, &after, &["unschedulable gateway: pool/general:label/egress"]);
    }
}

#[test]
fn a_role_label_vanishes_that_only_other_software_selects_on() {
    let mut before = World::on(Provider::Kubeadm);
    before.add_pool("control-plane", 3).label("node-role.kubernetes.io/master=");
    let mut after = before.later();
    after.pool("control-plane").label("node-role.kubernetes.io/master-");
    finds(&before, &after, &["drift -: pool/control-plane:label/node-role.kubernetes.io/master"]);
}

#[test]
fn a_pool_leaves_the_zone_of_a_disk() {
    for provider in Provider::fixed() {
        let mut before = World::on(provider);
        before.app("postgres").disks = true;
        let mut after = before.later();
        after.pool("db").zones("ab");
        finds(&before, &after, &["unschedulable postgres: pool/db:zones"]);
    }
}

#[test]
fn a_new_machine_image_offers_less_memory() {
    let mut before = World::eks();
    before.app("postgres").requests("{memory: 28Gi}");
    let mut after = before.later();
    after.pool("db").offers("memory", "27200Mi");
    finds(&before, &after, &["unschedulable postgres: pool/db:allocatable/memory"]);
}

#[test]
fn a_new_machine_image_offers_fewer_pods() {
    let mut before = World::eks();
    before.app("web").replicas = 90;
    let mut after = before.later();
    after.pool("general").offers("pods", "11");
    finds(
        &before,
        &after,
        &[
            "unschedulable agent: pool/general:allocatable/pods",
            "unschedulable web: pool/general:allocatable/pods",
        ],
    );
}

#[test]
fn a_hard_spread_counts_the_nodes_of_a_new_tainted_pool() {
    let mut before = World::eks();
    before.app("web").spread_by(ZONE);
    let mut after = before.later();
    after.add_pool("batch", 2).zones("d").taint("dedicated=batch:NoSchedule");
    finds(&before, &after, &["unschedulable web: pool/batch:exists"]);
}

#[test]
fn a_hard_spread_by_host_counts_nodes_that_it_does_not_tolerate() {
    let mut before = World::eks();
    before.app("web").replicas = 12;
    let mut after = before.later();
    after.app("web").spread_by(HOSTNAME);
    let cause = "workload/shop/Deployment/web:topologySpreadConstraints";
    finds(&before, &after, &[&format!("unschedulable web: {cause}")]);
}

#[test]
fn an_anti_affinity_selector_no_longer_matches_its_own_pods() {
    let mut before = World::eks();
    before.app("web").apart_from("web", HOSTNAME).replicas = 3;
    let mut after = before.later();
    after.app("web").rolled_out().labels["app"] = "storefront".into();
    finds(&before, &after, &["selector-dead web: workload/shop/Deployment/web:labels/app"]);
}

#[test]
fn a_chart_gives_a_daemon_set_requests_that_no_longer_fit() {
    let mut before = World::eks();
    before.app("agent").requests("{}");
    let mut after = before.later();
    after.app("agent").requests("{memory: 14Gi}");
    finds(&before, &after, &["unschedulable agent: workload/ops/DaemonSet/agent:requests"]);
}

#[test]
fn a_second_daemon_set_wants_the_same_host_port() {
    let mut before = World::eks();
    before.app("agent").host_port(9100);
    let mut after = before.later();
    after.add_app("ops/DaemonSet/exporter", 0, "-").host_port(9100);
    finds(&before, &after, &["unschedulable exporter: workload/ops/DaemonSet/exporter:exists"]);
}

#[test]
fn a_new_global_default_priority_lets_new_pods_evict_old_ones() {
    let mut before = World::eks();
    before.priority_class("services", 100);
    before.app("web").spec("priorityClassName: services");
    before.add_app("data/Deployment/crawler", 2, "general");
    let mut after = before.later();
    after.object("PriorityClass/everyday", "{value: 1000, globalDefault: true}");
    finds(&before, &after, &["priority-inverted web: priorityclass/everyday:exists"]);
}

#[test]
fn listing_a_plugin_under_multi_point_resets_its_weight() {
    let mut before = World::eks();
    before.add_pool("spot", 3).label("lifecycle=spot");
    before.add_app("data/Deployment/cruncher", 3, "spot").requests("{cpu: 6, memory: 24Gi}");
    before.add_app("data/Deployment/worker", 3, "spot").spec(
        "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [
           {weight: 10, preference: {matchExpressions: [{key: lifecycle, operator: Exists}]}},
           {weight: 10, preference: {matchExpressions: [{key: kubernetes.io/os, operator: Exists}]}}]}}",
    );
    before.app("cruncher").spec("nodeSelector: {lifecycle: spot}");
    let mut after = before.later();
    after.scheduler("plugins: {multiPoint: {enabled: [{name: NodeAffinity}]}}");
    finds(&before, &after, &["shifted worker: scheduler/default-scheduler:score/NodeAffinity"]);
}

#[test]
fn scoring_goes_from_spreading_to_packing() {
    let mut before = World::eks();
    before.app("web").requests("{cpu: 1, memory: 4Gi}");
    let packing = |strategy| {
        format!(
            "{{plugins: {{score: {{enabled: [{{name: NodeResourcesFit, weight: 10}}]}}}},
              pluginConfig: [{{name: NodeResourcesFit, args: {{scoringStrategy: {{type: {strategy}}}}}}}]}}"
        )
    };
    before.scheduler(&packing("LeastAllocated"));
    let mut after = before.later();
    after.scheduler(&packing("MostAllocated"));
    let cause = "scheduler/default-scheduler:args/NodeResourcesFit/scoringStrategy";
    finds(&before, &after, &[&format!("concentrated web: {cause}")]);
}

#[test]
fn a_finding_says_what_was_what_is_whether_pods_are_safe_and_how_to_undo_it() {
    let before = World::eks();
    let mut after = before.later();
    after.pool("db").label("storage=local-nvme");
    let run =
        sandbox(&before, &after).run("audit --baseline before.json --from after.json").exits(1);
    for words in [
        "pool db: label storage  nvme → local-nvme  (3 of 3 nodes)",
        "data/StatefulSet/postgres",
        "keep running until they restart",
        "fix in EKS node group db",
        "kubectl label nodes -l eks.amazonaws.com/nodegroup=db storage=nvme --overwrite",
    ] {
        assert!(run.stdout.contains(words), "no {words:?} in:\n{}", run.stdout);
    }
}
