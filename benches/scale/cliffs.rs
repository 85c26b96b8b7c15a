//! Inputs that defeat a shortcut: grouping, sharing of pod shapes, or memoising.

use std::hash::BuildHasher;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::bench::{Bench, Edit, Failure, ensure};
use crate::everyday::{REPLICAS, audit_of_every_workload, findings, items, place, taint_one_pool};
use crate::fleet::{self, PODS_PER_NODE, POOL, POOLS, Shape, Workload, number_in};

const DRIFTS_PER_POOL: usize = 5;
const DRIFTING_WORKLOADS: usize = 400;
/// In [`preemption`], one workload in so many is promoted.
const PROMOTED: usize = 50;

pub fn replicas(bench: &Bench) -> Result<(), Failure> {
    bench.snapshot("baseline", &[])?;
    let replicas = 2 * bench.nodes;
    for shape in [Shape::Plain, Shape::ZoneSpread, Shape::SoftAntiAffinity] {
        let (name, huge) = (shape.name(), Workload::new("new", 0, shape, replicas));
        let cost = place(bench, "baseline", &format!("huge-{name}"), vec![huge])?;
        cost.print(&format!("simulate one Deployment of {replicas} replicas, {name}"));
    }
    Ok(())
}

/// As under a vertical autoscaler: the pods of one workload no longer ask for the same.
pub fn distinct_pods(bench: &Bench) -> Result<(), Failure> {
    audit_after(bench, "distinct", &[set_apart], "pods that all differ")
}

/// Each pod is a workload, and no two can share a result.
pub fn bare_pods(bench: &Bench) -> Result<(), Failure> {
    audit_after(bench, "bare", &[set_apart, orphan], "pods that all differ and have no owner")
}

fn audit_after(bench: &Bench, name: &str, edits: &[Edit], pods: &str) -> Result<(), Failure> {
    bench.snapshot(name, edits)?;
    bench.snapshot(&format!("{name}-tainted"), &[edits, &[taint_one_pool]].concat())?;
    let sides = format!("--baseline {name}.json --from {name}-tainted.json");
    let cost = audit_of_every_workload(bench, &sides)?;
    cost.print(&format!("audit, {} {pods}", bench.nodes * PODS_PER_NODE));
    Ok(())
}

pub fn drifts(bench: &Bench) -> Result<(), Failure> {
    bench.snapshot("baseline", &[])?;
    bench.snapshot("upheaval", &[change_every_pool, change_many_workloads])?;
    let cost =
        bench.measure("audit --baseline baseline.json --from upheaval.json -o json", &[1])?;
    let drifts = POOLS * DRIFTS_PER_POOL + DRIFTING_WORKLOADS.min(bench.nodes);
    ensure("drifts", items(&bench.report()?["drift"]).count(), drifts)?;
    cost.print(&format!("audit, {drifts} drifts"));
    Ok(())
}

pub fn preemption(bench: &Bench) -> Result<(), Failure> {
    bench.snapshot("full", &[fill])?;
    let urgent = |index| {
        let mut workload = Workload::new("new", index, Shape::Plain, REPLICAS);
        promote(&mut workload.spec);
        workload
    };
    let count = bench.nodes / PROMOTED;
    let cost = place(bench, "full", "urgent", (0..count).map(urgent).collect())?;
    cost.print(&format!("simulate {} pods that must each preempt", count * REPLICAS));

    bench.snapshot("promoted", &[fill, promote_some])?;
    let cost = bench.measure("audit --baseline full.json --from promoted.json -o json", &[1])?;
    ensure("workloads that preempt", findings(&bench.report()?, "preempts"), count)?;
    cost.print(&format!("audit of a full cluster in which {count} workloads now preempt"));

    let promoted = fleet::cluster(bench.nodes).filter(is_promoted).map(|mut deployment| {
        promote(&mut deployment["spec"]);
        deployment
    });
    bench.list("promotions.json", promoted)?;
    // A build that plays no rollouts answers another question, so none is timed beside it.
    let arguments = "simulate --from full.json --change promotions.json -o json";
    eprintln!("  schedrift {arguments}");
    let cost = bench.measure_command(|| bench.command(&bench.binary, arguments), &[1])?;
    let report = bench.report()?;
    let preemptors = items(&report["preemptions"]).filter_map(|it| it["by"].as_str()).unique();
    ensure("workloads that preempt", preemptors.count(), count)?;
    cost.print(&format!("simulate {count} rollouts whose pods must preempt"));
    Ok(())
}

pub fn survives_node(bench: &Bench) -> Result<(), Failure> {
    bench.snapshot("baseline", &[])?;
    bench.write("survives.yaml", "expect: [{workload: '*/Deployment/*', survives: node}]")?;
    let cost = bench.measure("audit --from baseline.json --policy survives.yaml", &[0])?;
    cost.print("audit, every workload must survive the loss of any node");
    Ok(())
}

fn set_apart(object: &mut Value) {
    if object["kind"] == "Pod" {
        let name = object["metadata"]["name"].clone();
        let hash = rustc_hash::FxBuildHasher.hash_one(name.as_str());
        let requests = json!({
            "cpu": format!("{}m", 40 + hash % 401),
            "memory": ((64 << 20) + (hash >> 16) % (1 << 30)).to_string(),
        });
        object["spec"]["containers"][0]["resources"]["requests"] = requests;
        object["metadata"]["labels"]["instance"] = name;
    }
}

fn orphan(object: &mut Value) {
    if object["kind"] == "Pod" {
        object["metadata"]["ownerReferences"] = json!([]);
        // Beside its former siblings, a lone pod could break their spread and fit nowhere.
        object["spec"]["topologySpreadConstraints"] = json!([]);
    } else if object["apiVersion"] == "apps/v1" {
        // A kind that has no bearing on scheduling.
        object["kind"] = "ControllerRevision".into();
    }
}

fn change_every_pool(object: &mut Value) {
    if object["kind"] != "Node" {
        return;
    }
    let labels = &mut object["metadata"]["labels"];
    let pool = number_in(&labels[POOL]);
    labels["generation"] = (3 + pool % 4).to_string().into();
    labels["network"] = "faster".into();
    let effect = if pool % 7 == 1 { "NoSchedule" } else { "PreferNoSchedule" };
    let added = json!({"key": format!("example.com/tier-{}", pool % 3), "effect": effect});
    object["spec"]["taints"] = items(&object["spec"]["taints"]).cloned().chain([added]).collect();
    object["status"]["allocatable"]["memory"] = "56Gi".into();
    object["status"]["allocatable"]["pods"] = "58".into();
}

fn change_many_workloads(object: &mut Value) {
    let Some(index) = deployment_number(object).filter(|index| *index < DRIFTING_WORKLOADS) else {
        return;
    };
    let spec = &mut object["spec"]["template"]["spec"];
    match index % 3 {
        0 => spec["containers"][0]["resources"]["requests"]["cpu"] = "3".into(),
        1 => spec["tolerations"] = json!([{"key": "reserved", "operator": "Exists"}]),
        _ => spec["nodeSelector"] = json!({"network": "fast"}),
    }
}

/// No node runs more than 32 pods or fewer than 31, so at most half a core stays free.
fn fill(object: &mut Value) {
    if object["kind"] == "Node" {
        object["status"]["allocatable"]["cpu"] = "16".into();
    }
    let is_bulk = object["metadata"]["namespace"].as_str().is_some_and(|it| it.ends_with('1'));
    let path = if object["kind"] == "Pod" { "/spec" } else { "/spec/template/spec" };
    if let Some(spec) = object.pointer_mut(path) {
        spec["containers"][0]["resources"]["requests"]["cpu"] = "500m".into();
        if is_bulk {
            spec["priorityClassName"] = "bulk".into();
        }
    }
}

fn promote_some(object: &mut Value) {
    if is_promoted(object) {
        promote(&mut object["spec"]);
    }
}

fn is_promoted(object: &Value) -> bool {
    deployment_number(object).is_some_and(|index| index % PROMOTED == PROMOTED - 3)
}

fn promote(workload_spec: &mut Value) {
    let spec = &mut workload_spec["template"]["spec"];
    spec["priorityClassName"] = "urgent".into();
    spec["containers"][0]["resources"]["requests"]["cpu"] = "2".into();
}

fn deployment_number(object: &Value) -> Option<usize> {
    (object["kind"] == "Deployment").then(|| number_in(&object["metadata"]["name"]))
}
