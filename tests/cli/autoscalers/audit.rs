//! What node groups do to an audit's findings.

use super::{TYPES, WORKERS, alarms, deployment, shop, without};

const QUIET: [&str; 0] = [];

#[test]
fn an_edit_is_blamed_while_the_old_nodes_still_run() {
    let zone = "nodepool/general:requirements/topology.kubernetes.io/zone";
    let arch = "nodepool/general:requirements/kubernetes.io/arch";
    let cases = [
        (
            "nodepool/general:taint/team",
            "ml:NoExecute",
            &["unschedulable search", "unschedulable web"][..],
        ),
        ("nodepool/general:label/role", "services", &["unschedulable search", "unschedulable web"]),
        ("nodepool/general:ready", "false", &["unschedulable search", "unschedulable web"]),
        ("nodepool/general:limits/cpu", "4", &["unschedulable search", "unschedulable web"]),
        (zone, "eu-west-1a,eu-west-1b", &["narrowed web", "unschedulable search"]),
        (
            "nodeclass/default:zones",
            "eu-west-1a,eu-west-1b",
            &["narrowed web", "unschedulable search"],
        ),
        (arch, "arm64", &["unschedulable search"]),
        ("nodepool/batch:limits/cpu", "2", &["unschedulable export"]),
        ("nodepool/batch:taint/team", "NoSchedule", &["unschedulable export"]),
        ("nodepool/general:weight", "50", &[]),
        ("nodepool/general:limits/cpu", "12", &["rollout-blocked web"]),
        ("nodepool/general:limits/cpu", "16", &[]),
        ("nodepool/general:requirements/karpenter.sh/capacity-type", "spot", &[]),
    ];
    let sandbox = shop();
    for (id, value, harms) in cases {
        let expected: Vec<_> = harms.iter().map(|harm| format!("{harm}: {id}")).collect();
        assert_eq!(
            alarms(&sandbox, &format!("--from cluster.yaml {TYPES} --set {id}={value}")),
            expected
        );
    }
}

#[test]
fn explain_and_simulate_judge_the_nodes_as_replaced_too() {
    let zone = "nodepool/general:requirements/topology.kubernetes.io/zone";
    let cases = [
        ("nodepool/general:label/role", "services", 1),
        (zone, "eu-west-1a,eu-west-1b", 1),
        ("nodepool/general:label/team", "shop", 0),
    ];
    let sandbox = shop();
    for (id, value, code) in cases {
        let edit = format!("--from cluster.yaml {TYPES} --set {id}={value}");
        sandbox.run(&format!("audit {edit}")).exits(code);
        sandbox.run(&format!("simulate {edit}")).exits(code);
        let explain = format!("explain sts/search --baseline cluster.yaml {edit} -o json");
        let answer = sandbox.run(&explain).exits(code).json();
        assert_eq!(answer["items"][0]["causes"][0].as_str(), (code == 1).then_some(id));
    }
}

#[test]
fn a_change_is_judged_against_a_baseline_that_has_no_node_pools() {
    let sandbox = shop();
    without(&sandbox, &["kind: NodePool\n", "kind: EC2NodeClass\n"], "older.yaml");
    let cluster = sandbox.read("cluster.yaml");
    let batch = cluster.split("---\n").find(|it| it.contains("name: batch, uid")).unwrap();
    sandbox.write("batch.yaml", batch.replace(", uid: batch", "").replace("\"16\"", "\"2\""));
    let sides = format!("--baseline older.yaml --from cluster.yaml {TYPES}");
    assert_eq!(alarms(&sandbox, &sides), QUIET);
    for flag in ["--change", "--from"] {
        let alarms = alarms(&sandbox, &format!("{sides} {flag} batch.yaml"));
        assert_eq!(alarms, ["unschedulable export: nodepool/batch:limits/cpu"], "{flag}");
    }
}

#[test]
fn what_depends_on_machines_never_seen_is_a_warning() {
    let id = "nodepool/batch:requirements/kubernetes.io/arch";
    let edit = format!("--from cluster.yaml --set {id}=arm64");
    assert_eq!(alarms(&shop(), &edit), [format!("unverified export: {id}")]);
    assert_eq!(alarms(&shop(), &format!("{edit} {TYPES}")), QUIET);
}

#[test]
fn a_deleted_node_pool_takes_its_nodes_along() {
    let sandbox = shop();
    without(&sandbox, &["uid: general}"], "now.yaml");
    let expected =
        ["search", "web"].map(|it| format!("unschedulable {it}: nodepool/general:exists"));
    assert_eq!(alarms(&sandbox, "--baseline cluster.yaml --from now.yaml"), expected);
}

#[test]
fn pools_sleep_and_wake_without_a_word_against_either_kind_of_baseline() {
    let sandbox = shop();
    without(&sandbox, &["workers-a", "workers-b", "general-c"], "asleep.yaml");
    for (before, now) in [("cluster", "asleep"), ("asleep", "cluster")] {
        for kind in ["", "--config-only"] {
            sandbox
                .run(&format!("snapshot --from {before}.yaml {kind} --output-file kept.yaml"))
                .exits(0);
            let sides = format!("--baseline kept.yaml --from {now}.yaml");
            assert_eq!(alarms(&sandbox, &sides), QUIET, "{before} {kind}");
            sandbox.run(&format!("diff {sides}")).exits(0);
        }
    }
}

#[test]
fn a_group_may_scale_out_of_a_zone() {
    let sandbox = shop();
    without(&sandbox, &["name: workers-b\n", "nodeName: workers-b\n"], "now.yaml");
    sandbox.run("snapshot --from cluster.yaml --config-only --output-file base.yaml").exits(0);
    for baseline in ["cluster.yaml", "base.yaml"] {
        sandbox.run(&format!("diff --baseline {baseline} --from now.yaml")).exits(0);
        assert_eq!(alarms(&sandbox, &format!("--baseline {baseline} --from now.yaml")), QUIET);
    }
}

#[test]
fn a_group_that_may_no_longer_grow_is_blamed() {
    let sandbox = shop();
    sandbox
        .write("cluster.yaml", sandbox.read("cluster.yaml").replace("replicas: 2", "replicas: 3"));
    let id = format!("nodepool/{WORKERS}:maxSize");
    assert_eq!(
        alarms(&sandbox, &format!("--from cluster.yaml --set {id}=2")),
        [format!("unschedulable mailer: {id}")]
    );
    assert_eq!(alarms(&sandbox, &format!("--from cluster.yaml --set {id}=3")), QUIET);
}

#[test]
fn an_elastic_pool_whose_definition_was_not_read_still_refuses_the_impossible() {
    let sandbox = shop();
    without(&sandbox, &["kind: NodePool", "kind: EC2NodeClass"], "unread.yaml");
    let select = |more: &str| format!("nodeSelector: {{role: apps, {more}}}");
    let cases = [
        ("cpu: 1", select(""), None),
        ("cpu: 48", select(""), Some("unverified")),
        ("nvidia.com/gpu: 1", select(""), Some("unverified")),
        ("cpu: 1", select("karpenter.sh/capacity-type: spot"), Some("unverified")),
        ("cpu: 5000", select(""), Some("unschedulable")),
        ("nvidia.com/gpus: 1", select(""), Some("unschedulable")),
        ("cpu: 1", select("topology.kubernetes.io/zone: eu-west-2a"), Some("unschedulable")),
        ("cpu: 1", select("tier: gold"), Some("unschedulable")),
    ];
    for (limits, rules, rule) in cases {
        sandbox.write("new.yaml", deployment(1, limits, &rules).replace("requests", "limits"));
        let found = alarms(&sandbox, "--baseline unread.yaml --from unread.yaml --from new.yaml");
        let expected = rule.map(|rule| format!("{rule} new: workload/shop/Deployment/new:exists"));
        assert_eq!(found, Vec::from_iter(expected), "{limits} {rules}");
    }
}

#[test]
fn expectations_count_on_new_nodes_only_where_they_can_come() {
    let sandbox = shop();
    without(&sandbox, &["kind: NodePool", "kind: EC2NodeClass"], "unread.yaml");
    let cases = [
        ("cluster", "{workload: shop/Deployment/web, survives: zone}", None),
        ("unread", "{workload: shop/Deployment/web, survives: zone}", None),
        ("cluster", "{workload: shop/StatefulSet/search, survives: zone}", Some("search")),
        ("unread", "{workload: shop/StatefulSet/search, survives: zone}", Some("search")),
        ("cluster", "{workload: shop/CronJob/export, survives: zone}", Some("export")),
        ("cluster", "{workload: shop/CronJob/export, pools: [batch]}", None),
        ("cluster", "{workload: shop/CronJob/export, pools: [general]}", Some("export")),
        ("cluster", "{pool: batch, only: [shop/DaemonSet/*]}", Some("export")),
    ];
    for (source, expectation, broken) in cases {
        sandbox.write("policy.yaml", format!("expect: [{expectation}]"));
        let found = alarms(&sandbox, &format!("--from {source}.yaml --policy policy.yaml"));
        assert_eq!(
            found,
            Vec::from_iter(broken.map(|it| format!("expectation {it}: "))),
            "{source}: {expectation}"
        );
    }
}
