//! Lays an edit to a custom resource over the template that runs, which holds what its operator added.

use std::sync::Arc;

use super::render::Group;
use crate::model::well_known::{NOT_READY, UNREACHABLE};
use crate::model::{Cluster, PodSpec, Workload};
use crate::policy::CustomKind;

/// The workloads that an edit to this group changes. None if it is new, or is to be replaced whole.
pub fn workloads_of(kind: &CustomKind, group: &Group, cluster: &Cluster) -> Vec<Arc<Workload>> {
    let id = group.workload.id;
    let Some(runs_as) = kind.runs_as else {
        return cluster.workloads.get(&id).filter(|_| kind.partial).cloned().into_iter().collect();
    };
    let is_its = |it: &&Arc<Workload>| {
        (it.id.namespace, it.id.kind) == (id.namespace, runs_as)
            && !group.labels.is_empty()
            && group.labels.iter().all(|(key, value)| it.template.labels.get(key) == Some(value))
    };
    let (idle, active): (Vec<_>, Vec<_>) =
        cluster.workloads.values().filter(is_its).cloned().partition(|it| it.replicas == Some(0));
    // Past revisions stay at no replicas, and the last of them is the newest.
    if active.is_empty() { idle.into_iter().next_back().into_iter().collect() } else { active }
}

/// `former` is the group as the cluster's own copy of the resource has it. Its pods are shared by `shards` workloads.
pub fn edited(running: &Workload, former: Option<&Group>, group: &Group, shards: u32) -> Workload {
    let mut workload = running.clone();
    if former.is_none_or(|former| former.replicas != group.replicas) || group.replicas.is_none() {
        let all = group.replicas_given(running.replicas.map(|each| each.saturating_mul(shards)));
        workload.replicas = Some(all.div_ceil(shards));
    }
    let mut spec = PodSpec::clone(&running.template.spec);
    let (old, new) = (former.map(|it| &*it.workload.template.spec), &*group.workload.template.spec);
    lay_placement(&mut spec, old, new);
    lay_resources(&mut spec, old, new);
    if spec != *running.template.spec {
        workload.template.spec = Arc::new(spec);
    }
    workload
}

fn lay_placement(spec: &mut PodSpec, old: Option<&PodSpec>, new: &PodSpec) {
    // Without the former resource, an empty field that operators also fill in says nothing.
    macro_rules! lay {
        ($($field:ident),*; $($filled_in:ident),*) => {
            $(if old.is_none_or(|old| old.$field != new.$field) {
                spec.$field.clone_from(&new.$field);
            })*
            $(if old.map_or(new.$filled_in != PodSpec::default().$filled_in, |old| old.$filled_in != new.$filled_in) {
                spec.$filled_in.clone_from(&new.$filled_in);
            })*
        };
    }
    let admitted =
        spec.tolerations.iter().filter(|it| [*NOT_READY, *UNREACHABLE].contains(&it.key));
    let admitted: Vec<_> = admitted.cloned().collect();
    let class = spec.priority_class_name;
    lay!(
        node_selector, tolerations, node_affinity, spread;
        pod_affinity, pod_anti_affinity, priority_class_name, scheduler_name, runtime_class_name, host_network
    );
    for toleration in admitted {
        if spec.tolerations.iter().all(|it| it.key != toleration.key) {
            spec.tolerations.push(toleration);
        }
    }
    spec.tolerations.sort();
    if spec.priority_class_name != class {
        (spec.priority, spec.preemption_policy) = (None, None);
    }
}

/// Container by container, so that those which the operator added stay.
fn lay_resources(spec: &mut PodSpec, old: Option<&PodSpec>, new: &PodSpec) {
    let has_namesake =
        new.containers.iter().any(|it| spec.containers.iter().any(|own| own.name == it.name));
    for (position, container) in new.containers.iter().enumerate() {
        let former = old.and_then(|old| old.containers.iter().find(|it| it.name == container.name));
        let is_edited = match former {
            Some(former) => {
                (&former.requests, &former.limits) != (&container.requests, &container.limits)
            }
            None => !container.requests.is_empty() || !container.limits.is_empty(),
        };
        let own = spec.containers.iter().position(|it| it.name == container.name);
        match own
            .or((position == 0 && !has_namesake).then_some(0))
            .and_then(|it| spec.containers.get_mut(it))
        {
            _ if !is_edited => {}
            Some(own) => {
                own.requests = container.requests.or(&container.limits);
                own.limits = container.limits.clone();
            }
            None if old.is_some() => spec.containers.push(container.clone()),
            None => {}
        }
    }
    if let Some(old) = old {
        let is_in = |spec: &PodSpec, name| spec.containers.iter().any(|it| it.name == name);
        spec.containers.retain(|it| is_in(new, it.name) || !is_in(old, it.name));
    }
}
