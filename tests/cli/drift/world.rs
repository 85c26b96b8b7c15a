//! A cluster described in a few lines, so that a test says only what is special about it.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::{Value, json};

use super::provider::Provider;

#[derive(Clone)]
pub struct World {
    pub provider: Provider,
    /// Goes into the name of every node and pod, and into the labels that a new machine image changes.
    pub generation: u32,
    pub version: &'static str,
    pub pools: Vec<Pool>,
    pub apps: Vec<App>,
    /// Any other objects, by kind and name.
    pub objects: BTreeMap<String, Value>,
}

#[derive(Clone)]
pub struct Pool {
    /// Empty for nodes that have no pool label.
    pub name: String,
    pub nodes: Vec<Node>,
}

#[derive(Clone)]
pub struct Node {
    pub zone: Option<char>,
    /// Over the provider's; none takes one of those away.
    pub labels: BTreeMap<String, Option<String>>,
    pub taints: Vec<String>,
    pub allocatable: BTreeMap<String, String>,
    pub cordoned: bool,
}

/// Some nodes of a pool, to edit together.
pub struct Nodes<'a>(&'a mut [Node]);

#[derive(Clone)]
pub struct App {
    /// NAMESPACE/KIND/NAME.
    pub id: String,
    pub replicas: usize,
    pub labels: Value,
    pub spec: Value,
    /// The labels and spec that its pods were made with, where the template has changed since.
    pub running: Option<(Value, Value)>,
    /// The pools that its pods run on, in turn. With none they do not exist yet.
    pub pools: Vec<String>,
    /// More of the controller's own spec.
    pub settings: Value,
    /// Each replica has a disk, in zones a, b and c in turn.
    pub disks: bool,
}

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

impl World {
    /// Pool `general` runs `web`, the tainted pool `db` runs `postgres`, and `agent` runs on both.
    pub fn on(provider: Provider) -> Self {
        let mut world = Self::empty(provider);
        world.add_pool("general", 6);
        world.add_pool("db", 3).label("storage=nvme").taint("dedicated=db:NoSchedule");
        world.add_app("shop/Deployment/web", 6, "general");
        world
            .add_app("data/StatefulSet/postgres", 3, "db")
            .requests("{cpu: 2, memory: 20Gi}")
            .spec("{nodeSelector: {storage: nvme}, tolerations: [{key: dedicated, value: db}]}");
        world
            .add_app("ops/DaemonSet/agent", 0, "general db")
            .spec("tolerations: [{key: dedicated, operator: Exists}]");
        world
    }

    pub fn eks() -> Self {
        Self::on(Provider::Eks)
    }

    pub fn empty(provider: Provider) -> Self {
        let (pools, apps, objects) = Default::default();
        let mut world = Self { provider, generation: 1, version: "v1.34.1", pools, apps, objects };
        world.priority_class("system-node-critical", 2_000_001_000);
        world.scheduler("{}");
        world
    }

    /// A week on: every node and pod has been replaced. Templates edited from here on have not rolled out.
    pub fn later(&self) -> Self {
        let mut later = Self { generation: self.generation + 1, ..self.clone() };
        for app in &mut later.apps {
            app.running = Some((app.labels.clone(), app.spec.clone()));
        }
        later
    }

    /// Nodes with 8 CPUs and 32Gi, in zones a, b and c in turn.
    pub fn add_pool(&mut self, name: &str, size: usize) -> Nodes<'_> {
        let allocatable = [("cpu", "8"), ("memory", "32Gi"), ("pods", "110")];
        let node = Node {
            zone: None,
            labels: BTreeMap::new(),
            taints: Vec::new(),
            allocatable: allocatable.map(|(key, amount)| (key.into(), amount.into())).into(),
            cordoned: false,
        };
        self.pools.push(Pool { name: name.into(), nodes: vec![node; size] });
        self.pool(name).zones("abc")
    }

    pub fn pool(&mut self, name: &str) -> Nodes<'_> {
        Nodes(self.nodes_of(name))
    }

    /// Drops the last nodes, or repeats the first ones.
    pub fn resize(&mut self, name: &str, size: usize) {
        let nodes = self.nodes_of(name);
        *nodes = nodes.iter().cycle().take(size).cloned().collect();
    }

    pub fn rename(&mut self, old: &str, new: &str) {
        let names = self.pools.iter_mut().map(|pool| &mut pool.name);
        let names = names.chain(self.apps.iter_mut().flat_map(|app| &mut app.pools));
        names.filter(|name| *name == old).for_each(|name| *name = new.into());
    }

    fn nodes_of(&mut self, name: &str) -> &mut Vec<Node> {
        &mut self.pools.iter_mut().find(|pool| pool.name == name).expect(name).nodes
    }

    /// Its pods have the label `app=NAME` and ask for little.
    pub fn add_app(&mut self, id: &str, replicas: usize, pools: &str) -> &mut App {
        let name = id.rsplit('/').next().unwrap();
        self.apps.push(App {
            id: id.into(),
            replicas,
            labels: json!({"app": name}),
            spec: json!({"containers": [{"name": "main", "image": format!("{name}:1")}]}),
            running: None,
            pools: pools.split(' ').map(String::from).filter(|_| pools != "-").collect(),
            settings: json!({}),
            disks: false,
        });
        self.app(name).requests("{cpu: 250m, memory: 256Mi}")
    }

    pub fn app(&mut self, name: &str) -> &mut App {
        self.apps.iter_mut().find(|app| app.id.ends_with(&format!("/{name}"))).expect(name)
    }

    /// Adds or replaces an object, given as `KIND/NAME` or `KIND/NAMESPACE/NAME`.
    pub fn object(&mut self, id: &str, body: &str) {
        self.objects.insert(id.into(), yaml(body));
    }

    pub fn priority_class(&mut self, name: &str, value: i32) {
        self.object(&format!("PriorityClass/{name}"), &format!("value: {value}"));
    }

    /// The default profile, with these settings.
    pub fn scheduler(&mut self, profile: &str) {
        let mut profile = yaml(profile);
        profile["schedulerName"] = json!("default-scheduler");
        self.objects
            .insert("KubeSchedulerConfiguration/main".into(), json!({"profiles": [profile]}));
    }
}

impl<'a> Nodes<'a> {
    pub fn only(self, range: Range<usize>) -> Self {
        Self(&mut self.0[range])
    }

    /// As `kubectl label` takes it: `KEY=VALUE`, or `KEY-` to remove.
    pub fn label(self, label: &str) -> Self {
        let (key, value) = match label.split_once('=') {
            Some((key, value)) => (key, Some(value.to_owned())),
            None => (label.strip_suffix('-').unwrap(), None),
        };
        self.each(|node| drop(node.labels.insert(key.into(), value.clone())))
    }

    pub fn taint(self, taint: &str) -> Self {
        self.each(|node| node.taints.push(taint.into()))
    }

    pub fn untaint(self) -> Self {
        self.each(|node| node.taints.clear())
    }

    pub fn offers(self, resource: &str, amount: &str) -> Self {
        self.each(|node| drop(node.allocatable.insert(resource.into(), amount.into())))
    }

    pub fn cordon(self) -> Self {
        self.taint("node.kubernetes.io/unschedulable:NoSchedule").each(|node| node.cordoned = true)
    }

    /// One letter a zone, dealt in turn; none takes the zone labels away.
    pub fn zones(self, zones: &str) -> Self {
        let mut zones = zones.chars().cycle();
        self.each(|node| node.zone = zones.next())
    }

    fn each(self, edit: impl FnMut(&mut Node)) -> Self {
        self.0.iter_mut().for_each(edit);
        self
    }
}

impl App {
    /// Replaces these fields of the pod spec.
    pub fn spec(&mut self, fields: &str) -> &mut Self {
        self.spec.as_object_mut().unwrap().append(yaml(fields).as_object_mut().unwrap());
        self
    }

    pub fn requests(&mut self, requests: &str) -> &mut Self {
        self.spec["containers"][0]["resources"] = json!({"requests": yaml(requests)});
        self
    }

    pub fn host_port(&mut self, port: u16) -> &mut Self {
        self.spec["containers"][0]["ports"] = json!([{"containerPort": port, "hostPort": port}]);
        self
    }

    /// Requires each replica to be apart from the pods labelled `app=APP`.
    pub fn apart_from(&mut self, app: &str, key: &str) -> &mut Self {
        let term = json!({"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}});
        self.spec["affinity"]["podAntiAffinity"] =
            json!({"requiredDuringSchedulingIgnoredDuringExecution": [term]});
        self
    }

    /// A hard spread of its own pods, with a skew of 1.
    pub fn spread_by(&mut self, key: &str) -> &mut Self {
        self.spec["topologySpreadConstraints"] = json!([{
            "topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": {"matchLabels": self.labels},
        }]);
        self
    }

    pub fn runs_on(&mut self, pools: &str) -> &mut Self {
        self.pools = pools.split_whitespace().map(String::from).collect();
        self
    }

    pub fn rolled_out(&mut self) -> &mut Self {
        self.running = None;
        self
    }
}
