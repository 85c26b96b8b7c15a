//! A pod as JSON, the way that the API server shows it to a policy.
//!
//! The template's text gives what the model lacks, and the model overrules it wherever both have a field: that is
//! where drifts are undone and where the built-in stages work. Without the text, all else is [`NOT_KEPT`].

use serde_json::{Map, Value, json};

use crate::kinds::manifest::{self, or_null};
use crate::model::well_known::{DEFAULT_SCHEDULER, POD_TEMPLATE_HASH};
use crate::model::{
    Container, NOT_KEPT, Pod, PodSpec, Resources, Toleration, Workload, WorkloadKind,
};

/// The API server leaves these out when they are false.
const PLAIN_FLAGS: [&str; 7] =
    ["hostNetwork", "hostPID", "hostIPC", "readOnly", "stdin", "stdinOnce", "tty"];
const TOKEN_VOLUME: &str = "kube-api-access-xxxxx";
const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// What the controller sends, before [`update`] has laid the model over it.
pub fn as_submitted(workload: &Workload) -> Value {
    // An operator makes more of its pods than its resource shows.
    let written =
        if workload.id.class() == WorkloadKind::Custom { None } else { workload.written.as_ref() };
    let Some(mut template) = written.and_then(|written| written.parse()) else {
        return json!({"apiVersion": "v1", "kind": "Pod", "metadata": {NOT_KEPT: true}, "spec": {NOT_KEPT: true}});
    };
    drop_empty_fields(&mut template);
    let mut spec = template["spec"].take();
    mount_token(&mut spec);
    let mut object = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {}, "status": NOT_KEPT});
    for key in ["annotations", "finalizers"] {
        put(
            &mut object["metadata"],
            key,
            template["metadata"].get(key).cloned().unwrap_or_default(),
        );
    }
    object["spec"] = spec;
    object
}

/// Writes what the model holds into the object, and the defaults of what it does not.
pub fn update(object: &mut Value, pod: &Pod, workload: &Workload, is_named: bool) {
    let Some(fields) = object.as_object_mut() else { return };
    if let Some(metadata) = fields.get_mut("metadata") {
        update_metadata(metadata, pod, workload, is_named);
    }
    if let Some(spec) = fields.get_mut("spec") {
        update_spec(spec, &pod.spec);
        put(spec, "nodeName", json!(pod.node));
    }
}

fn update_metadata(metadata: &mut Value, pod: &Pod, workload: &Workload, is_named: bool) {
    let (name, hash) = (workload.id.name, pod.labels.get(*POD_TEMPLATE_HASH).unwrap_or_default());
    let (api_version, kind, owner) = match workload.id.class() {
        WorkloadKind::Deployment => ("apps/v1", "ReplicaSet", format!("{name}-{hash}")),
        WorkloadKind::CronJob => ("batch/v1", "Job", format!("{name}-29000000")),
        WorkloadKind::Job => ("batch/v1", "Job", name.to_string()),
        _ if workload.id.api_kind().is_some() => {
            ("apps/v1", workload.id.kind.as_str(), name.to_string())
        }
        _ => (NOT_KEPT, NOT_KEPT, name.to_string()),
    };
    let own_name = match workload.id.class() {
        WorkloadKind::Pod => json!(name),
        WorkloadKind::StatefulSet => json!(format!("{name}-{}", workload.first_ordinal)),
        _ => json!(is_named.then(|| format!("{owner}-xxxxx"))),
    };
    put(metadata, "name", own_name);
    put(metadata, "namespace", json!(pod.id.namespace));
    put(metadata, "labels", or_null(json!(pod.labels)));
    if workload.id.class() != WorkloadKind::Pod {
        put(metadata, "generateName", json!(format!("{owner}-")));
        let reference = json!({"apiVersion": api_version, "kind": kind, "name": owner, "controller": true, NOT_KEPT: true});
        put(metadata, "ownerReferences", json!([reference]));
    }
    if is_named {
        put(metadata, "uid", json!(NOT_KEPT));
        put(metadata, "creationTimestamp", json!(NOT_KEPT));
    }
}

fn update_spec(json: &mut Value, spec: &PodSpec) {
    let affinity = manifest::object([
        ("nodeAffinity", manifest::node_affinity(&spec.node_affinity)),
        ("podAffinity", manifest::pod_affinity(&spec.pod_affinity)),
        ("podAntiAffinity", manifest::pod_affinity(&spec.pod_anti_affinity)),
    ]);
    let account = spec.service_account.map_or("default", |name| name.as_str());
    let fields = [
        ("nodeSelector", or_null(json!(spec.node_selector))),
        ("tolerations", or_null(spec.tolerations.iter().map(toleration).collect())),
        ("affinity", affinity),
        ("topologySpreadConstraints", manifest::spread(&spec.spread)),
        ("priorityClassName", json!(spec.priority_class_name)),
        ("priority", json!(spec.priority.unwrap_or(0))),
        ("preemptionPolicy", json!(spec.preemption_policy.unwrap_or_default())),
        ("runtimeClassName", json!(spec.runtime_class_name)),
        ("overhead", or_null(json!(spec.overhead))),
        ("schedulerName", json!(spec.scheduler_name.unwrap_or(*DEFAULT_SCHEDULER))),
        (
            "schedulingGates",
            manifest::unordered(spec.scheduling_gates.iter().map(|name| json!({"name": name}))),
        ),
        ("resources", resources(&spec.requests, &spec.limits)),
        ("hostNetwork", json!(spec.host_network.then_some(true))),
        ("serviceAccountName", json!(account)),
        ("serviceAccount", json!(account)),
    ];
    for (key, value) in fields {
        put(json, key, value);
    }
    for (key, containers) in
        [("containers", &spec.containers), ("initContainers", &spec.init_containers)]
    {
        let written = json.get_mut(key).map(Value::take).unwrap_or_default();
        put(json, key, or_null(updated_containers(written, containers, spec.host_network).into()));
    }
    fill(json, "restartPolicy", "Always");
    fill(json, "dnsPolicy", "ClusterFirst");
    fill(json, "terminationGracePeriodSeconds", 30);
    fill(json, "enableServiceLinks", true);
    fill(json, "securityContext", Map::new());
}

/// In the order written, which patches go by. The model's are sorted, and may include a webhook's.
fn updated_containers(written: Value, containers: &[Container], host_network: bool) -> Vec<Value> {
    let mut list = if let Value::Array(list) = written { list } else { Vec::new() };
    list.retain(|json| containers.iter().any(|it| json["name"] == it.name.as_str()));
    for container in containers {
        let position = list.iter().position(|json| json["name"] == container.name.as_str());
        let position = position.unwrap_or_else(|| {
            list.push(json!({"name": container.name, NOT_KEPT: true}));
            list.len() - 1
        });
        update_container(&mut list[position], container, host_network);
    }
    list
}

fn update_container(json: &mut Value, container: &Container, host_network: bool) {
    let mut amounts = resources(&container.requests, &container.limits);
    if amounts.is_null() {
        amounts = Map::new().into();
    }
    // A config-only snapshot has no images, and may have left out the limits.
    let is_outline = container.image.is_empty();
    if is_outline && container.limits.is_empty() {
        put(&mut amounts, "limits", json!(NOT_KEPT));
    }
    put(json, "resources", amounts);
    put(json, "image", if is_outline { json!(NOT_KEPT) } else { json!(container.image) });
    put(json, "restartPolicy", json!(container.sidecar.then_some("Always")));

    let last_part = container.image.rsplit('/').next().unwrap_or_default();
    let is_latest = !last_part.contains([':', '@']) || last_part.ends_with(":latest");
    fill(json, "imagePullPolicy", if is_latest { "Always" } else { "IfNotPresent" });
    fill(json, "terminationMessagePath", "/dev/termination-log");
    fill(json, "terminationMessagePolicy", "File");
    for port in json.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten() {
        fill(port, "protocol", "TCP");
        if host_network {
            let number = port["containerPort"].clone();
            fill(port, "hostPort", number);
        }
    }
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let Some(probe) = json.get_mut(name) else { continue };
        for (key, value) in [
            ("timeoutSeconds", 1),
            ("periodSeconds", 10),
            ("successThreshold", 1),
            ("failureThreshold", 3),
        ] {
            fill(probe, key, value);
        }
    }
}

/// What the ServiceAccount plugin adds.
fn mount_token(spec: &mut Value) {
    let append = |holder: &mut Value, key: &str, item: Value| {
        fill(holder, key, Vec::<Value>::new());
        if let Some(list) = holder.get_mut(key).and_then(Value::as_array_mut) {
            list.push(item);
        }
    };
    if spec["automountServiceAccountToken"] == false {
        return;
    }
    let sources = json!([{"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}}]);
    append(
        spec,
        "volumes",
        json!({"name": TOKEN_VOLUME, "projected": {"sources": sources, "defaultMode": 420}}),
    );
    for key in ["containers", "initContainers"] {
        for container in spec.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten() {
            append(
                container,
                "volumeMounts",
                json!({"name": TOKEN_VOLUME, "readOnly": true, "mountPath": TOKEN_PATH}),
            );
        }
    }
}

fn toleration(toleration: &Toleration) -> Value {
    let mut json = json!(toleration);
    if let Some(seconds) = json.as_object_mut().and_then(|fields| fields.remove("seconds")) {
        json["tolerationSeconds"] = seconds;
    }
    fill(&mut json, "operator", "Equal");
    json
}

fn resources(requests: &Resources, limits: &Resources) -> Value {
    manifest::object([("requests", or_null(json!(requests))), ("limits", or_null(json!(limits)))])
}

fn drop_empty_fields(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_empty_fields),
        Value::Object(fields) => fields.retain(|key, inner| {
            if key != "annotations" {
                drop_empty_fields(inner);
            }
            match inner {
                Value::Null => false,
                Value::Bool(flag) => *flag || !PLAIN_FLAGS.contains(&key.as_str()),
                Value::String(text) => !text.is_empty(),
                Value::Array(items) => !items.is_empty(),
                Value::Object(fields) => !fields.is_empty() || key != "annotations",
                Value::Number(_) => true,
            }
        }),
        _ => {}
    }
}

/// Null takes the field away. An object that may have more keys keeps the null, to say that this one is absent.
fn put(holder: &mut Value, key: &str, value: Value) {
    let Some(fields) = holder.as_object_mut() else { return };
    if value.is_null() && !fields.contains_key(NOT_KEPT) {
        fields.remove(key);
    } else {
        fields.insert(key.to_owned(), value);
    }
}

/// Gives a field its default, if it is known to be absent.
fn fill(holder: &mut Value, key: &str, default: impl Into<Value>) {
    if let Some(fields) =
        holder.as_object_mut().filter(|it| !it.contains_key(NOT_KEPT) && !it.contains_key(key))
    {
        fields.insert(key.to_owned(), default.into());
    }
}
