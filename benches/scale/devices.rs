//! One pod for each node, each with a claim of its own, on nodes of eight devices.

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::bench::{Bench, Failure, ensure};
use crate::everyday::items;
use crate::fleet::{node, object};
use crate::harness::{ControlPlane, eventually};
use crate::peers::ALGORITHM;

const API: &str = "resource.k8s.io/v1";
const DRIVER: &str = "gpu.example.com";
const DEVICES: usize = 8;
/// The real scheduler's time is the mean over this many of the pods.
const SAMPLE: usize = 100;

pub fn place(bench: &Bench, alone: bool) -> Result<(), Failure> {
    let pods = bench.nodes;
    bench.list("devices-dump.json", cluster(bench.nodes).chain((0..pods).map(claim)))?;
    bench.snapshot_of("devices-dump.json", "devices")?;
    let simulate = |count: usize| {
        bench.list("claiming.json", (0..count).map(pod))?;
        let cost = bench.measure("simulate -f claiming.json --from devices.json -o json", &[0])?;
        let report = bench.report()?;
        ensure(
            "pods placed",
            items(&report["items"]).filter(|it| it["placed"] == 1).count(),
            count,
        )?;
        Ok::<_, Failure>(cost)
    };
    let (one, all) = (simulate(1)?, simulate(pods)?);
    all.print(&format!("simulate {pods} pods with claims, {DEVICES} devices a node"));
    let ours = (all.seconds - one.seconds) / (pods - 1) as f64;
    let beside = (!alone).then(|| real_seconds_a_pod(bench.nodes)).map(|real| {
        format!("   kube-scheduler {:.0} µs, {:.0} times as long", real * 1e6, real / ours)
    });
    println!(
        "{:36}{:9.1} µs{}",
        "placing a pod, with a claim",
        ours * 1e6,
        beside.unwrap_or_default()
    );
    Ok(())
}

fn real_seconds_a_pod(nodes: usize) -> f64 {
    let plane = ControlPlane::start();
    plane.api.load(&cluster(nodes).chain((0..SAMPLE).map(claim)).collect::<Vec<_>>());
    // At this rate bindings trickle out, and take no processor time from the algorithm.
    let config =
        json!({"percentageOfNodesToScore": 100, "clientConnection": {"qps": 1, "burst": 50}});
    let scheduler = plane.scheduler(&config, &[]);
    scheduler.paused(|| plane.api.load(&(0..SAMPLE).map(pod).collect::<Vec<_>>()));
    eventually("the scheduler to place the pods", || {
        thread::sleep(Duration::from_secs(1));
        let [seconds, pods] =
            ["sum", "count"].map(|part| scheduler.metric(&format!("{ALGORITHM}_{part}")));
        (pods >= SAMPLE as f64).then(|| seconds / pods)
    })
}

fn cluster(nodes: usize) -> impl Iterator<Item = Value> {
    let mut class = object(API, "DeviceClass", "gpu", None);
    class["spec"] =
        json!({"selectors": [{"cel": {"expression": format!("device.driver == '{DRIVER}'")}}]});
    [class].into_iter().chain((0..nodes).flat_map(|index| [node(index), slice(index)]))
}

fn slice(index: usize) -> Value {
    let name = format!("node-{index}");
    let device = |slot: usize| {
        json!({"name": format!("gpu-{slot}"),
            "attributes": {"index": {"int": slot}, "uuid": {"string": format!("gpu-{index}-{slot}")}},
            "capacity": {"memory": {"value": if index.is_multiple_of(4) { "24Gi" } else { "80Gi" }}}})
    };
    let mut slice = object(API, "ResourceSlice", &name, None);
    slice["spec"] = json!({"driver": DRIVER, "nodeName": name, "devices": (0..DEVICES).map(device).collect::<Value>(),
        "pool": {"name": name, "generation": 1, "resourceSliceCount": 1}});
    slice
}

fn claim(index: usize) -> Value {
    let large = format!("device.capacity['{DRIVER}'].memory.compareTo(quantity('40Gi')) >= 0");
    let request = json!({"deviceClassName": "gpu", "count": 1 + index % 2, "selectors": [{"cel": {"expression": large}}]});
    let mut claim = object(API, "ResourceClaim", &format!("claim-{index}"), Some("default"));
    claim["spec"] = json!({"devices": {"requests": [{"name": "gpu", "exactly": request}]}});
    claim
}

fn pod(index: usize) -> Value {
    let resources = json!({"requests": {"cpu": "1", "memory": "4Gi"}, "claims": [{"name": "gpu"}]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": format!("new-{index}"), "namespace": "default"},
        "spec": {"containers": [{"name": "main", "image": "example.com/model:1", "resources": resources}],
            "resourceClaims": [{"name": "gpu", "resourceClaimName": format!("claim-{index}")}]}})
}
