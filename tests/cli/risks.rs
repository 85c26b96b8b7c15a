//! `risks`, the maximum of an autoscaler in an audit, and `simulate --shrink`.

use serde_json::{Value, json};

use crate::support::Sandbox;

const ZONE: &str = "topology.kubernetes.io/zone";
const HOSTNAME: &str = "kubernetes.io/hostname";

/// Nodes of 4 cpus in pool `apps`, whose names begin with their zone.
struct Cluster(Vec<Value>);

impl Cluster {
    fn of(nodes: &str) -> Self {
        let node = |name: &str| {
            let labels = json!({HOSTNAME: name, ZONE: &name[..1], "eks.amazonaws.com/nodegroup": "apps",
                "eks.amazonaws.com/capacityType": if name.ends_with("spot") { "SPOT" } else { "ON_DEMAND" }});
            json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "uid": name, "labels": labels},
                "status": {"allocatable": {"cpu": "4", "memory": "16Gi", "pods": "110"}}})
        };
        Self(nodes.split(' ').map(node).collect())
    }

    /// A Deployment with a pod of so many cpus on each of these nodes. `more` adds to their spec.
    fn app(mut self, name: &str, cpu: u32, nodes: &str, more: Value) -> Self {
        let mut spec =
            json!({"containers": [{"name": "main", "resources": {"requests": {"cpu": cpu}}}]});
        spec.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let (labels, revision) = (json!({"app": name}), format!("{name}-1"));
        let set = json!({"replicas": nodes.split(' ').count(), "selector": {"matchLabels": labels},
            "strategy": {"rollingUpdate": {"maxUnavailable": 1}}, "template": {"metadata": {"labels": labels}, "spec": spec}});
        let owner = |kind, name| json!([{"apiVersion": "apps/v1", "kind": kind, "name": name, "controller": true}]);
        self = self.with("apps/v1", "Deployment", name, set.clone()).with(
            "apps/v1",
            "ReplicaSet",
            &revision,
            set,
        );
        self.last()["metadata"]["ownerReferences"] = owner("Deployment", name);
        for (index, node) in nodes.split(' ').enumerate() {
            spec["nodeName"] = node.into();
            self = self.with("v1", "Pod", &format!("{name}-{index}"), spec.clone());
            self.last()["metadata"]["labels"] = labels.clone();
            self.last()["metadata"]["ownerReferences"] = owner("ReplicaSet", &revision);
        }
        self
    }

    fn with(mut self, api_version: &str, kind: &str, name: &str, spec: Value) -> Self {
        let metadata = json!({"name": name, "namespace": "shop", "uid": format!("{kind}-{name}")});
        self.0.push(
            json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}),
        );
        self
    }

    fn scaling_to(self, name: &str, most: u32) -> Self {
        let spec =
            json!({"scaleTargetRef": {"kind": "Deployment", "name": name}, "maxReplicas": most});
        self.with("autoscaling/v2", "HorizontalPodAutoscaler", name, spec)
    }

    /// cluster-autoscaler's group for the pool.
    fn growing_to(mut self, most: usize) -> Self {
        let size = self.0.iter().filter(|it| it["kind"] == "Node").count();
        let health = json!({"minSize": 1, "maxSize": most, "cloudProviderTarget": size});
        self = self.with("v1", "ConfigMap", "cluster-autoscaler-status", Value::Null);
        self.last()["data"] = json!({"status": format!("autoscalerStatus: Running\nnodeGroups: [{{name: apps, health: {health}}}]")});
        self
    }

    fn last(&mut self) -> &mut Value {
        self.0.last_mut().unwrap()
    }

    fn sandbox(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.write(
            "cluster.json",
            json!({"apiVersion": "v1", "kind": "List", "items": self.0}).to_string(),
        );
        sandbox
    }

    fn ask(&self, arguments: &str) -> Value {
        self.sandbox().run(&format!("{arguments} --from cluster.json -o json")).json()
    }

    /// Each finding that is no caveat, as `SEVERITY RULE NAME`.
    fn findings(&self, arguments: &str) -> Vec<String> {
        let report = self.ask(arguments);
        let is_told = |it: &&Value| it["rule"] != "unverified" && it["rule"] != "drift";
        let line = |it: &Value| {
            ["severity", "rule", "workload"]
                .map(|key| it[key].as_str().unwrap_or("-").rsplit('/').next().unwrap())
                .join(" ")
        };
        report["findings"].as_array().unwrap().iter().filter(is_told).map(line).collect()
    }

    fn shrink(&self, flags: &str) -> Value {
        self.ask(&format!("simulate --shrink pool/apps {flags}"))["shrink"].take()
    }
}

fn apart(name: &str) -> Value {
    let term = json!({"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": name}}});
    json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}})
}

#[test]
fn going_dark_is_told_from_staying_down_and_from_a_restart() {
    let cluster = Cluster::of("a1 a2 b1 b2")
        .app("spread", 1, "a1 b1", json!({}))
        .app("single", 1, "a1", json!({}))
        .app("crowded", 1, "b1 b2", json!({}))
        .app("pinned", 1, "a2", json!({"nodeSelector": {ZONE: "a"}}))
        .app("placeholder", 1, "b2 b2", json!({"priority": -10}));
    let expected = [
        "warning zone-loss crowded",
        "warning zone-loss pinned",
        "note node-loss pinned",
        "note node-loss single",
        "note zone-loss single",
    ];
    assert_eq!(cluster.findings("risks"), expected);
    let text = cluster.sandbox().run("risks --from cluster.json").exits(1).stdout;
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let [down, dark] = ["pinned (a) stays down", "crowded (b) loses all replicas at once"]
        .map(|words| text.find(words).expect(&text));
    assert!(down < dark, "{text}");
}

#[test]
fn those_that_lose_their_nodes_compete_for_the_room_that_is_left() {
    let cluster =
        || Cluster::of("a1 a2 b1").app("mill", 3, "a1", json!({})).app("oven", 3, "a2", json!({}));
    let warnings = |cluster: Cluster| {
        cluster.findings("risks").into_iter().filter(|it| it.starts_with("warning")).count()
    };
    assert_eq!(warnings(cluster()), 1);
    // The lost nodes leave room under the group's maximum.
    assert_eq!(warnings(cluster().growing_to(3)), 0);
    assert!(
        cluster()
            .growing_to(3)
            .sandbox()
            .run("risks --from cluster.json")
            .stdout
            .contains("add up to 1 node")
    );
}

#[test]
fn spot_machines_go_all_at_once_and_one_zone_is_said_once() {
    let only_spot = json!({"nodeSelector": {"eks.amazonaws.com/capacityType": "SPOT"}});
    let cluster = Cluster::of("a1 a2 a3-spot a4-spot")
        .app("encoder", 1, "a3-spot a4-spot", only_spot)
        .app("web", 1, "a1 a3-spot", json!({}));
    assert_eq!(cluster.findings("risks"), ["warning spot-loss encoder", "note zone-loss -"]);
}

#[test]
fn blockers_are_warnings_of_risks_and_notes_of_a_first_audit() {
    let budget = json!({"minAvailable": 2, "selector": {"matchLabels": {"app": "cart"}}});
    let mut cluster = Cluster::of("a1 b1").app("vault", 1, "a1 b1", apart("vault"));
    cluster.0[2]["spec"]["strategy"] = json!({});
    let cluster = cluster.app("cart", 1, "a1 b1", json!({})).with(
        "policy/v1",
        "PodDisruptionBudget",
        "cart",
        budget,
    );
    assert_eq!(
        cluster.findings("risks")[..2],
        ["warning rollout-blocked vault", "warning drain-blocked cart"]
    );
    assert_eq!(
        cluster.findings("audit"),
        ["note rollout-blocked vault", "note drain-blocked cart"]
    );
    assert!(
        cluster
            .sandbox()
            .run("audit --from cluster.json")
            .exits(0)
            .stdout
            .contains("`schedrift risks`")
    );
}

#[test]
fn a_maximum_is_out_of_reach_alone_or_only_beside_the_others() {
    let cluster = |web, api| {
        let cluster = Cluster::of("a1 b1 c1").app("web", 1, "a1 b1", json!({})).app(
            "api",
            1,
            "b1 c1",
            json!({}),
        );
        cluster.scaling_to("web", web).scaling_to("api", api)
    };
    assert_eq!(cluster(6, 6).findings("risks"), [""; 0]);
    assert_eq!(cluster(10, 6).findings("risks"), ["note scale-blocked -"]);
    assert_eq!(cluster(11, 6).findings("risks"), ["warning scale-blocked web"]);
    assert_eq!(cluster(11, 6).growing_to(6).findings("risks"), [""; 0]);
}

#[test]
fn an_audit_tells_of_a_maximum_or_a_margin_that_a_change_takes_away() {
    let quota = json!({"hard": {"requests.cpu": "12"}});
    let cluster = |most| {
        let cluster =
            Cluster::of("a1 b1 c1").app("web", 1, "a1 b1", json!({})).scaling_to("web", most);
        cluster.with("v1", "ResourceQuota", "team", quota.clone())
    };
    let cut = "audit --set resourcequota/shop/team:hard/requests.cpu=6";
    assert_eq!(cluster(10).findings(cut), ["warning scale-blocked web"]);
    assert_eq!(cluster(6).findings(cut), [""; 0]);
    assert_eq!(cluster(20).findings(cut), [""; 0], "it was out of reach before");
    let cluster = Cluster::of("a1 a2 b1 b2").app("web", 3, "a1 b1", json!({}));
    assert_eq!(cluster.findings("audit --scale shop/Deployment/web=3"), ["note zone-loss web"]);
}

fn half_empty() -> Cluster {
    Cluster::of("a1 a2 a3 b1 b2 b3").app("web", 1, "a1 a2 a3 b1 b2 b3", json!({})).app(
        "api",
        1,
        "a1 b1",
        json!({}),
    )
}

#[test]
fn shrink_finds_the_fewest_nodes_and_keeps_a_margin_if_asked() {
    let to = |flags| half_empty().shrink(flags)["to"].clone();
    assert_eq!([to(""), to("--survive node"), to("--survive zone")], [2, 3, 4]);
    let larger = half_empty().shrink("--set pool/apps:allocatable/cpu=8");
    assert_eq!([&larger["from"], &larger["toBeforeEdits"], &larger["to"]], [6, 2, 1]);

    let shrink = half_empty().app("vault", 0, "a1 a2 a3 b1 b2", apart("vault")).shrink("");
    assert_eq!(
        [&shrink["to"], &shrink["stops"][0]["workload"]],
        [&json!(5), &json!("shop/Deployment/vault")]
    );
}

#[test]
fn shrink_keeps_to_the_rules_of_cluster_autoscaler_only_where_that_runs() {
    let with_disks = || {
        half_empty().app(
            "cache",
            0,
            "a1 a2 a3",
            json!({"volumes": [{"name": "tmp", "emptyDir": {}}]}),
        )
    };
    assert_eq!(with_disks().shrink("")["to"], 2);
    let shrink = with_disks().growing_to(9).shrink("");
    assert_eq!(shrink["to"], 3);
    assert!(shrink["stops"][0]["reason"].as_str().unwrap().contains("local storage"), "{shrink:#}");
}

#[test]
fn the_table_of_pools_has_a_total_and_counts_empty_nodes() {
    let text = half_empty()
        .sandbox()
        .run("simulate --add-pool more=apps:2 --from cluster.json")
        .exits(0)
        .stdout;
    let total = text.lines().find(|line| line.contains("all pools")).expect(&text);
    assert_eq!(
        total.split_whitespace().collect::<Vec<_>>()[2..11].join(" "),
        "6 → 8 0 → 2 33% → 25%"
    );
}
