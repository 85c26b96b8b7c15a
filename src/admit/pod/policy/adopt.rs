//! Reads what a mutation changed back into the model.
//!
//! The object may lack what the model has, such as the volumes of a pod whose text was not kept. So both the object
//! before the patch and the one after it are read, and only what differs between them is taken.

use serde_json::Value;

use super::Stop;
use crate::admit::pod::Request;
use crate::kinds;
use crate::model::{Container, NOT_KEPT, PodSpec, Template};

/// Gives `$to` each field that differs between `$before` and `$after`.
macro_rules! take_changed {
    ($to:expr, $before:expr, $after:expr; $($field:ident),+) => {$(
        if $before.$field != $after.$field {
            $to.$field.clone_from(&$after.$field);
        }
    )+};
}

pub(super) fn changes(request: &mut Request, patched: Value) -> Result<(), Stop> {
    if patched == *request.object() {
        return Ok(());
    }
    let unreadable =
        || Stop::Unknown("the pod's template cannot be patched as it is written".to_owned());
    let before = read(request.object()).ok_or_else(unreadable)?;
    let after = read(&patched)
        .ok_or_else(|| Stop::Failed("its patch does not leave a valid pod".to_owned()))?;
    let (old, new) = (&*before.spec, &*after.spec);

    let imposed = new.node_selector.iter().filter(|(label, _)| !old.node_selector.has(*label));
    request.imposed_selector = request.imposed_selector.or(&imposed.collect());
    let granted = new.tolerations.iter().filter(|it| !old.tolerations.contains(it));
    request.granted_tolerations.extend(granted.cloned());
    request.pod.labels = after.labels.clone();
    request.pod.node = after.node_name;
    let added = after.volumes.iter().filter(|it| !before.volumes.contains(it));
    request.pod.volumes = request.pod.volumes.iter().chain(added).cloned().collect();

    // A running pod that stands for its template has had its containers added already.
    let may_repeat = request.workload.inferred;
    take_spec(request.spec_mut(), old, new, may_repeat);
    request.documents.replace_object(patched);
    request.is_mutated = true;
    Ok(())
}

fn take_spec(spec: &mut PodSpec, old: &PodSpec, new: &PodSpec, may_repeat: bool) {
    take_changed!(spec, old, new; requests, limits, overhead, node_selector, node_affinity, term_order, pod_affinity,
        pod_anti_affinity, tolerations, spread, priority_class_name, priority, preemption_policy, runtime_class_name,
        scheduler_name, host_network, scheduling_gates, resource_claims, claim_sources, has_deadline, injection,
        service_account, security);
    for (own, old, new) in [
        (&mut spec.containers, &old.containers, &new.containers),
        (&mut spec.init_containers, &old.init_containers, &new.init_containers),
    ] {
        let mut taken: Vec<Container> = Vec::new();
        for container in new {
            if !may_repeat || taken.iter().all(|it| it.name != container.name) {
                taken.push(patched_container(own, old, container));
            }
        }
        *own = taken;
    }
}

fn patched_container(own: &[Container], old: &[Container], new: &Container) -> Container {
    let namesake = |list: &[Container]| list.iter().find(|it| it.name == new.name).cloned();
    let Some((mut container, old)) = namesake(own).zip(namesake(old)) else { return new.clone() };
    take_changed!(container, old, new; image, requests, limits, host_ports, sidecar, security);
    container
}

fn read(object: &Value) -> Option<Template> {
    let mut known = object.clone();
    drop_unknown(&mut known);
    kinds::template_of_pod(&known.to_string())
}

fn drop_unknown(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_unknown),
        Value::Object(fields) => {
            fields.retain(|key, inner| key != NOT_KEPT && *inner != NOT_KEPT);
            fields.values_mut().for_each(drop_unknown);
        }
        _ => {}
    }
}
