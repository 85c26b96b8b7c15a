//! What a manifest says about its pods and its kind's row does not cover. That is not judged, unless the cluster's
//! own copy of the resource says the same.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use serde_json::Value;

use super::places::{children, join, matching, text_of};
use super::render::Group;
use super::template::{POD_FIELDS, has_amounts};
use crate::format::closest;
use crate::model::{NotJudged, ObjectId, Origin, SourceRole, Stakes, Sym, Workload};
use crate::policy::CustomKind;

/// How the names of settings for pods end, in lower case. They catch what an operator gained after its row was
/// written, and what a policy's row leaves out. The signs for unknown kinds are too wide for this: a known kind is
/// full of selectors, sizes and counts that its row has found to place no pod.
const POD_SETTINGS: [&str; 17] = [
    "affinity",
    "containers",
    "hostnetwork",
    "nodeselector",
    "podtemplate",
    "priorityclassname",
    "runtimeclassname",
    "schedulername",
    "sidecars",
    "storageclass",
    "storageclassname",
    "suspend",
    "tolerations",
    "topologykey",
    "topologyspreadconstraints",
    "volumeclaimtemplate",
    "volumeclaimtemplates",
];

/// Labels of this domain are everyone's, and no operator's own.
const COMMON_LABELS: &str = "app.kubernetes.io";

/// One thing that is not covered.
pub struct Gap {
    why: String,
    /// What is written there, to tell whether a change touches it.
    content: String,
}

impl Gap {
    pub fn new(why: String) -> Self {
        Self { why, content: String::new() }
    }

    pub fn not_judged(self, kind: &CustomKind, id: ObjectId, origin: &Origin) -> NotJudged {
        let what = format!("{} {id}", kind.kind);
        NotJudged {
            stakes: Stakes::Written,
            role: SourceRole::Change,
            origin: Some(origin.clone()),
            object: Some((kind.kind, id)),
            digest: Some(FxBuildHasher.hash_one((&what, &self.why, &self.content))),
            ..NotJudged::new(what, self.why)
        }
    }
}

/// The edited fields that the row calls unmodelled, or that look like settings for pods and that it never read.
pub fn fields(
    kind: &CustomKind,
    written: &Value,
    dumped: Option<&Value>,
    covered: &BTreeSet<String>,
) -> Vec<Gap> {
    let mut found = Vec::new();
    for condition in &kind.unmodelled {
        let (place, wanted) = match condition.split_once('=') {
            Some((place, wanted)) => (place, Some(wanted)),
            None => (condition.as_str(), None),
        };
        let present = matching(written, place).into_iter().filter(|(_, it)| !is_empty(it));
        found.extend(present.filter(|(_, it)| wanted.is_none_or(|wanted| text_of(it) == wanted)));
    }
    let irrelevant = kind.irrelevant.iter().flat_map(|place| matching(written, place));
    let mut settled = covered.clone();
    settled.extend(irrelevant.chain(found.clone()).map(|(pointer, _)| pointer));
    for root in ["/spec", "/owner/spec"] {
        if let Some(spec) = written.pointer(root) {
            find_pod_settings(root, spec, &settled, &mut found);
        }
    }
    found.retain(|(pointer, value)| dumped.and_then(|it| it.pointer(pointer)) != Some(*value));
    let gap = |(pointer, value): (String, &Value)| Gap {
        why: format!(
            "its field {} bears on pods in a way that is not simulated",
            field_name(&pointer).escape_debug()
        ),
        content: value.to_string(),
    };
    found.into_iter().map(gap).collect()
}

fn find_pod_settings<'v>(
    pointer: &str,
    value: &'v Value,
    settled: &BTreeSet<String>,
    found: &mut Vec<(String, &'v Value)>,
) {
    for (key, child) in children(value) {
        let at = join(pointer, &key);
        if settled.contains(&at) || is_empty(child) {
            continue;
        }
        let below = format!("{at}/");
        let is_read_in_part = settled.iter().any(|it| it.starts_with(&below));
        if is_pod_setting(&key, child) && !is_read_in_part {
            found.push((at, child));
        } else {
            find_pod_settings(&at, child, settled, found);
        }
    }
}

fn is_pod_setting(key: &str, value: &Value) -> bool {
    let name = key.to_lowercase();
    POD_SETTINGS.iter().any(|ending| name.ends_with(ending))
        || name == "replicas"
        || (name == "resources" && has_amounts(value))
        || closest(key, POD_FIELDS).is_some()
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(Value::is_null),
        _ => false,
    }
}

/// `/spec/plugins/0` as `spec.plugins.0`.
fn field_name(pointer: &str) -> String {
    let steps = pointer.strip_prefix("/owner").unwrap_or(pointer).split('/').skip(1);
    steps.map(|step| step.replace("~1", "/").replace("~0", "~")).join(".")
}

/// The operator's labels that the group's own rules newly select on, and whose values are not known. Such a rule
/// would match no pod here, and so hold nothing apart.
pub fn labels(judged: &Workload, group: &Group, former: Option<&Group>) -> Vec<Gap> {
    let was_selected = |key| former.is_some_and(|it| selected_labels(it).contains(&key));
    let unknown =
        selected_labels(group).into_iter().filter(|key| !judged.template.labels.has(*key));
    let why = |key: Sym| {
        let key = key.escape_debug();
        format!("its pods are placed by the label {key}, whose values only its operator knows")
    };
    unknown.filter(|key| !was_selected(*key)).map(|key| Gap::new(why(key))).collect()
}

/// The labels of the operator's own domain that the group's affinities and spread constraints read.
pub fn selected_labels(group: &Group) -> BTreeSet<Sym> {
    let domain = |key: Sym| key.as_str().split_once('/').map(|(domain, _)| domain);
    let own: Vec<&str> = group.labels.keys().filter_map(domain).collect();
    let is_own =
        |key: &Sym| domain(*key).is_some_and(|it| it != COMMON_LABELS && own.contains(&it));
    group.workload.template.spec.selected_pod_labels().filter(is_own).collect()
}
