//! What an operator makes of a resource beside pods: KEDA's HorizontalPodAutoscaler, a driver's claim template.

use std::sync::Arc;

use serde_json::Value;

use super::places::{Covered, Places, text_of};
use super::{Unreadable, render, unreadable, versions};
use crate::collect::{Collection, CustomResource};
use crate::kinds::Object;
use crate::model::{Cluster, Kind, ObjectId, Origin, WorkloadId};
use crate::policy::{CustomKind, Policy};

/// Adds to a source's manifests the objects that operators will make of them, each with its maker's origin. From
/// here on they are judged, blamed and deleted like any other. A cluster has such objects already.
pub fn add_made_objects(source: &mut Collection, policy: &Policy) -> Result<(), Unreadable> {
    for planned in source.plans.iter_mut().flat_map(|plan| &mut plan.objects) {
        add_made_objects(&mut planned.before, policy)?;
        add_made_objects(&mut planned.after, policy)?;
    }
    for resource in source.custom.iter().filter(|resource| !resource.dumped) {
        let kinds = policy.custom_kinds();
        let kind = kinds.iter().find(|it| (it.group, it.kind) == (resource.group, resource.kind));
        for pattern in kind.iter().flat_map(|kind| &kind.makes) {
            let object = made(pattern, resource, &versions::parse(resource)?).map_err(|cause| {
                unreadable(&resource.origin, &format!("{} {}", resource.kind, resource.id), &cause)
            })?;
            source.objects.upsert(object);
        }
    }
    Ok(())
}

fn made(pattern: &Value, resource: &CustomResource, written: &Value) -> Result<Object, String> {
    let covered = Covered::default();
    let manifest = Places::new(written, resource.id.name, &covered).filled(pattern);
    let manifest = manifest.unwrap_or_default();
    let (api_version, name) = (text_of(&manifest["apiVersion"]), text_of(&manifest["kind"]));
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let kind = Kind::of(group, &name).ok_or_else(|| format!("makes: {name} is not read"))?;
    let object = render::read(kind, &manifest, resource.id.namespace)
        .map_err(|problem| format!("the {name} that is made of it: {problem}"))?;
    Ok(Object { origin: resource.origin.clone(), piece: None, ..object })
}

/// The workload that a resource keeps above zero, and at how many replicas.
pub fn woken(
    kind: &CustomKind,
    id: ObjectId,
    resource: &Value,
) -> Result<Option<(WorkloadId, u32)>, String> {
    let Some(rule) = &kind.wakes else { return Ok(None) };
    let covered = Covered::default();
    let places = Places::new(resource, id.name, &covered);
    let text = |place: &String| {
        places.first(place).map(|it| text_of(&it)).ok_or_else(|| format!("{place}: it is missing"))
    };
    let (kind, name) = (text(&rule.kind)?.into(), text(&rule.name)?.into());
    let target = WorkloadId { namespace: id.namespace, kind, name };
    Ok(places.number(&rule.replicas)?.map(|replicas| (target, replicas)))
}

pub fn wake(target: WorkloadId, replicas: u32, origin: &Origin, cluster: &mut Cluster) {
    let is_asleep = cluster.workloads.get(&target).is_some_and(|it| it.replicas == Some(0));
    if is_asleep
        && replicas > 0
        && let Some(workload) = Arc::make_mut(&mut cluster.workloads).get_mut(&target)
    {
        let workload = Arc::make_mut(workload);
        workload.replicas = Some(replicas);
        workload.origin.get_or_insert_with(|| origin.clone());
    }
}
