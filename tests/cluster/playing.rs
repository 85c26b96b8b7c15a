//! What schedrift says will happen, beside what real controllers then do. The test plays the kubelets.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::harness::{ControlPlane, eventually, path_of};

const KINDS: [&str; 3] = ["Deployment", "StatefulSet", "DaemonSet"];
const CONTROLLERS: &str = "deployment,replicaset,statefulset,daemonset";
/// How long nothing may happen before a workload with a pod that finds no node counts as stuck.
const QUIET: Duration = Duration::from_secs(6);

#[test]
fn a_change_stalls_the_workloads_that_it_was_said_to() {
    let plane = ControlPlane::start();
    let _scheduler = plane.scheduler(&json!({"podMaxBackoffSeconds": 1}), &[]);
    let (mut stalled, mut whole) = (0, 0);
    for seed in 0..3 {
        let mut dice = Rng::with_seed(seed);
        // Each has a pool of its own, so that no two race for room.
        let names = (0..16).map(|number| format!("app{number}")).collect::<Vec<_>>();
        let (before, after): (Vec<_>, Vec<_>) =
            names.iter().map(|name| edited_workload(name, &mut dice)).unzip();
        plane.api.clear();
        let nodes = names.iter().flat_map(|pool| ["a", "b", "c"].map(|zone| node(pool, zone, 0)));
        plane.api.load(&nodes.chain(before).collect::<Vec<_>>());
        assert_eq!(settle(&plane), BTreeSet::new());

        plane.write(
            "change.json",
            json!({"apiVersion": "v1", "kind": "List", "items": after}).to_string(),
        );
        let [audit, simulation] =
            ["audit", "simulate"].map(|it| report(&plane, &[it, "--change", "change.json"]));
        for workload in &after {
            plane.api.patch(&path_of(workload), &json!({"spec": workload["spec"]}));
        }
        let stuck = settle(&plane);

        let short = items(&simulation["items"]).filter(|item| item["placed"] != item["replicas"]);
        assert_eq!(
            short.map(name_of).collect::<BTreeSet<_>>(),
            stuck,
            "seed {seed}: {simulation:#}"
        );
        // An audit also fails a rollout that finishes and leaves no room for the next.
        let is_of_now =
            |it: &&Value| !it["message"].as_str().unwrap().starts_with("maxUnavailable is 0");
        let failing = items(&audit["findings"]).filter(|it| it["fails"] == true).filter(is_of_now);
        assert_eq!(failing.map(name_of).collect::<BTreeSet<_>>(), stuck, "seed {seed}: {audit:#}");
        (stalled, whole) = (stalled + stuck.len(), whole + names.len() - stuck.len());
    }
    assert!(stalled >= 4 && whole >= 4, "{stalled} stalled and {whole} whole prove too little");
}

/// A workload that fits three nodes of 4 cpus, and the same after one edit.
fn edited_workload(name: &str, dice: &mut Rng) -> (Value, Value) {
    let kind = ["Deployment", "Deployment", "StatefulSet", "DaemonSet"][dice.usize(0..4)];
    let mut before = workload(name, kind, dice.u32(2..=3), ["1500m", "2500m"][dice.usize(0..2)]);
    if dice.bool() {
        keep_apart(&mut before, "kubernetes.io/hostname");
    }
    let surges = dice.bool();
    let shares = json!({"rollingUpdate": {"maxSurge": u8::from(surges), "maxUnavailable": u8::from(!surges)}});
    match kind {
        "Deployment" => before["spec"]["strategy"] = shares,
        "DaemonSet" => before["spec"]["updateStrategy"] = shares,
        _ => {}
    }
    let mut after = before.clone();
    let spec = &mut after["spec"];
    spec["template"]["spec"]["containers"][0]["image"] = json!("app:2");
    match dice.usize(0..4) {
        0 => {
            spec["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] =
                json!(dice.u32(2..=5).to_string())
        }
        1 if kind != "DaemonSet" => spec["replicas"] = json!(dice.u32(1..=5)),
        _ => {}
    }
    (before, after)
}

fn node(pool: &str, zone: &str, number: usize) -> Value {
    let name = format!("{pool}-{zone}{number}");
    let labels = json!({
        "eks.amazonaws.com/nodegroup": pool, "kubernetes.io/hostname": name, "topology.kubernetes.io/zone": zone,
    });
    json!({
        "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
        "status": {"allocatable": {"cpu": "4", "memory": "16Gi", "pods": "110"}},
    })
}

/// It runs on the pool of its own name.
fn workload(name: &str, kind: &str, replicas: u32, cpu: &str) -> Value {
    let container =
        json!({"name": "main", "image": "app:1", "resources": {"requests": {"cpu": cpu}}});
    let pod = json!({
        "containers": [container], "nodeSelector": {"eks.amazonaws.com/nodegroup": name},
        "terminationGracePeriodSeconds": 0,
    });
    let mut spec = json!({
        "selector": {"matchLabels": {"app": name}},
        "template": {"metadata": {"labels": {"app": name}}, "spec": pod},
    });
    if kind != "DaemonSet" {
        spec["replicas"] = json!(replicas);
    }
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name, "namespace": "default"}, "spec": spec})
}

fn keep_apart(workload: &mut Value, key: &str) {
    let term = json!({"topologyKey": key, "labelSelector": workload["spec"]["selector"]});
    workload["spec"]["template"]["spec"]["affinity"] =
        json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
}

/// Runs the controllers and starts every pod that gets a node, until each workload is whole or stuck. Gives the stuck.
fn settle(plane: &ControlPlane) -> BTreeSet<String> {
    let _controllers = plane.controllers(CONTROLLERS);
    let (mut seen, mut since) = (Vec::new(), Instant::now());
    eventually("every workload to be whole or stuck", || {
        let pods = plane.api.list("v1", "Pod");
        for pod in pods.iter().filter(|pod| pod["spec"]["nodeName"].is_string() && !runs(pod)) {
            let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"});
            let status = json!({"status": {"phase": "Running", "conditions": [ready]}});
            // Its controller may have deleted it since.
            let _ =
                plane.api.call(http::Method::PATCH, &format!("{}/status", path_of(pod)), &status);
        }
        let state: Vec<_> =
            pods.iter().map(|pod| (pod["metadata"]["uid"].clone(), runs(pod))).collect();
        if state != seen {
            (seen, since) = (state, Instant::now());
            return None;
        }
        let workloads = KINDS.map(|kind| plane.api.list("apps/v1", kind)).concat();
        let short = workloads.iter().filter(|workload| !is_whole(workload, &pods));
        let short: BTreeSet<_> =
            short.map(|it| it["metadata"]["name"].as_str().unwrap().to_owned()).collect();
        let waits = |name: &String| {
            let mut own = pods.iter().filter(|pod| pod["metadata"]["labels"]["app"] == **name);
            own.any(|pod| pod["status"]["conditions"][0]["reason"] == "Unschedulable")
        };
        (short.is_empty() || (short.iter().all(waits) && since.elapsed() > QUIET)).then_some(short)
    })
}

fn runs(pod: &Value) -> bool {
    pod["status"]["phase"] == "Running"
}

fn is_whole(workload: &Value, pods: &[Value]) -> bool {
    let image = |spec: &Value| spec["containers"][0]["image"].clone();
    let own =
        pods.iter().filter(|pod| pod["metadata"]["labels"]["app"] == workload["metadata"]["name"]);
    let is_current = |pod: &Value| {
        runs(pod) && image(&pod["spec"]) == image(&workload["spec"]["template"]["spec"])
    };
    own.clone().all(is_current)
        && own.count() as u64 == workload["spec"]["replicas"].as_u64().unwrap_or(3)
}

fn report(plane: &ControlPlane, arguments: &[&str]) -> Value {
    let output = plane.schedrift().args(arguments).args(["-o", "json"]).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn name_of(item: &Value) -> String {
    item["workload"].as_str().unwrap_or("-").rsplit('/').next().unwrap().to_owned()
}

#[test]
fn the_loss_of_a_zone_takes_down_those_that_risks_named() {
    let plane = ControlPlane::start();
    let _scheduler = plane.scheduler(&json!({"podMaxBackoffSeconds": 1}), &[]);
    let mut dice = Rng::with_seed(1);
    let (mut objects, names) =
        (Vec::new(), (0..16).map(|number| format!("app{number}")).collect::<Vec<_>>());
    for name in &names {
        // Each fits its two nodes in zone a. Only some have any elsewhere, and those have room for one or two pods.
        let mut app =
            workload(name, "Deployment", dice.u32(1..=2), ["1500m", "2500m"][dice.usize(0..2)]);
        let in_zone_a =
            json!({"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["a"]});
        let preferences = if dice.u8(0..4) > 0 {
            json!([{"weight": 100, "preference": {"matchExpressions": [in_zone_a]}}])
        } else {
            json!([])
        };
        app["spec"]["template"]["spec"]["affinity"] = json!({"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferences}});
        objects.splice(
            ..0,
            [node(name, "a", 0), node(name, "a", 1)]
                .into_iter()
                .chain((dice.u8(0..3) > 0).then(|| node(name, "b", 0))),
        );
        objects.push(app);
    }
    plane.api.load(&objects);
    assert_eq!(settle(&plane), BTreeSet::new());
    let risks = report(&plane, &["risks"]);
    let said = |words: &[&str]| -> BTreeSet<_> {
        let has_them =
            |it: &&Value| words.iter().any(|words| it["message"].as_str().unwrap().contains(words));
        items(&risks["findings"]).filter(has_them).map(name_of).collect()
    };
    let without_pods = || -> BTreeSet<_> {
        let pods = plane.api.list("v1", "Pod");
        let has_one = |name: &&String| {
            pods.iter().any(|pod| runs(pod) && pod["metadata"]["labels"]["app"] == **name)
        };
        names.iter().filter(|name| !has_one(name)).cloned().collect()
    };

    let is_lost = |name: &Value| name.as_str().is_some_and(|name| name.contains("-a"));
    let nodes =
        plane.api.list("v1", "Node").into_iter().filter(|node| is_lost(&node["metadata"]["name"]));
    let pods =
        plane.api.list("v1", "Pod").into_iter().filter(|pod| is_lost(&pod["spec"]["nodeName"]));
    for (collection, object) in
        nodes.map(|it| ("nodes", it)).chain(pods.map(|it| ("namespaces/default/pods", it)))
    {
        plane.api.delete(&format!(
            "/api/v1/{collection}/{}",
            object["metadata"]["name"].as_str().unwrap()
        ));
    }
    let dark = without_pods();
    settle(&plane);
    let down = without_pods();
    assert_eq!(said(&["has no pod without zone a"]), down, "{risks:#}");
    assert_eq!(
        said(&["has no pod without zone a", "go with zone a", "goes with zone a"]),
        dark,
        "{risks:#}"
    );
    assert!(
        down.len() >= 2 && dark.len() >= down.len() + 2,
        "{dark:?} and {down:?} prove too little"
    );
}
