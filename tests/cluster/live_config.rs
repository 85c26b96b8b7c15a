//! What a real kube-scheduler says of its configuration, and what a real API server lets our role read.

mod kubelet;

use std::path::Path;

use assert_cmd::assert::Assert;
use serde_json::{Value, json};

use crate::harness::{ControlPlane, User};

/// Something of everything that `/configz` and the log spell in a way of their own.
fn tuned() -> Value {
    json!({
        "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
        "parallelism": 4,
        "profiles": [
            {"schedulerName": "default-scheduler", "percentageOfNodesToScore": 30, "plugins": {
                "multiPoint": {"enabled": [{"name": "NodeAffinity"}], "disabled": [{"name": "ImageLocality"}]},
            }},
            {"schedulerName": "packer", "pluginConfig": [
                {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}},
                {"name": "PodTopologySpread", "args": {"defaultingType": "List", "defaultConstraints": [
                    {"topologyKey": "rack", "maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule"},
                ]}},
            ]},
        ],
    })
}

/// `config` as JSON, run with this kubeconfig and these flags.
fn config(plane: &ControlPlane, kubeconfig: &Path, flags: &[&str]) -> Assert {
    plane
        .schedrift()
        .env("KUBECONFIG", kubeconfig)
        .args(["config", "-o", "json"])
        .args(flags)
        .assert()
}

fn main_scheduler(run: Assert) -> Value {
    serde_json::from_slice::<Value>(&run.success().get_output().stdout).unwrap()["schedulers"][0]
        .take()
}

#[track_caller]
fn assert_is_tuned(plane: &ControlPlane, run: Assert, source: &str) {
    plane.write("tuned.json", tuned().to_string());
    let flags = ["--from", "tuned.json", "--kubernetes-version", &plane.version];
    let (found, written) =
        (main_scheduler(run), main_scheduler(config(plane, Path::new(""), &flags)));
    assert_eq!((&found["source"], &found["settings"]["parallelism"]), (&json!(source), &json!(4)));
    assert_eq!(found["profiles"], written["profiles"]);
}

#[track_caller]
fn assert_refused(run: Assert, cause: &str) {
    let said = String::from_utf8_lossy(&run.code(2).get_output().stderr).into_owned();
    assert!(said.contains(cause), "{said}");
}

fn rules(plane: &ControlPlane, flags: &[&str]) -> Value {
    let printed = plane.schedrift().arg("rbac").args(flags).assert().success();
    serde_saphyr::from_slice::<Value>(&printed.get_output().stdout).unwrap()["rules"].take()
}

#[test]
fn configz_gives_what_the_scheduler_was_started_with() {
    let plane = ControlPlane::start();
    let scheduler =
        plane.scheduler(&tuned(), &["--authorization-webhook-cache-unauthorized-ttl=0"]);
    let url = format!("https://127.0.0.1:{}", scheduler.port);
    let trusting = ["--configz", &url, "--configz-insecure"];
    let (admin, limited) = (plane.kubeconfig(User::Admin), plane.kubeconfig(User::Limited));

    assert_refused(config(&plane, &admin, &trusting[..2]), "--configz-insecure");
    assert_is_tuned(&plane, config(&plane, &admin, &trusting), "configz");

    assert_refused(config(&plane, &limited, &trusting), "rbac --configz");
    let mut rules = rules(&plane, &["--configz"]);
    rules.as_array_mut().unwrap().reverse();
    plane.grant(&rules);
    assert_is_tuned(&plane, config(&plane, &limited, &trusting), "configz");
}

#[test]
fn a_scheduler_pod_gives_it_through_its_log_and_through_a_port_forward() {
    let plane = ControlPlane::start();
    let scheduler = plane.scheduler(&tuned(), &[]);
    let command = [
        "kube-scheduler",
        "--config=/on/the/host.yaml",
        &format!("--secure-port={}", scheduler.port),
    ];
    plane.api.create(&json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "kube-scheduler-cp", "namespace": "kube-system"},
        "spec": {"nodeName": "cp", "containers": [{"name": "main", "image": "kube-scheduler", "command": command}]},
    }));
    let cluster =
        json!({"server": kubelet::in_front_of(&plane, &scheduler), "disable-compression": true});
    let kubeconfig =
        plane.kubeconfig_for("with-kubelet", &cluster, &json!({"token": plane.token(User::Admin)}));

    assert_is_tuned(&plane, config(&plane, &kubeconfig, &[]), "log");
    assert_is_tuned(
        &plane,
        config(&plane, &kubeconfig, &["--configz", "pod/kube-scheduler-cp"]),
        "configz",
    );
}

#[test]
fn the_printed_role_reads_all_that_an_administrator_does() {
    let plane = ControlPlane::start();
    let node = |index| json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": format!("node-{index}")}});
    // More than one page.
    plane.api.load(&(0..520).map(node).collect::<Vec<_>>());
    plane.api.create(&json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "tuning", "namespace": "kube-system"},
        "data": {"config.json": tuned().to_string()},
    }));
    plane.api.load_yaml(
        "{apiVersion: v1, kind: Pod, metadata: {name: tuned, namespace: kube-system}, spec: {
           volumes: [{name: v, configMap: {name: tuning}}],
           containers: [{name: main, image: kube-scheduler, args: [--config=/etc/s/config.json],
                         volumeMounts: [{name: v, mountPath: /etc/s}]}]}}",
    );
    let snapshot = |flags: &[&str]| plane.schedrift().arg("snapshot").args(flags).assert();
    let text =
        |run: Assert| String::from_utf8_lossy(&run.success().get_output().stdout).into_owned();
    assert_refused(snapshot(&["--as", "limited"]), "cannot list nodes");

    plane.grant(&rules(&plane, &["--config-map", "tuning"]));
    let whole = text(snapshot(&[]));
    assert!((0..520).all(|index| whole.contains(&format!("node-{index}"))));
    assert_eq!(text(snapshot(&["--as", "limited"])), whole);
    assert_is_tuned(&plane, config(&plane, &plane.kubeconfig(User::Limited), &[]), "config-map");
}
