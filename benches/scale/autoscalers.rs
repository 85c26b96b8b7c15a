//! An audit of a cluster whose pools are Karpenter's, beside the same cluster without their definitions.

use serde_json::{Value, json};

use crate::bench::{Bench, Failure, ensure};
use crate::everyday::{audit_of_every_workload, items};
use crate::fleet::{self, POOL, POOLS};

const NODE_POOL: &str = "karpenter.sh/nodepool";
const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
const CORES: &str = "karpenter.k8s.aws/instance-cpu";
const FAMILIES: usize = 100;
const SIZES: [usize; 8] = [2, 4, 8, 16, 32, 48, 64, 96];
/// One workload in this many asks for a machine that no node is, so that the pools are asked.
const WAITING_ONE_IN: usize = 10;

pub fn audit(bench: &Bench) -> Result<(), Failure> {
    let types: Vec<_> =
        (0..FAMILIES).flat_map(|family| SIZES.map(|cores| instance_type(family, cores))).collect();
    bench.write("types.json", &json!({"instanceTypes": types}).to_string())?;
    bench.snapshot("elastic", &[run_by_karpenter])?;
    bench.snapshot("elastic-tainted", &[crate::everyday::taint_one_pool, run_by_karpenter])?;
    bench.list("pools.json", definitions(false))?;
    bench.list("pools-tainted.json", definitions(true))?;

    let [baseline, now] = ["--baseline elastic.json", "--from elastic-tainted.json"];
    let defined = format!("{baseline} --baseline pools.json --instance-types types.json");
    let quiet = bench.measure(&format!("audit {baseline} --from elastic.json"), &[0])?;
    quiet.print("audit without NodePools, no drift");
    let arguments = format!("audit {defined} --from elastic.json --from pools.json -o json");
    let with_pools = bench.measure(&arguments, &[0])?;
    let report = bench.report()?;
    let is_launch =
        |it: &&Value| it["message"].as_str().is_some_and(|it| it.contains("in pool pool-"));
    let launches = items(&report["findings"]).filter(is_launch).count();
    ensure("workloads that get new nodes", launches, bench.nodes / WAITING_ONE_IN)?;
    let title = format!("with {POOLS} NodePools and {} types", types.len());
    with_pools.print(&format!("  {title}: {:.2} times", with_pools.seconds / quiet.seconds));

    let drifted = audit_of_every_workload(bench, &format!("{baseline} {now}"))?;
    drifted.print("audit without NodePools, two drifts that reach every workload");
    let with_pools =
        audit_of_every_workload(bench, &format!("{defined} {now} --from pools-tainted.json"))?;
    with_pools.print(&format!("  {title}: {:.2} times", with_pools.seconds / drifted.seconds));
    Ok(())
}

fn run_by_karpenter(object: &mut Value) {
    if object["kind"] == "Node" {
        let labels = &mut object["metadata"]["labels"];
        labels[NODE_POOL] = labels[POOL].clone();
        labels[INSTANCE_TYPE] = "f0.16".into();
        labels[CORES] = "16".into();
    }
    if object["kind"] == "Deployment"
        && fleet::number_in(&object["metadata"]["name"]).is_multiple_of(WAITING_ONE_IN)
    {
        let container = &mut object["spec"]["template"]["spec"]["containers"][0];
        container["resources"]["requests"]["cpu"] = "50".into();
    }
}

fn definitions(is_tainted: bool) -> impl Iterator<Item = Value> {
    let subnets = [0, 1, 2].map(|zone| json!({"zone": format!("zone-{zone}")}));
    let class = json!({
        "apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass",
        "metadata": {"name": "default", "uid": "default"}, "status": {"subnets": subnets},
    });
    let pools = (0..POOLS).map(move |pool| {
        let taint = match pool {
            _ if pool == POOLS - 1 => Some("reserved"),
            4 if is_tainted => Some("retiring"),
            _ => None,
        };
        let taints = Vec::from_iter(taint.map(|key| json!({"key": key, "effect": "NoSchedule"})));
        let name = format!("pool-{pool}");
        json!({
            "apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name, "uid": name},
            "spec": {"limits": {"cpu": "100000"}, "template": {
                "metadata": {"labels": {"generation": (4 + pool % 4).to_string(), "network": "fast"}},
                "spec": {
                    "nodeClassRef": {"kind": "EC2NodeClass", "name": "default"}, "taints": taints,
                    "requirements": [{"key": CORES, "operator": "Gt", "values": ["3"]}],
                },
            }},
        })
    });
    pools.chain([class])
}

fn instance_type(family: usize, cores: usize) -> Value {
    let name = format!("f{family}.{cores}");
    let offering = |(zone, (sold_as, share)): (usize, (&str, f64))| {
        let price = share * cores as f64 * (0.04 + family as f64 / 5000.0);
        json!({"zone": format!("zone-{zone}"), "capacityType": sold_as, "price": price})
    };
    let ways = (0..3).flat_map(|zone| [(zone, ("spot", 0.4)), (zone, ("on-demand", 1.0))]);
    json!({
        "name": name, "offerings": ways.map(offering).collect::<Value>(),
        "labels": {
            "kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux", CORES: cores.to_string(),
            "karpenter.k8s.aws/instance-family": format!("f{family}"),
        },
        "capacity": {"cpu": cores, "memory": format!("{}Gi", cores * 4), "pods": 110},
    })
}
