//! The workloads given with `-f`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::layer::{Layer, bare_pod, put};
use super::overlay::keep_replicas;
use super::side::imply_namespace;
use crate::kinds::{self, Body, Object};
use crate::model::{Cluster, Workload, WorkloadId};

/// The workloads among `objects`, in order. The classes, claims and Services that come with them are
/// added to both sides where the current one lacks them, so that they are there and are not drift.
pub fn references(
    objects: Vec<Object>,
    current: &mut Cluster,
    baseline: Option<&mut Cluster>,
) -> Vec<Arc<Workload>> {
    let (mut workloads, mut support) = (Vec::<Arc<Workload>>::new(), Vec::new());
    let mut positions = BTreeMap::new();
    for object in objects {
        let Some(mut workload) = as_workload(&object).map(Arc::new) else {
            support.push(object);
            continue;
        };
        if let Some(running) = current.workloads.get(&workload.id) {
            keep_replicas(running, &mut workload);
        }
        match *positions.entry(workload.id).or_insert(workloads.len()) {
            position if position < workloads.len() => workloads[position] = workload,
            _ => workloads.push(workload),
        }
    }
    let (support, before) = (Layer::of_objects(support).cluster, current.clone());
    for side in [Some(current), baseline].into_iter().flatten() {
        supply(side, &support, &before);
        workloads.iter().for_each(|workload| imply_namespace(side, workload.id.namespace));
    }
    workloads
}

/// Gives a side the objects of `support` that `current` lacks.
fn supply(side: &mut Cluster, support: &Cluster, current: &Cluster) {
    for (name, labels) in support.namespaces.iter() {
        if !current.namespaces.contains_key(name) {
            put(&mut side.namespaces, *name, labels.clone());
        }
    }
    for (_, table) in kinds::tables() {
        for id in table.ids(support).into_iter().filter(|id| !table.contains(current, *id)) {
            if let Some(object) = table.get(support, id) {
                table.upsert(side, id, &object);
            }
        }
    }
}

fn as_workload(object: &Object) -> Option<Workload> {
    let workload = match &object.body {
        Body::Pod(pod) => {
            let (controller, nominated_node) = (object.controller, pod.nominated_node);
            let mut bare = Workload { controller, nominated_node, ..bare_pod(pod.clone()) };
            // A dumped pod was admitted already, and its node was the scheduler's choice.
            if object.dumped {
                (bare.inferred, bare.template.node_name) = (true, None);
            }
            bare
        }
        Body::Workload(_)
            if object
                .controller
                .is_some_and(|owner| super::owners::is_part_of(object.kind, owner)) =>
        {
            return None;
        }
        Body::Workload(workload) => Workload::clone(workload),
        _ => return None,
    };
    let (namespace, name) = (object.id.namespace, object.id.name);
    let id = WorkloadId { namespace, kind: object.kind.name().into(), name };
    Some(Workload { id, given: true, origin: Some(object.origin.clone()), ..workload })
}
