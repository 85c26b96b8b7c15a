//! `watch` against a real API server and scheduler. With `--nocapture`, it prints how many bindings disagreed.

use serde_json::{Value, json};

use crate::harness::{ControlPlane, User, Watcher, eventually, path_of};
use crate::live_audit::running_cluster;

const DIVERGES: &str = "scheduler-diverges";
const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";

/// With the cluster as it is now for a baseline, and no more rights than `rbac --watch` gives.
fn watch(plane: &ControlPlane) -> Watcher {
    plane.schedrift().args(["snapshot", "--output-file", "baseline.json"]).assert().code(0);
    let role = plane.schedrift().args(["rbac", "--watch"]).assert().code(0);
    plane.grant(&serde_saphyr::from_slice::<Value>(&role.get_output().stdout).unwrap()["rules"]);
    let mut schedrift = plane.client(env!("CARGO_BIN_EXE_schedrift"));
    schedrift.env("KUBECONFIG", plane.kubeconfig(User::Limited));
    Watcher::start(schedrift, "--baseline baseline.json")
}

#[test]
fn it_follows_changes_a_restart_and_a_crd() {
    let mut plane = running_cluster();
    let mut watcher = watch(&plane);
    let label = |plane: &ControlPlane, storage: &str| {
        for zone in ["a", "b", "c"] {
            let change = json!({"metadata": {"labels": {"storage": storage}}});
            plane.api.patch(&format!("/api/v1/nodes/db-{zone}"), &change);
        }
    };
    let postgres = r#""rule":"unschedulable""#;
    label(&plane, "hdd");
    assert_eq!(
        watcher.expect("opened", postgres)["finding"]["workload"],
        "shop/StatefulSet/postgres"
    );

    plane.without_api_server(|| {
        watcher.expect("stale", "");
        assert_eq!((watcher.get("/readyz").0, watcher.get("/healthz").0), (503, 200));
    });
    label(&plane, "nvme");
    watcher.expect("closed", postgres);
    assert_eq!(watcher.get("/readyz").0, 200);

    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let definition = plane.api.create(&json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "nodepools.karpenter.sh"},
        "spec": {
            "group": "karpenter.sh", "scope": "Cluster", "names": {"kind": "NodePool", "plural": "nodepools"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    }));
    watcher.expect("synced", "");
    plane.api.create(&json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": "spot"}, "spec": {}}));
    watcher.expect("opened", "nodepool/spot");
    plane.api.delete(&path_of(&definition));
    watcher.expect("closed", "nodepool/spot");
    assert_eq!(watcher.terminate(), Some(0));
}

#[test]
fn only_a_scheduler_that_packs_diverges_in_a_small_cluster() {
    only_packing_diverges(12);
}

#[test]
fn only_a_scheduler_that_packs_diverges_when_nodes_are_sampled() {
    only_packing_diverges(300);
}

fn only_packing_diverges(nodes: usize) {
    let plane = ControlPlane::start();
    (0..nodes).for_each(|index| drop(plane.api.create(&node(index, &plane.version))));
    plane.api.load_yaml("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 1000}");
    let mut watcher = watch(&plane);
    let mut load =
        Load { plane: &plane, random: fastrand::Rng::with_seed(1), running: Vec::new(), made: 0 };

    // Unthrottled, so that many bindings are under way at once.
    let scheduler =
        plane.scheduler(&json!({"clientConnection": {"qps": 5000, "burst": 5000}}), &[]);
    for round in 0..40 {
        let size = [1, 5, 20, 60][round % 4];
        let mut pods = Vec::new();
        scheduler.paused(|| pods = load.create(size, round % 5));
        load.await_and_thin_out(pods, 100);
        if round % 10 == 9 {
            load.preempt();
        }
    }
    drop(scheduler);
    // Audits keep the order of events, so once this shows, so would have an alarm.
    std::thread::sleep(std::time::Duration::from_secs(2));
    plane.api.patch(
        "/apis/scheduling.k8s.io/v1/priorityclasses/urgent",
        &json!({"globalDefault": true}),
    );
    watcher.expect("opened", "priorityclass/urgent");
    let [compared, disagreeing] =
        ["bindings", "disagreeing_bindings"].map(|it| watcher.metric(&format!("watch_{it}_total")));
    println!("{nodes} nodes, default scheduler: {disagreeing} of {compared} bindings disagreed");
    assert!(compared > 200, "too few bindings were compared to show anything");
    assert!(watcher.events.iter().all(|event| event["finding"]["rule"] != DIVERGES));

    let plugin =
        json!({"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}});
    let _scheduler = plane.scheduler(&json!({"profiles": [{"pluginConfig": [plugin]}]}), &[]);
    for _ in 0..20 {
        let pods = load.create(10, 0);
        load.await_and_thin_out(pods, 140);
        // A race excuses a binding, and without a pause each would race with a hundred others.
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
    let [compared, disagreeing] =
        ["bindings", "disagreeing_bindings"].map(|it| watcher.metric(&format!("watch_{it}_total")));
    println!("{nodes} nodes, with packing too: {disagreeing} of {compared} bindings disagreed");
    let opened = watcher.expect("opened", DIVERGES);
    println!("{nodes} nodes, packing: {}", opened["finding"]["message"]);
    assert!(opened["finding"]["message"].as_str().unwrap().contains("MostAllocated"));
}

struct Load<'a> {
    plane: &'a ControlPlane,
    random: fastrand::Rng,
    running: Vec<String>,
    made: usize,
}

impl Load<'_> {
    /// Shape 0 is bare pods of mixed sizes. The others are a ReplicaSet's, which is spread in one of four ways.
    fn create(&mut self, count: usize, shape: usize) -> Vec<String> {
        self.made += 1;
        let app = format!("app-{}", self.made);
        let selector = json!({"matchLabels": {"app": app}});
        let prefer = |sort: &str, term: Value| json!({"affinity": {sort: {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}});
        let spec = match shape {
            2 => {
                json!({"topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}]})
            }
            3 => prefer(
                "podAntiAffinity",
                json!({"weight": 80, "podAffinityTerm": {"topologyKey": HOST, "labelSelector": selector}}),
            ),
            4 => prefer(
                "nodeAffinity",
                json!({"weight": 40, "preference": {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["zone-1"]}]}}),
            ),
            _ => json!({}),
        };
        let mut pod = pod(&app, self.random.usize(200..800), spec);
        if shape > 0 {
            let set = self.plane.api.create(&json!({
                "apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": app, "namespace": "default"},
                "spec": {"replicas": 0, "selector": selector, "template": {"metadata": {"labels": {"app": app}}, "spec": pod["spec"]}},
            }));
            pod["metadata"]["ownerReferences"] = json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": app, "uid": set["metadata"]["uid"], "controller": true}]);
        }
        let create = |index| {
            if shape == 0 {
                pod["spec"]["containers"] = containers(self.random.usize(200..800));
            }
            pod["metadata"]["name"] = format!("{app}-{index}").into();
            self.plane.api.create(&pod);
            format!("{app}-{index}")
        };
        (0..count).map(create).collect()
    }

    /// Waits until the pods are bound, then deletes some at random until only so many run.
    fn await_and_thin_out(&mut self, pods: Vec<String>, most: usize) {
        pods.iter().for_each(|name| self.await_binding(name));
        self.running.extend(pods);
        while self.running.len() > most {
            let name = self.running.swap_remove(self.random.usize(..self.running.len()));
            self.plane.api.delete(&format!("/api/v1/namespaces/default/pods/{name}"));
        }
    }

    /// A pod that needs a whole node, and one that is in use.
    fn preempt(&mut self) {
        let path = |name: &str| format!("/api/v1/namespaces/default/pods/{name}");
        let host = self.plane.api.get(&path(&self.running[0]))["spec"]["nodeName"].clone();
        let spec = json!({"priorityClassName": "urgent", "nodeSelector": {HOST: host}});
        self.plane.api.create(&pod("preemptor", 16_000, spec));
        self.await_binding("preemptor");
        self.plane.api.delete(&path("preemptor"));
        let left = self.plane.api.list("v1", "Pod");
        self.running.retain(|name| left.iter().any(|pod| pod["metadata"]["name"] == **name));
    }

    fn await_binding(&self, name: &str) {
        eventually("a pod to be bound", || self.plane.api.outcome("default", name).ok());
    }
}

fn node(index: usize, version: &str) -> Value {
    let name = format!("node-{index}");
    json!({
        "apiVersion": "v1", "kind": "Node",
        "metadata": {"name": name, "labels": {HOST: name, ZONE: format!("zone-{}", index % 3)}},
        "status": {
            "allocatable": {"cpu": "16", "memory": "64Gi", "pods": "110"},
            "conditions": [{"type": "Ready", "status": "True"}], "nodeInfo": {"kubeletVersion": version},
        },
    })
}

fn pod(app: &str, millicores: usize, mut spec: Value) -> Value {
    spec["containers"] = containers(millicores);
    // No kubelet is there to end a victim of preemption.
    spec["terminationGracePeriodSeconds"] = 0.into();
    let metadata = json!({"name": app, "namespace": "default", "labels": {"app": app}});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}

fn containers(millicores: usize) -> Value {
    let requests =
        json!({"cpu": format!("{millicores}m"), "memory": format!("{}Mi", millicores * 4)});
    json!([{"name": "app", "image": "app:1", "resources": {"requests": requests}}])
}
