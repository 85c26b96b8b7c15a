//! Custom resources that make pods, as workloads. Where each kind keeps what is data: see `policy::CustomKind`.
//!
//! A resource never adds to the pods that it owns. It takes the place of their workload, or edits that.

mod pods;
mod render;
mod running;
mod spark;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::layer::put;
use crate::collect::CustomResource;
use crate::model::{Caveat, Cluster, NotJudged, ObjectId, Origin, Stakes, Workload, WorkloadId};
use crate::policy::{CustomKind, Policy};
pub use pods::claim_pods;
use render::Group;

/// A manifest of a known kind from which no pod follows.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(String);

/// One resource, as it runs and as it is written.
#[derive(Clone, Default)]
struct Versions {
    dumped: Option<Value>,
    written: Option<(Value, Origin)>,
}

/// Turns the resources into workloads of a cluster whose pods all have one. A later resource replaces an earlier.
pub fn add_workloads(
    cluster: &mut Cluster,
    resources: &[CustomResource],
    policy: &Policy,
) -> Result<(), Unreadable> {
    let kinds = if resources.is_empty() { Vec::new() } else { policy.custom_kinds() };
    cluster.caveats.retain(|caveat| {
        let resource = caveat.not_judged.as_ref().and_then(|item| item.resource);
        !resource.is_some_and(|(group, kind)| kinds.iter().any(|it| it.reads(group, kind)))
    });
    for kind in kinds {
        for (id, versions) in versions_of(kind, resources)? {
            let Err(cause) = add(kind, id, &versions, cluster) else { continue };
            let what = format!("{} {id}", kind.kind);
            match &versions.written {
                Some((_, origin)) => return Err(unreadable(origin, &what, &cause)),
                None => {
                    let skipped =
                        NotJudged { stakes: Stakes::Applied, ..NotJudged::new(what, cause) };
                    cluster.caveats.push(skipped.into());
                }
            }
        }
    }
    follow_references(cluster);
    Ok(())
}

/// The workloads that these resources make or edit, to be judged beside the cluster's own.
pub fn given(
    mut resources: Vec<CustomResource>,
    cluster: &Cluster,
    caveats: &mut Vec<Caveat>,
    policy: &Policy,
) -> Result<Vec<Arc<Workload>>, Unreadable> {
    if resources.is_empty() {
        return Ok(Vec::new());
    }
    resources.iter_mut().for_each(|resource| resource.dumped = false);
    let mut edited = Cluster { caveats: std::mem::take(caveats), ..cluster.clone() };
    add_workloads(&mut edited, &resources, policy)?;
    *caveats = edited.caveats;
    let is_given = |it: &&Arc<Workload>| {
        resources.iter().any(|given| it.origin.as_ref() == Some(&given.origin))
    };
    let made = edited.workloads.values().filter(is_given);
    Ok(made
        .map(|workload| Arc::new(Workload { given: true, ..Workload::clone(workload) }))
        .collect())
}

fn unreadable(origin: &Origin, what: &str, cause: &str) -> Unreadable {
    let (file, line) = (origin.file, origin.line.unwrap_or(1));
    Unreadable(format!("{file}:{line}: {}: {cause}", what.escape_debug()))
}

fn versions_of(
    kind: &CustomKind,
    resources: &[CustomResource],
) -> Result<BTreeMap<ObjectId, Versions>, Unreadable> {
    let (mut own, mut parents) = (BTreeMap::<_, Versions>::new(), BTreeMap::<_, Versions>::new());
    for resource in resources.iter().filter(|it| kind.reads(it.group, it.kind)) {
        let what = format!("{} {}", resource.kind, resource.id);
        let mut value: Value = (resource.piece.parse())
            .map_err(|error| unreadable(&resource.origin, &what, &error.problem()))?;
        let versions = match kind.embedded_in.get(&resource.kind) {
            None if resource.kind == kind.kind => own.entry(resource.id),
            None => parents.entry(resource.id),
            // In a cluster, the resource that it made is there too.
            Some(_) if resource.dumped => continue,
            Some(place) => {
                let Some(spec) = value.pointer(place).cloned() else { continue };
                value["spec"] = spec;
                own.entry(made_by(resource, kind, resources))
            }
        };
        let versions = versions.or_default();
        if resource.dumped {
            *versions = Versions { dumped: Some(value), written: None };
        } else {
            versions.written = Some((value, resource.origin.clone()));
        }
    }
    for (id, versions) in &mut own {
        inherit(kind, *id, versions, &parents);
    }
    Ok(own)
}

/// The resource that an embedding one has made, whose name is generated. Its own name, if there is none yet.
fn made_by(owner: &CustomResource, kind: &CustomKind, resources: &[CustomResource]) -> ObjectId {
    let is_made = |it: &&CustomResource| {
        (it.kind, it.id.namespace) == (kind.kind, owner.id.namespace)
            && it.controller.is_some_and(|by| (by.kind, by.name) == (owner.kind, owner.id.name))
    };
    resources.iter().find(is_made).map_or(owner.id, |it| it.id)
}

/// Gives each version of a resource the keys that it leaves to its parent. An edit to the parent is one to it.
fn inherit(
    kind: &CustomKind,
    id: ObjectId,
    own: &mut Versions,
    parents: &BTreeMap<ObjectId, Versions>,
) {
    let Some(rule) = &kind.defaults_from else { return };
    let any = own.written.as_ref().map(|(value, _)| value).or(own.dumped.as_ref());
    let name = any.and_then(|value| value["metadata"]["labels"][&rule.label].as_str());
    let Some(parent) = name.and_then(|name| parents.get(&ObjectId { name: name.into(), ..id }))
    else {
        return;
    };
    if let (None, Some(dumped), Some((_, origin))) = (&own.written, &own.dumped, &parent.written) {
        own.written = Some((dumped.clone(), origin.clone()));
    }
    let fill = |value: &mut Value, parent: Option<&Value>| {
        let defaults = parent.and_then(|parent| parent.pointer(&rule.at)?.as_object());
        let Some(spec) = value.get_mut("spec").and_then(Value::as_object_mut) else { return };
        for (key, default) in defaults.into_iter().flatten() {
            spec.entry(key).or_insert_with(|| default.clone());
        }
    };
    if let Some(value) = &mut own.dumped {
        fill(value, parent.dumped.as_ref());
    }
    if let Some((value, _)) = &mut own.written {
        fill(value, parent.written.as_ref().map(|(value, _)| value).or(parent.dumped.as_ref()));
    }
}

fn add(
    kind: &CustomKind,
    id: ObjectId,
    versions: &Versions,
    cluster: &mut Cluster,
) -> Result<(), String> {
    let Some((written, origin)) = &versions.written else {
        let groups = versions.dumped.iter().map(|value| render::groups(kind, id, value));
        for group in groups.collect::<Result<Vec<_>, _>>()?.into_iter().flatten() {
            add_as_it_runs(kind, group, cluster);
        }
        return Ok(());
    };
    let former = versions.dumped.as_ref().and_then(|value| render::groups(kind, id, value).ok());
    for group in render::groups(kind, id, written)? {
        let former = former.iter().flatten().find(|it| it.workload.id == group.workload.id);
        add_as_written(kind, &group, former, origin, cluster);
    }
    for place in kind.unmodelled.iter().filter(|place| written.pointer(place).is_some()) {
        let field = place.rsplit('/').next().unwrap_or_default().replace("~1", "/");
        let message = format!("{} {id} has {field}, whose effect is not simulated", kind.kind);
        cluster.caveats.push(Caveat::new("unmodelled-field", message));
    }
    Ok(())
}

/// What an operator has made of a partial template is already there, and is the truth.
fn add_as_it_runs(kind: &CustomKind, group: Group, cluster: &mut Cluster) {
    let running = cluster.workloads.get(&group.workload.id);
    let is_rendered = kind.runs_as.is_some() || (kind.partial && running.is_some());
    if is_rendered || (kind.finishes && running.is_none()) {
        return;
    }
    replace(&group, None, cluster);
}

fn add_as_written(
    kind: &CustomKind,
    group: &Group,
    former: Option<&Group>,
    origin: &Origin,
    cluster: &mut Cluster,
) {
    let running = running::workloads_of(kind, group, cluster);
    if running.is_empty() {
        return replace(group, Some(origin), cluster);
    }
    for workload in &running {
        let edited = running::edited(workload, former, group, running.len() as u32);
        let edited = Workload { origin: Some(origin.clone()), ..edited };
        put(&mut cluster.workloads, workload.id, Arc::new(edited));
    }
}

fn replace(group: &Group, origin: Option<&Origin>, cluster: &mut Cluster) {
    let id = group.workload.id;
    let running = cluster.workloads.get(&id);
    let mut workload = Workload {
        replicas: Some(group.replicas_given(running.and_then(|it| it.replicas))),
        origin: origin.cloned(),
        ..group.workload.clone()
    };
    // Until the workload that it names is found, its pods show its template best.
    if let (Some(_), Some(running)) = (workload.template_from, running) {
        (workload.template, workload.inferred) = (running.template.clone(), running.inferred);
    }
    put(&mut cluster.workloads, id, Arc::new(workload));
}

/// Gives each workload that borrows another's template that template as it is now.
fn follow_references(cluster: &mut Cluster) {
    let borrowers =
        cluster.workloads.values().filter_map(|it| Some((it.clone(), it.template_from?)));
    let borrowers: Vec<(Arc<Workload>, WorkloadId)> = borrowers.collect();
    for (borrower, from) in borrowers {
        let Some(lender) = cluster.workloads.get(&from).filter(|it| !it.inferred) else {
            if borrower.template.spec.containers.is_empty() {
                Arc::make_mut(&mut cluster.workloads).remove(&borrower.id);
            }
            let stakes = if borrower.origin.is_some() { Stakes::Certain } else { Stakes::Applied };
            let why = format!("it takes its template from {from}, which was not read");
            cluster
                .caveats
                .push(NotJudged { stakes, ..NotJudged::new(borrower.id.to_string(), why) }.into());
            continue;
        };
        let workload = Workload {
            template: lender.template.clone(),
            claim_templates: lender.claim_templates.clone(),
            inferred: false,
            origin: lender.origin.clone().or(borrower.origin.clone()),
            ..Workload::clone(&borrower)
        };
        put(&mut cluster.workloads, borrower.id, Arc::new(workload));
    }
}
