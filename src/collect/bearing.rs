//! Whether an object of a kind that nothing describes may bear on scheduling, going by the whole of it.
//!
//! This serves dumps, `-f` and `diff`, where most of such objects are old and only the plainest signs may count. In a
//! change the edit is known, and the ledger goes by that instead.

use serde_json::Value;

use crate::format::Piece;
use crate::policy::{Listed, Relevance};

/// A text with none of these has no settings for pods, and need not be parsed.
const POD_WORDS: [&str; 6] =
    ["containers", "tolerations", "ffinity", "nodeSelector", "podTemplate", "requests"];
/// What kops, Crossplane, Config Connector and the like call a pool, in lower case.
const POOL_KINDS: [&str; 5] =
    ["nodegroup", "nodepool", "agentpool", "machinepool", "instancegroup"];

/// What a policy of Kyverno, Gatekeeper or the like may do to pods.
pub struct PolicyEffect {
    /// It changes where they run or what they request. Otherwise it refuses them.
    pub rewrites: bool,
    pub why: &'static str,
}

/// Why it should have been judged.
pub fn of_unknown_kind(piece: &Piece, group: &str, kind: &str) -> Option<&'static str> {
    match Relevance::built_in().of(group, kind, "") {
        Listed::Irrelevant | Listed::Rendered => None,
        Listed::PodPolicy => {
            let effect = effect_on_pods(&piece.parse().ok()?)?;
            effect.rewrites.then_some(effect.why)
        }
        // These may hold pod specs, or patterns of them, and make no pod.
        _ if kind == "PodTemplate" || kind.ends_with("Policy") => None,
        _ if defines_nodes(group, kind) => {
            Some("it defines nodes, in a form that is not read; try its edits with --set")
        }
        _ => has_pod_settings(piece).then_some(
            "it has settings for pods, but its kind is not known; \
             a policy can describe it under workloadKinds",
        ),
    }
}

fn defines_nodes(group: &str, kind: &str) -> bool {
    let kind = kind.to_lowercase();
    matches!(group, "karpenter.sh" | "eksctl.io") || POOL_KINDS.iter().any(|it| kind.ends_with(it))
}

/// Such policies are not run, so this goes by the words that one holds.
pub fn effect_on_pods(policy: &Value) -> Option<PolicyEffect> {
    const PLACING: [&str; 8] = [
        "nodeSelector",
        "tolerations",
        "ffinity",
        "topologySpreadConstraints",
        "priorityClassName",
        "schedulerName",
        "runtimeClassName",
        "requests",
    ];
    const POD_KINDS: [&str; 6] =
        ["pod", "deployment", "statefulset", "daemonset", "job", "cronjob"];
    let [version, kind] =
        ["apiVersion", "kind"].map(|key| policy[key].as_str().unwrap_or_default());
    let spec = policy["spec"].to_string();
    let mutates =
        version.starts_with("mutations.") || kind.contains("Mutating") || spec.contains("\"mutat");
    if mutates && PLACING.iter().any(|word| spec.contains(word)) {
        let why = "it may rewrite where pods run, and such policies are not run";
        return Some(PolicyEffect { rewrites: true, why });
    }
    let spec = spec.to_lowercase();
    let is_constraint = version.starts_with("constraints.");
    // A constraint denies unless it says otherwise, and matches every kind unless it lists some.
    let denies = if is_constraint {
        !matches!(policy["spec"]["enforcementAction"].as_str(), Some("dryrun" | "warn"))
    } else {
        ["\"enforce\"", "\"deny\"", "\"protect\""].iter().any(|word| spec.contains(word))
    };
    let names = |kind: &&str| {
        [format!("\"{kind}\""), format!("\"{kind}s\""), format!("/{kind}\"")]
            .iter()
            .any(|name| spec.contains(name))
    };
    let matches_pods = POD_KINDS.iter().any(names)
        || spec.contains("\"kinds\":[\"*\"]")
        || (is_constraint && !spec.contains("\"kinds\""));
    let why = "it may refuse pods, and such policies are not run";
    (denies && matches_pods).then_some(PolicyEffect { rewrites: false, why })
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
