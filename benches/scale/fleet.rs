//! A synthetic cluster of any size: for each node, one Deployment and 30 running pods.
//!
//! Objects carry the bulk that real ones do (environment, probes, status), since readers pay for it.

use serde_json::{Value, json};

pub const POOLS: usize = 20;
pub const POOL: &str = "eks.amazonaws.com/nodegroup";
pub const PODS_PER_NODE: usize = 30;
const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const NAMESPACES: usize = 40;
const IMAGES: usize = 150;
/// Their mean is [`PODS_PER_NODE`].
const REPLICA_COUNTS: [usize; 5] = [3, 12, 21, 39, 75];

/// The placement rules of a workload.
#[derive(Clone, Copy)]
pub enum Shape {
    Plain,
    NodeAffinity,
    ZoneSpread,
    AntiAffinity,
    SoftAntiAffinity,
}

impl Shape {
    pub const ALL: [Self; 5] = {
        use Shape::*;
        [Plain, NodeAffinity, ZoneSpread, AntiAffinity, SoftAntiAffinity]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::NodeAffinity => "node-affinity",
            Self::ZoneSpread => "zone-spread",
            Self::AntiAffinity => "anti-affinity",
            Self::SoftAntiAffinity => "soft-anti-affinity",
        }
    }

    fn rules(self, selector: &Value) -> Value {
        const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
        const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
        let apart = json!({"topologyKey": HOST, "labelSelector": selector});
        let generation = |operator, value| json!({"matchExpressions": [{"key": "generation", "operator": operator, "values": [value]}]});
        match self {
            Self::Plain => json!({}),
            Self::NodeAffinity => json!({"affinity": {"nodeAffinity": {
                REQUIRED: {"nodeSelectorTerms": [generation("Gt", "3")]},
                PREFERRED: [{"weight": 40, "preference": generation("In", "6")}],
            }}}),
            Self::ZoneSpread => json!({"topologySpreadConstraints": [{
                "maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule",
                "labelSelector": selector,
            }]}),
            Self::AntiAffinity => json!({"affinity": {"podAntiAffinity": {REQUIRED: [apart]}}}),
            Self::SoftAntiAffinity => json!({"affinity": {"podAntiAffinity": {
                PREFERRED: [{"weight": 80, "podAffinityTerm": apart}],
            }}}),
        }
    }
}

/// The whole cluster, in an order in which it can be created.
pub fn cluster(nodes: usize) -> impl Iterator<Item = Value> {
    let namespace = |index| object("v1", "Namespace", &format!("team-{index}"), None);
    let class = |(name, value): (&str, i32)| {
        let mut class = object("scheduling.k8s.io/v1", "PriorityClass", name, None);
        class["value"] = value.into();
        class
    };
    // Dealt out like cards, a workload's pods never share a node and fill the zones evenly.
    let mut hosts = (0..nodes).filter(|index| !is_reserved(*index)).cycle();
    let running = (0..nodes).flat_map(move |index| {
        // Half of them have no rules of their own.
        let shape = Shape::ALL.get(index % 8).copied().unwrap_or(Shape::Plain);
        let replicas = REPLICA_COUNTS[index % REPLICA_COUNTS.len()];
        let workload = Workload::new("app", index, shape, replicas);
        let pods = (0..replicas).zip(&mut hosts).map(|(at, host)| workload.running_pod(at, host));
        [workload.deployment(), workload.replica_set()].into_iter().chain(pods).collect::<Vec<_>>()
    });
    ((0..NAMESPACES).map(namespace))
        .chain([("bulk", -10), ("urgent", 1000)].map(class))
        .chain((0..nodes).map(node))
        .chain(running)
}

/// The number at the end of a node's, pool's or Deployment's name.
pub fn number_in(name: &Value) -> usize {
    let digits = name.as_str().and_then(|name| name.rsplit('-').next());
    digits.and_then(|digits| digits.parse().ok()).expect("a numbered name")
}

pub fn object(api_version: &str, kind: &str, name: &str, namespace: Option<&str>) -> Value {
    let mut metadata = json!({"name": name, "uid": format!("{kind}-{name}")});
    if let Some(namespace) = namespace {
        metadata["namespace"] = namespace.into();
    }
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
}

fn is_reserved(node: usize) -> bool {
    node % POOLS == POOLS - 1
}

fn image(index: usize) -> String {
    format!("example.com/service-{}:2.4", index % IMAGES)
}

pub fn node(index: usize) -> Value {
    let (pool, name) = (index % POOLS, format!("node-{index}"));
    let (cpu, memory) = [("15820m", "60Gi"), ("31750m", "121Gi"), ("47710m", "90Gi")][pool % 3];
    let room = json!({"cpu": cpu, "memory": memory, "pods": "110", "ephemeral-storage": "180Gi"});
    let held = |slot: usize| json!({"names": [image(index + 11 * slot)], "sizeBytes": 140_000_000});
    let mut node = object("v1", "Node", &name, None);
    node["metadata"]["labels"] = json!({
        HOST: name, POOL: format!("pool-{pool}"), ZONE: format!("zone-{}", index % 3),
        "kubernetes.io/os": "linux", "generation": (4 + pool % 4).to_string(), "network": "fast",
    });
    if is_reserved(index) {
        node["spec"] = json!({"taints": [{"key": "reserved", "effect": "NoSchedule"}]});
    }
    node["status"] = json!({
        "capacity": room, "allocatable": room, "images": (0..12).map(held).collect::<Value>(),
        "conditions": [{"type": "Ready", "status": "True"}],
        "nodeInfo": {"kubeletVersion": "v1.34.3"},
    });
    node
}

pub struct Workload {
    name: String,
    namespace: String,
    /// The Deployment's, and its ReplicaSet's.
    pub spec: Value,
}

impl Workload {
    pub fn new(family: &str, index: usize, shape: Shape, replicas: usize) -> Self {
        let name = format!("{family}-{index}");
        let labels = json!({"app": name});
        let selector = json!({"matchLabels": labels});
        let mut random = fastrand::Rng::with_seed(index as u64);
        let requests = json!({
            "cpu": format!("{}m", 10 * random.u32(4..45)),
            "memory": format!("{}Mi", 16 * random.u32(4..100)),
        });
        let variable = |slot| json!({"name": format!("OPTION_{slot}"), "value": format!("{:x}-on", random.u128(..))});
        let mut pod_spec = shape.rules(&selector);
        pod_spec["containers"] = json!([{
            "name": "main", "image": image(index), "resources": {"requests": requests},
            "env": (0..10).map(variable).collect::<Value>(),
            "livenessProbe": {"httpGet": {"path": "/live", "port": 9000}, "periodSeconds": 20},
        }]);
        let template = json!({"metadata": {"labels": labels}, "spec": pod_spec});
        Self {
            name,
            namespace: format!("team-{}", index % NAMESPACES),
            spec: json!({"replicas": replicas, "selector": selector, "template": template}),
        }
    }

    pub fn deployment(&self) -> Value {
        let mut deployment = object("apps/v1", "Deployment", &self.name, Some(&self.namespace));
        deployment["spec"] = self.spec.clone();
        deployment
    }

    pub fn replica_set(&self) -> Value {
        let mut set = self.owned(("apps/v1", "ReplicaSet"), "-7c9b6", ("Deployment", ""));
        set["spec"] = self.spec.clone();
        set
    }

    pub fn pod(&self, index: usize) -> Value {
        let suffix = format!("-7c9b6-{index}");
        let mut pod = self.owned(("v1", "Pod"), &suffix, ("ReplicaSet", "-7c9b6"));
        pod["metadata"]["labels"] = self.spec["template"]["metadata"]["labels"].clone();
        pod["spec"] = self.spec["template"]["spec"].clone();
        pod
    }

    fn running_pod(&self, index: usize, host: usize) -> Value {
        let started = format!("2026-03-01T08:{:02}:{:02}Z", host % 60, index % 60);
        let condition =
            |kind| json!({"type": kind, "status": "True", "lastTransitionTime": started});
        let mut pod = self.pod(index);
        pod["spec"]["nodeName"] = format!("node-{host}").into();
        pod["status"] = json!({
            "phase": "Running", "startTime": started,
            "conditions": (["Initialized", "Ready", "ContainersReady", "PodScheduled"].map(condition)),
        });
        pod
    }

    /// An object and its owner, each named by a suffix on the workload's name.
    fn owned(&self, (group, kind): (&str, &str), suffix: &str, owner: (&str, &str)) -> Value {
        let mut owned = object(group, kind, &(self.name.clone() + suffix), Some(&self.namespace));
        let (owner_kind, owner) = (owner.0, self.name.clone() + owner.1);
        owned["metadata"]["ownerReferences"] = json!([{
            "apiVersion": "apps/v1", "kind": owner_kind, "name": owner,
            "uid": format!("{owner_kind}-{owner}"), "controller": true,
        }]);
        owned
    }
}
