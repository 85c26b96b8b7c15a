//! A pool stays the same pool while its machines, its groups' names and its size come and go.

use serde_json::json;

use super::check::{audit, drift_ids, harmless, sandbox, silent};
use super::dump::{AN_HOUR_AGO, Dump, raises};
use super::provider::Provider;
use super::world::World;

/// Has cluster-autoscaler list these pools, each from 0 to 6 nodes, in so many groups. `hash` goes into their names.
fn autoscale(world: &mut World, pools: &[(&str, usize)], hash: u32, scale_up: &str) {
    let groups = pools.iter().flat_map(|&(pool, groups)| {
        (0..groups).map(move |nth| {
            let name = format!("eks-{pool}-{hash:08}-0000-4000-8000-{nth:012}");
            json!({"name": name, "health": {"minSize": 0, "maxSize": 6}, "scaleUp": {"status": scale_up}})
        })
    });
    let status =
        format!("autoscalerStatus: Running\nnodeGroups: {}", json!(Vec::from_iter(groups)));
    let id = "ConfigMap/kube-system/cluster-autoscaler-status";
    world.objects.insert(id.into(), json!({"data": {"status": status}}));
}

/// Gives each node of a pool another value of the label.
fn number_nodes(world: &mut World, pool: &str, key: &str, size: usize) {
    world.resize(pool, size);
    for node in 0..size {
        let label = format!("{key}=m{}-{node}", world.generation);
        world.pool(pool).only(node..node + 1).label(&label);
    }
}

fn with_edge_pool() -> World {
    let mut world = World::eks();
    world.add_pool("edge", 2).zones("a").taint("edge:NoSchedule");
    world
}

#[test]
fn a_label_that_differs_on_every_node_of_a_pool_identifies_a_machine() {
    for (then, now) in [(2, 2), (2, 1), (1, 3)] {
        let mut before = with_edge_pool();
        let mut after = before.later();
        number_nodes(&mut before, "edge", "example.com/serial", then);
        number_nodes(&mut after, "edge", "example.com/serial", now);
        silent(&before, &after);
    }
}

#[test]
fn such_a_label_is_drift_if_it_was_shared_or_is_selected() {
    let mut before = with_edge_pool();
    before.pool("edge").label("rack=one");
    let mut after = before.later();
    after.pool("edge").only(0..1).label("rack=two");
    harmless(&before, &after, &["pool/edge:label/rack"]);

    let mut before = with_edge_pool();
    before.add_app("shop/Deployment/idle", 0, "-").spread_by("rack");
    let mut after = before.later();
    number_nodes(&mut before, "edge", "rack", 2);
    number_nodes(&mut after, "edge", "rack", 2);
    harmless(&before, &after, &["pool/edge:label/rack"]);
}

#[test]
fn one_pool_that_sleeps_while_another_wakes_is_no_rename() {
    let mut before = World::eks();
    autoscale(&mut before, &[("crunch", 1), ("runners", 1)], 1, "NoActivity");
    let mut after = before.later();
    before.add_pool("crunch", 3).label("role=crunch").taint("dedicated=crunch:NoSchedule");
    after.add_pool("runners", 3).label("role=runners").taint("dedicated=runners:NoSchedule");
    silent(&before, &after);

    after.app("web").requests("{cpu: 300m}");
    let sandbox = sandbox(&before, &after);
    sandbox.run("snapshot --from before.json --output-file base.yaml --config-only").exits(0);
    sandbox.run("snapshot --from after.json --update base.yaml --accept '*'").exits(0);
    assert!(sandbox.read("base.yaml").contains("role: crunch"), "the sleeping pool was erased");
}

#[test]
fn a_node_may_come_back_in_another_zone_while_each_zone_has_its_group() {
    for (groups, drifts) in [(3, &[][..]), (1, &["pool/edge:zones"])] {
        let mut before = with_edge_pool();
        before.pool("edge").zones("ab");
        autoscale(&mut before, &[("edge", groups)], 1, "NoActivity");
        let mut after = before.later();
        after.pool("edge").zones("a");
        harmless(&before, &after, drifts);
    }
}

#[test]
fn a_groups_hashed_name_is_no_drift_and_its_bounds_still_are() {
    let mut before = World::eks();
    let mut after = before.later();
    autoscale(&mut before, &[("general", 1)], 1, "NoActivity");
    autoscale(&mut after, &[("general", 1)], 2, "NoActivity");
    silent(&before, &after);

    let sandbox = sandbox(&before, &after);
    sandbox.write("after.json", after.dump().replace(r#"maxSize\":6"#, r#"maxSize\":9"#));
    let ids = drift_ids(&audit(&sandbox, "--baseline before.json --from after.json"));
    assert!(matches!(&ids[..], [id] if id.ends_with(":maxSize")), "{ids:?}");
}

#[test]
fn a_pool_that_the_cloud_cannot_refill_is_the_cause() {
    let mut before = World::eks();
    let encoder = before.add_app("shop/Deployment/encoder", 2, "general");
    encoder.spec("nodeSelector: {lifecycle: spot}");
    let mut after = before.later();
    before.add_pool("spot", 2).label("lifecycle=spot");
    before.app("encoder").runs_on("spot");
    autoscale(&mut before, &[("spot", 1)], 1, "NoActivity");
    autoscale(&mut after, &[("spot", 1)], 1, "Backoff");
    let after = Dump::of(&after).pending("encoder", 2, AN_HOUR_AGO);
    let report = raises(Dump::of(&before), after, &["unschedulable encoder: pool/spot:exists"]);
    assert!(report["drift"][0]["summary"].as_str().unwrap().contains("backing off"), "{report:#}");
}

#[test]
fn each_providers_pools_are_known_by_name() {
    for provider in Provider::ALL {
        let before = World::on(provider);
        let mut after = before.later();
        after.pool("db").label("team=data");
        harmless(&before, &after, &["pool/db:label/team"]);
    }
}
