//! The two kinds of patch that a mutating policy makes.

use json_patch::PatchOperation;
use serde_json::{Map, Value};

use super::Stop;
use crate::cel::TYPE_KEY;
use crate::model::{NOT_KEPT, Version};

/// The lists that server-side apply merges, each with the fields that identify an item. Any other is atomic.
const MERGED_LISTS: [(&str, &[&str]); 14] = [
    ("containers", &["name"]),
    ("initContainers", &["name"]),
    ("volumes", &["name"]),
    ("env", &["name"]),
    ("imagePullSecrets", &["name"]),
    ("schedulingGates", &["name"]),
    ("resourceClaims", &["name"]),
    ("claims", &["name"]),
    ("ports", &["containerPort"]),
    ("volumeMounts", &["mountPath"]),
    ("volumeDevices", &["devicePath"]),
    ("hostAliases", &["ip"]),
    ("topologySpreadConstraints", &["topologyKey", "whenUnsatisfiable"]),
    ("finalizers", &[]),
];

/// The maps and structs that server-side apply only replaces whole.
const ATOMIC_OBJECTS: [&str; 7] = [
    "nodeSelector",
    "labelSelector",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "fieldRef",
    "resourceFieldRef",
    "configMapKeyRef",
    "secretKeyRef",
];

/// A `test` that fails leaves the pod as it was, and is no error.
pub(super) fn json_patch(
    object: &mut Value,
    mut patch: Value,
    version: Version,
) -> Result<(), Stop> {
    let is_typed = |item: &Value| item.get(TYPE_KEY).is_some();
    let mut values =
        patch.as_array().into_iter().flatten().filter_map(|step| step["value"].as_array());
    if version.behaviour().patch_with_typed_list_aborts
        && values.any(|list| list.iter().any(is_typed))
    {
        let why = "this version cannot take a list of Object values as a patch's value; write them as maps";
        return Err(Stop::Aborted(why.to_owned()));
    }
    forget_types(&mut patch);
    let Value::Array(steps) = patch else {
        return Err(Stop::Failed("its patch is not a list".to_owned()));
    };
    let original = object.clone();
    for mut step in steps {
        let path = step["path"].as_str().unwrap_or_default().to_owned();
        let parent = path.rsplit_once('/').map_or("", |(parent, _)| parent);
        if is_unknown(object, if step["op"] == "add" { parent } else { &path }) {
            // All that the scheduler reads is known, so an edit there moves no pod.
            if step["op"] == "test" {
                return Err(Stop::Unknown(format!("it tests {path}, which was not kept")));
            }
            continue;
        }
        // The server's library is laxer than the standard here.
        if step["op"] == "replace" && object.pointer(parent).is_some_and(Value::is_object) {
            step["op"] = "add".into();
        }
        let is_test = step["op"] == "test";
        let operation: PatchOperation = serde_json::from_value(step)
            .map_err(|_| Stop::Failed(format!("its patch of {path} is malformed")))?;
        match json_patch::patch(object, &[operation]) {
            Ok(()) => {}
            Err(_) if is_test => {
                *object = original;
                return Ok(());
            }
            Err(_) => {
                return Err(Stop::Failed(format!("its patch needs {path}, which the pod lacks")));
            }
        }
    }
    Ok(())
}

/// Whether the path leads into a part of the pod that was not kept.
fn is_unknown(object: &Value, path: &str) -> bool {
    match (object.pointer(path), path.rsplit_once('/')) {
        (Some(value), _) => value == NOT_KEPT,
        (None, Some((parent, _))) => {
            object.pointer(parent).is_some_and(|it| it.get(NOT_KEPT).is_some())
                || is_unknown(object, parent)
        }
        (None, None) => false,
    }
}

pub(super) fn apply_configuration(object: &mut Value, mut applied: Value) -> Result<(), Stop> {
    forget_types(&mut applied);
    if !applied.is_object() {
        return Err(Stop::Failed("its result is not an Object".to_owned()));
    }
    merge(object, applied, "")
}

/// `field` is the name under which both values stand.
fn merge(into: &mut Value, applied: Value, field: &str) -> Result<(), Stop> {
    let atomic =
        || Stop::Failed(format!("an ApplyConfiguration may not set {field}, which is atomic"));
    match applied {
        Value::Object(_) if ATOMIC_OBJECTS.contains(&field) => return Err(atomic()),
        Value::Object(fields) => {
            if !into.is_object() {
                let was_unknown = *into == NOT_KEPT;
                *into =
                    Map::from_iter(was_unknown.then(|| (NOT_KEPT.to_owned(), true.into()))).into();
            }
            for (key, value) in fields {
                let is_unknown = into.get(&key).is_none() && into.get(NOT_KEPT).is_some();
                if is_unknown {
                    into[&key] = NOT_KEPT.into();
                }
                merge(&mut into[&key], value, &key)?;
            }
        }
        Value::Array(items) => {
            let (_, keys) = MERGED_LISTS.iter().find(|it| it.0 == field).ok_or_else(atomic)?;
            let was_unknown = *into == NOT_KEPT;
            let mut list = if let Value::Array(list) = into.take() { list } else { Vec::new() };
            for item in items {
                let is_same = |known: &Value| {
                    *known == item
                        || (!keys.is_empty() && keys.iter().all(|key| known[key] == item[key]))
                };
                let position = list.iter().position(is_same).unwrap_or(list.len());
                list.resize(list.len().max(position + 1), Value::Null);
                merge(&mut list[position], item, "")?;
            }
            *into = if was_unknown { NOT_KEPT.into() } else { list.into() };
        }
        scalar => *into = scalar,
    }
    Ok(())
}

fn forget_types(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(forget_types),
        Value::Object(fields) => {
            fields.remove(TYPE_KEY);
            fields.values_mut().for_each(forget_types);
        }
        _ => {}
    }
}
