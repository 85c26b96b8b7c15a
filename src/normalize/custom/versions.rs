//! Each resource of a kind as it runs and as it is written, completed from the resource that embeds it or that
//! gives it defaults.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Unreadable, unreadable};
use crate::collect::CustomResource;
use crate::model::{ObjectId, Origin};
use crate::policy::{CustomKind, Parent};

/// One resource. A row also finds in it `/owner`, the rest of the resource that embeds it, and `/exists`, if the
/// cluster has it already.
#[derive(Clone, Default)]
pub struct Versions {
    pub dumped: Option<Value>,
    pub written: Option<(Value, Origin)>,
    /// The resource that it names as the source of its defaults.
    pub parent: Option<ObjectId>,
    /// That one was not read, so a field that this one leaves out may have any value.
    pub lacks_parent: bool,
}

pub fn of(
    kind: &CustomKind,
    resources: &[CustomResource],
) -> Result<BTreeMap<ObjectId, Versions>, Unreadable> {
    let (mut own, mut parents) = (BTreeMap::<_, Versions>::new(), BTreeMap::<_, Versions>::new());
    for resource in resources.iter().filter(|it| kind.reads(it.group, it.kind)) {
        let mut value = parse(resource)?;
        let versions = match kind.embedded_in.get(&resource.kind) {
            None if resource.kind == kind.kind => own.entry(resource.id),
            None => parents.entry(resource.id),
            // In a cluster, the resource that it made is there too.
            Some(_) if resource.dumped => continue,
            Some(place) => {
                let Some(spec) = value.pointer_mut(place).map(Value::take) else { continue };
                value = json!({"metadata": value["metadata"], "spec": spec, "owner": value});
                own.entry(made_by(resource, kind, resources))
            }
        };
        let versions = versions.or_default();
        if resource.dumped {
            *versions = Versions { dumped: Some(value), ..Versions::default() };
        } else {
            value["exists"] = json!(versions.dumped.is_some());
            versions.written = Some((value, resource.origin.clone()));
        }
    }
    if let Some(rule) = &kind.defaults_from {
        for (id, versions) in &mut own {
            versions.inherit(rule, *id, &parents);
        }
    }
    Ok(own)
}

pub fn parse(resource: &CustomResource) -> Result<Value, Unreadable> {
    let what = format!("{} {}", resource.kind, resource.id);
    resource.piece.parse().map_err(|error| unreadable(&resource.origin, &what, &error.problem()))
}

/// The resource that an embedding one has made, whose name is generated. Its own name, if there is none yet.
fn made_by(owner: &CustomResource, kind: &CustomKind, resources: &[CustomResource]) -> ObjectId {
    let is_made = |made: &&CustomResource| {
        (made.kind, made.id.namespace) == (kind.kind, owner.id.namespace)
            && made.controller.is_some_and(|by| (by.kind, by.name) == (owner.kind, owner.id.name))
    };
    resources.iter().find(is_made).map_or(owner.id, |it| it.id)
}

impl Versions {
    fn newest(&self) -> Option<&Value> {
        self.written.as_ref().map(|(value, _)| value).or(self.dumped.as_ref())
    }

    /// Gives each version the keys that it leaves to its parent. An edit to the parent is one to it.
    fn inherit(&mut self, rule: &Parent, id: ObjectId, parents: &BTreeMap<ObjectId, Self>) {
        let name = self.newest().and_then(|it| it["metadata"]["labels"][&rule.label].as_str());
        self.parent = name.map(|name| ObjectId { name: name.into(), ..id });
        let Some(parent) = self.parent.and_then(|id| parents.get(&id)) else {
            self.lacks_parent = self.parent.is_some();
            return;
        };
        if let (None, Some(dumped), Some((_, origin))) =
            (&self.written, &self.dumped, &parent.written)
        {
            self.written = Some((dumped.clone(), origin.clone()));
        }
        if let Some(value) = &mut self.dumped {
            take_defaults(value, parent.dumped.as_ref(), rule);
        }
        if let Some((value, _)) = &mut self.written {
            take_defaults(value, parent.newest(), rule);
        }
    }
}

fn take_defaults(resource: &mut Value, parent: Option<&Value>, rule: &Parent) {
    let defaults = parent.and_then(|parent| parent.pointer(&rule.at));
    let (Some(spec), Some(defaults)) = (resource.get_mut("spec"), defaults) else { return };
    for key in &rule.merges {
        if let Some(own) = spec.get_mut(key) {
            add_missing_keys(own, &defaults[key]);
        }
    }
    add_missing_keys(spec, defaults);
}

fn add_missing_keys(own: &mut Value, defaults: &Value) {
    let (Some(own), Some(defaults)) = (own.as_object_mut(), defaults.as_object()) else { return };
    for (key, default) in defaults {
        if own.get(key).is_none_or(Value::is_null) {
            own.insert(key.clone(), default.clone());
        }
    }
}
