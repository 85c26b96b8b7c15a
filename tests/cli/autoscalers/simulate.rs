//! The nodes that autoscalers add to a simulation.

use serde_json::Value;

use super::{items, shop, text};

/// Each new node, as `POOL ZONE`.
fn new_nodes(report: &Value) -> Vec<String> {
    let nodes = items(&report["newNodes"]);
    nodes.map(|node| format!("{} {}", text(&node["pool"]), text(&node["zone"]))).collect()
}

fn simulate(edits: &str, code: i32) -> Value {
    shop().run(&format!("simulate --from cluster.yaml {edits} -o json")).exits(code).json()
}

#[test]
fn a_drained_node_is_replaced_where_its_volumes_are() {
    let report = simulate("--drain node/general-c", 0);
    assert_eq!(new_nodes(&report), ["general eu-west-1c"]);
}

#[test]
fn nothing_is_launched_in_a_zone_that_is_given_up() {
    let report = simulate("--drain zone=eu-west-1c", 1);
    assert_eq!(new_nodes(&report), ["general eu-west-1a"]);
    let stuck: Vec<_> = items(&report["items"]).filter(|it| it["pending"].is_array()).collect();
    assert!(matches!(stuck[..], [only] if only["workload"] == "shop/StatefulSet/search"));
}

#[test]
fn scaling_and_filling_stop_at_the_limits() {
    assert_eq!(new_nodes(&simulate("--scale shop/Deployment/mailer=4", 0)).len(), 2);
    let report = simulate("--scale shop/Deployment/mailer=5", 1);
    assert!(text(&report["items"][0]["pending"][0]["reason"]).contains("maximum size of 4"));

    // 20 of the 32 cpus are left: five machines of four, each with room for one replica.
    let report = simulate("--fill shop/Deployment/web", 0);
    assert_eq!((new_nodes(&report).len(), &report["fills"][0]["more"]), (5, &5.into()));
    assert!(text(&report["fills"][0]["reason"]).contains("limit of 32 cpu"));
}

#[test]
fn a_pool_that_is_removed_does_not_grow_back() {
    for pool in ["general", "workers"] {
        assert_eq!(new_nodes(&simulate(&format!("--remove pool/{pool}"), 1)), [""; 0]);
    }
}
