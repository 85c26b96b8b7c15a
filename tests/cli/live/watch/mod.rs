//! `watch` says what a fresh audit would, and says `stale` when it cannot know.

mod bindings;
mod faults;
mod stage;
mod watcher;

use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::{BINARY, checkout};
use stage::{Stage, deployment, node, pod};
use watcher::Watcher;

const DB_IS_DOWN: &str = r#""rule":"unschedulable""#;

#[test]
fn a_finding_opens_and_closes_after_one_list() {
    let stage = Stage::new();
    let mut watcher = stage.watch("");
    assert_eq!((watcher.metric("audit_passed"), watcher.get("/readyz").0), (1, 200));

    stage.label_disks("hdd");
    let opened = watcher.expect("opened", DB_IS_DOWN);
    assert_eq!(opened["finding"]["workload"], "shop/Deployment/db");
    assert_eq!(opened["drift"][0]["id"], "pool/db:label/disk");
    assert_eq!((&opened["passed"], watcher.metric("audit_passed")), (&json!(false), 0));
    assert!(watcher.get("/").1.contains("Deployment/db"));
    // These nodes record nothing, so the drift is as old as the watch's first sight of it.
    let seen = opened["drift"][0]["changedAt"].as_str().unwrap();
    assert!(seen <= opened["time"].as_str().unwrap(), "{opened}");
    let (code, response) = watcher.get("/report.json");
    let report: Value = serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap();
    assert_eq!(
        (code, &report["findings"][0], &report["drift"]),
        (200, &opened["finding"], &opened["drift"])
    );

    stage.label_disks("ssd");
    assert_eq!(watcher.expect("closed", DB_IS_DOWN)["id"], opened["id"]);
    assert_eq!(watcher.metric("watch_lists_total"), 1);
    let schema = stage.sandbox.run("schema auditevent").exits(0).json();
    watcher.events.iter().for_each(|event| jsonschema::validate(&schema, event).unwrap());
    #[cfg(unix)]
    assert_eq!(watcher.terminate(), Some(0));
}

#[test]
fn after_any_events_its_findings_are_those_of_a_fresh_audit() {
    for seed in 0..3 {
        let (stage, mut random) = (Stage::new(), fastrand::Rng::with_seed(seed));
        let flags = ["", "--policy strict", "--ignore *:taint/*"][seed as usize];
        let mut watcher = stage.watch(flags);
        for round in 0..8 {
            (0..random.usize(1..12)).for_each(|_| random_event(&stage, &mut random));
            let audit =
                stage.sandbox.run(&format!("audit --baseline baseline.json -o json {flags}"));
            let expected = in_order(audit.json()["findings"].as_array().unwrap());
            let what = format!("seed {seed}, round {round}: {expected:#?}");
            watcher.until(&what, |watcher| in_order(watcher.open.values()) == expected);
        }
        assert!(watcher.events.iter().any(|event| event["type"] == "closed"), "seed {seed}");
    }
}

fn in_order<'a>(findings: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    let mut texts: Vec<_> = findings.into_iter().map(Value::to_string).collect();
    texts.sort();
    texts
}

fn random_event(stage: &Stage, random: &mut fastrand::Rng) {
    let disk = ["ssd", "hdd"][random.usize(..2)];
    let workload = ["db", "web", "batch"][random.usize(..3)];
    let pod_name = format!("pod-{}", random.usize(..8));
    match random.usize(..13) {
        0 => stage.label_disks(disk),
        1 => stage.put("nodes", node(random.usize(..8), disk)),
        2 => {
            let mut tainted = node(random.usize(..8), disk);
            tainted["spec"]["taints"] = json!([{"key": "dedicated", "effect": "NoSchedule"}]);
            stage.put("nodes", tainted);
        }
        3 => stage.delete("nodes", &format!("node-{}", random.usize(1..8))),
        4 | 5 => {
            let specs =
                [json!({"nodeSelector": {"disk": disk}}), json!({"priorityClassName": "high"})];
            let spec = specs[random.usize(..2)].clone();
            stage.put("deployments", deployment(workload, random.usize(..120), spec));
        }
        6 => stage.delete("deployments", workload),
        7 | 8 => {
            let mut pod = pod(&pod_name, random.usize(..16_000), Some(random.usize(..6)));
            pod["status"]["phase"] = ["Running", "Running", "Succeeded"][random.usize(..3)].into();
            stage.put("pods", pod);
        }
        9 => stage.delete("pods", &pod_name),
        10 if random.bool() => stage.delete("priorityclasses", "high"),
        10 => stage
            .put("priorityclasses", json!({"metadata": {"name": "high"}, "value": random.u8(..)})),
        11 => stage.state().end_watches(),
        _ => stage.state().expire_watches(),
    }
}

#[test]
fn a_pod_that_outwaits_the_grace_opens_a_finding_without_any_event() {
    let stage = Stage::new();
    stage.sandbox.write("policy.yaml", "pendingGrace: 3s");
    let mut watcher = stage.watch("--policy policy.yaml");
    let mut waiting = pod("waiting", 100, None);
    let created = jiff::Timestamp::now();
    waiting["metadata"]["creationTimestamp"] = format!("{created:.0}").into();
    stage.put("pods", waiting);
    let opened = watcher.expect("opened", r#""rule":"stranded""#);
    let when: jiff::Timestamp = opened["time"].as_str().unwrap().parse().unwrap();
    assert!(when.as_second() - created.as_second() >= 3, "{opened}");
}

#[test]
fn a_new_baseline_or_policy_is_taken_up() {
    let stage = Stage::new();
    stage.sandbox.write("policy.yaml", "failOn: warning");
    let mut watcher = stage.watch("--policy policy.yaml");
    stage.label_disks("hdd");
    watcher.expect("opened", DB_IS_DOWN);
    stage.sandbox.write("policy.yaml", "waivers: [{rule: unschedulable, reason: being moved}]");
    assert_eq!(watcher.expect("opened", "being moved")["finding"]["fails"], false);
    stage.sandbox.write("baseline.json", "{");
    watcher.expect("stale", "baseline.json");
    stage.record_baseline();
    watcher.expect("closed", "being moved");
}

#[test]
fn an_edit_to_a_policy_that_is_extended_is_taken_up() {
    let stage = Stage::new();
    stage.sandbox.write("policy.yaml", "extends: team.yaml").write("team.yaml", "failOn: warning");
    let mut watcher = stage.watch("--policy policy.yaml");
    stage.label_disks("hdd");
    watcher.expect("opened", DB_IS_DOWN);
    stage.sandbox.write("team.yaml", "extends: company.yaml");
    watcher.expect("stale", "company.yaml");
    stage.sandbox.write("company.yaml", "waivers: [{rule: unschedulable, reason: being moved}]");
    watcher.expect("opened", "being moved");
    stage.sandbox.write("company.yaml", "failOn: warning");
    watcher.expect("closed", "being moved");
}

#[test]
fn a_worker_that_is_replaced_keeps_the_baseline_the_context_and_the_findings() {
    let (stage, other) = (Stage::new(), Stage::new());
    let mut watcher = Watcher::start(stage.sandbox.command(BINARY), "--baseline live");
    stage.label_disks("hdd");
    let opened = watcher.expect("opened", DB_IS_DOWN);
    let mut kubeconfig = stage.server.kubeconfig("prod");
    for section in ["contexts", "clusters", "users"] {
        let entry = other.server.kubeconfig("other")[section][0].clone();
        kubeconfig[section].as_array_mut().unwrap().push(entry);
    }
    kubeconfig["current-context"] = "other".into();
    stage.sandbox.write(".kube/config", kubeconfig.to_string());

    // More names than one process is allowed to intern.
    for index in 0..40 {
        let mut brief = pod("brief", 0, Some(5));
        let value = |key| (format!("key-{key}"), json!(format!("{index}-{key:060}")));
        brief["metadata"]["labels"] = (0..1000).map(value).collect();
        stage.put("pods", brief);
    }
    stage.delete("pods", "brief");
    assert_eq!(watcher.expect("synced", "prod at the start → prod")["passed"], false);
    stage.label_disks("ssd");
    assert_eq!(watcher.expect("closed", DB_IS_DOWN)["id"], opened["id"]);
}

#[test]
fn the_pages_only_read_and_no_client_can_hold_them_up() {
    let watcher = Stage::new().watch("");
    let _idle: Vec<_> = (0..100).map(|_| TcpStream::connect(&watcher.address).unwrap()).collect();
    assert_eq!(watcher.get("/healthz").0, 200);
    assert_eq!(watcher.get("/baseline.json").0, 404);
    let alerts = std::fs::read_to_string(checkout("examples/watch-alerts.yaml")).unwrap();
    let (words, metrics) = (alerts.split([' ', '(', ')', '{', '\n']), watcher.get("/metrics").1);
    for name in words.filter(|word| word.starts_with("schedrift_")) {
        assert!(metrics.contains(&format!("# TYPE {name} ")), "there is no metric {name}");
    }
    assert_eq!(watcher.send("POST / HTTP/1.1\r\nContent-Length: 9999999999\r\n\r\n").0, 405);
    assert!([0, 431].contains(&watcher.get(&format!("/healthz?{}", "x".repeat(50_000))).0));
    assert_ne!(watcher.send("GET /healthz HTTP/1.1\r\nNever: finished").0, 200);
}

#[test]
fn what_cannot_be_watched_is_refused_at_the_start() {
    let stage = Stage::new();
    for (flags, words) in [
        ("--baseline absent.json", "absent.json"),
        ("--from baseline.json", "one live cluster"),
        ("--from live --from -", "can be read only once"),
        ("--listen nowhere", "cannot listen on nowhere"),
        ("-n absent", "no workload matches"),
    ] {
        stage.sandbox.run(&format!("watch {flags}")).refuses(&[words]);
    }
    stage.state().refuses_watches = true;
    stage.sandbox.run("watch").refuses(&["cannot watch", "403", "rbac --watch"]);
}

#[test]
fn the_example_role_is_the_one_that_is_needed() {
    let role = crate::support::Sandbox::new().run("rbac --watch").exits(0).stdout;
    let example = std::fs::read_to_string(checkout("examples/watch-role.yaml")).unwrap();
    assert!(role == example, "run `schedrift rbac --watch > examples/watch-role.yaml`");
}

#[test]
fn printed_commands_reach_the_cluster_that_was_read() {
    let stage = Stage::new();
    stage.sandbox.write("other", stage.server.kubeconfig("it's prod").to_string());
    stage.label_disks("hdd");
    let other = stage.sandbox.path("other").canonicalize().unwrap().display().to_string();
    for (flags, expected) in [
        ("", vec!["--context", "prod"]),
        ("--kubeconfig other", vec!["--kubeconfig", &other, "--context", "it's prod"]),
    ] {
        for (command, pointer) in [
            ("audit", "/drift/0/remedy/commands/0"),
            ("diff", "/drift/0/remedy/commands/0"),
            ("explain deploy/db", "/drift/0/remedy/commands/0"),
            ("explain deploy/db", "/items/0/fixes/0/commands/0"),
        ] {
            let run =
                stage.sandbox.run(&format!("{command} --baseline baseline.json -o json {flags}"));
            let words =
                shlex::split(run.json().pointer(pointer).unwrap().as_str().unwrap()).unwrap();
            assert_eq!(words[1..=expected.len()], expected, "{command}");
        }
    }
}
