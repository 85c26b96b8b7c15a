//! Values that are only filled in at deployment. Each is rendered as a marker, which matters only
//! if it lands in a field that scheduling reads.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use serde_json::Value;

use super::manifest::Fields;

const START: &str = "unknown-value-";
/// The fields that decide how many pods there are and where they go, with all that they hold.
const READ_FIELDS: &str = "nodeSelector affinity nodeAffinity tolerations topologySpreadConstraints \
    requests limits overhead replicas minReplicas maxReplicas parallelism instances minAvailable \
    maxUnavailable maxSurge priorityClassName runtimeClassName schedulerName nodeName hostNetwork \
    serviceAccountName storageClassName claimName hostPort containerPort hard taints requirements \
    allowedTopologies capacity";

/// It changes with `source`, so that an edit to an encrypted value is an edit to its users.
pub fn of(name: &str, source: &str) -> String {
    let name = name.to_lowercase().replace(|it: char| !it.is_ascii_alphanumeric(), "-");
    format!("{START}{name}-{:04x}", FxBuildHasher.hash_one(source) as u16)
}

/// A marker, or a variable that no Flux Kustomization filled in.
pub fn is_in(text: &str) -> bool {
    text.contains(START) || text.contains("${")
}

/// The field of an object that scheduling reads and that holds one.
pub fn in_read_field(object: &Value) -> Option<&str> {
    let identity =
        ["name", "namespace"].into_iter().find(|it| is_in(object["metadata"][it].text()));
    let has_pods =
        object["spec"]["template"].is_object() || object["spec"]["jobTemplate"].is_object();
    let is_read = |key: &str| READ_FIELDS.split(' ').any(|field| field == key);
    identity.filter(|_| has_pods).or_else(|| field_with_marker(&object["spec"], &is_read))
}

/// A chart turns a marker into 0 where it wants a number, and so hides it.
pub fn refuse_in_counts(values: &Value) -> Result<(), String> {
    let is_count = |key: &str| key == "replicaCount" || key.to_lowercase().ends_with("replicas");
    field_with_marker(values, &is_count).map_or(Ok(()), |field| Err(why(field)))
}

pub fn why(field: &str) -> String {
    format!("its {field} holds a variable or a secret that is only filled in at deployment")
}

fn field_with_marker<'a>(value: &'a Value, is_read: &dyn Fn(&str) -> bool) -> Option<&'a str> {
    let in_field = |(key, inner): (&'a String, &'a Value)| {
        if is_read(key) && is_in(&inner.to_string()) {
            return Some(key.as_str());
        }
        field_with_marker(inner, is_read)
    };
    let in_items = || value.items().iter().find_map(|item| field_with_marker(item, is_read));
    value.entries().find_map(in_field).or_else(in_items)
}
