//! The Kubernetes objects inside a plan.

use serde_json::Value;

use super::Plan;
use super::resource::{Action, Resource, text};
use super::sensitive::is_mask;
use crate::collect::{Collection, read_bytes};
use crate::format;
use crate::model::Sym;
use crate::policy::{Attributes, TypeClass};

/// Nothing that is kept of an object lies under these keys, so they may be unknown.
const UNREAD: [&str; 8] =
    ["env", "envFrom", "args", "command", "data", "stringData", "binaryData", "image"];
/// What a container runs. It does not decide where, so a pod can be judged with masks under these keys.
const PROGRAM: [&str; 5] = ["env", "envFrom", "args", "command", "image"];

/// Each side holds one manifest or none, with the address in place of a file's name.
#[derive(Clone)]
pub struct PlannedObject {
    pub address: Sym,
    pub before: Collection,
    pub after: Collection,
}

/// The attribute in which a resource holds a Kubernetes object. Any type that is on no list may, as a string.
pub fn attribute_with_manifest<'r>(resource: &'r Resource) -> Option<&'r str> {
    match resource.kind {
        "kubernetes_manifest" => return Some("manifest"),
        "kubectl_manifest" => return Some("yaml_body_parsed"),
        kind if TypeClass::of(kind) != TypeClass::Unknown || Attributes::of(kind).why.is_some() => {
            return None;
        }
        _ => {}
    }
    let is_manifest = |value: &Value| {
        let parsed = value
            .as_str()
            .filter(|text| text.contains("apiVersion"))
            .and_then(|text| format::value(text).ok());
        parsed.is_some_and(|it| it["apiVersion"].is_string() && it["kind"].is_string())
    };
    let attributes = resource.clear.expose().iter().filter_map(Value::as_object).flatten();
    attributes.filter(|(_, value)| is_manifest(value)).map(|(name, _)| name.as_str()).next()
}

pub fn add(resource: &Resource, attribute: &str, plan: &mut Plan) {
    if resource.action == Action::Delete && resource.before["apply_only"] == true {
        return;
    }
    let read = |values: &Value| read(values, attribute, resource.address);
    let [clear_before, clear_after] = resource.clear.expose();
    let (before, after) = match (read(clear_before), read(clear_after)) {
        (Some(before), Some(after)) => (before, after),
        _ if resource.is_unknown(attribute) => {
            return plan.skip(resource.address, "its manifest is not known until apply");
        }
        _ => return plan.skip(resource.address, "its manifest cannot be read"),
    };
    let is_whole_unknown = resource.unknown.iter().any(|path| path == attribute);
    let matters =
        [&before, &after].iter().any(|side| !side.objects.is_empty() || !side.caveats.is_empty());
    let is_read = |path: &String| {
        let mut keys = path.split('.');
        keys.next() == Some(attribute)
            && !keys.any(|key| UNREAD.contains(&key) || key == "annotations")
    };
    // What was read above is in clear text, and only decides whether the masks hide anything that is read.
    let masked = |masked: &Value, clear: &Value, whole: &Collection| {
        let shown = read(&filled(masked, clear, false))?;
        let needed = read(&filled(masked, clear, true))?;
        (are_alike(&shown, &needed) && shown.scheduler == whole.scheduler).then_some(shown)
    };
    let has_scheduler = !before.scheduler.is_empty() || !after.scheduler.is_empty();
    let sides = masked(&resource.before, clear_before, &before).zip(masked(
        &resource.after,
        clear_after,
        &after,
    ));
    let why = match sides {
        None => "part of its manifest is sensitive, and may not be shown",
        Some(_) if resource.unknown.iter().any(is_read) => {
            "part of its manifest is not known until apply"
        }
        Some((before, after)) => {
            let address = resource.address.into();
            return plan.objects.push(PlannedObject { address, before, after });
        }
    };
    if matters || has_scheduler || is_whole_unknown {
        plan.skip(resource.address, why);
    }
}

/// Masked values that can be parsed: a mask stays only in place of a string.
/// With `reveal`, the clear value takes the place of each mask outside `PROGRAM`.
fn filled(masked: &Value, clear: &Value, reveal: bool) -> Value {
    match masked {
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, item)| filled(item, &clear[at], reveal)).collect()
        }
        Value::Object(entries) => {
            let entries = entries.iter().map(|(key, value)| {
                let reveal = reveal && !PROGRAM.contains(&key.as_str());
                (key.clone(), filled(value, &clear[key], reveal))
            });
            entries.collect()
        }
        _ if is_mask(masked) && reveal => clear.clone(),
        _ if is_mask(masked) && !clear.is_string() => Value::Null,
        _ => masked.clone(),
    }
}

/// Whether two readings of a manifest come to the same for scheduling.
fn are_alike(one: &Collection, other: &Collection) -> bool {
    let [objects, other_objects] =
        [one, other].map(|side| side.objects.iter().map(|it| (it.kind, it.id, &it.body)));
    let [custom, other_custom] =
        [one, other].map(|side| side.custom.iter().map(|it| &it.piece.text));
    objects.eq(other_objects) && custom.eq(other_custom) && one.caveats.len() == other.caveats.len()
}

/// Errors and warnings are dropped, since they could quote the manifest.
fn read(values: &Value, attribute: &str, address: &str) -> Option<Collection> {
    if values.is_null() {
        return Some(Collection::default());
    }
    let mut manifest = match &values[attribute] {
        Value::String(yaml) => format::value(yaml).ok()?,
        manifest => manifest.clone(),
    };
    let metadata = manifest.get_mut("metadata")?.as_object_mut()?;
    if let Some(namespace) = text(values, "override_namespace") {
        metadata.insert("namespace".to_owned(), namespace.into());
    }
    let mut read = read_bytes(address, manifest.to_string().as_bytes(), "default".into()).ok()?;
    read.warnings.clear();
    Some(read)
}
