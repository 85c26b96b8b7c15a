//! PodDisruptionBudgets, as the eviction API applies them.

use serde_json::{Value, json};

use super::{Dump, QUIET};

fn budget(name: &str, mut spec: Value) -> Value {
    spec["selector"] = json!({"matchLabels": {"app": "web"}});
    json!({"kind": "PodDisruptionBudget", "metadata": {"name": name}, "spec": spec})
}

fn under(spec: Value) -> Dump {
    Dump::new().running("web", 2, json!({})).with(budget("web", spec))
}

fn blocks(cluster: &Dump) -> bool {
    let report = cluster.ask("simulate --drain node/n1").json();
    report["budgets"].as_array().into_iter().flatten().any(|it| it["effect"] == "blocks")
}

#[test]
fn without_a_status_the_spec_decides() {
    let cases = [
        (json!({"minAvailable": 1}), false),
        (json!({"minAvailable": 2}), true),
        (json!({"minAvailable": "50%"}), false),
        (json!({"minAvailable": "51%"}), true),
        (json!({"maxUnavailable": "1%"}), false),
        (json!({"maxUnavailable": 0}), true),
    ];
    for (spec, expected) in cases {
        assert_eq!(blocks(&under(spec.clone())), expected, "{spec}");
    }
}

#[test]
fn pods_that_are_not_ready_go_by_the_budgets_policy_and_pending_ones_always() {
    let crashing =
        json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]});
    let cluster = under(json!({"minAvailable": 1})).set("Pod", "status", crashing);
    assert!(blocks(&cluster));
    assert!(!blocks(&cluster.clone().set(
        "PodDisruptionBudget",
        "spec/unhealthyPodEvictionPolicy",
        json!("AlwaysAllow")
    )));
    assert!(!blocks(&cluster.set("Pod", "status/phase", json!("Pending"))));
}

#[test]
fn a_change_that_leaves_nothing_to_evict_is_a_warning() {
    let before = under(json!({"minAvailable": 1}));
    assert_eq!(before.audit(&under(json!({"maxUnavailable": 1}))), QUIET);
    assert_eq!(
        before.audit(&under(json!({"minAvailable": 2}))),
        [
            "drain-blocked web <- poddisruptionbudget/shop/web:minAvailable: no drain can evict its pods; \
          PodDisruptionBudget web needs 2 of 2 pods available"
        ]
    );
    assert_eq!(
        before.audit(&before.clone().with(budget("all", json!({"maxUnavailable": 1})))),
        ["drain-blocked web <- poddisruptionbudget/shop/all:exists: no drain can evict its pods; \
          PodDisruptionBudgets all and web both select them, which the eviction API refuses"]
    );
    let blocked = under(json!({"minAvailable": 2}));
    assert_eq!(blocked.audit(&under(json!({"maxUnavailable": 0}))), QUIET);
}
