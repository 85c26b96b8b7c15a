//! The work of every day: reading a dump, auditing, explaining and placing.

use serde_json::{Value, json};

use crate::bench::{Bench, Cost, Failure, ensure};
use crate::fleet::{self, POOL, Shape, Workload};

/// Of each workload that [`placement`] and the real scheduler place.
pub const REPLICAS: usize = 10;

pub fn read(bench: &Bench) -> Result<(), Failure> {
    for format in ["json", "yaml"] {
        let size = bench.list(&format!("dump.{format}"), fleet::cluster(bench.nodes))?;
        let arguments = format!("snapshot --from dump.{format} --output-file read.json");
        bench.measure(&arguments, &[0])?.print(&format!("snapshot of {size} MiB of {format}"));
    }
    Ok(())
}

pub fn audit(bench: &Bench) -> Result<(), Failure> {
    bench.snapshot("baseline", &[])?;
    bench.snapshot("tainted", &[taint_one_pool])?;
    let sides = "--baseline baseline.json --from tainted.json";
    bench.measure(&format!("diff {sides}"), &[1])?.print("diff of two snapshots");
    let cost = bench.measure("audit --baseline baseline.json --from baseline.json", &[0])?;
    cost.print("audit, no drift");
    audit_of_every_workload(bench, sides)?.print("audit, two drifts that reach every workload");
    Ok(())
}

/// Judging a change to one workload should cost little more than reading and comparing the cluster does.
pub fn change(bench: &Bench) -> Result<(), Failure> {
    bench.snapshot("baseline", &[])?;
    bench.snapshot("tainted", &[taint_one_pool])?;
    let mut grown = Workload::new("app", 2, Shape::ALL[2], 30);
    grown.spec["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = json!("1");
    bench.list("change.json", [grown.deployment()].into_iter())?;
    let diff = bench.measure("diff --baseline baseline.json --from tainted.json", &[1])?;
    let audit =
        bench.measure("audit --from baseline.json --change change.json -o json", &[0, 1])?;
    let report = bench.report()?;
    ensure("drifts", items(&report["drift"]).count(), 2)?;
    ensure("workloads judged", items(&report["workloads"]).count(), 1)?;
    diff.print("diff of two snapshots");
    audit.print(&format!(
        "audit of a change to one workload, {:.2} times that",
        audit.seconds / diff.seconds
    ));
    Ok(())
}

pub fn risks(bench: &Bench) -> Result<(), Failure> {
    bench.snapshot("baseline", &[])?;
    bench.snapshot("tainted", &[taint_one_pool])?;
    let audit = audit_of_every_workload(bench, "--baseline baseline.json --from tainted.json")?;
    audit.print("audit, two drifts that reach every workload");
    let beside = |cost: Cost, work: &str| {
        cost.print(&format!("{work}, {:.1} times that", cost.seconds / audit.seconds))
    };

    let cost = bench.measure("risks --from baseline.json -o json", &[0, 1])?;
    ensure(
        "workloads tried",
        items(&bench.report()?["workloads"])
            .filter(|it| it["workload"].to_string().contains("/Deployment/"))
            .count(),
        bench.nodes,
    )?;
    beside(cost, "risks");
    let cost = bench.measure("simulate --shrink pool/pool-1 --from baseline.json -o json", &[0])?;
    let shrink = &bench.report()?["shrink"];
    ensure(
        "nodes in the pool",
        shrink["from"].as_u64().unwrap_or(0) as usize,
        bench.nodes / fleet::POOLS,
    )?;
    beside(cost, &format!("simulate --shrink of {} nodes to {}", shrink["from"], shrink["to"]));
    Ok(())
}

pub fn explain(bench: &Bench) -> Result<(), Failure> {
    bench.snapshot("baseline", &[])?;
    let cost = bench.measure("explain deploy/app-2 -n team-2 --from baseline.json", &[0])?;
    cost.print("explain, from a snapshot");
    Ok(())
}

/// Seconds a pod: what many workloads take beyond what one does, which leaves out starting up.
pub fn placement(bench: &Bench, shape: Shape) -> Result<f64, Failure> {
    bench.snapshot("baseline", &[])?;
    let simulate = |count: usize| {
        let workloads = (0..count).map(|index| Workload::new("new", index, shape, REPLICAS));
        let name = format!("{}-{count}", shape.name());
        place(bench, "baseline", &name, workloads.collect())
    };
    let (one, many) = (simulate(1)?, simulate(bench.nodes + 1)?);
    Ok((many.seconds - one.seconds) / (bench.nodes * REPLICAS) as f64)
}

/// Times `simulate` on workloads called `new-…`, every replica of which must find a node.
pub fn place(
    bench: &Bench,
    snapshot: &str,
    name: &str,
    workloads: Vec<Workload>,
) -> Result<Cost, Failure> {
    bench.list(&format!("{name}.json"), workloads.iter().map(Workload::deployment))?;
    let arguments = format!("simulate -f {name}.json --from {snapshot}.json -o json");
    // Exit 1 is for victims of preemption that find no other node.
    let cost = bench.measure(&arguments, &[0, 1])?;
    let report = bench.report()?;
    let is_new = |item: &&Value| item["workload"].as_str().is_some_and(|id| id.contains("/new-"));
    let placed = items(&report["items"]).filter(is_new).map(|item| count(&item["placed"]));
    let wanted = workloads.iter().map(|workload| count(&workload.spec["replicas"]));
    ensure("replicas placed", placed.sum(), wanted.sum())?;
    Ok(cost)
}

/// Times an audit, with the scoring turned to packing, in which every workload loses a pool.
pub fn audit_of_every_workload(bench: &Bench, sides: &str) -> Result<Cost, Failure> {
    let packing = json!({
        "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
        "profiles": [{"pluginConfig": [
            {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}},
        ]}],
    });
    let defaults = json!({"apiVersion": packing["apiVersion"], "kind": packing["kind"]});
    bench.write("packing.json", &packing.to_string())?;
    bench.write("defaults.json", &defaults.to_string())?;
    let configs = "--baseline-scheduler-config defaults.json --scheduler-config packing.json";
    let cost = bench.measure(&format!("audit {sides} {configs} -o json"), &[1])?;
    let report = bench.report()?;
    let narrowed = findings(&report, "narrowed");
    ensure("workloads narrowed", narrowed, items(&report["workloads"]).count().max(bench.nodes))?;
    Ok(cost)
}

pub fn taint_one_pool(object: &mut Value) {
    if object["metadata"]["labels"][POOL] == "pool-4" {
        object["spec"]["taints"] = json!([{"key": "retiring", "effect": "NoSchedule"}]);
    }
}

pub fn findings(report: &Value, rule: &str) -> usize {
    items(&report["findings"]).filter(|finding| finding["rule"] == rule).count()
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn count(number: &Value) -> usize {
    number.as_u64().unwrap_or_default() as usize
}
