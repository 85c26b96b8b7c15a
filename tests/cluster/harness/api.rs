//! A blocking client that treats every object as plain JSON.

use std::io::{self, Write};
use std::sync::Arc;

use http::Method;
use http_body_util::BodyExt;
use kube::client::Body;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{PATIENCE, eventually};

/// The kinds that bear on scheduling, as `apiVersion` and `kind`.
const KINDS: &[(&str, &str)] = &[
    ("v1", "Namespace"),
    ("v1", "Node"),
    ("v1", "Pod"),
    ("v1", "Service"),
    ("v1", "LimitRange"),
    ("v1", "PersistentVolume"),
    ("v1", "PersistentVolumeClaim"),
    ("v1", "ReplicationController"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("policy/v1", "PodDisruptionBudget"),
    ("scheduling.k8s.io/v1", "PriorityClass"),
    ("node.k8s.io/v1", "RuntimeClass"),
    ("storage.k8s.io/v1", "StorageClass"),
    ("storage.k8s.io/v1", "CSIDriver"),
    ("storage.k8s.io/v1", "CSINode"),
    ("storage.k8s.io/v1", "CSIStorageCapacity"),
    ("storage.k8s.io/v1", "VolumeAttachment"),
    ("v1", "ResourceQuota"),
    ("resource.k8s.io/v1", "DeviceClass"),
    ("resource.k8s.io/v1", "ResourceSlice"),
    ("resource.k8s.io/v1", "ResourceClaim"),
    ("resource.k8s.io/v1", "ResourceClaimTemplate"),
    ("resource.k8s.io/v1alpha3", "DeviceTaintRule"),
];

/// No kubelet or garbage collector is there to finish a slower deletion.
const AT_ONCE: &str = "gracePeriodSeconds=0&propagationPolicy=Background";

/// An HTTP error; the code is 0 if the server was not reached.
#[derive(Debug)]
pub struct Refusal {
    pub code: u16,
    pub message: String,
}

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    runtime: Arc<Runtime>,
}

impl Api {
    /// Does not check the certificate: the server is one that this test started a moment ago.
    pub fn on_loopback(port: u16, token: &str) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let mut config = kube::Config::new(format!("https://127.0.0.1:{port}").parse().unwrap());
        config.accept_invalid_certs = true;
        config.disable_compression = true;
        config.read_timeout = Some(PATIENCE);
        config.auth_info.token = Some(token.to_owned().into());
        let client = runtime.block_on(async { kube::Client::try_from(config) }).unwrap();
        Self { client, runtime: Arc::new(runtime) }
    }

    /// The reply as JSON, or as one JSON string if it is other text. A PATCH is a merge patch.
    pub fn call(&self, method: Method, path: &str, body: &Value) -> Result<Value, Refusal> {
        let media = if method == Method::PATCH { "merge-patch+json" } else { "json" };
        let bytes = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let request = http::Request::builder().method(method).uri(path);
        let request = request.header("Content-Type", format!("application/{media}"));
        let exchange = async {
            let reply = self.client.send(request.body(Body::from(bytes)).unwrap()).await?;
            Ok((reply.status(), reply.into_body().collect_bytes().await?))
        };
        let (status, bytes) = (self.runtime.block_on(exchange))
            .map_err(|error: kube::Error| Refusal { code: 0, message: error.to_string() })?;
        let reply = serde_json::from_slice(&bytes)
            .unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&bytes)));
        if status.is_success() {
            return Ok(reply);
        }
        let message = reply["message"].as_str().map_or_else(|| reply.to_string(), str::to_owned);
        Err(Refusal { code: status.as_u16(), message })
    }

    /// Copies the reply to a GET into `out` as HTTP, piece by piece, so that watches work.
    pub fn forward(&self, path: &str, out: &mut impl Write) -> io::Result<()> {
        let request = http::Request::get(path).body(Body::from(Vec::new())).unwrap();
        let reply = self.runtime.block_on(self.client.send(request)).map_err(io::Error::other)?;
        let head = "Content-Type: application/json\r\nConnection: close";
        write!(out, "HTTP/1.1 {}\r\n{head}\r\n\r\n", reply.status())?;
        let mut body = reply.into_body();
        while let Some(frame) = self.runtime.block_on(body.frame()) {
            if let Some(bytes) = frame.map_err(io::Error::other)?.data_ref() {
                out.write_all(bytes)?;
            }
        }
        Ok(())
    }

    pub fn get(&self, path: &str) -> Value {
        self.must(Method::GET, path, &Value::Null)
    }

    pub fn patch(&self, path: &str, change: &Value) -> Value {
        self.must(Method::PATCH, path, change)
    }

    /// Deletes an object or a whole collection.
    pub fn delete(&self, path: &str) {
        self.must(Method::DELETE, &format!("{path}?{AT_ONCE}"), &Value::Null);
    }

    pub(super) fn must(&self, method: Method, path: &str, body: &Value) -> Value {
        (self.call(method.clone(), path, body))
            .unwrap_or_else(|refusal| panic!("{method} {path}: {refusal:?}"))
    }

    /// Creates the object and does what controllers and kubelets would: it sets the status, fills
    /// in owners' missing uids, and leaves an object with a `deletionTimestamp` terminating.
    pub fn try_create(&self, object: &Value) -> Result<Value, Refusal> {
        let (path, object) = (path_of(object), self.with_owner_uids(object));
        let collection = path.rsplit_once('/').unwrap().0;
        let mut made = match self.call(Method::POST, collection, &object) {
            Err(Refusal { code: 409, .. }) if object["kind"] == "Namespace" => {
                self.call(Method::PUT, &path, &object)?
            }
            reply => reply?,
        };
        if object["status"].is_object() && object["kind"] != "Node" {
            made = self.patch(&format!("{path}/status"), &json!({"status": object["status"]}));
        }
        if object["metadata"]["deletionTimestamp"].is_string() {
            made = self.must(Method::DELETE, &path, &Value::Null);
        }
        Ok(made)
    }

    pub fn create(&self, object: &Value) -> Value {
        // Admission reads classes from a cache, which may not yet hold one that was just made.
        let mut tries = 0;
        eventually("an object to be admitted", || match self.try_create(object) {
            Ok(made) => Some(made),
            Err(Refusal { code: 403, .. }) if tries < 40 => {
                tries += 1;
                None
            }
            Err(refusal) => panic!("cannot create {object}: {refusal:?}"),
        })
    }

    /// Creates the objects in the order given.
    pub fn load<'a>(&self, objects: impl IntoIterator<Item = &'a Value>) {
        for object in objects {
            self.create(object);
        }
    }

    pub fn load_yaml(&self, documents: &str) {
        self.load(&serde_saphyr::from_multiple::<Value>(documents).expect("valid YAML"));
    }

    pub fn with_owner_uids(&self, object: &Value) -> Value {
        let mut copy = object.clone();
        let owners = copy["metadata"].get_mut("ownerReferences").and_then(Value::as_array_mut);
        for owner in owners.into_iter().flatten().filter(|owner| owner["uid"].is_null()) {
            let mut wanted = owner.clone();
            wanted["metadata"] =
                json!({"name": owner["name"], "namespace": object["metadata"]["namespace"]});
            owner["uid"] = self.get(&path_of(&wanted))["metadata"]["uid"].clone();
        }
        copy
    }

    /// Every object of a kind, in all namespaces. None where the server lacks the kind.
    pub fn list(&self, api_version: &str, kind: &str) -> Vec<Value> {
        let mut list =
            match self.call(Method::GET, &collection_path(api_version, kind, None), &Value::Null) {
                Err(Refusal { code: 404, .. }) => return Vec::new(),
                reply => reply.unwrap_or_else(|refusal| panic!("listing {kind}: {refusal:?}")),
            };
        let Value::Array(mut items) = list["items"].take() else { return Vec::new() };
        for item in &mut items {
            item["apiVersion"] = api_version.into();
            item["kind"] = kind.into();
            item["metadata"].as_object_mut().unwrap().shift_remove("managedFields");
        }
        items
    }

    /// Everything that bears on scheduling, as `kubectl get -o json` would print it.
    pub fn dump(&self) -> Vec<Value> {
        KINDS.iter().flat_map(|(api_version, kind)| self.list(api_version, kind)).collect()
    }

    /// Removes what tests made, which is much quicker than starting again. Namespaces stay.
    pub fn clear(&self) {
        for object in self.dump() {
            let name = object["metadata"]["name"].as_str().unwrap();
            if object["kind"] != "Namespace" && name != "kubernetes" && !name.starts_with("system-")
            {
                if object["metadata"]["finalizers"].is_array() {
                    self.patch(&path_of(&object), &json!({"metadata": {"finalizers": null}}));
                }
                // Without its finalizers, an object that was terminating is already gone.
                let path = format!("{}?{AT_ONCE}", path_of(&object));
                match self.call(Method::DELETE, &path, &Value::Null) {
                    Ok(_) | Err(Refusal { code: 404, .. }) => {}
                    Err(refusal) => panic!("DELETE {path}: {refusal:?}"),
                }
            }
        }
    }

    /// Waits for the scheduler's first word on a pod: its node, or why it has none.
    pub fn outcome(&self, namespace: &str, name: &str) -> Result<String, String> {
        eventually(&format!("the scheduler to try {namespace}/{name}"), || {
            let pod = self.get(&format!("/api/v1/namespaces/{namespace}/pods/{name}"));
            if let Some(node) = pod["spec"]["nodeName"].as_str() {
                return Some(Ok(node.to_owned()));
            }
            let conditions = pod["status"]["conditions"].as_array()?;
            let failure = conditions.iter().find(|it| it["type"] == "PodScheduled")?;
            Some(Err(failure["message"].as_str()?.to_owned()))
        })
    }
}

/// Where the API serves this object. One of a namespaced kind must name its namespace.
pub fn path_of(object: &Value) -> String {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str);
    let (Some(api_version), Some(kind), Some(name)) =
        (text("/apiVersion"), text("/kind"), text("/metadata/name"))
    else {
        panic!("not a Kubernetes object: {object}")
    };
    format!("{}/{name}", collection_path(api_version, kind, text("/metadata/namespace")))
}

fn collection_path(api_version: &str, kind: &str, namespace: Option<&str>) -> String {
    let root = if api_version == "v1" { "api" } else { "apis" };
    let scope = namespace.map(|name| format!("/namespaces/{name}")).unwrap_or_default();
    let singular = kind.to_lowercase();
    let plural = match singular.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if singular.ends_with('s') => format!("{singular}es"),
        None => format!("{singular}s"),
    };
    format!("/{root}/{api_version}{scope}/{plural}")
}
