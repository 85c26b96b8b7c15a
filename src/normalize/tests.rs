//! From sources to clusters: owners, pools, overlays and borrowing.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{Side, alone, assign_pool, pair};
use crate::collect::read_bytes;
use crate::model::{Cluster, Kind, Volume, Workload};
use crate::policy::{Glob, Policy};
use crate::testing::{EVERYTHING, cluster, side, sides};

fn text(objects: &[Value]) -> String {
    objects.iter().join("\n")
}

fn node(name: &str, pool: &str) -> Value {
    json!({"kind": "Node", "metadata": {"name": name, "uid": name, "labels": {"agentpool": pool}},
           "status": {"allocatable": {"cpu": 4}, "nodeInfo": {"kubeletVersion": "v1.33.1"}}})
}

/// A running pod of `KIND/NAME`.
fn pod(name: &str, owner: &str, labels: Value) -> Value {
    let (kind, owner) = owner.split_once('/').unwrap();
    json!({"kind": "Pod", "spec": {"nodeName": "n1", "containers": [{"name": "app"}]},
           "metadata": {"name": name, "uid": name, "labels": labels,
                        "ownerReferences": [{"kind": kind, "name": owner, "controller": true}]}})
}

fn deployment(name: &str, replicas: Option<u32>) -> Value {
    json!({"kind": "Deployment", "metadata": {"name": name},
           "spec": {"replicas": replicas, "selector": {},
                    "template": {"spec": {"containers": [{"name": "app"}]}}}})
}

fn class(name: &str) -> Value {
    json!({"kind": "PriorityClass", "metadata": {"name": name}, "value": 10})
}

fn dumped(mut object: Value) -> Value {
    object["metadata"]["uid"] = "1".into();
    object
}

fn ids(cluster: &Cluster) -> Vec<String> {
    cluster.workloads.keys().map(ToString::to_string).collect()
}

fn workload<'a>(cluster: &'a Cluster, id: &str) -> &'a Workload {
    &cluster.workloads[&id.parse().unwrap()]
}

fn laid(sources: &[&str]) -> Cluster {
    alone(side(sources), &Policy::default()).unwrap()
}

fn caveats(cluster: &Cluster) -> String {
    cluster.caveats.iter().map(|caveat| &caveat.message).join("\n")
}

#[test]
fn pods_whose_owners_were_not_read_still_form_workloads() {
    let mut finished = pod("done", "Job/done", json!({}));
    finished["status"] = json!({"phase": "Succeeded"});
    let cluster = cluster(&text(&[
        pod("web-a-1", "ReplicaSet/web-a", json!({"app": "web", "pod-template-hash": "a"})),
        pod("web-b-1", "ReplicaSet/web-b", json!({"app": "web", "pod-template-hash": "b"})),
        pod("api-c-1", "ReplicaSet/api-c", json!({"rollouts-pod-template-hash": "c"})),
        pod("backup-29460000-x", "Job/backup-29460000", json!({})),
        pod("import-20260105-x", "Job/import-20260105", json!({})),
        pod("etcd-n1", "Node/n1", json!({})),
        pod("kafka-0", "StrimziPodSet/kafka", json!({})),
        finished,
    ]));
    let expected = [
        "CronJob/backup",
        "Deployment/web",
        "Job/import-20260105",
        "Rollout/api",
        "StaticPod/etcd",
        "StrimziPodSet/kafka",
    ];
    assert_eq!(ids(&cluster), expected.map(|id| format!("default/{id}")));
    let web = workload(&cluster, "default/Deployment/web");
    assert_eq!((web.inferred, web.replicas), (true, Some(2)));
    assert_eq!(web.template.labels.to_string(), "app=web");
    assert!(
        cluster
            .controllers
            .values()
            .map(ToString::to_string)
            .contains("app=web,pod-template-hash=a")
    );
}

#[test]
fn an_inferred_stateful_set_gives_each_ordinal_its_own_claim() {
    let replica = |name: &str| {
        let mut pod = pod(name, "StatefulSet/db", json!({}));
        let claims = [format!("data-{name}"), "shared".to_owned()];
        pod["spec"]["volumes"] =
            json!(claims.map(|it| json!({"persistentVolumeClaim": {"claimName": it}})));
        pod
    };
    let cluster = cluster(&text(&[replica("db-0"), replica("db-1")]));
    let db = workload(&cluster, "default/StatefulSet/db");
    assert_eq!(db.claim_templates.iter().map(|(name, _)| *name).collect_vec(), ["data"]);
    assert_eq!(*db.template.volumes, [Volume::Claim("shared".into())]);
}

#[test]
fn an_owner_may_come_from_a_later_source() {
    let mut set = dumped(deployment("unhashed", Some(1)));
    set["kind"] = "ReplicaSet".into();
    set["metadata"]["ownerReferences"] =
        json!([{"kind": "Deployment", "name": "web", "controller": true}]);
    let pods = text(&[pod("p", "ReplicaSet/unhashed", json!({}))]);
    let cluster = laid(&[&pods, &text(&[set, dumped(deployment("web", None))])]);
    assert_eq!(ids(&cluster), ["default/Deployment/web"]);
    assert_eq!(cluster.pods[0].workload.name, "web");
}

#[test]
fn a_pool_is_named_by_policy_then_provider_then_role() {
    let policy = Policy {
        pool_labels: vec!["team".into()],
        elastic: vec![Glob::new("batch-*")],
        ..Policy::default()
    };
    let cases = [
        (json!({"team": "ml", "karpenter.sh/nodepool": "gpu"}), "ml", true),
        (
            json!({"alpha.eksctl.io/nodegroup-name": "b", "eks.amazonaws.com/nodegroup": "a"}),
            "a",
            false,
        ),
        (json!({"cloud.google.com/gke-nodepool": "batch-1"}), "batch-1", true),
        (json!({"eks.amazonaws.com/compute-type": "fargate"}), "fargate", true),
        (
            json!({"node-role.kubernetes.io/worker": "", "node-role.kubernetes.io/xl": ""}),
            "xl",
            false,
        ),
        (
            json!({"node-role.kubernetes.io/etcd": "", "node-role.kubernetes.io/master": ""}),
            "master",
            false,
        ),
        (json!({"kubernetes.io/os": "linux"}), "workers", false),
    ];
    for (labels, name, elastic) in cases {
        let labels = serde_json::from_value(labels).unwrap();
        let mut node = crate::model::Node { labels, ..Default::default() };
        assign_pool(&mut node, &policy);
        assert_eq!((node.pool.name.as_str(), node.pool.elastic), (name, elastic));
    }
}

#[test]
fn an_overlay_replaces_and_adds_and_keeps_what_a_manifest_cannot_know() {
    let mut web = deployment("web", None);
    web["metadata"]["namespace"] = "shop".into();
    let metadata = |name| json!({"name": name, "namespace": "shop"});
    let chart = [
        web,
        deployment("new", None),
        json!({"kind": "PersistentVolumeClaim", "metadata": metadata("data-db-1")}),
        json!({"kind": "PodDisruptionBudget", "metadata": metadata("web"),
               "spec": {"selector": {"matchLabels": {"app": "web"}}}}),
        json!({"kind": "Node", "metadata": {"name": "data-a", "labels": {"storage": "hdd"}}}),
    ];
    let (before, after) = (cluster(EVERYTHING), laid(&[EVERYTHING, &text(&chart)]));
    assert_eq!((after.overlays[0].replaced, after.overlays[0].added), (4, 1));
    let web = workload(&after, "shop/Deployment/web");
    assert_eq!((web.replicas, web.template.spec.spread.len()), (Some(2), 0));
    assert_eq!(
        (&after.pods, &after.storage, &after.coverage),
        (&before.pods, &before.storage, &before.coverage)
    );
    assert_eq!(after.budgets.values().next().unwrap().disruptions_allowed, 1);
    assert_eq!(after.nodes[0].allocatable, before.nodes[0].allocatable);
    assert_eq!(
        after.nodes[0].labels,
        before.nodes[0].labels.with("storage".into(), Some("hdd".into()))
    );
}

#[test]
fn the_version_is_the_flags_or_the_newest_kubelets_or_the_other_sides() {
    let version = |text: &str| text.parse().ok();
    assert_eq!(cluster(EVERYTHING).version, version("1.34.3"));
    assert_eq!(side(&[EVERYTHING]).stating(version("1.30"), None).version(), version("1.30"));
    assert_eq!(sides(&text(&[class("a")]), EVERYTHING).0.version, version("1.34.3"));
}

#[test]
fn a_kind_that_a_side_lacks_is_borrowed_and_a_kind_that_it_lists_is_not() {
    let whole = text(&[node("n1", "a"), node("n2", "b"), dumped(class("high"))]);
    let (_, current) = sides(&whole, &text(&[node("n1", "a")]));
    assert_eq!((current.nodes.len(), current.priority_classes.len()), (1, 1));
    assert!(current.coverage.holds_all(Kind::PriorityClass));
    assert_eq!(
        caveats(&current),
        "test.yaml does not list PriorityClasses; took them from the baseline"
    );

    let (baseline, current) = sides(&text(&[node("n1", "a")]), &whole);
    assert_eq!((baseline.nodes.len(), baseline.priority_classes.len()), (1, 1));
    assert!(caveats(&current).contains("the baseline does not list PriorityClasses"));
    assert!(!caveats(&sides(EVERYTHING, EVERYTHING).1).contains("does not list"));
}

#[test]
fn loose_manifests_borrow_the_whole_cluster_around_them() {
    let (baseline, current) = sides(EVERYTHING, &text(&[deployment("new", None)]));
    assert_eq!(
        (&current.nodes, &current.pods, &current.storage),
        (&baseline.nodes, &baseline.pods, &baseline.storage)
    );
    let added = ids(&current).into_iter().filter(|id| !ids(&baseline).contains(id));
    assert_eq!(added.collect_vec(), ["default/Deployment/new"]);
}

#[test]
fn a_manifest_of_a_kind_that_a_dump_lacks_is_an_addition() {
    let dump = text(&[node("n1", "a")]);
    let current = side(&[&dump, &text(&[class("high"), deployment("new", None)])]);
    let (baseline, _) = pair(side(&[&dump]), current, &Policy::default()).unwrap();
    assert!(baseline.workloads.is_empty() && baseline.priority_classes.is_empty());
    assert!(baseline.coverage.holds_all(Kind::PriorityClass));
}

#[test]
fn a_dump_of_one_namespace_deletes_nothing_in_another() {
    let (_, current) = sides(EVERYTHING, &text(&[dumped(deployment("other", None))]));
    assert!(ids(&current).contains(&"shop/Deployment/web".to_owned()));
}

#[test]
fn a_refused_kind_is_blind_only_if_the_baseline_has_some() {
    let mut live =
        read_bytes("live", text(&[node("n1", "a")]).as_bytes(), "default".into()).unwrap();
    live.coverage.unreadable =
        [Kind::PriorityClass, Kind::LimitRange].map(|kind| (kind, "forbidden".into())).into();
    let baseline = side(&[&text(&[node("n1", "a"), dumped(class("high"))])]);
    let (_, current) = pair(baseline, Side::new([live]), &Policy::default()).unwrap();
    let said = current.caveats.iter().map(|it| (it.message.split(' ').next().unwrap(), it.blind));
    assert_eq!(said.collect_vec(), [("LimitRanges", false), ("PriorityClasses", true)]);
}

#[test]
fn a_baseline_from_another_cluster_is_a_caveat() {
    let (_, current) = sides(EVERYTHING, &EVERYTHING.replace("6f1c7a52-system", "another"));
    assert!(caveats(&current).contains("another cluster"));
}

#[test]
fn sides_with_nothing_in_common_cannot_be_compared() {
    let configuration = EVERYTHING.rsplit("---\n").next().unwrap();
    let compare =
        |current: &str| pair(side(&[configuration]), side(&[current]), &Policy::default());
    assert!(compare(EVERYTHING).is_ok());
    let error = compare(&text(&[node("n1", "a")])).unwrap_err().to_string();
    assert!(
        error.contains("only a scheduler's configuration") && error.contains("only Nodes"),
        "{error}"
    );
}
