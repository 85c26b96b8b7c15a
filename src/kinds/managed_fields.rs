//! Reads `metadata.managedFields`. It takes a pass of its own, so that pods, which are most of a cluster and
//! have no drift, do not pay for it.

use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;

use super::api::{Metadata, Time, api_structs};
use super::{Role, Trouble};
use crate::format::Piece;
use crate::model::{Kind, Managed, ManagedEntry, Sym};

api_structs! {
    struct Recorded {
        metadata: Record,
    }

    struct Record {
        managed_fields: Vec<Entry>,
    }

    struct Entry {
        manager: Sym,
        time: Option<Time>,
        subresource: Sym,
        fields_v1: Option<Box<RawValue>>,
    }
}

/// None for a manifest, and for an object that cannot drift.
pub(super) fn read(
    kind: Kind,
    piece: &Piece,
    metadata: &Metadata,
    trouble: Option<&Trouble>,
) -> Option<Arc<Managed>> {
    let can_drift = match kind {
        Kind::Pod => false,
        Kind::ReplicaSet | Kind::Job => metadata.controller().is_none(),
        _ => super::table(kind).is_none_or(|table| table.role() == Role::Configuration),
    };
    if !can_drift || metadata.uid.is_empty() {
        return None;
    }
    let tainted = match trouble {
        Some(Trouble::Tainted(ages)) => ages.clone(),
        _ => Vec::new(),
    };
    let created = metadata.creation_timestamp.map(|time| time.0);
    Some(Arc::new(Managed { created, entries: entries(piece), tainted }))
}

/// No verdict rests on them, so ones that cannot be read are only unknown.
fn entries(piece: &Piece) -> Vec<ManagedEntry> {
    if !piece.text.contains("managedFields") {
        return Vec::new();
    }
    let recorded: Recorded = piece.parse().unwrap_or_default();
    let entries = recorded.metadata.managed_fields.into_iter();
    entries.filter(|entry| entry.subresource != "status").filter_map(Entry::into_model).collect()
}

impl Entry {
    fn into_model(self) -> Option<ManagedEntry> {
        let tree: Value = serde_json::from_str(self.fields_v1?.get()).ok()?;
        let mut paths = Vec::new();
        add_paths(&tree, &mut Vec::new(), &mut paths);
        paths.sort();
        paths.dedup();
        let (time, fields) = (self.time.map(|time| time.0), paths.join("\n").into());
        Some(ManagedEntry { manager: self.manager, time, fields })
    }
}

/// In the tree, `f:NAME` is a field, `.` is the value that holds it, and any other key is an item of a list.
fn add_paths<'a>(tree: &'a Value, path: &mut Vec<&'a str>, paths: &mut Vec<String>) {
    for (key, inner) in tree.as_object().into_iter().flatten() {
        let Some(name) = key.strip_prefix("f:") else {
            add_paths(inner, path, paths);
            continue;
        };
        path.push(name);
        if inner.as_object().is_some_and(|fields| fields.is_empty()) {
            paths.push(path.join(" "));
        }
        add_paths(inner, path, paths);
        path.pop();
    }
}
