//! `simulate`: the queue, drains, scaling and filling.

use insta::assert_snapshot;

use super::*;

#[test]
fn a_zone_drain_says_what_moves_what_is_stuck_and_what_blocks_it() {
    let ask = demo("simulate --drain zone=eu-west-1a");
    let report = ask.json(1);
    let queue = report["items"].as_array().unwrap().iter();
    let queue = queue.filter(|item| item["workload"] == "data/StatefulSet/queue");
    assert_eq!(queue.map(|it| &it["pending"][0]["cause"]).collect::<Vec<_>>(), ["volume"]);
    assert_eq!(each(&report["budgets"], "effect"), json!(["blocks"]));
    assert_eq!(report, ask.json(1), "it is deterministic");
    assert_snapshot!(ask.text(1));
}

#[test]
fn a_drain_loses_a_pod_without_a_controller() {
    let mut bare = pod("debug", spec("1", json!({"nodeName": "a"})));
    bare["metadata"]["ownerReferences"] = json!([]);
    let ask = on(&[node("a", "x"), node("b", "y"), bare], "simulate --drain node/a");
    assert_eq!(ask.json(0)["lost"], json!([{"pod": "default/debug", "node": "a"}]));
    assert_snapshot!(ask.text(0));
}

#[test]
fn a_budget_slows_a_drain_until_pods_cannot_come_back() {
    let effect = |cpu, allowed, code| {
        let pods =
            ["web-1", "web-2", "web-3"].map(|it| pod(it, spec("1", json!({"nodeName": "a"}))));
        let other = pod("other", spec(cpu, json!({"nodeName": "b"})));
        let cluster = [&pods[..], &[node("a", "x"), node("b", "y"), other, budget("web", allowed)]];
        each(&on(&cluster.concat(), "simulate --drain node/a").json(code)["budgets"], "effect")
    };
    assert_eq!(effect("1", 3, 0), json!([]));
    assert_eq!(effect("1", 0, 1), json!(["blocks"]));
    assert_eq!(effect("1", 1, 0), json!(["slows"]));
    assert_eq!(effect("2", 1, 1), json!(["may-block"]));
    assert_eq!(effect("3", 1, 1), json!(["blocks"]));
}

#[test]
fn a_workload_is_tried_again_once_its_company_is_placed() {
    let ask = on(&[node("a", "x"), node("b", "x")], "simulate").given(&[
        deployment("web", 2, spec("1", requiring("podAffinity", "cache"))),
        deployment("cache", 1, spec("1", json!({}))),
    ]);
    let items = &ask.json(0)["items"];
    let [web, cache] = [0, 1].map(|at| items[at]["nodes"].as_object().unwrap());
    assert!(web.keys().eq(cache.keys()), "{items}");
}

#[test]
fn the_higher_priority_goes_first_wherever_it_is_written() {
    let ask = on(&[node("a", "x"), class("high", 10)], "simulate").given(&[
        deployment("low", 1, spec("3", json!({}))),
        deployment("high", 1, spec("3", json!({"priorityClassName": "high"}))),
    ]);
    let report = ask.json(1);
    assert_eq!(each(&report["items"], "placed"), json!([0, 1]));
    assert_eq!(report["preemptions"], json!([]));
}

#[test]
fn preempted_pods_queue_again_and_preempt_in_turn() {
    let cluster = [
        node("a", "x"),
        node("b", "y"),
        class("high", 100),
        pod("middle-1", spec("3", json!({"nodeName": "a", "priority": 10}))),
        pod("low-1", spec("3", json!({"nodeName": "b"}))),
    ];
    let wishes = json!({"priorityClassName": "high", "nodeSelector": {ZONE: "x"}});
    let ask = on(&cluster, "simulate").given(&[deployment("top", 1, spec("3", wishes))]);
    let victims = each(&ask.json(1)["preemptions"], "victim");
    assert_eq!(victims, json!(["default/middle-1", "default/low-1"]));
    assert_snapshot!(ask.text(1));
}

#[test]
fn a_fill_is_exactly_as_far_as_scaling_can_go() {
    let ask = demo("simulate --fill deploy/web");
    assert_eq!(ask.json(0)["fills"][0]["more"], 28);
    demo("simulate --scale shop/Deployment/web=34").run().exits(0);
    assert_eq!(demo("simulate --scale shop/Deployment/web=35").item(1)["placed"], 34);
    assert_snapshot!(ask.text(0));
}

#[test]
fn pool_usage_is_shown_before_and_after() {
    let ask = on(&[node("a", "x")], "simulate --add-pool workers=workers:1");
    let pool = &ask.given(&[deployment("web", 3, spec("2", json!({})))]).json(0)["pools"][0];
    assert_eq!(pool["before"]["resources"]["cpu"], json!({"requested": 0, "allocatable": 4000}));
    assert_eq!(pool["after"]["resources"]["cpu"], json!({"requested": 6000, "allocatable": 8000}));
}

#[test]
fn a_new_node_rescues_a_pod_that_was_pending() {
    let report = demo("simulate --add-pool batch=batch:1").json(0);
    assert_eq!(report["alreadyPending"][0]["nodes"], json!({"batch-new-1": 1}));
}

#[test]
fn removing_every_node_leaves_every_pod_pending() {
    let cluster = [node("a", "x"), pod("web-1", spec("1", json!({"nodeName": "a"})))];
    assert_eq!(on(&cluster, "simulate --remove node/a").item(1)["placed"], 0);
    assert_eq!(on(&cluster, "explain web-1 --remove node/a").item(1)["reason"], "no node is left");
}

#[test]
fn nothing_to_simulate_is_exit_2() {
    demo("simulate").run().refuses(&["-f", "--drain"]);
    demo("simulate --drain zone=nowhere").run().refuses(&["zone=nowhere"]);
    demo("simulate --fill ds/log-agent").run().refuses(&["no replica count"]);
}
