//! Namespace node selectors and tolerations, ExtendedResourceToleration, and injected sidecars.

use serde_json::{Value, json};

use super::{Dump, QUIET};

const SELECTOR: &str = "metadata/annotations/scheduler.alpha.kubernetes.io~node-selector";
const TOLERATIONS: &str = "metadata/annotations/scheduler.alpha.kubernetes.io~defaultTolerations";

fn web(spec: Value) -> Dump {
    Dump::new().running("web", 4, spec)
}

#[test]
fn a_namespace_selector_reaches_new_pods() {
    let selecting = |text: &str| {
        web(json!({})).set("Pod", "spec/nodeSelector", json!({"tier": "gold"})).set(
            "Namespace",
            SELECTOR,
            json!(text),
        )
    };
    assert_eq!(selecting("tier=gold").audit(&selecting(" tier = gold")), QUIET);
    assert_eq!(
        selecting("tier=gold").audit(&selecting("tier=lead")),
        ["unschedulable web <- namespace/shop:nodeSelector: 4/4 → 0/4 replicas; needs tier=lead"]
    );
    // The pod's own selector cannot overrule its namespace's.
    let explained = selecting("tier=lead").ask("explain shop/Deployment/web").json();
    let fixes = explained["items"][0]["fixes"].as_array().unwrap();
    assert_eq!(fixes.iter().map(|it| &it["changes"][0]).collect::<Vec<_>>(), ["label"]);
    let own = web(json!({"nodeSelector": {"tier": "gold"}}));
    assert_eq!(
        own.audit(&own.clone().set("Namespace", SELECTOR, json!("tier=lead"))),
        ["unschedulable web <- namespace/shop:nodeSelector: new pods are refused: \
          the pod selects tier=gold, but namespace shop selects tier=lead"]
    );
}

#[test]
fn an_annotation_that_running_pods_lack_is_not_in_force() {
    let cluster = web(json!({})).set("Namespace", SELECTOR, json!("tier=lead"));
    assert_eq!(cluster.explain("web", ""), "schedulable 4/4");
}

#[test]
fn a_default_toleration_goes_with_its_annotation() {
    let tolerations = json!([{"key": "edge", "operator": "Exists"}]);
    let now = web(json!({}))
        .set("Node", "spec/taints", json!([{"key": "edge", "effect": "NoSchedule"}]))
        .set("Pod", "spec/tolerations", tolerations.clone());
    let before = now.clone().set("Namespace", TOLERATIONS, json!(tolerations.to_string()));
    assert_eq!(
        before.audit(&now),
        [
            "unschedulable web <- namespace/shop:tolerations: 4/4 → 0/4 replicas; does not tolerate edge:NoSchedule"
        ]
    );
}

#[test]
fn a_daemon_set_gets_pods_for_nodes_that_its_namespace_rules_out() {
    let template = json!({"metadata": {"labels": {"app": "agent"}}, "spec": {"containers": [{"name": "agent"}]}});
    let before = Dump::new().with(
        json!({"kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": {"template": template}}),
    );
    let now = before.clone().set("Namespace", SELECTOR, json!("kubernetes.io/hostname=n1"));
    assert_eq!(
        before.audit(&now),
        [
            "unschedulable agent <- namespace/shop:nodeSelector: does not fit on 1 of 2 nodes; needs kubernetes.io/hostname=n1"
        ]
    );
}

#[test]
fn extended_resources_are_tolerated_where_a_pod_shows_it() {
    let asking =
        json!({"containers": [{"name": "app", "resources": {"limits": {"example.com/gpu": "1"}}}]});
    let cluster = Dump::new()
        .running("old", 1, asking.clone())
        .running("new", 0, asking)
        .set("Deployment", "spec/replicas", json!(1))
        .set("Node", "status/allocatable/example.com~gpu", json!("2"))
        .set("Node", "spec/taints", json!([{"key": "example.com/gpu", "effect": "NoSchedule"}]));
    assert!(cluster.explain("new", "").starts_with("unschedulable 0/1"));
    let added = json!([{"key": "example.com/gpu", "operator": "Exists", "effect": "NoSchedule"}]);
    assert_eq!(cluster.set("Pod", "spec/tolerations", added).explain("new", ""), "schedulable 1/1");
}

#[test]
fn injection_that_is_switched_on_adds_the_sidecar_that_other_pods_show() {
    let meshes = [
        ("istio-proxy", "metadata/labels/istio-injection", "label/istio-injection"),
        ("linkerd-proxy", "metadata/annotations/linkerd.io~inject", "annotation/linkerd.io/inject"),
    ];
    for (proxy, path, field) in meshes {
        let containers =
            json!([{"name": "app"}, {"name": proxy, "resources": {"requests": {"cpu": "1500m"}}}]);
        let sample = json!({"kind": "Pod", "metadata": {"name": "meshed", "namespace": "blog"},
            "spec": {"nodeName": "n1", "containers": containers}, "status": {"phase": "Running"}});
        let before = web(json!({})).with(sample);
        let now = before.clone().set("Namespace", path, json!("enabled"));
        let expected = format!(
            "unschedulable web <- namespace/shop:{field}: 4/4 → 2/4 replicas; no room for 2500m cpu"
        );
        assert_eq!(before.audit(&now), [expected]);
        let refusals = json!({"sidecar.istio.io/inject": "false", "linkerd.io/inject": "disabled"});
        let [before, now] = [before, now]
            .map(|it| it.set("Deployment", "spec/template/metadata/annotations", refusals.clone()));
        assert_eq!(before.audit(&now), QUIET);
    }
}
