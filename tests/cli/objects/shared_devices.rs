//! Devices that pods share by capacity or by counters, DeviceTaintRules, and claims that workloads name.

use serde_json::{Value, json};

use super::{Dump, QUIET};

const DRIVER: &str = "gpu.example.com";
const NEWEST: &str = "--kubernetes-version 1.36";

/// n1 publishes `devices` and a counter of 40Gi. `chat` has no pods yet, and each would make this request.
fn cluster(devices: Value, mut request: Value) -> Dump {
    request["deviceClassName"] = "gpu".into();
    let claim = json!({"devices": {"requests": [{"name": "a", "exactly": request}]}});
    let spec = json!({"containers": [{"name": "app"}],
        "resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "one"}]});
    let slice = json!({"driver": DRIVER, "nodeName": "n1", "devices": devices,
        "pool": {"name": "n1", "generation": 1, "resourceSliceCount": 1},
        "sharedCounters": [{"name": "card", "counters": {"memory": {"value": "40Gi"}}}]});
    (Dump::new().running("web", 1, json!({})).running("chat", 0, spec))
        .with(json!({"kind": "DeviceClass", "metadata": {"name": "gpu"}}))
        .with(json!({"kind": "ResourceSlice", "metadata": {"name": "n1"}, "spec": slice}))
        .with(json!({"kind": "ResourceClaimTemplate", "metadata": {"name": "one"}, "spec": {"spec": claim}}))
}

/// How many of nine replicas get a device, and why not more.
fn of_nine(cluster: &Dump) -> String {
    let answer = cluster.explain("chat", &format!("--scale shop/Deployment/chat=9 {NEWEST}"));
    answer.split_once(' ').unwrap().1.to_owned()
}

fn shareable(policy: Value) -> Value {
    json!([{"name": "gpu", "allowMultipleAllocations": true,
        "capacity": {"memory": {"value": "40Gi", "requestPolicy": policy}}}])
}

fn asking(memory: &str) -> Value {
    json!({"capacity": {"requests": {"memory": memory}}})
}

fn partition(name: &str, memory: &str) -> Value {
    let memory = json!({"memory": {"value": memory}});
    json!({"name": name, "capacity": memory, "consumesCounters": [{"counterSet": "card", "counters": memory}]})
}

fn holding(cluster: Dump, mut result: Value) -> Dump {
    (result["driver"], result["pool"]) = (DRIVER.into(), "n1".into());
    let status = json!({"allocation": {"devices": {"results": [result]}}});
    cluster.with(json!({"kind": "ResourceClaim", "metadata": {"name": "held"}, "status": status}))
}

#[test]
fn claims_divide_a_devices_capacity_by_its_policy() {
    let values = json!({"default": "5Gi", "validValues": ["5Gi", "20Gi"]});
    let range =
        json!({"default": "8Gi", "validRange": {"min": "8Gi", "step": "4Gi", "max": "16Gi"}});
    let too_large = "0/9: devices of class gpu do not offer the capacity that claim gpu asks for";
    for (policy, request, expected) in [
        (Value::Null, asking("10Gi"), "4/9: not enough free devices"),
        (Value::Null, json!({}), "1/9"),
        (Value::Null, asking("41Gi"), too_large),
        (Value::Null, json!({"capacity": {"requests": {"cores": "1"}}}), too_large),
        (values.clone(), json!({}), "8/9"),
        (values.clone(), asking("6Gi"), "2/9"),
        (values, asking("21Gi"), too_large),
        (range.clone(), asking("1Gi"), "5/9"),
        (range.clone(), asking("9Gi"), "3/9"),
        (range, asking("17Gi"), too_large),
    ] {
        let answer = of_nine(&cluster(shareable(policy.clone()), request.clone()));
        assert!(answer.starts_with(expected), "{policy} {request}: {answer}");
    }
}

#[test]
fn the_shares_of_other_claims_count() {
    let share = json!({"device": "gpu", "shareID": "a", "consumedCapacity": {"memory": "15Gi"}});
    let answer = of_nine(&holding(cluster(shareable(Value::Null), asking("10Gi")), share));
    assert!(answer.starts_with("2/9"), "{answer}");
}

#[test]
fn a_request_for_capacity_rules_out_smaller_devices_from_1_36() {
    let whole = json!([{"name": "gpu", "capacity": {"memory": {"value": "40Gi"}}}]);
    assert!(of_nine(&cluster(whole.clone(), asking("10Gi"))).starts_with("1/9"));
    let large = cluster(whole, asking("80Gi"));
    assert!(of_nine(&large).starts_with("0/9"));
    let older = large.ask("explain shop/Deployment/chat --scale shop/Deployment/chat=1").exits(0);
    assert!(older.stdout.contains("DRAConsumableCapacity"), "{}", older.stdout);
}

#[test]
fn partitions_exclude_each_other_through_their_counters() {
    let card =
        json!([partition("left", "20Gi"), partition("right", "20Gi"), partition("whole", "40Gi")]);
    assert!(of_nine(&cluster(card.clone(), json!({}))).starts_with("2/9"));
    assert!(of_nine(&cluster(card.clone(), asking("40Gi"))).starts_with("1/9"));
    let half_taken = holding(cluster(card.clone(), asking("40Gi")), json!({"device": "left"}));
    assert!(of_nine(&half_taken).starts_with("0/9: not enough free devices"));
    let all_three = of_nine(&cluster(card, json!({"count": 3})));
    assert!(all_three.contains("overlap on shared counters"), "{all_three}");
}

#[test]
fn a_taint_rule_is_drift_and_is_blamed() {
    let devices = json!([{"name": "first"}, {"name": "second"}]);
    let with_rule = |cluster: &Dump, selector: Value, effect: &str| {
        let spec =
            json!({"deviceSelector": selector, "taint": {"key": "repair", "effect": effect}});
        cluster
            .clone()
            .with(json!({"kind": "DeviceTaintRule", "metadata": {"name": "repair"}, "spec": spec}))
    };
    let plain = cluster(devices.clone(), json!({}));
    for (selector, effect, expected) in [
        (json!({"driver": DRIVER}), "NoSchedule", "0/9: claim gpu does not tolerate"),
        (json!({"pool": "n1", "device": "first"}), "NoExecute", "1/9"),
        (json!({"pool": "n2"}), "NoSchedule", "2/9"),
        (json!({"driver": DRIVER}), "None", "2/9"),
    ] {
        let answer = of_nine(&with_rule(&plain, selector.clone(), effect));
        assert!(answer.starts_with(expected), "{selector}: {answer}");
    }
    let tolerant =
        cluster(devices, json!({"tolerations": [{"key": "repair", "operator": "Exists"}]}));
    assert!(of_nine(&with_rule(&tolerant, json!({}), "NoSchedule")).starts_with("2/9"));

    let one = plain.set("Deployment", "spec/replicas", json!(1));
    let before = with_rule(&one, json!({"pool": "n2"}), "NoSchedule");
    let findings = before.audit(&with_rule(&one, json!({"pool": "n1"}), "NoSchedule"));
    let expected = "unschedulable chat <- devicetaintrule/repair:deviceSelector";
    assert!(findings.concat().starts_with(expected), "{findings:?}");
    assert_eq!(before.audit(&before), QUIET);
}

#[test]
fn an_edit_to_a_named_claim_is_judged_as_its_replacement() {
    let claim = |count: u32| {
        let request = json!({"name": "a", "exactly": {"deviceClassName": "gpu", "count": count}});
        json!({"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim",
            "metadata": {"name": "shared", "namespace": "shop"}, "spec": {"devices": {"requests": [request]}}})
    };
    let spec = json!({"resourceClaims": [{"name": "gpu", "resourceClaimName": "shared"}]});
    let results = json!([{"request": "a", "driver": DRIVER, "pool": "n1", "device": "first"}]);
    let status = json!({"allocation": {"devices": {"results": results}},
        "reservedFor": [{"resource": "pods", "name": "trainer-0"}]});
    let running = cluster(json!([{"name": "first"}, {"name": "second"}]), json!({}))
        .running("trainer", 1, spec)
        .with(claim(1))
        .set("ResourceClaim", "status", status);
    let sandbox = crate::support::Sandbox::new();
    sandbox.write("dump.json", running.text());
    for (count, code) in [(1, 0), (2, 0), (3, 1)] {
        sandbox.write("claim.json", claim(count).to_string());
        let report =
            sandbox.run("audit --from dump.json --change claim.json -o json").exits(code).json();
        if code == 1 {
            assert_eq!(
                report["findings"][0]["causes"],
                json!(["resourceclaim/shop/shared:requests"])
            );
        }
    }
}
