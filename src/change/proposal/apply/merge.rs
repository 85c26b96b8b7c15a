//! What an object is once a manifest is applied to it: the manifest's fields, and those that it never owned.
//!
//! The cluster has `nodeSelector: {pool: old, team: a}`, of which the manifest owned `team`. It now says
//! `nodeSelector: {disk: ssd}`. The result is `{disk: ssd, pool: old}`.

use serde_json::{Map, Value};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const FLUX: &str = "kustomize-controller";
/// The field managers of the tools that apply manifests.
const APPLIERS: [&str; 9] = [
    "kubectl",
    "kubectl-client-side-apply",
    "kubectl-create",
    "helm",
    "helm-controller",
    FLUX,
    "argocd-controller",
    "argocd-application-controller",
    "Terraform",
];
/// The lists of built-in kinds that merge item by item, with the key that tells items apart. Any other is replaced.
const MERGE_KEYS: [(&str, &str); 10] = [
    ("containers", "name"),
    ("initContainers", "name"),
    ("volumes", "name"),
    ("env", "name"),
    ("imagePullSecrets", "name"),
    ("resourceClaims", "name"),
    ("schedulingGates", "name"),
    ("ports", "containerPort"),
    ("volumeMounts", "mountPath"),
    ("topologySpreadConstraints", "topologyKey"),
];

/// An object as the cluster has it.
pub struct Live {
    /// Without its status, and what else only the server writes.
    pub object: Value,
    /// The fields that a manifest owns, in the object's own shape, if the object shows them.
    pub owned: Option<Value>,
    is_server_side: bool,
    is_built_in: bool,
}

impl Live {
    pub fn new(mut object: Value, is_built_in: bool) -> Self {
        let metadata = &object["metadata"];
        let entries = entries_of_appliers(&metadata["managedFields"]);
        let is_server_side = entries.iter().any(|entry| entry["operation"] == "Apply");
        let last_applied = metadata["annotations"][LAST_APPLIED].as_str();
        let last_applied = last_applied.and_then(|text| serde_json::from_str::<Value>(text).ok());
        let mut managed = None;
        for entry in entries {
            add_fields(&entry["fieldsV1"], managed.get_or_insert(Value::Null));
        }
        // An annotation may be left over from before the object was applied on the server.
        let owned = if is_server_side { managed } else { last_applied.or(managed) };
        strip_server_fields(&mut object);
        Self { object, owned, is_server_side, is_built_in }
    }

    /// Applies a manifest, which from then on owns what it states.
    pub fn apply(&mut self, manifest: &Value) {
        let owned = self.owned.replace(manifest.clone()).unwrap_or_default();
        self.object = self.merged("", &self.object, manifest, &owned);
    }

    /// `field` is the name under which the three values stand, or their lists do.
    fn merged(&self, field: &str, live: &Value, new: &Value, owned: &Value) -> Value {
        match (live, new) {
            (Value::Object(fields), Value::Object(stated)) if !self.is_atomic(field, live, new) => {
                let mut merged = Map::new();
                for (key, value) in stated.iter().filter(|(_, value)| !value.is_null()) {
                    merged.insert(key.clone(), self.merged(key, &live[key], value, &owned[key]));
                }
                for (key, value) in fields.iter().filter(|(key, _)| !stated.contains_key(*key)) {
                    let kept = self.unowned(key, value, &owned[key]);
                    merged.extend(kept.map(|kept| (key.clone(), kept)));
                }
                merged.into()
            }
            (Value::Array(items), Value::Array(stated)) => {
                let Some(key) = self.merge_key(field, items) else { return new.clone() };
                let mut merged = Vec::new();
                for item in stated {
                    let [live, owned] = [live, owned].map(|list| namesake(item, list, key));
                    merged.push(self.merged(field, live, item, owned));
                }
                let is_foreign =
                    |item: &&Value| [new, owned].iter().all(|it| namesake(item, it, key).is_null());
                merged.extend(items.iter().filter(is_foreign).cloned());
                merged.into()
            }
            _ => new.clone(),
        }
    }

    /// What is left of a field that the manifest does not state.
    fn unowned(&self, field: &str, live: &Value, owned: &Value) -> Option<Value> {
        let left = match (live, owned) {
            (_, Value::Null) => return Some(live.clone()),
            (Value::Object(_), Value::Object(_)) => {
                self.merged(field, live, &Map::new().into(), owned)
            }
            (Value::Array(_), Value::Array(_)) => {
                self.merged(field, live, &Value::Array(Vec::new()), owned)
            }
            _ => return None,
        };
        let is_empty = left.as_object().is_some_and(Map::is_empty)
            || left.as_array().is_some_and(Vec::is_empty);
        (!is_empty).then_some(left)
    }

    /// Whether a map that the manifest states replaces the cluster's whole.
    fn is_atomic(&self, field: &str, live: &Value, new: &Value) -> bool {
        match field {
            "selector" | "volumes" => true,
            "nodeSelector" => self.is_server_side && self.is_built_in,
            "strategy" | "updateStrategy" => !new["type"].is_null() && new["type"] != live["type"],
            _ => false,
        }
    }

    fn merge_key(&self, field: &str, items: &[Value]) -> Option<&'static str> {
        let (_, key) = MERGE_KEYS.iter().find(|(name, _)| *name == field)?;
        (self.is_built_in && items.iter().all(|item| !item[key].is_null())).then_some(*key)
    }
}

/// The item of a list that has the same key, or null.
fn namesake<'v>(item: &Value, list: &'v Value, key: &str) -> &'v Value {
    let mut items = list.as_array().into_iter().flatten();
    items.find(|other| other[key] == item[key]).unwrap_or(&Value::Null)
}

fn entries_of_appliers(managed_fields: &Value) -> Vec<&Value> {
    let entries = managed_fields.as_array().map_or(&[][..], Vec::as_slice);
    // Flux takes over what kubectl has written, and so undoes it.
    let has_flux = entries.iter().any(|entry| entry["manager"] == FLUX);
    let is_applier = |entry: &&Value| {
        let manager = entry["manager"].as_str().unwrap_or_default();
        entry["subresource"].is_null()
            && (APPLIERS.contains(&manager) || (has_flux && manager.starts_with("kubectl")))
    };
    entries.iter().filter(is_applier).collect()
}

/// Adds a set of fields, in which `f:NAME` is a key and `k:{...}` a list's item, to a tree in the object's shape.
fn add_fields(fields: &Value, owned: &mut Value) {
    for (step, inner) in fields.as_object().into_iter().flatten() {
        if let Some(key) = step.strip_prefix("f:") {
            if !owned.is_object() {
                *owned = Map::new().into();
            }
            add_fields(inner, &mut owned[key]);
        } else if let Some(keys) = step.strip_prefix("k:")
            && let Ok(keys @ Value::Object(_)) = serde_json::from_str(keys)
        {
            let mut item = Value::Null;
            add_fields(inner, &mut item);
            let mut item = item.as_object().cloned().unwrap_or_default();
            item.extend(keys.as_object().cloned().unwrap_or_default());
            match owned {
                Value::Array(items) => items.push(item.into()),
                _ => *owned = Value::Array(vec![item.into()]),
            }
        }
    }
    if owned.is_null() {
        *owned = true.into();
    }
}

fn strip_server_fields(object: &mut Value) {
    if let Some(fields) = object.as_object_mut() {
        fields.remove("status");
    }
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|key, _| {
            matches!(
                key.as_str(),
                "name" | "namespace" | "labels" | "annotations" | "ownerReferences"
            )
        });
    }
    if let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") {
        annotations.remove(LAST_APPLIED);
    }
}
