//! `--change` and `--previous` with manifests.

use serde_json::{Value, json};

use super::{Dump, NONE, audit, deployment, documents, failures, on_apps, pod_spec, yaml};

fn class(name: &str) -> Value {
    json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}, "value": 10})
}

fn shop_with_cache_beside_web() -> Dump {
    let mut dump = Dump::shop();
    let term = "{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}";
    let beside = format!(
        "affinity: {{podAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}"
    );
    dump.app("cache", pod_spec("100m", &beside), &["apps-1".to_owned()]);
    dump
}

/// The finding for a manifest that the API server would refuse.
const REFUSED: &str = "unverified - <- ";

#[test]
fn everything_in_a_change_can_be_a_cause_in_each_of_its_forms() {
    let mut dump = Dump::shop();
    // A dump of one namespace cannot show that no scheduler has a name.
    for name in ["shop", "kube-system"] {
        dump.add(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
    }
    let sandbox = dump.sandbox();
    let typo = pod_spec("1", "{nodeSelector: {role: apps}, schedulerName: defualt}");
    let job = json!({
        "apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "once", "namespace": "shop"},
        "spec": {"template": {"spec": on_apps("5")}},
    });
    let mut capped = on_apps("1");
    capped["containers"][0]["resources"]["limits"] = json!({"cpu": "500m"});
    let web = |replicas, spec| deployment("web", replicas, spec);
    for (change, expected) in [
        (vec![web(3, on_apps("500"))], &["unschedulable web <- Deployment/web:requests"][..]),
        (vec![web(9, on_apps("1"))], &[]),
        (vec![web(3, capped)], &["unschedulable web <- Deployment/web:requests", REFUSED]),
        (vec![web(10, on_apps("1"))], &["unschedulable web <- Deployment/web:replicas"]),
        (vec![web(3, typo)], &["unschedulable web <- Deployment/web:schedulerName"]),
        (vec![job], &["unschedulable once <- Job/once:exists"]),
        (vec![web(3, on_apps("3"))], &[]),
        (
            vec![web(3, on_apps("2")), deployment("api", 3, on_apps("3"))],
            &["unschedulable web <- Deployment/api:requests Deployment/web:requests"],
        ),
        // One gives up the room that the other takes.
        (vec![web(3, on_apps("3500m")), deployment("api", 3, on_apps("500m"))], &[]),
    ] {
        assert_eq!(failures(&audit(&sandbox, &change)), expected);
        for baseline in ["", "--baseline cluster.json"] {
            let overlay =
                format!("audit {baseline} --from cluster.json --from change.yaml -o json");
            assert_eq!(failures(&sandbox.run(&overlay)), expected, "{overlay}");
        }
    }
}

#[test]
fn a_cause_points_at_its_line_and_has_no_command() {
    let sandbox = Dump::shop().sandbox();
    for (change, written) in [
        (deployment("web", 3, on_apps("500")), "500"),
        (deployment("web", 77, on_apps("1")), "77"),
        (deployment("web", 3, pod_spec("1", "nodeSelector: {a: b, role: apps}")), "a: b"),
    ] {
        let report = audit(&sandbox, &[change]).exits(1).json();
        let line =
            sandbox.read("change.yaml").lines().position(|it| it.contains(written)).unwrap() + 1;
        let place = json!({"file": "change.yaml", "line": line});
        assert_eq!(report["drift"][0]["location"], place);
        assert_eq!(report["findings"][0]["location"], place);
        assert_eq!(
            report["drift"][0]["remedy"],
            json!({"advice": "fix in change.yaml", "commands": []})
        );
    }
    let piped =
        sandbox.pipe(&sandbox.read("change.yaml"), "audit --from cluster.json --change -").exits(1);
    for words in ["fix in stdin", "until then", "kubectl", "keep running"] {
        assert!(!piped.stdout.contains(words), "{}", piped.stdout);
    }
}

#[test]
fn only_what_the_change_can_reach_is_simulated() {
    let dump = shop_with_cache_beside_web();
    let sandbox = dump.sandbox();
    let report = audit(&sandbox, &[deployment("web", 4, on_apps("1"))]).exits(0).json();
    assert_eq!(report["workloads"].as_array().unwrap().len(), 1);

    let mut relabelled = deployment("web", 3, on_apps("1"));
    relabelled["spec"]["template"]["metadata"]["labels"]["app"] = json!("www");
    let expected = ["unschedulable cache <- Deployment/web:labels/app", REFUSED];
    assert_eq!(failures(&audit(&sandbox, &[relabelled])), expected);
}

#[test]
fn what_only_the_previous_manifests_hold_is_deleted() {
    let mut dump = Dump::shop();
    dump.add(class("used"));
    dump.add(class("spare"));
    dump.app("pay", pod_spec("100m", "priorityClassName: used"), &["apps-1".to_owned()]);
    let sandbox = dump.sandbox();
    let api = deployment("api", 3, on_apps("1"));
    sandbox.write("main.yaml", documents(&[class("used"), class("spare"), api.clone()]));
    for (change, expected) in [
        (vec![class("used"), api.clone()], &[][..]),
        (vec![class("spare"), api], &["unschedulable pay <- priorityclass/used:exists"]),
        // The room of a deleted workload is free.
        (vec![class("used"), deployment("web", 3, on_apps("3900m"))], &[]),
    ] {
        sandbox.write("change.yaml", documents(&change));
        let run = sandbox
            .run("audit --from cluster.json --change change.yaml --previous main.yaml -o json");
        assert_eq!(failures(&run), expected);
    }
    assert_eq!(failures(&audit(&sandbox, &[class("spare")])), NONE);
}

#[test]
fn trouble_that_was_there_already_fails_no_change() {
    let sandbox = Dump::shop().sandbox();
    let broken =
        |replicas| deployment("web", replicas, pod_spec("1", "nodeSelector: {role: gone}"));
    sandbox.write("main.yaml", documents(&[broken(3)]));
    sandbox.write("change.yaml", documents(&[broken(2)]));
    let change = "audit --from cluster.json --change change.yaml -o json";
    sandbox.run(change).exits(1);
    assert_eq!(failures(&sandbox.run(&format!("{change} --previous main.yaml"))), NONE);

    sandbox.write(".schedrift.yaml", "expect: [{workload: '*', pools: [apps]}]");
    let fields = "{nodeSelector: {disk: ssd}, tolerations: [{key: dedicated, value: db}]}";
    assert_eq!(failures(&audit(&sandbox, &[deployment("db", 2, pod_spec("1", fields))])), NONE);
    let stray = deployment("new", 1, pod_spec("1", fields));
    assert_eq!(failures(&audit(&sandbox, &[stray])), ["expectation new <- "]);
}

#[test]
fn explain_and_simulate_take_the_workloads_of_a_change() {
    let sandbox = Dump::shop().sandbox();
    for (replicas, cpu, code) in [(9, "1", 0), (10, "1", 1), (3, "5", 1)] {
        sandbox.write("change.yaml", documents(&[deployment("web", replicas, on_apps(cpu))]));
        for command in ["explain", "simulate"] {
            let run =
                sandbox.run(&format!("{command} --from cluster.json --change change.yaml -o json"));
            let item = &run.exits(code).json()["items"][0];
            assert_eq!(
                (&item["workload"], &item["replicas"]),
                (&json!("shop/Deployment/web"), &json!(replicas))
            );
        }
    }
    let report = sandbox.run("explain --from cluster.json --change change.yaml -o json").json();
    assert_eq!(report["items"][0]["causes"], yaml("['workload/shop/Deployment/web:requests']"));
}

#[test]
fn an_edited_dump_is_a_change_and_a_snapshot_is_none() {
    let sandbox = Dump::shop().sandbox();
    let mut dumped = deployment("web", 10, on_apps("1"));
    dumped["metadata"]["uid"] = json!("uid");
    assert_eq!(
        failures(&audit(&sandbox, &[dumped])),
        ["unschedulable web <- Deployment/web:replicas"]
    );

    sandbox.run("snapshot --from cluster.json --output-file snapshot.json").exits(0);
    sandbox
        .run("audit --from cluster.json --change snapshot.json")
        .refuses(&["snapshot.json", "--from"]);
    sandbox.run("audit --from cluster.json --previous change.yaml").refuses(&["--change"]);
}

#[test]
fn scaling_to_zero_takes_away_the_pods_that_another_must_run_beside() {
    let dump = shop_with_cache_beside_web();
    let scaled = |name, replicas| {
        failures(&audit(&dump.sandbox(), &[deployment(name, replicas, on_apps("1"))]))
    };
    assert_eq!(scaled("web", 0), ["unschedulable cache <- Deployment/web:replicas"]);
    assert_eq!(scaled("web", 1), NONE);
    assert_eq!(scaled("api", 0), NONE);
}

#[test]
fn explain_takes_the_rest_of_a_change_as_it_settles() {
    let sandbox = Dump::shop().sandbox();
    let web = deployment("web", 3, on_apps("3500m"));
    for (api, code) in [("1", 1), ("500m", 0)] {
        sandbox.write("change.yaml", documents(&[web.clone(), deployment("api", 3, on_apps(api))]));
        sandbox
            .run("explain deploy/web -n shop --from cluster.json --change change.yaml")
            .exits(code);
    }
}

#[test]
fn a_runtime_class_that_nothing_shows_to_exist_is_not_passed() {
    let mut dump = Dump::shop();
    let sandboxed = pod_spec("1", "{nodeSelector: {role: apps}, runtimeClassName: gvisor}");
    let change = [deployment("web", 3, sandboxed.clone())];
    let found = failures(&audit(&dump.sandbox(), &change));
    assert_eq!(found, ["unverified web <- Deployment/web:runtimeClassName"]);
    dump.app("worker", sandboxed, &["apps-1".to_owned()]);
    assert_eq!(failures(&audit(&dump.sandbox(), &change)), NONE);
}
