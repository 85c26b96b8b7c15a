//! Changes whose workloads need new nodes.

use super::{TYPES, alarms, deployment, shop};

const QUIET: [&str; 0] = [];

fn named(name: &str, replicas: u32, cpu: u32, fields: &str) -> String {
    let fields = format!("nodeSelector: {{role: apps}}, {fields}");
    deployment(replicas, &format!("cpu: {cpu}"), &fields).replace(": new", &format!(": {name}"))
}

fn judged(documents: &[&str]) -> Vec<String> {
    let sandbox = shop();
    sandbox.write("change.yaml", documents.join("\n---\n"));
    alarms(&sandbox, &format!("--from cluster.yaml --change change.yaml {TYPES}"))
}

const BOTH: [&str; 1] =
    ["unschedulable b: workload/shop/Deployment/a:exists, workload/shop/Deployment/b:exists"];

/// The pool has 20 of its 32 cpus left, which hold six of these pods.
#[test]
fn two_workloads_share_a_limit() {
    let (a, b) = (named("a", 4, 3, ""), named("b", 3, 3, ""));
    assert_eq!(judged(&[&b]), QUIET);
    assert_eq!(judged(&[&a, &named("b", 2, 3, "")]), QUIET);
    assert_eq!(judged(&[&a, &b]), BOTH);
}

#[test]
fn pods_that_wait_for_nodes_share_a_quota() {
    let quota =
        "{apiVersion: v1, kind: ResourceQuota, metadata: {name: pods, namespace: other, uid: q},
        spec: {hard: {pods: 3}}}";
    let sandbox = shop();
    sandbox.write("cluster.yaml", format!("{}---\n{quota}", sandbox.read("cluster.yaml")));
    for (replicas, expected) in [(1, 0), (2, 1)] {
        let change = format!("{}\n---\n{}", named("a", 2, 3, ""), named("b", replicas, 3, ""));
        sandbox.write("change.yaml", change.replace("namespace: shop", "namespace: other"));
        let found = alarms(&sandbox, &format!("--from cluster.yaml --change change.yaml {TYPES}"));
        assert_eq!(found, BOTH.map(|it| it.replace("shop", "other"))[..expected]);
    }
}

#[test]
fn a_workload_may_need_the_company_of_pods_that_wait_for_nodes() {
    let term = "{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: b}}}";
    let beside = format!(
        "affinity: {{podAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}"
    );
    let a = named("a", 1, 1, &beside);
    assert_eq!(judged(&[&a]), ["unschedulable a: workload/shop/Deployment/a:exists"]);
    assert_eq!(judged(&[&a, &named("b", 1, 6, "")]), QUIET);
}

#[test]
fn preempting_is_a_note_while_the_pool_can_grow() {
    let class =
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 9}";
    let with = |replicas| judged(&[class, &named("a", replicas, 3, "priorityClassName: high")]);
    assert_eq!(with(6), QUIET);
    assert_eq!(with(7).len(), 1);
    assert!(with(7)[0].starts_with("preempts a"));
}

#[test]
fn a_pool_whose_readiness_is_unknown_launches_nothing() {
    let sandbox = shop();
    let status = "status: {conditions: [{type: Ready, status: Unknown}]}";
    let metadata = "metadata: {name: batch, uid: batch}";
    let now = sandbox.read("cluster.yaml").replace(metadata, &format!("{metadata}\n{status}"));
    sandbox.write("now.yaml", now);
    let found = alarms(&sandbox, &format!("--baseline cluster.yaml --from now.yaml {TYPES}"));
    assert_eq!(found, ["unschedulable export: nodepool/batch:ready"]);
}
