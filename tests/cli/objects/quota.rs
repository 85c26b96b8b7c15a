//! ResourceQuotas, and the minimum of a HorizontalPodAutoscaler.

use serde_json::{Value, json};

use super::{Dump, QUIET};

fn under(spec: Value) -> Dump {
    let quota = json!({"kind": "ResourceQuota", "metadata": {"name": "cap"}, "spec": spec});
    Dump::new().running("web", 3, json!({})).with(quota)
}

fn capped(cpu: &str) -> Dump {
    under(json!({"hard": {"requests.cpu": cpu}}))
}

#[test]
fn a_quota_bounds_replicas_and_the_surge() {
    assert_eq!(capped("8").audit(&capped("4")), QUIET);
    assert_eq!(
        capped("8").audit(&capped("3")),
        [
            "rollout-blocked web <- resourcequota/shop/cap:hard/requests.cpu: maxUnavailable is 0 and pod 4 does not fit; \
          ResourceQuota cap caps requests.cpu at 3; 3 in use, and the pod needs 1"
        ]
    );
    assert_eq!(
        capped("8").audit(&capped("2")),
        ["unschedulable web <- resourcequota/shop/cap:hard/requests.cpu: 3/3 → 2/3 replicas; \
          ResourceQuota cap caps requests.cpu at 2; 2 in use, and the pod needs 1"]
    );
    assert_eq!(
        capped("2").explain("web", ""),
        "refused 2/3: ResourceQuota cap caps requests.cpu at 2; 2 in use, and the pod needs 1"
    );
}

#[test]
fn an_autoscaler_cannot_help_a_pod_that_is_refused() {
    let elastic =
        |cpu| capped(cpu).set("Node", "metadata/labels/karpenter.sh~nodepool", json!("auto"));
    let findings = elastic("8").audit(&elastic("2"));
    assert!(findings[0].starts_with("unschedulable web <- resourcequota/shop/cap"), "{findings:?}");
}

#[test]
fn workloads_share_a_quota_and_what_its_status_counts_beside_them() {
    let cluster = capped("6").running("api", 1, json!({}));
    cluster.ask("simulate --scale shop/Deployment/web=4 --scale shop/Deployment/api=2").exits(0);
    cluster.ask("simulate --scale shop/Deployment/web=5 --scale shop/Deployment/api=2").exits(1);
    let fuller = cluster.set("ResourceQuota", "status", json!({"used": {"requests.cpu": "5"}}));
    fuller.ask("simulate --scale shop/Deployment/web=4").exits(0);
    fuller.ask("simulate --scale shop/Deployment/web=5").exits(1);
}

#[test]
fn a_drained_pod_needs_room_in_its_quota_again() {
    capped("3").ask("simulate --drain node/n2").exits(0);
    capped("2").ask("simulate --drain node/n2").exits(1);
}

#[test]
fn scopes_decide_whom_a_quota_counts() {
    let class = |operator| json!({"matchExpressions": [{"scopeName": "PriorityClass", "operator": operator, "values": ["gold"]}]});
    let cases = [
        (json!({"hard": {"pods": "0"}, "scopes": ["Terminating"]}), "schedulable 3/3"),
        (json!({"hard": {"pods": "0"}, "scopes": ["BestEffort"]}), "schedulable 3/3"),
        (
            json!({"hard": {"pods": "1"}, "scopes": ["NotBestEffort", "NotTerminating"]}),
            "refused 1/3",
        ),
        (json!({"hard": {"pods": "0"}, "scopeSelector": class("In")}), "schedulable 3/3"),
        (json!({"hard": {"pods": "0"}, "scopeSelector": class("NotIn")}), "refused 0/3"),
        (json!({"hard": {"requests.example.com/fpga": "0", "services": "0"}}), "schedulable 3/3"),
        (
            json!({"hard": {"limits.cpu": "99"}}),
            "refused 0/3: ResourceQuota cap needs limits.cpu to be stated for container app",
        ),
    ];
    for (spec, expected) in cases {
        let answer = under(spec.clone()).explain("web", "");
        assert!(answer.starts_with(expected), "{spec}: {answer}");
    }
}

#[test]
fn a_daemon_set_needs_room_for_a_pod_on_each_node() {
    let template = json!({"metadata": {"labels": {"app": "agent"}}, "spec": {"containers": [{"name": "agent"}]}});
    let agent =
        json!({"kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": {"template": template}});
    let quota = |pods| json!({"kind": "ResourceQuota", "metadata": {"name": "cap"}, "spec": {"hard": {"pods": pods}}});
    let [before, now] = ["2", "1"].map(|pods| Dump::new().with(agent.clone()).with(quota(pods)));
    assert_eq!(
        before.audit(&now),
        ["unschedulable agent <- resourcequota/shop/cap:hard/pods: does not fit on 1 of 2 nodes; \
          ResourceQuota cap caps pods at 1; 1 in use, and the pod needs 1"]
    );
    assert_eq!(
        now.ask("explain shop/DaemonSet/agent").exits(1).json()["items"][0]["verdict"],
        "refused"
    );
}

#[test]
fn a_kind_that_the_baseline_does_not_list_is_blamed_only_for_pods_that_would_be_lost() {
    let unlisted = Dump::new().running("web", 3, json!({}));
    assert_eq!(unlisted.audit(&capped("3")), QUIET);
    let limits = json!({"limits": [{"type": "Pod", "max": {"cpu": "500m"}}]});
    let range = json!({"kind": "LimitRange", "metadata": {"name": "cap"}, "spec": limits});
    let cases = [
        (capped("2"), "resourcequota"),
        (under(json!({"hard": {"limits.cpu": "9"}})), "resourcequota"),
        (unlisted.clone().with(range), "limitrange"),
    ];
    for (now, kind) in cases {
        let findings = unlisted.audit(&now).concat();
        assert!(
            findings.starts_with(&format!("unschedulable web <- {kind}/shop/cap:exists")),
            "{findings}"
        );
    }
}

#[test]
fn an_autoscalers_minimum_must_fit() {
    let with_minimum = |least: u32| {
        let spec =
            json!({"minReplicas": least, "scaleTargetRef": {"kind": "Deployment", "name": "web"}});
        let autoscaler =
            json!({"kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"}, "spec": spec});
        Dump::new().running("web", 3, json!({})).with(autoscaler)
    };
    assert_eq!(with_minimum(2).audit(&with_minimum(7)), QUIET);
    let expected = [
        "unschedulable web <- horizontalpodautoscaler/shop/web:minReplicas: 2/2 → 8/9 replicas; no room for 1 cpu",
    ];
    let followed = with_minimum(9).set("Deployment", "spec/replicas", json!(9));
    assert_eq!(with_minimum(2).audit(&followed), expected);
    assert!(with_minimum(9).explain("web", "").starts_with("unschedulable 8/9"));
}
