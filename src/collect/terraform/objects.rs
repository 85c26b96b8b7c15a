//! The Kubernetes objects inside a plan.

use serde_json::Value;

use super::Plan;
use super::resource::{Action, Resource, text};
use crate::collect::{Collection, read_bytes};
use crate::format;
use crate::model::Sym;

/// Nothing that is kept of an object lies under these keys, so they may be unknown or sensitive.
const UNREAD: [&str; 8] =
    ["env", "envFrom", "args", "command", "data", "stringData", "binaryData", "image"];

/// Each side holds one manifest or none, with the address in place of a file's name.
#[derive(Clone)]
pub struct PlannedObject {
    pub address: Sym,
    pub before: Collection,
    pub after: Collection,
}

pub fn add(resource: &Resource, plan: &mut Plan) {
    if resource.action == Action::Delete && resource.before["apply_only"] == true {
        return;
    }
    let attribute =
        if resource.kind == "kubectl_manifest" { "yaml_body_parsed" } else { "manifest" };
    let read = |values| read(values, attribute, resource.address);
    let (before, after) = match (read(&resource.before), read(&resource.after)) {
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
    let why = if resource.sensitive.iter().any(is_read) {
        "part of its manifest is sensitive, and may not be shown"
    } else if resource.unknown.iter().any(is_read) {
        "part of its manifest is not known until apply"
    } else {
        return plan.objects.push(PlannedObject {
            address: resource.address.into(),
            before,
            after,
        });
    };
    if matters || is_whole_unknown {
        plan.skip(resource.address, why);
    }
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
