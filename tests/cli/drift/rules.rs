//! Each rule and each kind of subject, where it holds and where it nearly does.

use serde_json::json;

use super::check::{alarms, audit, findings, finds, harmless, sandbox};
use super::provider::Provider;
use super::render::{HOSTNAME, ZONE, list};
use super::world::{World, yaml};

const WEB: &str = "workload/shop/Deployment/web";

#[test]
fn a_no_execute_taint_evicts_unless_it_is_tolerated_for_good() {
    let mut before = World::eks();
    before.app("agent").spec("tolerations: [{operator: Exists}]");
    before.add_app("shop/Deployment/api", 2, "general").spec(
        "tolerations: [{key: patching, operator: Exists, effect: NoExecute, tolerationSeconds: 60}]",
    );
    let mut after = before.later();
    after.pool("general").taint("patching:NoExecute");
    let found = ["evicted api", "evicted web", "unschedulable web"];
    let found = found.map(|it| format!("{it}: pool/general:taint/patching"));
    finds(&before, &after, &found.each_ref().map(String::as_str));
}

#[test]
fn a_taint_that_only_lowers_scores_shifts_replicas() {
    let mut before = World::eks();
    before.add_pool("spare", 6);
    let mut after = before.later();
    after.pool("spare").taint("old:PreferNoSchedule");
    finds(&before, &after, &["shifted web: pool/spare:taint/old"]);
}

#[test]
fn a_rollout_is_blocked_when_nothing_may_go_and_nothing_more_fits() {
    let mut before = World::eks();
    before.app("web").replicas = 3;
    let mut after = before.later();
    after.app("web").apart_from("web", ZONE);
    finds(&before, &after, &[&format!("rollout-blocked web: {WEB}:podAntiAffinity")]);
    after.app("web").settings = yaml("strategy: {rollingUpdate: {maxUnavailable: 1}}");
    finds(&before, &after, &[]);
}

#[test]
fn a_new_strategy_blocks_a_rollout() {
    let mut before = World::eks();
    before.app("web").apart_from("web", HOSTNAME);
    let mut after = before.later();
    after.app("web").settings = yaml("strategy: {rollingUpdate: {maxUnavailable: 0}}");
    finds(&before, &after, &[&format!("rollout-blocked web: {WEB}:strategy")]);
}

#[test]
fn room_that_a_preempting_rollout_leaves_hides_no_other_preemption() {
    let mut before = World::eks();
    before.priority_class("high", 1000);
    before.add_app("data/Deployment/cruncher", 6, "general").requests("{cpu: 4}");
    for name in ["large", "small"] {
        let app = before.add_app(&format!("shop/Deployment/{name}"), 6, "general");
        app.requests("{cpu: 1500m}").spec("priorityClassName: high");
        app.settings = yaml("strategy: {type: Recreate}");
    }
    let mut after = before.later();
    after.app("large").requests("{cpu: 4}");
    after.app("small").requests("{cpu: 2800m}");
    let preempts = |name| format!("preempts {name}: workload/shop/Deployment/{name}:requests");
    finds(&before, &after, &[&preempts("large"), &preempts("small")]);
}

#[test]
fn a_workload_that_is_stuck_elsewhere_takes_no_freed_room_from_another() {
    let mut before = World::eks();
    before.priority_class("high", 1000);
    for (name, cpu) in [("shrinking", "5"), ("growing", "1"), ("stuck", "100m")] {
        let app = before.add_app(&format!("shop/Deployment/{name}"), 6, "general");
        app.requests(&format!("{{cpu: {cpu}}}")).spec("priorityClassName: high");
        app.settings = yaml("strategy: {type: Recreate}");
    }
    let mut after = before.later();
    after.app("shrinking").requests("{cpu: 1}");
    after.app("growing").requests("{cpu: 4}");
    after.app("stuck").requests("{cpu: 100}");
    finds(&before, &after, &["unschedulable stuck: workload/shop/Deployment/stuck:requests"]);
}

#[test]
fn a_workload_that_stays_short_still_frees_its_room_for_another() {
    let mut before = World::eks();
    before.priority_class("high", 1000);
    for (name, cpu) in [("stuck", "5"), ("growing", "1")] {
        let app = before.add_app(&format!("shop/Deployment/{name}"), 6, "general");
        app.requests(&format!("{{cpu: {cpu}}}")).spec("priorityClassName: high");
        app.settings = yaml("strategy: {type: Recreate}");
    }
    let mut after = before.later();
    after.app("stuck").requests("{cpu: 100}");
    after.app("growing").requests("{cpu: 4}");
    finds(&before, &after, &["unschedulable stuck: workload/shop/Deployment/stuck:requests"]);
}

#[test]
fn larger_requests_fit_only_by_preempting() {
    let mut before = World::eks();
    before.priority_class("high", 1000);
    before.add_app("data/Deployment/cruncher", 6, "general").requests("{cpu: 5}");
    before.app("web").spec("priorityClassName: high");
    let mut after = before.later();
    after.app("web").requests("{cpu: 4}");
    finds(&before, &after, &[&format!("preempts web: {WEB}:requests")]);
}

#[test]
fn a_class_that_may_no_longer_preempt_leaves_its_pods_pending() {
    let mut before = World::eks();
    before.priority_class("high", 1000);
    before.add_app("data/Deployment/cruncher", 6, "general").requests("{cpu: 5}");
    before
        .add_app("shop/CronJob/billing", 1, "-")
        .requests("{cpu: 4}")
        .spec("priorityClassName: high");
    let mut after = before.later();
    after.object("PriorityClass/high", "{value: 1000, preemptionPolicy: Never}");
    finds(&before, &after, &["unschedulable billing: priorityclass/high:preemptionPolicy"]);
}

#[test]
fn priority_is_inverted_only_between_workloads_that_share_nodes() {
    let mut before = World::eks();
    for (name, value) in [("high", 1000), ("low", 10), ("node", 100_000)] {
        before.priority_class(name, value);
    }
    before.app("agent").spec("priorityClassName: node");
    before.app("web").spec("priorityClassName: high");
    before.app("postgres").spec("priorityClassName: high");
    before.add_app("data/Deployment/crawler", 2, "general").spec("priorityClassName: low");
    let mut after = before.later();
    after.priority_class("low", 500);
    harmless(&before, &after, &["priorityclass/low:value"]);
    after.priority_class("low", 5000);
    finds(&before, &after, &["priority-inverted web: priorityclass/low:value"]);
}

#[test]
fn a_workload_that_drops_its_class_is_outranked() {
    let mut before = World::eks();
    before.priority_class("high", 1000);
    before.app("web").spec("priorityClassName: high");
    before.add_app("shop/Deployment/api", 2, "general").spec("priorityClassName: high");
    let mut after = before.later();
    after.app("web").spec("priorityClassName: null");
    finds(&before, &after, &[&format!("priority-inverted web: {WEB}:priorityClassName")]);
}

#[test]
fn a_new_workload_of_high_priority_inverts_nothing() {
    let before = World::eks();
    let mut after = before.later();
    after.priority_class("high", 1000);
    after.add_app("shop/Deployment/api", 2, "general").spec("priorityClassName: high");
    harmless(
        &before,
        &after,
        &["priorityclass/high:exists", "workload/shop/Deployment/api:exists"],
    );
}

#[test]
fn a_toleration_of_everything_widens_a_workload() {
    let before = World::eks();
    let mut after = before.later();
    after.app("web").spec("tolerations: [{operator: Exists}]");
    finds(&before, &after, &[&format!("widened web: {WEB}:tolerations")]);
}

#[test]
fn a_new_selector_narrows_a_workload_to_one_zone() {
    let before = World::eks();
    let mut after = before.later();
    after.app("web").spec(&format!("nodeSelector: {{{ZONE}: a}}"));
    finds(&before, &after, &[&format!("narrowed web: {WEB}:nodeSelector")]);
}

#[test]
fn a_spread_selector_dies() {
    let mut before = World::eks();
    before.app("web").spread_by(ZONE);
    let mut after = before.later();
    after.app("web").spec["topologySpreadConstraints"][0]["labelSelector"] =
        yaml("matchLabels: {app: wbe}");
    finds(&before, &after, &[&format!("selector-dead web: {WEB}:topologySpreadConstraints")]);
}

#[test]
fn a_workload_needs_the_pods_of_one_that_was_removed_or_relabelled() {
    let mut before = World::eks();
    before.add_app("shop/Deployment/cache", 6, "general");
    before.app("web").spec(
        "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
           {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}]}}",
    );
    let mut after = before.later();
    after.app("cache").rolled_out().labels["app"] = json!("redis");
    finds(&before, &after, &["unschedulable web: workload/shop/Deployment/cache:labels/app"]);
    after.apps.pop();
    finds(&before, &after, &["unschedulable web: workload/shop/Deployment/cache:exists"]);
}

#[test]
fn a_host_port_allows_one_replica_a_node() {
    let mut before = World::eks();
    before.app("web").replicas = 8;
    let mut after = before.later();
    after.app("web").host_port(443);
    finds(&before, &after, &[&format!("unschedulable web: {WEB}:hostPorts")]);
}

#[test]
fn a_workload_names_a_scheduler_a_class_or_a_node_that_does_not_exist() {
    let mut before = World::eks();
    before.object("RuntimeClass/runc", "handler: runc");
    for field in ["schedulerName", "priorityClassName", "runtimeClassName", "nodeName"] {
        let mut after = before.later();
        after.app("web").spec(&format!("{field}: missing"));
        finds(&before, &after, &[&format!("unschedulable web: {WEB}:{field}")]);
    }
}

#[test]
fn a_runtime_class_changes_or_goes() {
    let mut before = World::eks();
    before.object("RuntimeClass/runc", "handler: runc");
    before.object("RuntimeClass/kata", "handler: kata");
    before.app("web").spec("runtimeClassName: kata");
    for (body, field) in [
        (Some("overhead: {podFixed: {memory: 40Gi}}"), "overhead"),
        (Some("scheduling: {nodeSelector: {kata: 'true'}}"), "nodeSelector"),
        (None, "exists"),
    ] {
        let mut after = before.later();
        after.objects.remove("RuntimeClass/kata");
        body.into_iter().for_each(|body| after.object("RuntimeClass/kata", body));
        finds(&before, &after, &[&format!("unschedulable web: runtimeclass/kata:{field}")]);
    }
}

#[test]
fn a_limit_range_refuses_pods() {
    let mut before = World::eks();
    before.object("LimitRange/ops/floor", "spec: {limits: [{type: Container, min: {cpu: 1m}}]}");
    let mut after = before.later();
    after.object("LimitRange/data/cap", "spec: {limits: [{type: Container, max: {memory: 8Gi}}]}");
    finds(&before, &after, &["unschedulable postgres: limitrange/data/cap:exists"]);
}

#[test]
fn a_storage_class_is_limited_to_a_zone_without_nodes() {
    let mut before = World::eks();
    let class = "provisioner: disks.example.com, volumeBindingMode: WaitForFirstConsumer";
    before.object("StorageClass/fast", &format!("{{{class}}}"));
    before.add_app("ci/CronJob/build", 1, "-").spec(
        "volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: fast,
           accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]",
    );
    let mut after = before.later();
    let topologies = format!("[{{matchLabelExpressions: [{{key: {ZONE}, values: [d]}}]}}]");
    after.object("StorageClass/fast", &format!("{{{class}, allowedTopologies: {topologies}}}"));
    finds(&before, &after, &["unschedulable build: storageclass/fast:allowedTopologies"]);
}

#[test]
fn a_disabled_filter_opens_a_fenced_pool() {
    let before = World::eks();
    let mut after = before.later();
    after.scheduler("plugins: {filter: {disabled: [{name: TaintToleration}]}}");
    finds(&before, &after, &["widened web: scheduler/default-scheduler:filter/TaintToleration"]);
}

#[test]
fn the_pods_of_a_custom_resource_are_a_workload() {
    let mut before = World::eks();
    before
        .add_app("data/Cluster/ledger", 3, "db")
        .spec("{nodeSelector: {storage: nvme}, tolerations: [{key: dedicated, value: db}]}");
    let mut after = before.later();
    after.app("ledger").spec("tolerations: []").rolled_out().runs_on("nowhere");
    finds(&before, &after, &["unschedulable ledger: workload/data/Cluster/ledger:tolerations"]);
}

#[test]
fn a_toleration_from_a_webhook_holds_in_both_worlds() {
    let mut before = World::eks();
    before.app("agent").spec("tolerations: [{operator: Exists}]");
    let mut after = before.later();
    after.pool("general").taint("team=shop:NoSchedule");
    after.app("web").running.as_mut().unwrap().1["tolerations"] =
        yaml("[{key: team, value: shop}]");
    harmless(&before, &after, &["pool/general:taint/team"]);
}

#[test]
fn a_workload_with_no_replicas_is_still_stranded() {
    let mut before = World::eks();
    before.app("postgres").replicas = 0;
    let mut after = before.later();
    after.pool("db").label("storage=ssd");
    finds(&before, &after, &["unschedulable postgres: pool/db:label/storage"]);
}

#[test]
fn a_workload_that_never_fitted_is_not_blamed_on_drift() {
    let mut before = World::eks();
    before.add_app("shop/Deployment/huge", 1, "nowhere").requests("{cpu: 64}");
    let mut after = before.later();
    after.pool("general").label("team=shop");
    let report = finds(&before, &after, &[]);
    assert_eq!(findings(&report, |it| it["rule"] == "no-room"), ["no-room huge: "]);
}

#[test]
fn a_taint_and_its_toleration_that_arrive_together_harm_nothing() {
    let before = World::eks();
    let mut after = before.later();
    after.pool("general").taint("dedicated=shop:NoSchedule");
    after.app("web").spec("tolerations: [{key: dedicated, value: shop}]").rolled_out();
    harmless(&before, &after, &["pool/general:taint/dedicated", &format!("{WEB}:tolerations")]);
}

#[test]
fn only_the_drifts_that_matter_are_causes() {
    let before = World::on(Provider::Gke);
    let mut after = before.later();
    after.pool("db").label("team=data").offers("memory", "24Gi").offers("pods", "64");
    after.app("postgres").requests("{cpu: 2, memory: 28Gi}");
    after.priority_class("unused", 7);
    let causes = "pool/db:allocatable/memory workload/data/StatefulSet/postgres:requests";
    finds(&before, &after, &[&format!("unschedulable postgres: {causes}")]);
}

#[test]
fn smaller_requests_leave_room_for_a_neighbour_and_larger_ones_take_it() {
    let mut before = World::eks();
    before.add_app("shop/CronJob/billing", 1, "-").requests("{cpu: 4}");
    let mut after = before.later();
    after.app("web").requests("{cpu: 5}").rolled_out().settings =
        yaml("strategy: {type: Recreate}");
    finds(&before, &after, &[&format!("unschedulable billing: {WEB}:requests")]);
    finds(&after, &before, &[]);
}

#[test]
fn a_pull_request_is_judged_as_manifests_over_the_cluster() {
    let cluster = World::eks();
    let mut chart = cluster.clone();
    let harmless = chart.app("web").requests("{cpu: 300m, memory: 256Mi}").manifest();
    let harmful = chart.app("postgres").spec("tolerations: []").manifest();
    let sandbox = sandbox(&cluster, &cluster);
    sandbox.write("harmless.json", list(vec![harmless.clone()]));
    sandbox.write("harmful.json", list(vec![harmless, harmful]));
    let judge = |file| {
        alarms(&audit(
            &sandbox,
            &format!("--baseline before.json --from before.json --from {file}"),
        ))
    };
    assert_eq!(judge("harmless.json"), [""; 0]);
    assert_eq!(
        judge("harmful.json"),
        ["unschedulable postgres: workload/data/StatefulSet/postgres:tolerations"]
    );
}

#[test]
fn new_workloads_that_fit_one_at_a_time_are_placed_together() {
    let before = World::eks();
    let mut after = before.later();
    for name in ["first", "second"] {
        after.add_app(&format!("shop/Deployment/{name}"), 4, "-").requests("{cpu: 5}");
    }
    let found =
        alarms(&audit(&sandbox(&before, &after), "--baseline before.json --from after.json"));
    assert!(
        !found.is_empty() && found.iter().all(|it| it.starts_with("unschedulable")),
        "{found:?}"
    );
}

#[test]
fn among_many_changes_to_pools_only_the_causes_are_named() {
    let mut before = World::eks();
    let pools = ["a", "b", "c", "d", "e", "f"];
    pools.iter().for_each(|pool| _ = before.add_pool(pool, 3).label(&format!("team={pool}")));
    let mut after = before.later();
    for pool in pools {
        after.pool(pool).offers("memory", "30Gi").taint("ageing:PreferNoSchedule");
    }
    after.pool("b").taint("dedicated=b:NoSchedule");
    after.pool("e").offers("memory", "128Mi");
    let report = audit(&sandbox(&before, &after), "--baseline before.json --from after.json");
    let of_web = alarms(&report).into_iter().filter(|it| it.contains(" web:")).collect::<Vec<_>>();
    assert_eq!(of_web, ["narrowed web: pool/b:taint/dedicated pool/e:allocatable/memory"]);
}
