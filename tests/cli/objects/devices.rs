//! Dynamic resource allocation, and the attach limits that drivers report.

use serde_json::{Value, json};

use super::{Dump, QUIET};

const DRIVER: &str = "gpu.example.com";

fn request(name: &str, count: u32, selector: &str) -> Value {
    let selectors = json!([{"cel": {"expression": format!("cel.bind(gpu, device.attributes['{DRIVER}'], {selector})")}}]);
    json!({"name": name, "exactly": {"deviceClassName": "gpu", "count": count, "selectors": selectors}})
}

/// Each node has two devices. Each of the two pods of `chat` has one, and asks for `devices`.
fn gpus(devices: Value) -> Dump {
    let claims = json!({"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "one"}]});
    let mut dump = Dump::new().running("chat", 2, claims);
    for name in ["gpu", "other"] {
        dump = dump.with(json!({"kind": "DeviceClass", "metadata": {"name": name}}));
    }
    for name in ["one", "spare"] {
        dump = dump.with(json!({"kind": "ResourceClaimTemplate", "metadata": {"name": name}, "spec": {"spec": {"devices": devices}}}));
    }
    for (replica, node) in ["n1", "n2"].into_iter().enumerate() {
        let device = |index: u32| {
            json!({"name": format!("gpu-{index}"), "capacity": {"memory": {"value": "40Gi"}}, "attributes": {
                "index": {"int": index}, "model": {"string": "A"}, "driver": {"version": "2.0.0-rc.10"},
                "serial": {"string": format!("{node}-{index}")}}})
        };
        let pool = json!({"name": node, "generation": 1, "resourceSliceCount": 1});
        let spec = json!({"driver": DRIVER, "nodeName": node, "pool": pool, "devices": [device(0), device(1)]});
        let results = json!([{"request": "a", "driver": DRIVER, "pool": node, "device": "gpu-0"}]);
        let pod = format!("chat-{replica}");
        let status = json!({"allocation": {"devices": {"results": results}}, "reservedFor": [{"resource": "pods", "name": pod}]});
        dump =
            dump.with(json!({"kind": "ResourceSlice", "metadata": {"name": node}, "spec": spec}));
        dump = dump.with(json!({"kind": "ResourceClaim", "metadata": {"name": pod}, "spec": {"devices": devices}, "status": status}));
    }
    dump
}

fn selecting(selector: &str) -> Dump {
    gpus(json!({"requests": [request("a", 1, selector)]}))
}

#[test]
fn replicas_use_devices_up_and_a_drain_frees_them() {
    let cluster = selecting("true");
    cluster.ask("simulate --scale shop/Deployment/chat=4").exits(0);
    let full = cluster.ask("simulate --scale shop/Deployment/chat=5").exits(1);
    assert!(full.stdout.contains(
        "not enough free devices of class gpu for claim gpu (asks for 1 device, 0 of 2 free)"
    ));
    let explained =
        cluster.ask("explain shop/Deployment/chat --scale shop/Deployment/chat=5").json();
    assert_eq!(explained["items"][0]["fixes"][0]["changes"], json!(["add-nodes"]));
    cluster.ask("simulate --drain node/n1").exits(0);
    selecting("gpu.index == 0").ask("simulate --drain node/n1").exits(1);
}

#[test]
fn selectors_are_evaluated_as_kubernetes_does() {
    let memory = format!("device.capacity['{DRIVER}'].memory");
    let cases = [
        (format!("{memory} == quantity('40960Mi')"), "schedulable 2/2"),
        (
            format!("{memory}.isGreaterThan(quantity('40Gi'))"),
            "unschedulable 0/2: no device of class gpu matches",
        ),
        ("gpu.driver.isGreaterThan(semver('2.0.0-rc.2'))".into(), "schedulable 2/2"),
        ("gpu.absent == 1 || gpu.model.lowerAscii().matches('^a$')".into(), "schedulable 2/2"),
        ("!has(device.attributes['absent.example.com'].model)".into(), "schedulable 2/2"),
        (
            "gpu.absent == 1".into(),
            "unschedulable 0/2: the scheduler fails on claim gpu: selector #0: CEL runtime error: no such key: absent",
        ),
    ];
    for (selector, expected) in cases {
        let answer = selecting(&selector).explain("chat", "");
        assert!(answer.starts_with(expected), "{selector}: {answer}");
    }
}

#[test]
fn an_unknown_function_is_a_caveat_and_never_a_mismatch() {
    let run = selecting("isFancy(gpu.model)").ask("explain shop/Deployment/chat").exits(0);
    assert!(
        run.stdout
            .contains("uses isFancy, which is not known; assumed that every device matches it"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_selector_that_costs_too_much_is_a_caveat() {
    let grown = |start: &str, step: &str, times: usize| {
        let steps = format!("cel.bind(a, {step}, ").repeat(times);
        format!("cel.bind(a, {start}, {steps}size(a) == 0{}", ")".repeat(times + 1))
    };
    let selectors = [
        grown("[1]", "[a, a, a, a]", 16),
        grown("[1]", "a + a + a + a", 16),
        grown("{}", "{1: a, 2: a, 3: a, 4: a}", 16),
        grown("'abcdefgh'", "a.replace('', a)", 5),
        grown("'abcdefgh'", "a.split('').join(a)", 5),
        grown("[1, 2]", "a.map(x, a)", 40),
        "lists.range(900000).distinct() == [] || true".into(),
        "lists.range(5000).all(x, lists.range(5000).all(y, true))".into(),
    ];
    for selector in selectors {
        let run = selecting(&selector).ask("explain shop/Deployment/chat").exits(0);
        let words = "takes too much time or memory to evaluate";
        assert!(run.stdout.contains(words), "{selector}: {}", run.stdout);
    }
}

#[test]
fn the_bound_on_cost_changes_no_answer() {
    let selectors = [
        "lists.range(2000).map(x, x * 2).filter(x, x % 4 == 0).size() == 1000".into(),
        "[1, 2].exists_one(x, x == 2) && [0, 1].exists(x, 1 / x == 1)".into(),
        "{'a': 1}.transformMap(k, v, v + 1) == {'a': 2} && sets.contains([1, 2], [2])".into(),
        "gpu.?absent.orValue('a-b').replace('-', '.').split('.') == ['a', 'b']".into(),
        "[2, 1, 2].distinct().sortBy(x, x) == [1, 2] && type(gpu.index) == int".into(),
        format!("1{} == 81", " + 1".repeat(80)),
    ];
    for selector in selectors {
        let negated = selecting(&format!("!({selector})")).explain("chat", "");
        assert!(negated.contains("no device of class gpu matches"), "{selector}: {negated}");
    }
}

#[test]
fn the_allocator_backtracks_and_keeps_to_constraints() {
    let both = json!([request("any", 1, "true"), request("first", 1, "gpu.index == 0")]);
    let tied_by = |name: &str| {
        let constraints = json!([{"matchAttribute": format!("{DRIVER}/{name}")}]);
        gpus(json!({"requests": both, "constraints": constraints})).explain("chat", "")
    };
    assert_eq!(tied_by("model"), "schedulable 2/2");
    assert_eq!(
        tied_by("serial"),
        "unschedulable 0/2: no set of free devices meets its claims' constraint on gpu.example.com/serial"
    );
}

#[test]
fn a_search_that_is_stopped_says_so() {
    let devices: Value = (0..31).map(|index| json!({"name": format!("gpu-{index}")})).collect();
    let halves = gpus(json!({"requests": [request("a", 16, "true"), request("b", 16, "true")]}));
    let halves = halves.without("Node", "n2").set("ResourceSlice", "spec/devices", devices);
    assert!(halves.explain("chat", "").contains("the search for devices was stopped"));
}

#[test]
fn device_taints_and_extended_resources_count_from_1_36() {
    let taints = json!([{"key": "broken", "effect": "NoSchedule"}]);
    let tainted = selecting("gpu.index == 1").set("ResourceSlice", "spec/devices/1/taints", taints);
    assert_eq!(tainted.explain("chat", "--kubernetes-version 1.35"), "schedulable 2/2");
    assert!(
        tainted
            .explain("chat", "--kubernetes-version 1.36")
            .contains("does not tolerate the taints")
    );

    let container = json!({"name": "app", "resources": {"limits": {"example.com/gpu": "1"}}});
    let plain = selecting("true").running("plain", 0, json!({"containers": [container]}));
    let plain = plain.set("DeviceClass", "spec/extendedResourceName", json!("example.com/gpu"));
    for (version, replicas, code) in [("1.35", 1, 1), ("1.36", 2, 0), ("1.36", 3, 1)] {
        plain
            .ask(&format!(
                "simulate --scale shop/Deployment/plain={replicas} --kubernetes-version {version}"
            ))
            .exits(code);
    }
}

#[test]
fn each_change_to_devices_is_blamed() {
    let before = selecting("gpu.model == 'A'");
    let published = |name: &str, value: &str| {
        let set = |dump: Dump, at| {
            dump.set(
                "ResourceSlice",
                &format!("spec/devices/{at}/attributes/{name}"),
                json!({"string": value}),
            )
        };
        (0..2).fold(before.clone(), set)
    };
    let cases = [
        (
            before.clone().without("DeviceClass", "gpu"),
            "deviceclass/gpu:exists: 2/2 → 0/2 replicas; request a: device class gpu does not exist",
        ),
        (
            before.clone().without("ResourceClaimTemplate", "one"),
            "resourceclaimtemplate/shop/one:exists: 2/2 → 0/2 replicas; its ResourceClaimTemplate one does not exist",
        ),
        (
            before.clone().set(
                "ResourceClaimTemplate",
                "spec/spec/devices/requests/0/exactly/count",
                json!(3),
            ),
            "resourceclaimtemplate/shop/one:requests: 2/2 → 0/2 replicas; too few devices of class gpu for claim gpu",
        ),
        (
            published("model", "B"),
            "pool/main:devices/gpu.example.com: 2/2 → 0/2 replicas; no device of class gpu matches the selectors of claim gpu",
        ),
    ];
    for (now, expected) in cases {
        assert_eq!(before.audit(&now), [format!("unschedulable chat <- {expected}")]);
    }
    assert_eq!(before.audit(&published("serial", "new")), QUIET);
}

#[test]
fn a_node_that_lost_its_devices_is_blamed_only_if_a_replica_is_left_over() {
    let (any, first) = (selecting("true"), selecting("gpu.index == 0"));
    assert_eq!(any.audit(&any.clone().without("ResourceSlice", "n2")), QUIET);
    let findings = first.audit(&first.clone().without("ResourceSlice", "n2")).concat();
    assert!(
        findings.starts_with("unschedulable chat <- pool/main:devices/gpu.example.com: 2/2 → 1/2"),
        "{findings}"
    );
}

#[test]
fn an_attach_limit_that_falls_is_blamed() {
    let limited = |count: u32| {
        let claim = json!({"spec": {"storageClassName": "disks"}});
        let volumes =
            json!({"volumes": [{"name": "data", "ephemeral": {"volumeClaimTemplate": claim}}]});
        let class = json!({"kind": "StorageClass", "metadata": {"name": "disks"}, "provisioner": "disk.example.com",
            "volumeBindingMode": "WaitForFirstConsumer"});
        let drivers = json!([{"name": "disk.example.com", "allocatable": {"count": count}}]);
        let csi_node = |name| json!({"kind": "CSINode", "metadata": {"name": name}, "spec": {"drivers": drivers}});
        Dump::new().running("db", 4, volumes).with(class).with(csi_node("n1")).with(csi_node("n2"))
    };
    assert_eq!(limited(25).audit(&limited(3)), QUIET);
    let findings = limited(25).audit(&limited(1));
    assert!(
        findings[0]
            .starts_with("unschedulable db <- pool/main:attachLimit/disk.example.com: 4/4 → 2/4"),
        "{findings:?}"
    );
}
