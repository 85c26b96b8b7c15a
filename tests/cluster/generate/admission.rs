//! A small cluster with every stage of admission, and pods that meet a few of them each.
//!
//! A policy applies to the pods that have its name as a label. A pod has at most one mutating policy, since the
//! server's order among several is arbitrary.

use serde_json::{Value, json};

use super::dice::{Dice, without_nulls};

pub const VALIDATING: (&str, &str) =
    ("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy");
pub const MUTATING: (&str, &str) =
    ("admissionregistration.k8s.io/v1beta1", "MutatingAdmissionPolicy");
pub const NAMESPACES: [&str; 6] = ["open", "limited", "listed", "baseline", "restricted", "dated"];

const DEMANDS: [&str; 12] = [
    "variables.all.all(c, params.data.registries.split(',').exists(r, c.image.startsWith(r)))",
    "variables.all.all(c, quantity(c.resources.?requests.?cpu.orValue('0')).isLessThan(quantity(params.data.cpu)))",
    "object.metadata.labels.team.matches('^[a-z]+$')",
    "variables.all.all(c, has(c.resources.requests) && 'cpu' in c.resources.requests)",
    "variables.all.all(c, c.imagePullPolicy != 'Always')",
    "size(object.spec.tolerations) <= 3",
    "object.spec.volumes.all(v, has(v.projected) || has(v.emptyDir))",
    "!has(object.spec.nodeSelector) || object.spec.nodeSelector.all(k, v, v != 'gold')",
    "object.spec.priority == 0 || namespaceObject.metadata.labels.env == 'prod'",
    "variables.all.map(c, c.name).isSorted() && request.operation == 'CREATE'",
    "object.spec.containers[0].resources.?requests.?cpu.orValue('') != '500m'",
    "object.spec.securityContext.?runAsNonRoot.orValue(false) || object.spec.nothing",
];

const PATCHES: [&str; 12] = [
    "[JSONPatch{op: 'add', path: '/spec/nodeSelector', value: {'tier': 'gold'}}]",
    "[JSONPatch{op: 'add', path: '/spec/nodeSelector/' + jsonpatch.escapeKey('example.com/disk'), value: 'ssd'}]",
    "[JSONPatch{op: 'replace', path: '/spec/nodeSelector', value: {'tier': 'lead'}}]",
    "[JSONPatch{op: 'add', path: '/spec/tolerations', value: [{'key': 'edge', 'operator': 'Exists'}]}]",
    "[JSONPatch{op: 'add', path: '/spec/tolerations/-', value: Object.spec.tolerations{key: 'edge', operator: 'Exists'}}]",
    "[JSONPatch{op: 'add', path: '/spec/priorityClassName', value: 'high'}]",
    "[JSONPatch{op: 'add', path: '/spec/priorityClassName', value: 'high'}, JSONPatch{op: 'remove', path: '/spec/priority'}]",
    "[JSONPatch{op: 'test', path: '/spec/containers/0/image', value: 'hub.example/app'}, JSONPatch{op: 'add', path: '/spec/runtimeClassName', value: 'sandbox'}]",
    "[JSONPatch{op: 'add', path: '/spec/containers/0/resources', value: {'limits': {'cpu': '3'}}}]",
    "Object{spec: Object.spec{initContainers: [Object.spec.initContainers{name: 'agent', image: 'agent:1', restartPolicy: 'Always'}]}}",
    "Object{spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{name: c.name, resources: Object.spec.containers.resources{requests: {'memory': '3Gi'}}})}}",
    "Object{spec: Object.spec{nodeSelector: {'tier': 'gold'}}}",
];

/// In an order in which it can be created.
pub fn cluster(dice: &Dice) -> Vec<Value> {
    let mut objects: Vec<_> = NAMESPACES.iter().flat_map(|name| namespace(dice, name)).collect();
    objects.extend((0..6).map(node));
    let object = |api_version, kind, metadata: Value, mut rest: Value| {
        (rest["apiVersion"], rest["kind"], rest["metadata"]) =
            (json!(api_version), json!(kind), metadata);
        rest
    };
    let (runtime, limits) = (
        json!({"nodeSelector": {"tier": "lead"}}),
        json!([{"type": "Container", "defaultRequest": {"cpu": "700m"}}]),
    );
    let webhook = json!({"name": "gone.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "rules": new_pods(), "objectSelector": {"matchLabels": {"webhook": "on"}},
        "matchConditions": [{"name": "team", "expression": "'team' in object.metadata.labels"}],
        "clientConfig": {"service": {"namespace": "open", "name": "gone"}}});
    objects.extend([
        object(
            "scheduling.k8s.io/v1",
            "PriorityClass",
            json!({"name": "high"}),
            json!({"value": 9}),
        ),
        object(
            "node.k8s.io/v1",
            "RuntimeClass",
            json!({"name": "sandbox"}),
            json!({"handler": "a", "overhead": {"podFixed": {"cpu": "1"}}, "scheduling": runtime}),
        ),
        object(
            "v1",
            "LimitRange",
            json!({"name": "sizes", "namespace": "limited"}),
            json!({"spec": {"limits": limits}}),
        ),
        object(
            "v1",
            "ConfigMap",
            json!({"name": "bounds", "namespace": "open"}),
            json!({"data": {"registries": "registry.example/,agent", "cpu": "1"}}),
        ),
        object(
            VALIDATING.0,
            "ValidatingWebhookConfiguration",
            json!({"name": "gone"}),
            json!({"webhooks": [webhook]}),
        ),
    ]);
    objects.extend((0..DEMANDS.len()).flat_map(|index| validating(dice, index)));
    objects.extend((0..PATCHES.len()).flat_map(|index| mutating(dice, index)));
    objects
}

fn namespace(dice: &Dice, name: &str) -> [Value; 3] {
    let (level, versions): (_, &[&str]) = match name {
        "baseline" => ("baseline", &["latest", "v1.18", "v1.28"]),
        "restricted" => ("restricted", &["latest", "v1.25", "v1.99"]),
        "dated" => ("restricted", &["v1.7", "v1.18", "v1.21", "v1.22"]),
        _ => ("privileged", &["latest"]),
    };
    let labels = json!({"env": dice.pick(&["prod", "test"]), "pod-security.kubernetes.io/enforce": level,
        "pod-security.kubernetes.io/enforce-version": dice.pick(versions)});
    let allowed = json!([{"operator": "Exists", "effect": "NoExecute"}, {"key": "node.kubernetes.io/memory-pressure", "operator": "Exists"}]);
    let whitelist = (name == "listed").then(|| allowed.to_string());
    let metadata = json!({"name": name, "labels": labels, "annotations": {"scheduler.alpha.kubernetes.io/tolerationsWhitelist": whitelist}});
    let account = |account| json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account, "namespace": name}});
    [
        without_nulls(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})),
        account("default"),
        account("runner"),
    ]
}

/// No two are alike, so that a selector, a toleration or a request shows in the answer.
fn node(index: usize) -> Value {
    let room =
        json!({"cpu": (2 + index).to_string(), "memory": format!("{}Gi", 9 - index), "pods": "10"});
    let labels = json!({"tier": (["gold", "lead"][index % 2]), "example.com/disk": (["ssd", "hdd", "hdd"][index % 3])});
    let taints = (index >= 4).then(|| json!([{"key": "edge", "effect": "NoSchedule"}]));
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": format!("n{index}"), "labels": labels},
        "spec": {"taints": taints}, "status": {"capacity": room, "allocatable": room}})
}

fn new_pods() -> Value {
    json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}])
}

/// The policy and its binding.
pub fn policy(
    (api_version, kind): (&str, &str),
    name: &str,
    mut spec: Value,
    mut binding: Value,
) -> [Value; 2] {
    spec["matchConstraints"] = json!({"resourceRules": new_pods()});
    if kind == MUTATING.1 && spec["reinvocationPolicy"].is_null() {
        spec["reinvocationPolicy"] = "Never".into();
    }
    binding["policyName"] = name.into();
    binding["matchResources"] = json!({"objectSelector": {"matchLabels": {name: "on"}}});
    [(kind.to_owned(), spec), (format!("{kind}Binding"), binding)].map(|(kind, spec)| {
        without_nulls(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}))
    })
}

fn validating(dice: &Dice, index: usize) -> [Value; 2] {
    let has_params = DEMANDS[index].contains("params.");
    let spec = json!({
        "failurePolicy": dice.pick(&["Fail", "Fail", "Ignore"]),
        "paramKind": has_params.then(|| json!({"apiVersion": "v1", "kind": "ConfigMap"})),
        "matchConditions": dice.chance(0.3).then(|| json!([{"name": "a", "expression": "object.metadata.labels.team != 'blue'"}])),
        "variables": [{"name": "all", "expression": "object.spec.containers + object.spec.?initContainers.orValue([])"}],
        "validations": [{"expression": DEMANDS[index]}],
    });
    let reference = json!({"name": "bounds", "namespace": dice.maybe(0.7, &["open"]), "parameterNotFoundAction": dice.pick(&["Deny", "Allow"])});
    let binding = json!({"validationActions": [dice.pick(&["Deny", "Deny", "Deny", "Warn"])], "paramRef": has_params.then_some(reference)});
    policy(VALIDATING, &format!("validate-{index}"), spec, binding)
}

fn mutating(dice: &Dice, index: usize) -> [Value; 2] {
    let (patch_type, key) = if PATCHES[index].starts_with('[') {
        ("JSONPatch", "jsonPatch")
    } else {
        ("ApplyConfiguration", "applyConfiguration")
    };
    let spec = json!({
        "failurePolicy": dice.pick(&["Fail", "Fail", "Ignore"]),
        "mutations": [{"patchType": patch_type, key: {"expression": PATCHES[index]}}],
    });
    policy(MUTATING, &format!("mutate-{index}"), spec, json!({}))
}

pub fn pod(dice: &Dice, index: usize) -> Value {
    let mut labels = json!({"team": dice.maybe(0.7, &["blue", "green", "Red"]), "webhook": dice.maybe(0.05, &["on"]), "app": "a"});
    for _ in 0..dice.between(0, 2) {
        labels[format!("validate-{}", dice.between(0, DEMANDS.len() - 1))] = "on".into();
    }
    if dice.chance(0.6) {
        labels[format!("mutate-{}", dice.between(0, PATCHES.len() - 1))] = "on".into();
    }
    let volumes = [
        json!([{"name": "v", "emptyDir": {}}]),
        json!([{"name": "v", "hostPath": {"path": "/a"}}]),
        json!([{"name": "v", "nfs": {"server": "a", "path": "/a"}}]),
    ];
    let sysctls = ["net.ipv4.tcp_syncookies", "net.ipv4.tcp_fin_timeout", "net.core.somaxconn"]
        .map(|name| json!([{"name": name, "value": "1"}]));
    let spec = json!({
        "containers": dice.several(1, 2, |position| container(dice, position)),
        "serviceAccountName": dice.maybe(0.2, &["runner", "runner", "missing"]),
        "nodeSelector": dice.maybe(0.3, &[json!({"tier": "gold"}), json!({"tier": "lead"})]),
        "tolerations": dice.maybe(0.2, &[json!([{"key": "edge", "operator": "Exists"}])]),
        "priorityClassName": dice.maybe(0.1, &["high"]),
        "hostPID": dice.maybe(0.05, &[true]),
        "volumes": dice.maybe(0.2, &volumes),
        "securityContext": {
            "runAsNonRoot": dice.maybe(0.9, &[true]),
            "seccompProfile": dice.maybe(0.85, &[json!({"type": "RuntimeDefault"})]),
            "sysctls": dice.maybe(0.1, &sysctls),
        },
    });
    let metadata = json!({"name": format!("pod-{index}"), "namespace": dice.pick(&NAMESPACES), "labels": labels});
    without_nulls(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
}

fn container(dice: &Dice, position: usize) -> Value {
    let name = ["main", "helper"][position];
    json!({
        "name": name,
        "image": dice.pick(&["registry.example/app:1", "registry.example/app:1", "hub.example/app"]),
        "resources": {"requests": {"cpu": dice.maybe(0.7, &["0.5", "250m", "1500m"])}},
        "readinessProbe": dice.maybe(0.05, &[json!({"tcpSocket": {"port": 80, "host": "a.example"}})]),
        "securityContext": {
            "allowPrivilegeEscalation": dice.maybe(0.9, &[false]),
            "runAsUser": dice.maybe(0.1, &[0, 1000]),
            "seccompProfile": dice.maybe(0.05, &[json!({"type": "Unconfined"})]),
            "seLinuxOptions": dice.maybe(0.05, &[json!({"type": "container_engine_t"}), json!({"role": "a"})]),
            "capabilities": {
                "drop": dice.maybe(0.9, &[json!(["ALL"])]),
                "add": dice.maybe(0.15, &[json!(["NET_BIND_SERVICE"]), json!(["CHOWN"]), json!(["NET_ADMIN"])]),
            },
        },
    })
}
