//! Pools that are renamed, added, split, mixed, resized and removed.

use super::check::{finds, harmless, silent};
use super::provider::Provider;
use super::render::{HOSTNAME, ZONE};
use super::world::World;

#[test]
fn a_pool_replaced_by_its_twin_has_only_a_new_name() {
    for provider in Provider::ALL {
        let before = World::on(provider);
        let mut after = before.later();
        after.rename("db", "db-v2");
        harmless(&before, &after, &["pool/db:name"]);
    }
}

#[test]
fn every_pool_is_replaced_under_an_unrelated_name() {
    let before = World::on(Provider::Gke);
    let mut after = before.later();
    after.rename("db", "quartz");
    after.rename("general", "basalt");
    harmless(&before, &after, &["pool/db:name", "pool/general:name"]);
}

#[test]
fn a_renamed_pool_strands_the_workload_that_selects_it_by_name() {
    let mut before = World::on(Provider::Aks);
    before.app("web").spec("nodeSelector: {agentpool: general}");
    let mut after = before.later();
    after.rename("general", "general2");
    finds(&before, &after, &["unschedulable web: pool/general:name"]);
    after.app("web").spec("nodeSelector: {agentpool: general2}").rolled_out();
    harmless(&before, &after, &["pool/general:name", "workload/shop/Deployment/web:nodeSelector"]);
}

#[test]
fn a_replacement_pool_lacks_a_taint_or_a_label() {
    for provider in Provider::fixed() {
        let before = World::on(provider);
        let mut after = before.later();
        after.rename("db", "db-2");
        let mut unlabelled = after.clone();
        after.pool("db-2").untaint();
        finds(&before, &after, &["widened web: pool/db:taint/dedicated"]);
        unlabelled.pool("db-2").label("storage-");
        finds(&before, &unlabelled, &["unschedulable postgres: pool/db:label/storage"]);
    }
}

#[test]
fn a_pool_is_caught_half_way_through_its_replacement() {
    let before = World::eks();
    let mut after = before.later();
    after.pool("general").cordon();
    after.add_pool("general-v2", 6);
    after.app("agent").runs_on("general general-v2 db");
    harmless(&before, &after, &["pool/general:name"]);
}

#[test]
fn a_pool_is_split_into_one_for_each_zone() {
    let before = World::on(Provider::Kops);
    let mut after = before.later();
    after.resize("general", 0);
    for zone in ["a", "b", "c"] {
        after.add_pool(&format!("general-1{zone}"), 2).zones(zone);
    }
    after.app("web").runs_on("general-1a general-1b general-1c");
    harmless(&before, &after, &["pool/general:name"]);
    harmless(&after, &before, &["pool/general-1a:name"]);
}

#[test]
fn one_of_the_pools_for_each_zone_is_removed() {
    let mut before = World::empty(Provider::Kops);
    for zone in ["a", "b", "c"] {
        before.add_pool(&format!("nodes-1{zone}"), 2).zones(zone);
    }
    before.add_app("shop/Deployment/web", 6, "nodes-1a nodes-1b nodes-1c");
    let mut after = before.later();
    after.resize("nodes-1c", 0);
    finds(&before, &after, &["narrowed web: pool/nodes-1c:exists"]);
}

#[test]
fn an_added_pool_that_everything_may_use_is_harmless() {
    for provider in Provider::fixed() {
        let before = World::on(provider);
        let mut after = before.later();
        after.add_pool("extra", 6);
        harmless(&before, &after, &["pool/extra:exists"]);
    }
}

#[test]
fn an_agent_that_covered_every_node_misses_a_new_pool() {
    for provider in Provider::ALL {
        let before = World::on(provider);
        let mut after = before.later();
        after.add_pool("gpu", 2).taint("nvidia.com/gpu=present:NoSchedule");
        finds(&before, &after, &["narrowed agent: pool/gpu:exists"]);
    }
}

#[test]
fn an_agent_that_never_covered_every_node_may_miss_a_new_pool() {
    let mut before = World::eks();
    before.app("agent").spec("tolerations: []").runs_on("general");
    let mut after = before.later();
    after.add_pool("gpu", 2).taint("nvidia.com/gpu=present:NoSchedule");
    harmless(&before, &after, &["pool/gpu:exists"]);
}

#[test]
fn a_removed_pool_strands_its_workloads_and_not_the_agent() {
    for provider in Provider::fixed() {
        let before = World::on(provider);
        let mut after = before.later();
        after.resize("db", 0);
        finds(&before, &after, &["unschedulable postgres: pool/db:exists"]);
    }
}

#[test]
fn a_pool_is_removed_with_its_workload() {
    let before = World::eks();
    let mut after = before.later();
    after.resize("db", 0);
    after.apps.retain(|app| !app.id.ends_with("postgres"));
    after.add_app("data/StatefulSet/other", 1, "general");
    finds(&before, &after, &[]);
}

#[test]
fn a_pool_goes_and_an_unlike_one_comes() {
    let before = World::eks();
    let mut after = before.later();
    after.resize("db", 0);
    after
        .add_pool("ml", 3)
        .taint("dedicated=ml:NoExecute")
        .label("accelerator=l4")
        .offers("nvidia.com/gpu", "4");
    finds(&before, &after, &["unschedulable postgres: pool/db:exists"]);
}

#[test]
fn a_taint_on_some_nodes_matters_only_if_the_rest_are_too_few() {
    let mut before = World::eks();
    before.app("web").apart_from("web", HOSTNAME).replicas = 3;
    let mut after = before.later();
    after.pool("general").only(4..6).taint("dedicated=trial:NoSchedule");
    harmless(&before, &after, &["pool/general:taint/dedicated"]);
    after.pool("general").only(2..4).taint("dedicated=trial:NoSchedule");
    finds(&before, &after, &["unschedulable web: pool/general:taint/dedicated"]);
}

#[test]
fn the_shares_of_a_mixed_pool_change() {
    let mut before = World::eks();
    before.pool("general").only(0..3).label("kubernetes.io/arch=arm64").offers("memory", "16Gi");
    let mut after = before.later();
    after.pool("general").only(3..5).label("kubernetes.io/arch=arm64").offers("memory", "16Gi");
    silent(&before, &after);
}

#[test]
fn unlabelled_workers_lose_their_only_large_machine() {
    let mut before = World::empty(Provider::Kubeadm);
    before.add_pool("", 4).zones("").only(3..4).offers("memory", "256Gi");
    before.add_app("data/Deployment/index", 1, "nowhere").requests("{memory: 100Gi}");
    let mut after = before.later();
    after.resize("", 3);
    finds(&before, &after, &["unschedulable index: pool/workers:allocatable/memory"]);
}

#[test]
fn nodes_that_lose_the_role_that_named_their_pool_are_still_that_pool() {
    for provider in [Provider::Kubeadm, Provider::OpenShift] {
        let mut before = World::empty(provider);
        before.add_pool("", 3);
        before.add_pool("infra", 3);
        before
            .add_app("ops/Deployment/router", 2, "infra")
            .spec("nodeSelector: {node-role.kubernetes.io/infra: ''}");
        let mut after = before.later();
        after.pool("infra").label("node-role.kubernetes.io/infra-");
        finds(
            &before,
            &after,
            &["unschedulable router: pool/infra:label/node-role.kubernetes.io/infra"],
        );
    }
}

#[test]
fn a_pool_loses_a_zone_or_its_zone_labels() {
    let mut before = World::on(Provider::Gke);
    before.add_app("shop/Deployment/api", 3, "general").spread_by(ZONE);
    let mut after = before.later();
    // The tainted db node keeps zone c a spread domain, which api cannot fill.
    for zones in ["ab", ""] {
        after.pool("general").zones(zones);
        let found = ["narrowed web: pool/general:zones", "unschedulable api: pool/general:zones"];
        finds(&before, &after, &found);
    }
}

#[test]
fn a_pool_gains_a_zone_or_larger_machines() {
    let before = World::eks();
    let mut after = before.later();
    after.pool("general").zones("abcd").offers("memory", "64Gi");
    harmless(&before, &after, &["pool/general:allocatable/memory", "pool/general:zones"]);
}

#[test]
fn a_deprecated_zone_label_disappears() {
    let mut before = World::on(Provider::Gke);
    before.app("web").spread_by("failure-domain.beta.kubernetes.io/zone");
    let mut after = before.later();
    after.pool("general").label("failure-domain.beta.kubernetes.io/zone-");
    finds(&before, &after, &["unschedulable web: pool/general:zones"]);
}

#[test]
fn a_device_plugin_stops_advertising_its_resource() {
    let mut before = World::eks();
    before.pool("db").offers("nvidia.com/gpu", "1");
    before.app("postgres").spec["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] =
        1.into();
    let mut after = before.later();
    after.pool("db").offers("nvidia.com/gpu", "0");
    finds(&before, &after, &["unschedulable postgres: pool/db:allocatable/nvidia.com/gpu"]);
}

#[test]
fn a_fixed_pool_shrinks_below_what_a_workload_needs_even_when_empty() {
    for provider in Provider::ALL {
        let mut before = World::on(provider);
        before.app("web").apart_from("web", HOSTNAME).replicas = 5;
        let mut after = before.later();
        after.resize("general", 3);
        match provider {
            Provider::Karpenter => silent(&before, &after),
            _ => drop(finds(&before, &after, &["unschedulable web: pool/general:size"])),
        }
    }
}
