//! Whatever interrupts a watch, it catches up by itself, and never passes in the meantime.

use serde_json::json;

use super::DB_IS_DOWN;
use super::stage::{Stage, deployment, pod};
use super::watcher::Watcher;

/// Also the life of a watch, and the period at which the rest is polled.
const HASTY: &str = "--request-timeout 8s";

#[test]
fn an_outage_is_stale_and_then_caught_up_with() {
    let stage = Stage::new();
    let mut watcher = stage.watch("");
    stage.state().outage = Some(503);
    stage.state().end_watches();
    assert!(watcher.expect("stale", "503")["passed"].is_null());
    assert_eq!((watcher.get("/readyz").0, watcher.get("/healthz").0), (503, 200));
    assert_eq!(watcher.get("/report.json").0, 503);
    assert_eq!((watcher.metric("audit_passed"), watcher.metric("watch_stale")), (0, 1));
    let page = watcher.get("/").1;
    assert!(page.contains("STALE") && !page.contains("PASS"), "{page}");

    stage.label_disks("hdd");
    stage.state().outage = None;
    watcher.expect("opened", DB_IS_DOWN);
    assert_eq!(watcher.get("/readyz").0, 200);
}

#[test]
fn a_watch_that_ends_goes_on_without_a_list_and_one_that_expired_lists_again() {
    let stage = Stage::new();
    let mut watcher = stage.watch("");
    stage.state().end_watches();
    stage.label_disks("hdd");
    watcher.expect("opened", DB_IS_DOWN);
    assert_eq!(watcher.metric("watch_lists_total"), 1);

    stage.state().expire_watches();
    watcher.expect("synced", "");
    stage.label_disks("ssd");
    watcher.expect("closed", DB_IS_DOWN);
}

#[test]
fn a_connection_that_falls_silent_is_noticed() {
    let stage = Stage::new();
    let mut watcher = stage.watch(HASTY);
    stage.state().mute_watches();
    stage.label_disks("hdd");
    watcher.expect("stale", "silent");
    watcher.until("the change", |it| it.open.values().any(|it| it["rule"] == "unschedulable"));
}

#[test]
fn a_token_that_is_replaced_is_read_again() {
    let stage = Stage::new();
    let mut kubeconfig = stage.server.kubeconfig("prod");
    kubeconfig["users"][0]["user"] = json!({"tokenFile": "token"});
    stage.sandbox.write(".kube/config", kubeconfig.to_string()).write(".kube/token", "first");
    let mut watcher = stage.watch("");
    stage.sandbox.write(".kube/token", "second");
    stage.state().only_token = Some("second");
    stage.state().end_watches();
    stage.label_disks("hdd");
    watcher.expect("opened", DB_IS_DOWN);
}

#[test]
#[cfg(unix)]
fn a_credential_plugin_that_hangs_once_is_stopped_and_run_again() {
    let stage = Stage::new();
    let script = r#"if [ -e hang ]; then rm hang; exec sleep 600; fi
        echo "{\"status\": {\"token\": \"$(cat token)\"}}""#;
    let mut kubeconfig = stage.server.kubeconfig("prod");
    kubeconfig["users"][0]["user"] = json!({"exec": {"command": "sh", "args": ["-c", script]}});
    stage.sandbox.write(".kube/config", kubeconfig.to_string()).write("token", "first");
    let mut watcher = stage.watch(HASTY);
    stage.sandbox.write("token", "second").write("hang", "");
    stage.state().only_token = Some("second");
    stage.state().end_watches();
    stage.label_disks("hdd");
    watcher.expect("stale", "gave no answer");
    watcher.expect("opened", DB_IS_DOWN);
    assert_eq!(watcher.get("/readyz").0, 200);
}

#[test]
#[cfg(unix)]
fn output_that_nobody_reads_stops_neither_the_audits_nor_a_signal() {
    let stage = Stage::new();
    let (_unread, stdout) = std::io::pipe().unwrap();
    let mut filler = stdout.try_clone().unwrap();
    // It ends when the pipe is dropped.
    std::thread::spawn(move || std::io::copy(&mut std::io::repeat(b'\n'), &mut filler));
    let mut watcher = stage.watch_into(stdout.into());
    let passes =
        |watcher: &Watcher| watcher.get("/metrics").1.contains("\nschedrift_audit_passed 1");
    watcher.until("the first audit", passes);
    stage.label_disks("hdd");
    watcher.until("the harm", |watcher| !passes(watcher));
    assert_eq!(watcher.metric("watch_stale"), 0);
    assert_eq!(watcher.terminate(), Some(0));
}

#[test]
fn a_kind_that_goes_and_comes_back_is_followed() {
    let stage = Stage::new();
    stage.put("priorityclasses", json!({"metadata": {"name": "high"}, "value": 9}));
    stage.put("deployments", deployment("web", 1, json!({"priorityClassName": "high"})));
    stage.record_baseline();
    let mut watcher = stage.watch(HASTY);
    stage.state().forbidden.insert("priorityclasses");
    assert_eq!(watcher.expect("opened", "PriorityClass")["passed"], false);
    stage.state().forbidden.clear();
    watcher.expect("closed", "PriorityClass");
    stage.delete("priorityclasses", "high");
    watcher.expect("opened", "priorityclass/high");
}

#[test]
fn an_object_that_turns_odd_is_not_judged_until_it_is_mended() {
    let stage = Stage::new();
    let mut watcher = stage.watch("");
    let mut db = deployment("db", 2, json!({"nodeSelector": {"disk": "ssd"}}));
    let sound = db.clone();
    db["spec"]["strategy"] = json!({"rollingUpdate": {"maxSurge": "99999999999%"}});
    stage.put("deployments", db);
    assert_eq!(watcher.expect("opened", "shop/db")["passed"], false);
    stage.put("deployments", sound);
    assert_eq!(watcher.expect("closed", "shop/db")["passed"], true);
    assert_eq!(watcher.metric("watch_lists_total"), 1);
}

#[test]
fn a_crd_that_comes_and_goes_is_followed() {
    let stage = Stage::new();
    let mut watcher = stage.watch(HASTY);
    let group = json!({"name": "argoproj.io", "versions": [{"version": "v1alpha1"}]});
    stage.state().documents.insert("/apis", json!({"groups": [group]}));
    watcher.expect("synced", "");
    stage.put("rollouts", deployment("canary", 1, json!({"nodeSelector": {"disk": "tape"}})));
    watcher.expect("opened", "shop/Rollout/canary");
    stage.delete("rollouts", "canary");
    watcher.expect("closed", "shop/Rollout/canary");
    stage.state().documents.clear();
    watcher.expect("synced", "");
}

#[test]
fn what_cannot_be_watched_is_polled() {
    const CONFIG_MAP: &str = "/api/v1/namespaces/kube-system/configmaps/scheduler";
    let stage = Stage::new();
    let score_by = |strategy: &str| {
        let plugin =
            json!({"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": strategy}}});
        let config = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
            "profiles": [{"pluginConfig": [plugin]}],
        });
        stage.state().documents.insert(CONFIG_MAP, json!({"data": {"config": config.to_string()}}));
    };
    let mut scheduler = pod("kube-scheduler", 100, Some(5));
    scheduler["metadata"]["namespace"] = "kube-system".into();
    scheduler["spec"]["volumes"] = json!([{"name": "own", "configMap": {"name": "scheduler"}}]);
    let container = &mut scheduler["spec"]["containers"][0];
    container["command"] = json!(["kube-scheduler", "--config=/own/config"]);
    container["volumeMounts"] = json!([{"name": "own", "mountPath": "/own"}]);
    stage.put("pods", scheduler);
    score_by("LeastAllocated");
    stage.record_baseline();

    let mut watcher = stage.watch(HASTY);
    score_by("MostAllocated");
    watcher.expect("opened", "MostAllocated");
    stage.state().documents.insert("/version", json!({"gitVersion": "v1.34.1"}));
    watcher.until("the upgrade", |it| it.get("/metrics").1.contains("v1.34.1"));
}
