//! Much drift of one sort, at one size and at ten times that. Time should grow about tenfold.

use serde_json::{Value, json};

use crate::bench::{Bench, Failure, ensure};
use crate::everyday::{findings, items};

const HOSTNAME: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";

/// The objects of a scenario of some size, before or after its drift.
type Side = fn(usize, bool) -> Vec<Value>;

/// Each with its larger size at 1,000 nodes, and a rule that must be found.
const DRIFTS: [(&str, usize, Side, &str); 5] = [
    ("PriorityClasses", 200, priorities, "priority-inverted"),
    ("pod affinities", 2000, affinities, "drift"),
    ("requests on a full cluster", 500, requests, "unschedulable"),
    ("namespace labels", 1000, namespaces, "selector-dead"),
    ("StorageClasses", 1000, storage_classes, "unschedulable"),
];

pub fn growth(bench: &Bench) -> Result<(), Failure> {
    let scaled = |large: usize| large * bench.nodes.min(1000) / 1000;
    for (what, large, side, rule) in DRIFTS {
        at_two_sizes(&format!("drifted {what}"), scaled(large), |size| {
            bench.list("before.json", side(size, false).into_iter())?;
            bench.list("after.json", side(size, true).into_iter())?;
            let cost =
                bench.measure("audit --baseline before.json --from after.json -o json", &[0, 1])?;
            let report = bench.report()?;
            ensure("drifts", items(&report["drift"]).count(), size)?;
            ensure(&format!("reports with {rule}"), findings(&report, rule).min(1), 1)?;
            Ok(cost.seconds)
        })?;
    }
    at_two_sizes("replicas on local volumes", scaled(1500), |size| {
        let volumes = (0..size * 10).map(|number| local_volume(number, size));
        let database = database("db", size, "kubernetes.io/no-provisioner", json!([]));
        bench.list("cluster.json", nodes(size).into_iter().chain(volumes).chain(database))?;
        Ok(bench.measure("explain sts/db --from cluster.json -o json", &[0])?.seconds)
    })?;
    at_two_sizes("nodes filled with claims", scaled(500), |size| {
        let database = database("db", 0, "disk.example.com", json!([]));
        bench.list("cluster.json", nodes(size).into_iter().chain(database))?;
        let cost = bench
            .measure("simulate --fill shop/StatefulSet/db --from cluster.json -o json", &[0])?;
        let more = bench.report()?["fills"][0]["more"].as_u64().unwrap_or(0);
        ensure("replicas", more as usize, size * 32)?;
        Ok(cost.seconds)
    })
}

fn at_two_sizes(
    what: &str,
    large: usize,
    time: impl Fn(usize) -> Result<f64, Failure>,
) -> Result<(), Failure> {
    let (small_time, large_time) = (time(large / 10)?, time(large)?);
    let work = format!("{} → {large} {what}", large / 10);
    println!("{work:52}{small_time:9.3} s{large_time:9.3} s{:7.1} times", large_time / small_time);
    Ok(())
}

/// The order of the classes is reversed.
fn priorities(size: usize, drifted: bool) -> Vec<Value> {
    let mut objects = nodes(20);
    for number in 0..size {
        let (name, value) =
            (format!("class-{number}"), if drifted { size - number } else { number * 1000 });
        objects.push(object(
            "scheduling.k8s.io/v1",
            "PriorityClass",
            "",
            &name,
            json!({"value": value}),
        ));
        objects.extend(app(number, "shop", 20, "100m", json!({"priorityClassName": name})));
    }
    objects
}

/// A chart that all share drops its anti-affinity.
fn affinities(size: usize, drifted: bool) -> Vec<Value> {
    let spec = |number| if drifted { json!({}) } else { apart(number, Value::Null) };
    let apps = (0..size).flat_map(|number| app(number, "shop", 100, "100m", spec(number)));
    nodes(100).into_iter().chain(apps).collect()
}

/// Together the workloads no longer fit.
fn requests(size: usize, drifted: bool) -> Vec<Value> {
    let (count, cpu) = (size.div_ceil(10), if drifted { "4" } else { "400m" });
    let apps = (0..size).flat_map(|number| app(number, "shop", count, cpu, json!({})));
    nodes(count).into_iter().chain(apps).collect()
}

/// Each namespace changes the label on which its workload's anti-affinity selects.
fn namespaces(size: usize, drifted: bool) -> Vec<Value> {
    let mut objects = nodes(100);
    for number in 0..size {
        let name = format!("team-{number}");
        let mut namespace = object("v1", "Namespace", "", &name, json!({}));
        namespace["metadata"]["labels"] =
            json!({"stage": if drifted { "production" } else { "prod" }});
        objects.push(namespace);
        let spec = apart(number, json!({"matchLabels": {"stage": "prod"}}));
        objects.extend(app(number, &name, 100, "100m", spec));
    }
    objects
}

/// Each class is confined to a zone without nodes.
fn storage_classes(size: usize, drifted: bool) -> Vec<Value> {
    let nowhere = json!([{"matchLabelExpressions": [{"key": ZONE, "values": ["none"]}]}]);
    let topologies = if drifted { nowhere } else { json!([]) };
    let each =
        |number| database(&format!("db-{number}"), 1, "disk.example.com", topologies.clone());
    nodes(50).into_iter().chain((0..size).flat_map(each)).collect()
}

fn object(api_version: &str, kind: &str, namespace: &str, name: &str, mut body: Value) -> Value {
    (body["apiVersion"], body["kind"]) = (api_version.into(), kind.into());
    body["metadata"] = json!({"namespace": namespace, "name": name, "uid": name});
    body
}

fn nodes(count: usize) -> Vec<Value> {
    let node = |number| {
        let name = format!("node-{number}");
        let status = json!({"allocatable": {"cpu": "16", "memory": "64Gi", "pods": "110"}});
        let mut node = object("v1", "Node", "", &name, json!({"status": status}));
        node["metadata"]["labels"] = json!({HOSTNAME: name, ZONE: format!("zone-{}", number % 3)});
        node
    };
    (0..count).map(node).collect()
}

fn workload_spec(name: &str, replicas: usize, cpu: &str, mut spec: Value) -> Value {
    spec["containers"] = json!([{"name": "main", "resources": {"requests": {"cpu": cpu}}}]);
    json!({
        "replicas": replicas,
        "selector": {"matchLabels": {"app": name}},
        "template": {"metadata": {"labels": {"app": name}}, "spec": spec},
    })
}

/// A ReplicaSet with three running pods.
fn app(number: usize, namespace: &str, nodes: usize, cpu: &str, spec: Value) -> Vec<Value> {
    let name = format!("app-{number}");
    let spec = workload_spec(&name, 3, cpu, spec);
    let pod = |replica| {
        let body = json!({"spec": spec["template"]["spec"]});
        let mut pod = object("v1", "Pod", namespace, &format!("{name}-{replica}"), body);
        pod["metadata"]["labels"] = json!({"app": name});
        pod["metadata"]["ownerReferences"] = json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "controller": true}]);
        pod["spec"]["nodeName"] = format!("node-{}", (number * 3 + replica) % nodes).into();
        pod
    };
    (0..3)
        .map(pod)
        .chain([object("apps/v1", "ReplicaSet", namespace, &name, json!({"spec": spec}))])
        .collect()
}

fn apart(number: usize, namespace_selector: Value) -> Value {
    let term = json!({
        "topologyKey": HOSTNAME,
        "labelSelector": {"matchLabels": {"app": format!("app-{number}")}},
        "namespaceSelector": namespace_selector,
    });
    json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}})
}

/// A StatefulSet whose claims do not exist yet, and their class.
fn database(name: &str, replicas: usize, provisioner: &str, topologies: Value) -> [Value; 2] {
    let class = json!({
        "provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer", "allowedTopologies": topologies,
    });
    let mut spec = workload_spec(name, replicas, "500m", json!({}));
    spec["volumeClaimTemplates"] = json!([{
        "metadata": {"name": "data"},
        "spec": {"storageClassName": name, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    }]);
    [
        object("storage.k8s.io/v1", "StorageClass", "", name, class),
        object("apps/v1", "StatefulSet", "shop", name, json!({"spec": spec})),
    ]
}

fn local_volume(number: usize, nodes: usize) -> Value {
    let host =
        json!({"key": HOSTNAME, "operator": "In", "values": [format!("node-{}", number % nodes)]});
    let spec = json!({
        "storageClassName": "db", "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "100Gi"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [host]}]}},
    });
    object("v1", "PersistentVolume", "", &format!("disk-{number}"), json!({"spec": spec}))
}
