//! Whether an object of a kind that nothing describes may bear on scheduling. Only its shape can tell.

use serde_json::Value;

use crate::format::Piece;

/// They may hold pod specs, or patterns of them, and make no pod.
const ONLY_DESCRIBE_PODS: [&str; 5] =
    ["ControllerRevision", "CustomResourceDefinition", "PodTemplate", "ConfigMap", "Secret"];
/// A text with none of these has no settings for pods, and need not be parsed.
const POD_WORDS: [&str; 6] =
    ["containers", "tolerations", "ffinity", "nodeSelector", "podTemplate", "requests"];
/// What kops, Crossplane, Config Connector and the like call a pool, in lower case.
const POOL_KINDS: [&str; 5] =
    ["nodegroup", "nodepool", "agentpool", "machinepool", "instancegroup"];

/// Why it should have been judged.
pub fn of_unknown_kind(piece: &Piece, group: &str, kind: &str) -> Option<&'static str> {
    if ONLY_DESCRIBE_PODS.contains(&kind) {
        None
    } else if rewrites_pods(piece, group, kind) {
        Some("it may rewrite where pods run, and admission policies are not run")
    } else if kind.ends_with("Policy") {
        None
    } else if defines_nodes(group, kind) {
        Some("it defines nodes, in a form that is not read; try its edits with --set")
    } else if has_pod_settings(piece) {
        Some(
            "it has settings for pods, but its kind is not known; \
             a policy can describe it under workloadKinds",
        )
    } else {
        None
    }
}

fn defines_nodes(group: &str, kind: &str) -> bool {
    let kind = kind.to_lowercase();
    matches!(group, "karpenter.sh" | "eksctl.io") || POOL_KINDS.iter().any(|it| kind.ends_with(it))
}

fn rewrites_pods(piece: &Piece, group: &str, kind: &str) -> bool {
    const PLACING: [&str; 6] = [
        "nodeSelector",
        "tolerations",
        "ffinity",
        "topologySpreadConstraints",
        "priorityClassName",
        "schedulerName",
    ];
    let mutates = group == "mutations.gatekeeper.sh"
        || (kind.starts_with("Mutating") && kind.ends_with("Policy"))
        || (group == "kyverno.io" && piece.text.contains("mutate"));
    mutates && PLACING.iter().any(|word| piece.text.contains(word))
}

pub fn has_pod_settings(piece: &Piece) -> bool {
    if !POD_WORDS.iter().any(|word| piece.text.contains(word)) {
        return false;
    }
    let object: Value = piece.parse().unwrap_or_default();
    // These tell of pods that exist.
    let is_wish = |key: &str| !matches!(key, "metadata" | "status" | "report");
    let mut parts = object.as_object().into_iter().flatten();
    is_for_pods(&object) || parts.any(|(key, part)| is_wish(key) && is_for_pods_within(part))
}

fn is_for_pods_within(value: &Value) -> bool {
    is_for_pods(value) || children(value).any(is_for_pods_within)
}

fn is_for_pods(value: &Value) -> bool {
    const MAPS: [&str; 4] = ["nodeAffinity", "podAffinity", "podAntiAffinity", "podTemplate"];
    // One with `matchLabels` picks the nodes that an agent configures, and places no pod.
    let selects_nodes =
        value["nodeSelector"].is_object() && children(&value["nodeSelector"]).any(Value::is_string);
    let requests = &value["resources"]["requests"];
    value["containers"][0].is_object()
        || value["tolerations"][0].is_object()
        || MAPS.iter().any(|key| value[key].is_object())
        || selects_nodes
        || ["cpu", "memory"].iter().any(|resource| !requests[resource].is_null())
}

pub fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(value.as_array().into_iter().flatten())
}
