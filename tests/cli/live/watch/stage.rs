//! A scripted server that keeps objects, and serves lists and watches of them as an API server does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::Duration;

use serde_json::{Value, json};

use super::watcher::Watcher;
use crate::live::server::{Reply, Request, Server, list};
use crate::support::{BINARY, Sandbox};

pub struct Stage {
    pub server: Server,
    pub sandbox: Sandbox,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// By resource and name.
    objects: BTreeMap<(String, String), Value>,
    /// Each with its resource. The resource version of the first is 1.
    events: Vec<(String, Value)>,
    /// By a number of their own.
    watches: BTreeMap<usize, (String, mpsc::Sender<Value>)>,
    watches_opened: usize,
    /// A watch from before this version has expired.
    oldest_version: usize,
    /// Watches that are open get nothing more, and never end.
    muted: Vec<mpsc::Sender<Value>>,
    /// The answer to every request.
    pub outage: Option<u16>,
    pub forbidden: BTreeSet<&'static str>,
    pub refuses_watches: bool,
    pub only_token: Option<&'static str>,
    /// Answers to other paths.
    pub documents: BTreeMap<&'static str, Value>,
}

impl Stage {
    /// Two pools of three nodes, and `db`, which needs one of them. The sandbox holds that as baseline.json.
    pub fn new() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let server = Server::start(move |request| answer(&shared, request));
        let stage = Self { sandbox: server.sandbox(), server, state };
        (0..6).for_each(|index| stage.put("nodes", node(index, "ssd")));
        stage.put("deployments", deployment("db", 2, json!({"nodeSelector": {"disk": "ssd"}})));
        stage.record_baseline();
        stage
    }

    pub fn record_baseline(&self) {
        self.sandbox.run("snapshot --output-file baseline.json").exits(0);
    }

    /// A watch whose events go elsewhere. It may not have audited yet.
    #[cfg(unix)]
    pub fn watch_into(&self, stdout: std::process::Stdio) -> Watcher {
        Watcher::spawn(self.sandbox.command(BINARY), "--baseline baseline.json", stdout)
    }

    pub fn watch(&self, flags: &str) -> Watcher {
        Watcher::start(self.sandbox.command(BINARY), &format!("--baseline baseline.json {flags}"))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn put(&self, resource: &str, mut object: Value) {
        let name = object["metadata"]["name"].as_str().unwrap().to_owned();
        object["metadata"]["uid"] = name.clone().into();
        let mut state = self.state();
        let is_new = state.objects.insert((resource.into(), name), object.clone()).is_none();
        state.publish(resource, if is_new { "ADDED" } else { "MODIFIED" }, object);
    }

    pub fn delete(&self, resource: &str, name: &str) {
        let mut state = self.state();
        if let Some(object) = state.objects.remove(&(resource.into(), name.into())) {
            state.publish(resource, "DELETED", object);
        }
    }

    pub fn label_disks(&self, disk: &str) {
        (0..3).for_each(|index| self.put("nodes", node(index, disk)));
    }
}

impl State {
    pub fn end_watches(&mut self) {
        self.watches.clear();
    }

    pub fn mute_watches(&mut self) {
        let watches = std::mem::take(&mut self.watches);
        self.muted.extend(watches.into_values().map(|(_, sender)| sender));
    }

    /// As after a compaction that no watch has kept up with.
    pub fn expire_watches(&mut self) {
        self.end_watches();
        self.publish("events", "ADDED", json!({}));
        self.oldest_version = self.events.len();
    }

    fn publish(&mut self, resource: &str, sort: &str, mut object: Value) {
        object["metadata"]["resourceVersion"] = (self.events.len() + 1).to_string().into();
        let event = json!({"type": sort, "object": object});
        self.watches
            .retain(|_, (own, sender)| own != resource || sender.send(event.clone()).is_ok());
        self.events.push((resource.to_owned(), event));
    }
}

fn answer(shared: &Arc<Mutex<State>>, request: &Request) -> Option<Reply> {
    let mut state = shared.lock().unwrap();
    let resource = request.path.rsplit('/').next().unwrap();
    let number = |name: &str| -> Option<usize> {
        request.query.split('&').find_map(|pair| pair.strip_prefix(name)?.parse().ok())
    };
    let is_watch = request.query.contains("watch=true");
    if let Some(code) = state.outage {
        return Some(Reply::Status(code));
    }
    if state.only_token.is_some_and(|token| !request.headers["authorization"].ends_with(token)) {
        return Some(Reply::Status(401));
    }
    if state.forbidden.contains(resource) || (is_watch && state.refuses_watches) {
        return Some(Reply::Status(403));
    }
    if let Some(document) = state.documents.get(request.path.as_str()) {
        return Some(Reply::Json(document.clone()));
    }
    if !is_watch {
        number("limit=")?;
        let items = state.objects.iter().filter(|(key, _)| key.0 == resource);
        let mut page = list(items.map(|(_, object)| object.clone()), "");
        page["metadata"]["resourceVersion"] = state.events.len().to_string().into();
        return Some(Reply::Json(page));
    }

    let (from, (sender, lines)) = (number("resourceVersion=").unwrap(), mpsc::channel());
    if from < state.oldest_version {
        sender.send(json!({"type": "ERROR", "object": {"kind": "Status", "code": 410}})).unwrap();
        return Some(Reply::Stream(lines));
    }
    let missed = state.events[from..].iter().filter(|(own, _)| own == resource);
    missed.for_each(|(_, event)| sender.send(event.clone()).unwrap());
    state.watches_opened += 1;
    let (id, shared, life) =
        (state.watches_opened, shared.clone(), number("timeoutSeconds=").unwrap());
    state.watches.insert(id, (resource.to_owned(), sender));
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_secs(life as u64));
        shared.lock().unwrap().watches.remove(&id);
    });
    Some(Reply::Stream(lines))
}

/// The first three are the pool `db`, and only they have a disk.
pub fn node(index: usize, disk: &str) -> Value {
    let name = format!("node-{index}");
    let pool = if index < 3 { "db" } else { "web" };
    let mut labels = json!({"kubernetes.io/hostname": name, "kops.k8s.io/instancegroup": pool});
    if index < 3 {
        labels["disk"] = disk.into();
    }
    let status = json!({
        "allocatable": {"cpu": "16", "memory": "64Gi", "pods": "110"},
        "conditions": [{"type": "Ready", "status": "True"}],
    });
    json!({"metadata": {"name": name, "labels": labels}, "status": status})
}

pub fn deployment(name: &str, replicas: usize, mut spec: Value) -> Value {
    spec["containers"] = containers(500);
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": spec});
    json!({
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template},
    })
}

pub fn pod(name: &str, millicores: usize, node: Option<usize>) -> Value {
    let node = node.map(|index| format!("node-{index}"));
    json!({
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {"containers": containers(millicores), "nodeName": node},
        "status": {"phase": if node.is_some() { "Running" } else { "Pending" }},
    })
}

fn containers(millicores: usize) -> Value {
    let requests =
        json!({"cpu": format!("{millicores}m"), "memory": format!("{}Mi", millicores * 4)});
    json!([{"name": "app", "image": "app:1", "resources": {"requests": requests}}])
}
