//! A world as `kubectl get -o json` would dump it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::world::{App, Node, World};

pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const HOSTNAME: &str = "kubernetes.io/hostname";

struct Machine<'a> {
    name: String,
    pool: &'a str,
    node: &'a Node,
}

pub fn list(items: Vec<Value>) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

impl World {
    pub fn dump(&self) -> String {
        list(self.items())
    }

    pub fn items(&self) -> Vec<Value> {
        let nodes = self.pools.iter().flat_map(|pool| pool.nodes.iter().map(|it| (&pool.name, it)));
        let machines: Vec<_> = (nodes.zip(1u32..))
            .map(|((pool, node), number)| {
                // Each generation sorts in another order.
                let scrambled =
                    (number + 7).wrapping_mul(self.generation + 3).wrapping_mul(2_654_435_761);
                Machine { name: format!("n{scrambled:08x}-{}", self.generation), pool, node }
            })
            .collect();
        let namespaces: BTreeSet<_> = self.apps.iter().map(|app| app.parts()[0]).collect();
        let namespaces = namespaces.iter().map(|name| format!("Namespace/{name}"));
        let namespaces = namespaces.filter(|id| !self.objects.contains_key(id));
        (namespaces.map(|id| object(&id, json!({}))))
            .chain(self.objects.iter().map(|(id, body)| object(id, body.clone())))
            .chain(machines.iter().map(|machine| self.node(machine)))
            .chain(self.apps.iter().flat_map(|app| self.workload(app, &machines)))
            .collect()
    }

    fn node(&self, Machine { name, pool, node }: &Machine) -> Value {
        let zone = node.zone.map(String::from).unwrap_or_default();
        let common = format!(
            "{HOSTNAME}=NODE {ZONE}=ZONE kubernetes.io/os=linux {}",
            self.provider.labels()
        );
        let known = common.split(' ').filter(|label| {
            !(label.contains("ZONE") && zone.is_empty()
                || label.contains("POOL") && pool.is_empty())
        });
        let mut labels = serde_json::Map::new();
        for label in known {
            let label = label.replace("NODE", name).replace("ZONE", &zone).replace("POOL", pool);
            let label = label.replace("IMAGE", &self.generation.to_string());
            let (key, value) = label.split_once('=').unwrap();
            labels.insert(key.into(), json!(value));
        }
        labels.extend(node.labels.iter().map(|(key, value)| (key.clone(), json!(value))));
        labels.retain(|_, value| !value.is_null());
        let taints = node.taints.iter().map(|taint| {
            let (pair, effect) = taint.rsplit_once(':').unwrap();
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            json!({"key": key, "value": value, "effect": effect})
        });
        let body = json!({
            "metadata": {"labels": labels},
            "spec": {"taints": taints.collect::<Vec<_>>(), "unschedulable": node.cordoned},
            "status": {"allocatable": node.allocatable, "nodeInfo": {"kubeletVersion": self.version}},
        });
        object(&format!("Node/{name}"), body)
    }

    fn workload(&self, app: &App, machines: &[Machine]) -> Vec<Value> {
        let [namespace, kind, name] = app.parts();
        let mut owner = (kind, name.to_owned());
        let mut items = vec![object(&format!("{kind}/{namespace}/{name}"), app.body())];
        let (mut labels, spec) =
            app.running.clone().unwrap_or((app.labels.clone(), app.spec.clone()));
        if kind == "Deployment" {
            labels["pod-template-hash"] = json!(format!("h{}", self.generation));
            let set = format!("{name}-h{}", self.generation);
            let template = json!({"metadata": {"labels": labels}, "spec": spec});
            let body = json!({
                "metadata": {"ownerReferences": owned_by(namespace, &owner)},
                "spec": {"replicas": app.replicas, "selector": {"matchLabels": labels}, "template": template},
            });
            items.push(object(&format!("ReplicaSet/{namespace}/{set}"), body));
            owner = ("ReplicaSet", set);
        }
        let hosts: Vec<_> =
            machines.iter().filter(|it| app.pools.iter().any(|pool| pool == it.pool)).collect();
        let count = match kind {
            _ if app.pools.is_empty() => 0,
            "DaemonSet" => hosts.len(),
            _ => app.replicas,
        };
        for index in 0..count {
            let (pod, mut spec) = (format!("{}-{index}", owner.1), self.admitted(spec.clone()));
            let mut host = hosts.get(index % hosts.len().max(1));
            if app.disks {
                let zone = ['a', 'b', 'c'][index % 3];
                host = hosts.iter().find(|host| host.node.zone == Some(zone));
                let claim = format!("data-{pod}");
                spec["volumes"] =
                    json!([{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]);
                items.extend(disk(namespace, &claim, zone));
            }
            spec["nodeName"] = json!(host.map(|host| &host.name));
            let owners = Some(owned_by(namespace, &owner)).filter(|_| kind != "Pod");
            let body = json!({
                "metadata": {"labels": labels, "ownerReferences": owners},
                "spec": spec,
                "status": {"phase": if host.is_some() { "Running" } else { "Pending" }},
            });
            items.push(object(&format!("Pod/{namespace}/{pod}"), body));
        }
        // A bare pod has no owner, and a custom resource is not dumped.
        if api_version(kind).is_none() || kind == "Pod" {
            items.remove(0);
        }
        items
    }

    fn admitted(&self, mut spec: Value) -> Value {
        let class = spec["priorityClassName"].as_str();
        let class = class.and_then(|name| self.objects.get(&format!("PriorityClass/{name}")));
        spec["priority"] = class.map_or(json!(0), |class| class["value"].clone());
        spec
    }
}

impl App {
    fn parts(&self) -> [&str; 3] {
        self.id.split('/').collect::<Vec<_>>().try_into().unwrap()
    }

    /// As a chart would render it.
    pub fn manifest(&self) -> Value {
        let [namespace, kind, name] = self.parts();
        let mut manifest = object(&format!("{kind}/{namespace}/{name}"), self.body());
        manifest["metadata"].as_object_mut().unwrap().remove("uid");
        manifest
    }

    fn body(&self) -> Value {
        let mut spec = self.settings.clone();
        spec["template"] = json!({"metadata": {"labels": self.labels}, "spec": self.spec});
        match self.parts()[1] {
            "CronJob" => {
                return json!({"spec": {"schedule": "@daily", "jobTemplate": {"spec": spec}}});
            }
            "Job" => spec["parallelism"] = json!(self.replicas),
            "DaemonSet" => {}
            _ => spec["replicas"] = json!(self.replicas),
        }
        spec["selector"] = json!({"matchLabels": {"app": self.labels["app"]}});
        if self.disks {
            spec["volumeClaimTemplates"] =
                json!([{"metadata": {"name": "data"}, "spec": claim_spec()}]);
        }
        json!({"spec": spec})
    }
}

fn claim_spec() -> Value {
    json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "", "resources": {"requests": {"storage": "1Gi"}}})
}

fn disk(namespace: &str, claim: &str, zone: char) -> [Value; 2] {
    let mut spec = claim_spec();
    spec["volumeName"] = json!(claim);
    let annotations = json!({"pv.kubernetes.io/bind-completed": "yes"});
    let term = json!({"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]});
    let volume = json!({"spec": {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "claimRef": {"namespace": namespace, "name": claim},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
    }});
    let bound = json!({"metadata": {"annotations": annotations}, "spec": spec, "status": {"phase": "Bound"}});
    [
        object(&format!("PersistentVolumeClaim/{namespace}/{claim}"), bound),
        object(&format!("PersistentVolume/{claim}"), volume),
    ]
}

fn owned_by(namespace: &str, (kind, name): &(&str, String)) -> Value {
    let (version, uid) =
        (api_version(kind).unwrap_or("example.com/v1"), format!("{kind}/{namespace}/{name}"));
    json!([{"apiVersion": version, "kind": kind, "name": name, "uid": uid, "controller": true}])
}

fn object(id: &str, mut body: Value) -> Value {
    let parts: Vec<_> = id.split('/').collect();
    (body["apiVersion"], body["kind"]) = (json!(api_version(parts[0])), json!(parts[0]));
    if parts[0] != "KubeSchedulerConfiguration" {
        body["metadata"]["uid"] = json!(id);
        body["metadata"]["name"] = json!(parts[parts.len() - 1]);
        body["metadata"]["namespace"] = json!(parts.get(2).map(|_| parts[1]));
    }
    body
}

fn api_version(kind: &str) -> Option<&'static str> {
    Some(match kind {
        "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet" => "apps/v1",
        "Job" | "CronJob" => "batch/v1",
        "PriorityClass" => "scheduling.k8s.io/v1",
        "RuntimeClass" => "node.k8s.io/v1",
        "StorageClass" => "storage.k8s.io/v1",
        "KubeSchedulerConfiguration" => "kubescheduler.config.k8s.io/v1",
        "Event" | "ConfigMap" | "ResourceQuota" | "Node" | "Pod" | "Namespace" | "Service"
        | "LimitRange" => "v1",
        "PersistentVolume" | "PersistentVolumeClaim" => "v1",
        _ => return None,
    })
}
