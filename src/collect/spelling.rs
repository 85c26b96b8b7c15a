//! Warnings for fields that are misspelled or misplaced in a manifest. The API server may drop such
//! a field without a word, and the pod then lands where its author thought it could not.

use serde_json::Value;

use crate::format::{FieldPath, Trail, closest};
use crate::model::Kind;

/// The fields of one struct of the API.
struct Block {
    /// The fields that matter here, with what each holds. Lists of a block count as that block.
    read: &'static [(&'static str, &'static Block)],
    /// Its other fields, separated by spaces.
    plain: &'static str,
    /// Whether those are all its fields, so that any other is a mistake.
    closed: bool,
}

const fn closed(plain: &'static str, read: &'static [(&'static str, &'static Block)]) -> Block {
    Block { read, plain, closed: true }
}

const fn open(plain: &'static str, read: &'static [(&'static str, &'static Block)]) -> Block {
    Block { read, plain, closed: false }
}

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

const EXPRESSION: Block = closed("key operator values", &[]);
const SELECTOR: Block = closed("matchLabels", &[("matchExpressions", &EXPRESSION)]);
const NODE_TERM: Block =
    closed("", &[("matchExpressions", &EXPRESSION), ("matchFields", &EXPRESSION)]);
const NODE_AFFINITY: Block = closed(
    "",
    &[
        (REQUIRED, &closed("", &[("nodeSelectorTerms", &NODE_TERM)])),
        (PREFERRED, &closed("weight", &[("preference", &NODE_TERM)])),
    ],
);
const POD_TERM: Block = closed(
    "topologyKey namespaces matchLabelKeys mismatchLabelKeys",
    &[("labelSelector", &SELECTOR), ("namespaceSelector", &SELECTOR)],
);
const POD_AFFINITY: Block = closed(
    "",
    &[(REQUIRED, &POD_TERM), (PREFERRED, &closed("weight", &[("podAffinityTerm", &POD_TERM)]))],
);
const AFFINITY: Block = closed(
    "",
    &[
        ("nodeAffinity", &NODE_AFFINITY),
        ("podAffinity", &POD_AFFINITY),
        ("podAntiAffinity", &POD_AFFINITY),
    ],
);
const TOLERATION: Block = closed("key operator value effect tolerationSeconds", &[]);
const SPREAD: Block = closed(
    "maxSkew topologyKey whenUnsatisfiable minDomains nodeAffinityPolicy nodeTaintsPolicy matchLabelKeys",
    &[("labelSelector", &SELECTOR)],
);
const RESOURCES: Block = closed("requests limits claims", &[]);
const PORT: Block = closed("name containerPort hostPort hostIP protocol", &[]);
const CONTAINER: Block =
    open("image restartPolicy", &[("resources", &RESOURCES), ("ports", &PORT)]);
const POD_SPEC: Block = open(
    "nodeSelector nodeName priorityClassName priority preemptionPolicy runtimeClassName schedulerName \
     schedulingGates resourceClaims hostNetwork overhead volumes hostname schedulingGroup \
     hostnameOverride subdomain dnsPolicy restartPolicy serviceAccount serviceAccountName",
    &[
        ("containers", &CONTAINER),
        ("initContainers", &CONTAINER),
        ("resources", &RESOURCES),
        ("affinity", &AFFINITY),
        ("tolerations", &TOLERATION),
        ("topologySpreadConstraints", &SPREAD),
    ],
);
const METADATA: Block = open("labels namespace", &[]);
const POD: Block = open("", &[("metadata", &METADATA), ("spec", &POD_SPEC)]);
const WORKLOAD_SPEC: Block =
    open("replicas selector parallelism strategy volumeClaimTemplates", &[("template", &POD)]);
const WORKLOAD: Block = open("", &[("metadata", &METADATA), ("spec", &WORKLOAD_SPEC)]);
const CRON_JOB: Block =
    open("", &[("metadata", &METADATA), ("spec", &open("", &[("jobTemplate", &WORKLOAD)]))]);
const TAINT: Block = closed("key value effect timeAdded", &[]);
const NODE: Block =
    open("", &[("metadata", &METADATA), ("spec", &open("unschedulable", &[("taints", &TAINT)]))]);
const PRIORITY_CLASS: Block = open("value globalDefault preemptionPolicy", &[]);
const RUNTIME_CLASS: Block = open(
    "",
    &[
        ("overhead", &closed("podFixed", &[])),
        ("scheduling", &closed("nodeSelector", &[("tolerations", &TOLERATION)])),
    ],
);
const LIMIT: Block = closed("type min max default defaultRequest maxLimitRequestRatio", &[]);
const LIMIT_RANGE: Block = open("", &[("spec", &closed("", &[("limits", &LIMIT)]))]);

const POOL_TEMPLATE: Block = closed(
    "nodeClassRef expireAfter terminationGracePeriod",
    &[
        ("requirements", &closed("key operator values minValues", &[])),
        ("taints", &TAINT),
        ("startupTaints", &TAINT),
    ],
);
const POOL_SPEC: Block = closed(
    "limits weight replicas disruption",
    &[(
        "template",
        &closed("", &[("metadata", &closed("labels annotations", &[])), ("spec", &POOL_TEMPLATE)]),
    )],
);
const NODE_POOL: Block = open("", &[("spec", &POOL_SPEC)]);

/// Fields that are often indented wrongly, and where they belong.
const HOMES: [(&str, &str); 3] = [
    (
        "nodeSelector affinity tolerations topologySpreadConstraints priorityClassName schedulerName \
         runtimeClassName hostNetwork",
        "in the pod's spec",
    ),
    ("nodeAffinity podAffinity podAntiAffinity", "under affinity in the pod's spec"),
    ("requests limits", "under a container's resources"),
];

/// Each field that is ignored, with advice. In a custom resource, which has no `kind` here, only pod templates are known.
pub fn slips(kind: Option<Kind>, written: &Value) -> Vec<(FieldPath, String)> {
    let mut slips = Vec::new();
    let mut warn = |trail: Trail, slip| slips.push((trail.path(), slip));
    match kind.map(block_of) {
        Some(Some(block)) => block.visit(written, Trail::Top, &mut warn),
        Some(None) => {}
        None => visit_templates(&written["spec"], Trail::Key(&Trail::Top, "spec"), &mut warn),
    }
    slips
}

fn visit_templates(value: &Value, trail: Trail, warn: &mut dyn FnMut(Trail, String)) {
    if value["spec"]["containers"].is_array() {
        return POD.visit(value, trail, warn);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        visit_templates(item, Trail::Index(&trail, index), warn);
    }
    for (key, inner) in value.as_object().into_iter().flatten() {
        visit_templates(inner, Trail::Key(&trail, key), warn);
    }
}

fn block_of(kind: Kind) -> Option<&'static Block> {
    Some(match kind {
        Kind::Pod => &POD,
        Kind::Deployment
        | Kind::ReplicaSet
        | Kind::ReplicationController
        | Kind::StatefulSet
        | Kind::DaemonSet
        | Kind::Job => &WORKLOAD,
        Kind::CronJob => &CRON_JOB,
        Kind::Node => &NODE,
        Kind::PriorityClass => &PRIORITY_CLASS,
        Kind::RuntimeClass => &RUNTIME_CLASS,
        Kind::NodePool => &NODE_POOL,
        Kind::LimitRange => &LIMIT_RANGE,
        _ => return None,
    })
}

const NO_SUCH_FIELD: &str = "; there is no such field here";

/// A slip of indentation can make a key of anything, so only one that reads like a field is repeated.
fn ignored(key: &str, value: &Value, advice: &str) -> String {
    let is_word =
        key.trim_start().chars().all(|it| it.is_ascii_alphabetic() || "-_./".contains(it));
    match is_word && !(value.is_null() && advice == NO_SUCH_FIELD) {
        true => format!("the field `{key}` is ignored{advice}"),
        false => format!("a field is ignored{advice}"),
    }
}

impl Block {
    fn visit(&self, value: &Value, trail: Trail, warn: &mut dyn FnMut(Trail, String)) {
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            self.visit(item, Trail::Index(&trail, index), warn);
        }
        let mut after_empty_selector = false;
        for (key, value) in value.as_object().into_iter().flatten() {
            let is_stray_label = after_empty_selector && value.is_string();
            after_empty_selector = key == "nodeSelector" && value.is_null();
            if let Some((_, block)) = self.read.iter().find(|(name, _)| name == key) {
                block.visit(value, Trail::Key(&trail, key), warn);
            } else if let Some(advice) = self.advice(key, is_stray_label) {
                warn(Trail::Key(&trail, key), ignored(key, value, &advice));
            }
        }
    }

    fn advice(&self, key: &str, is_stray_label: bool) -> Option<String> {
        let names =
            self.read.iter().map(|(name, _)| *name).chain(self.plain.split_ascii_whitespace());
        if names.clone().any(|name| name == key) {
            return None;
        }
        if key.starts_with('\u{a0}') {
            return Some("; it is indented with no-break spaces".to_owned());
        }
        if is_stray_label {
            return Some(" here; to select on it, indent it under `nodeSelector`".to_owned());
        }
        let home =
            HOMES.iter().find(|(names, _)| names.split_ascii_whitespace().any(|name| name == key));
        (home.map(|(_, home)| format!(" here; it belongs {home}")))
            .or_else(|| Some(format!("; did you mean `{}`?", closest(key, names)?)))
            .or_else(|| self.closed.then(|| NO_SUCH_FIELD.to_owned()))
    }
}
