use itertools::Itertools;

use super::*;
use crate::testing;

const CLUSTER: &str = "
kind: List
apiVersion: v1
items:
- {apiVersion: v1, kind: Node, metadata: {name: a, uid: a, labels: {agentpool: main, topology.kubernetes.io/zone: one}}}
- {apiVersion: v1, kind: Node, metadata: {name: b, uid: b, labels: {agentpool: main, topology.kubernetes.io/zone: two}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: agent-a, uid: p1, ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, controller: true}]}
  spec: {nodeName: a, containers: [{name: c}], tolerations: [{operator: Exists}]}
- {apiVersion: v1, kind: Pod, metadata: {name: bare, uid: p2}, spec: {nodeName: a, containers: [{name: c}]}}
- apiVersion: v1
  kind: Pod
  metadata: {name: db-2, uid: p3, ownerReferences: &db [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]}
  spec: {nodeName: a, containers: [{name: c}]}
- {apiVersion: v1, kind: Pod, metadata: {name: db-10, uid: p4, ownerReferences: *db}, spec: {nodeName: b, containers: [{name: c}]}}
";

fn edited(edits: &[Edit]) -> Edited {
    let mut edited = Edited::new(&testing::cluster(CLUSTER));
    edits.iter().for_each(|edit| edited.apply(edit, &Policy::default()).unwrap());
    edited
}

/// Each pod as `NAME@NODE`.
fn pods(edited: &Edited) -> String {
    let pods = edited.cluster.pods.iter();
    pods.map(|pod| format!("{}@{}", pod.id.name, pod.node.unwrap_or_default())).sorted().join(" ")
}

fn displaced(edited: &Edited) -> Vec<(&str, bool)> {
    edited.displaced.iter().map(|it| (it.pod.id.name.as_str(), it.is_lost())).collect()
}

#[test]
fn a_drain_keeps_the_node_and_its_daemons_and_a_removal_does_not() {
    let drained = edited(&[Edit::Drain(Target::Zone("one".into()))]);
    assert_eq!(pods(&drained), "agent-a@a db-10@b db-2@");
    assert_eq!(displaced(&drained), [("bare", true), ("db-2", false)]);
    assert!(drained.cluster.nodes[0].cordoned && !drained.cluster.nodes[1].cordoned);

    let removed = edited(&[Edit::Remove(Target::Node("a".into()))]);
    assert_eq!(pods(&removed), "db-10@b db-2@");
    assert_eq!(displaced(&removed), displaced(&drained));
    assert_eq!(removed.cluster.nodes.len(), 1);
}

#[test]
fn a_new_pool_is_dealt_over_its_models_zones_with_their_daemons() {
    let edited = edited(&[Edit::AddPool { name: "next".into(), model: "main".into(), size: 3 }]);
    let added = edited.cluster.nodes.iter().filter(|node| node.pool.name == "next").collect_vec();
    assert_eq!(added.iter().filter_map(|node| node.zone()).join(" "), "one two one");
    assert!(added.iter().all(|node| node.labels.get("agentpool".into()) == Some("next".into())));
    assert!(pods(&edited).contains("agent-next-new-3@next-new-3"));
}

#[test]
fn scaling_a_stateful_set_down_drops_its_highest_ordinals() {
    let edited = edited(&[Edit::Scale { workload: "default/statefulset/db".into(), replicas: 1 }]);
    assert_eq!(pods(&edited), "agent-a@a bare@a db-2@a");
    assert_eq!(edited.cluster.workloads[&edited.scaled[0]].replicas, Some(1));
}

#[test]
fn a_no_execute_taint_displaces_pods_only_when_asked() {
    let taint = Edit::Set { id: "node/a:taint/repair".into(), value: Some("NoExecute".into()) };
    let edited = edited(&[taint]);
    assert_eq!(displaced(&edited), []);
    let comparison = Comparison { before: None, is_proposal: false, subjects: Vec::new() };
    let scenario = Scenario::new(edited, comparison, &Policy::default());
    assert_eq!(pods(&scenario.once_evicted(true)), "agent-a@a db-10@b db-2@");
}
