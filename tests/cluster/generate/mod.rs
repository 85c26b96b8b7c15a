//! Seeded random clusters, scheduler configurations and pods, drawn to reach the scheduler's corners.
//!
//! Only what the real scheduler decides by chance is avoided: pods never share a start time, an
//! image has one size, and no two volumes are equally good for a claim.

pub mod admission;
mod config;
mod devices;
mod dice;
mod placement;
mod pods;
mod shared_devices;
mod storage;

use serde_json::{Value, json};

use dice::without_nulls;
pub use dice::{Dice, Theme};

const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const REGION: &str = "topology.kubernetes.io/region";
const OLD_ZONE: &str = "failure-domain.beta.kubernetes.io/zone";
const FPGA: &str = "example.com/fpga";
const ZONES: [&str; 3] = ["north", "east", "south"];
const APPS: [&str; 4] = ["cart", "search", "ledger", "mail"];
/// The last one has a LimitRange.
const NAMESPACES: [&str; 3] = ["retail", "finance", "capped"];
const TAINT_KEYS: [&str; 4] = ["tenant", "example.com/reclaimable", "burn-in", "licence"];
const EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];
const PRIORITIES: [(&str, i32); 4] =
    [("idle", -50), ("bulk", 10), ("usual", 700), ("urgent", 90_000)];
/// The names under which nodes list an image, and its size.
const IMAGES: [(&[&str], u64); 4] = [
    (&["example.com/cart:4", "example.com/cart:stable"], 310_000_000),
    (&["example.com:8443/model:latest"], 4_100_000_000),
    (&["proxy:latest"], 21_000_000),
    (&["example.com/jdk:21"], 870_000_000),
];

pub struct Scenario {
    /// In an order in which they can be created.
    pub objects: Vec<Value>,
    pub config: Option<Value>,
    /// Pods to ask about.
    pub probes: Vec<Value>,
}

pub struct Generator {
    dice: Dice,
    nodes: Vec<String>,
    /// How many pods run on a node, on average.
    density: usize,
    has_config: bool,
}

impl Generator {
    pub fn new(dice: Dice) -> Self {
        let crowded = dice.dwells_on(Theme::Preemption);
        let nodes = if crowded { dice.between(3, 7) } else { dice.between(4, 13) };
        let density = if crowded { dice.between(5, 8) } else { dice.between(1, 3) };
        Self::sized(dice, nodes, density)
    }

    pub fn sized(dice: Dice, nodes: usize, density: usize) -> Self {
        let nodes = (0..nodes).map(|index| format!("node-{index}")).collect();
        Self { has_config: dice.dwells_on(Theme::Profiles), dice, nodes, density }
    }

    pub fn scenario(&self, probes: usize) -> Scenario {
        let mut objects = self.namespaces();
        objects.extend(self.classes());
        objects.extend(self.nodes.iter().map(|name| self.node(name)));
        objects.extend(self.owners());
        objects.extend(self.storage());
        let running: Vec<_> =
            (0..self.nodes.len() * self.density).map(|index| self.running_pod(index)).collect();
        let budgets = self.budgets(&running);
        objects.extend(running.into_iter().chain(budgets));
        objects.extend((0..self.nodes.len()).map(|index| {
            self.dice.maybe_in(Theme::Preemption, 0.35, || self.nominated_pod(index))
        }));
        objects.push(self.limit_range());
        objects.retain(|object| !object.is_null());
        Scenario {
            objects: objects.into_iter().map(without_nulls).collect(),
            config: self.has_config.then(|| without_nulls(self.config())),
            probes: (0..probes).map(|index| without_nulls(self.probe(index))).collect(),
        }
    }

    fn any_node(&self) -> String {
        self.dice.pick(&self.nodes)
    }

    fn namespaces(&self) -> Vec<Value> {
        let namespace = |name| {
            let labels = json!({"stage": self.dice.maybe(0.7, &["live", "trial"])});
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
        };
        NAMESPACES.map(namespace).into()
    }

    fn node(&self, name: &str) -> Value {
        let dice = &self.dice;
        // Cloud providers give nodes hostnames that are not their names, and not always unique.
        let host = if dice.chance_in(Theme::Topology, 0.12) {
            dice.maybe(0.7, &["twin"])
        } else {
            name.into()
        };
        let labels = json!({
            HOST: host,
            ZONE: dice.maybe(0.88, &ZONES),
            OLD_ZONE: dice.maybe_in(Theme::Volumes, 0.25, || dice.pick(&ZONES).into()),
            REGION: dice.maybe(0.6, &["inland", "inland", "coast"]),
            "row": dice.maybe(0.8, &["1", "2", "12", "03", "far", ""]),
            "class": dice.pick(&["steady", "steady", "burst"]),
        });
        let cores: &[&str] = if dice.dwells_on(Theme::Preemption) {
            &["2900m", "3", "4"]
        } else {
            &["3", "7820m", "12", "32"]
        };
        let room = json!({
            "cpu": dice.pick(cores),
            "memory": dice.pick(&["6Gi", "14987312Ki", "24G", "61Gi"]),
            "pods": dice.pick(&["110", "110", "110", "29", "6"]),
            "ephemeral-storage": dice.maybe(0.85, &["17Gi", "76224326324"]),
            "hugepages-1Gi": dice.maybe_in(Theme::Resources, 0.4, || dice.pick(&["0", "4Gi"]).into()),
            FPGA: dice.maybe_in(Theme::Resources, 0.5, || dice.pick(&["0", "2", "5"]).into()),
            "attachable-volumes-aws-ebs": dice.maybe_in(Theme::Volumes, 0.3, || dice.pick(&["1", "2"]).into()),
        });
        let taint = |key| {
            json!({"key": key, "value": dice.maybe(0.7, &["a", "b"]),
                "effect": dice.pick(&[&EFFECTS[..], &["PreferNoSchedule"; 2]].concat())})
        };
        let taints =
            || dice.some(&TAINT_KEYS, 1, dice.pick(&[1, 3])).into_iter().map(taint).collect();
        let image = |(names, size)| json!({"names": names, "sizeBytes": size});
        let images = || dice.some(&IMAGES, 1, 3).into_iter().map(image).collect();
        json!({
            "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
            "spec": {
                "taints": dice.maybe_in(Theme::Nodes, 0.45, taints),
                "unschedulable": dice.maybe_in(Theme::Nodes, 0.1, || true.into()),
            },
            "status": {
                "capacity": room, "allocatable": room,
                "images": dice.maybe_in(Theme::Nodes, 0.8, images),
                "conditions": [{"type": "Ready", "status": "True"}],
            },
        })
    }

    /// Each priority comes twice: as is, and as `NAME-polite`, which never preempts.
    fn classes(&self) -> Vec<Value> {
        let default = self
            .dice
            .chance_in(Theme::Admission, 0.5)
            .then(|| self.dice.pick(&["bulk", "usual-polite"]));
        let class = |name: String, value, policy| {
            json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass",
                "globalDefault": default == Some(&name), "metadata": {"name": name},
                "value": value, "preemptionPolicy": policy})
        };
        let mut classes = vec![json!({
            "apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "microvm"},
            "handler": "microvm", "overhead": {"podFixed": {"cpu": "330m", "memory": "190Mi"}},
            "scheduling": {
                "nodeSelector": {"class": "steady"},
                "tolerations": [{"key": "tenant", "value": "a"}],
            },
        })];
        for (name, value) in PRIORITIES {
            classes.push(class(name.into(), value, "PreemptLowerPriority"));
            classes.push(class(format!("{name}-polite"), value, "Never"));
        }
        classes
    }

    /// What the default spread constraints take their selectors from.
    fn owners(&self) -> Vec<Value> {
        let mut owners = Vec::new();
        for (namespace, app) in itertools::iproduct!(NAMESPACES, APPS) {
            let (metadata, labels) =
                (json!({"name": app, "namespace": namespace}), json!({"app": app}));
            let (api_version, kind) = owner_kind(app);
            let selector = match kind {
                "ReplicationController" => labels.clone(),
                "StatefulSet" => {
                    json!({"matchExpressions": [{"key": "app", "operator": "In", "values": [app, "mail"]}]})
                }
                _ => json!({"matchLabels": labels}),
            };
            let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "proxy"}]}});
            owners.push(self.dice.maybe_in(Theme::Topology, 0.8, || {
                json!({"apiVersion": api_version, "kind": kind, "metadata": metadata,
                    "spec": {"selector": selector, "template": template}})
            }));
            let selector = json!({"app": self.dice.maybe(0.7, &[app]), "track": self.dice.maybe(0.4, &["blue"])});
            owners.push(self.dice.maybe_in(Theme::Topology, 0.3, || {
                json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata,
                    "spec": {"clusterIP": "None", "selector": selector}})
            }));
        }
        owners
    }

    fn budgets(&self, running: &[Value]) -> Vec<Value> {
        let budget = |index| {
            let already_counted = |pod: Value| {
                (
                    pod["metadata"]["name"].as_str().unwrap().to_owned(),
                    json!("2026-03-02T00:00:00Z"),
                )
            };
            let disrupted = self.dice.some(running, 0, running.len() / 3);
            json!({
                "apiVersion": "policy/v1", "kind": "PodDisruptionBudget",
                "metadata": {"name": format!("budget-{index}"), "namespace": self.namespace()},
                "spec": {"selector": self.pod_selector(self.dice.pick(&APPS)), "minAvailable": 1},
                "status": {
                    "observedGeneration": 1, "disruptionsAllowed": self.dice.pick(&[0, 0, 1, 1, 3]),
                    "disruptedPods": disrupted.into_iter().map(already_counted).collect::<Value>(),
                },
            })
        };
        (0..6).map(|index| self.dice.maybe_in(Theme::Preemption, 0.7, || budget(index))).collect()
    }

    /// Always there, since the API server may go on using a deleted one until another appears.
    fn limit_range(&self) -> Value {
        let strict = [
            json!([{"type": "Container", "max": {"cpu": "1200m", "memory": "3Gi"}}]),
            json!([{"type": "Container", "min": {"cpu": "150m"}, "default": {"memory": "1Gi"}}]),
            json!([{"type": "Container", "defaultRequest": {"cpu": "400m"}, "default": {"cpu": "900m"}}]),
            json!([{"type": "Container", "maxLimitRequestRatio": {"cpu": "3"}, "default": {"cpu": "1"}}]),
            json!([{"type": "Container", "default": {"cpu": "1"}}, {"type": "Pod", "max": {"cpu": "2500m"}}]),
            json!([{"type": "Pod", "min": {"memory": "600Mi"}}]),
        ];
        let limits = match self.dice.dwells_on(Theme::Admission) {
            true => self.dice.pick(&strict),
            false => json!([{"type": "Container", "defaultRequest": {"memory": "96Mi"}}]),
        };
        json!({"apiVersion": "v1", "kind": "LimitRange",
            "metadata": {"name": "caps", "namespace": "capped"}, "spec": {"limits": limits}})
    }

    fn namespace(&self) -> &'static str {
        let favourite = if self.dice.dwells_on(Theme::Admission) { "capped" } else { "retail" };
        if self.dice.chance(0.4) { favourite } else { self.dice.pick(&NAMESPACES) }
    }
}

fn owner_kind(app: &str) -> (&'static str, &'static str) {
    match app {
        "ledger" => ("apps/v1", "StatefulSet"),
        "mail" => ("v1", "ReplicationController"),
        _ => ("apps/v1", "ReplicaSet"),
    }
}
