//! The real kube-scheduler and kubectl, on the same cluster in a real API server.

use std::path::Path;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::bench::{Bench, Failure};
use crate::everyday::REPLICAS;
use crate::fleet::{self, Shape, Workload};
use crate::harness::{ControlPlane, Scheduler, User, eventually};

pub const ALGORITHM: &str = "scheduler_scheduling_algorithm_duration_seconds";
/// For each shape.
const WORKLOADS: usize = 10;
/// Past this, kubectl needs more memory than most machines have.
const MOST_NODES_FOR_KUBECTL: usize = 2000;

pub fn loaded_control_plane(nodes: usize) -> ControlPlane {
    eprintln!("  loading {} pods into an API server", nodes * fleet::PODS_PER_NODE);
    let plane = ControlPlane::start();
    let mut objects = fleet::cluster(nodes).peekable();
    // A pod is admitted only into a namespace that exists.
    while let Some(namespace) = objects.next_if(|object| object["kind"] == "Namespace") {
        plane.api.create(&namespace);
    }
    let queue = Mutex::new(objects);
    let next = || queue.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while let Some(mut object) = next() {
                    // Setting it would double the requests, and a bound pod counts in any phase.
                    if object["kind"] == "Pod" {
                        object["status"].take();
                    }
                    plane.api.create(&object);
                }
            });
        }
    });
    plane
}

pub fn live(bench: &Bench, plane: &ControlPlane) -> Result<(), Failure> {
    let command = |program: &Path, arguments: &str| {
        let mut command = bench.command(program, arguments);
        command.env("HOME", plane.path("")).env("KUBECONFIG", plane.kubeconfig(User::Admin));
        command
    };
    let snapshot = |binary: &Path| command(binary, "snapshot --output-file live.json");
    bench.measure_builds(snapshot, &[0])?.print("snapshot, live");
    if bench.nodes <= MOST_NODES_FOR_KUBECTL {
        let arguments = "get namespaces,nodes,deployments,replicasets,pods -A -o json";
        let get = || command(&plane.programs.join("kubectl"), arguments);
        bench.measure_command(get, &[0])?.print("kubectl get -o json, live");
    }
    Ok(())
}

/// Seconds a pod in the scheduler's own algorithm, with every node scored, for each shape.
pub fn placement(plane: &ControlPlane) -> [f64; Shape::ALL.len()] {
    // At this rate bindings trickle out, and take no processor time from the algorithm.
    let throttled = json!({"qps": 1, "burst": 50});
    let config = json!({"percentageOfNodesToScore": 100, "clientConnection": throttled});
    let scheduler = plane.scheduler(&config, &[]);
    round(plane, &scheduler, "warm-up", Shape::Plain);
    Shape::ALL.map(|shape| round(plane, &scheduler, shape.name(), shape))
}

fn round(plane: &ControlPlane, scheduler: &Scheduler, family: &str, shape: Shape) -> f64 {
    let totals = || ["sum", "count"].map(|part| scheduler.metric(&format!("{ALGORITHM}_{part}")));
    let settle = || thread::sleep(Duration::from_secs(1));
    let workloads: Vec<_> =
        (0..WORKLOADS).map(|index| Workload::new(family, index, shape, REPLICAS)).collect();
    // The default spread constraints apply only to pods whose ReplicaSet the scheduler knows.
    for workload in &workloads {
        plane.api.create(&workload.replica_set());
    }
    settle();
    let [seconds_before, pods_before] = totals();
    scheduler.paused(|| {
        for (workload, index) in itertools::iproduct!(&workloads, 0..REPLICAS) {
            plane.api.create(&workload.pod(index));
        }
        settle();
    });
    eventually("the scheduler to place the pods", || {
        settle();
        let [seconds, pods] = totals();
        let placed = pods - pods_before;
        (placed >= (WORKLOADS * REPLICAS) as f64).then(|| (seconds - seconds_before) / placed)
    })
}
