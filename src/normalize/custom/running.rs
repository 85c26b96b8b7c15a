//! Lets what runs overrule a kind's row.
//!
//! Where an operator builds the pod itself, the running template is the truth, and [`edited`] lays the difference
//! between two versions of the resource over it. Where the resource holds a whole template, that is the truth, and
//! [`corrected`] takes from the running pods only what the operator adds.

use std::sync::Arc;

use super::render::Group;
use super::uncovered::selected_labels;
use crate::model::well_known::{NOT_READY, UNREACHABLE};
use crate::model::{Cluster, Container, Labels, PodAffinity, PodSpec, Sym, Workload};
use crate::policy::CustomKind;

/// A group as it is written, and what is known of it before that.
#[derive(Clone, Copy)]
pub struct Edit<'a> {
    pub group: &'a Group,
    /// As the cluster's own copy of the resource has it.
    pub former: Option<&'a Group>,
    /// The resource that gives it defaults was not read.
    pub lacks_parent: bool,
}

/// The workloads that an edit to this group changes. None if it is new, or is to be replaced whole.
pub fn workloads_of(kind: &CustomKind, group: &Group, cluster: &Cluster) -> Vec<Arc<Workload>> {
    let id = group.workload.id;
    let Some(runs_as) = kind.runs_as else {
        let running = if kind.partial { cluster.workloads.get(&id) } else { None };
        return running.cloned().into_iter().collect();
    };
    let is_its = |workload: &&Arc<Workload>| {
        (workload.id.namespace, workload.id.kind) == (id.namespace, runs_as)
            && !group.labels.is_empty()
            && group.labels.iter().all(|(key, it)| workload.template.labels.get(key) == Some(it))
    };
    let (idle, active): (Vec<_>, Vec<_>) =
        cluster.workloads.values().filter(is_its).cloned().partition(|it| it.replicas == Some(0));
    // Past revisions stay at no replicas, and the last of them is the newest.
    if active.is_empty() { idle.into_iter().next_back().into_iter().collect() } else { active }
}

/// The group's own template, with the containers and labels that its operator really added to the running one.
pub fn corrected(running: &Workload, group: &Group, former: Option<&Group>) -> Workload {
    let mut workload = group.workload.clone();
    let spec = Arc::make_mut(&mut workload.template.spec);
    for containers in [&mut spec.containers, &mut spec.init_containers] {
        containers.retain_mut(|container| {
            let name = container.name;
            let is_new = match former {
                Some(former) => !has_default_size(former, name),
                None => group.switched_on.contains(&name),
            };
            if !has_default_size(group, name) || (is_new && former.is_some()) {
                return true;
            }
            let Some(real) = running.template.spec.all_containers().find(|it| it.name == name)
            else {
                return is_new;
            };
            (container.requests, container.limits) = (real.requests.clone(), real.limits.clone());
            true
        });
    }
    let selected = selected_labels(group);
    let added: Labels =
        running.template.labels.iter().filter(|it| selected.contains(&it.0)).collect();
    workload.template.labels = workload.template.labels.or(&added);
    workload
}

/// Whether the size of this container is only what the row takes for the operator's default.
fn has_default_size(group: &Group, name: Sym) -> bool {
    let is_sized_in = |workload: &Workload| {
        workload.template.spec.all_containers().any(|it| it.name == name && is_sized(it))
    };
    is_sized_in(&group.workload) && !is_sized_in(&group.stated)
}

fn is_sized(container: &Container) -> bool {
    !container.requests.is_empty() || !container.limits.is_empty()
}

/// The running workload after the edit. The group's pods are shared by `shards` such workloads.
pub fn edited(running: &Workload, edit: Edit, shards: u32) -> Workload {
    let Edit { group, former, .. } = edit;
    let (old, new) = (former.map(|it| &it.workload), &group.workload);
    let mut workload = Workload { suspended: new.suspended, ..running.clone() };
    if former.is_none_or(|it| it.replicas != group.replicas) || group.replicas.stated.is_none() {
        let each = if running.suspended { None } else { running.replicas };
        let all = group.replicas.given(each.map(|each| each.saturating_mul(shards)));
        workload.replicas = Some(all.div_ceil(shards));
    }
    let mut spec = PodSpec::clone(&running.template.spec);
    lay_placement(&mut spec, edit);
    lay_containers(&mut spec, edit);
    if spec != *running.template.spec {
        workload.template.spec = Arc::new(spec);
    }
    workload.template.labels = laid_labels(&running.template.labels, edit);
    let former_volumes = old.map_or(&[][..], |old| &old.template.volumes[..]);
    if !new.template.volumes.iter().all(|it| running.template.volumes.contains(it)) || old.is_some()
    {
        workload.template.volumes =
            merged(&running.template.volumes[..], former_volumes, &new.template.volumes[..]).into();
    }
    // Pods do not show the template of their claims, so only a StatefulSet's can be edited.
    if !running.inferred && edits_claims(edit) {
        workload.claim_templates.clone_from(&new.claim_templates);
    }
    workload
}

fn edits_claims(Edit { group, former, .. }: Edit) -> bool {
    match former {
        Some(former) => former.workload.claim_templates != group.workload.claim_templates,
        None => !group.stated.claim_templates.is_empty(),
    }
}

/// Without the former resource, a label that the pods lack may as well be one that this operator does not give.
fn laid_labels(running: &Labels, Edit { group, former, .. }: Edit) -> Labels {
    let template = &group.workload.template;
    if let Some(former) = former {
        return merged_labels(running, &former.workload.template.labels, &template.labels);
    }
    let matters = |key| running.has(key) || template.spec.selected_pod_labels().any(|it| it == key);
    let stated: Labels = group.stated.template.labels.iter().filter(|it| matters(it.0)).collect();
    stated.or(running)
}

fn lay_placement(spec: &mut PodSpec, edit: Edit) {
    let running = spec.clone();
    let old = edit.former.map(|it| &*it.workload.template.spec);
    let (new, stated) = (&*edit.group.workload.template.spec, &*edit.group.stated.template.spec);
    let empty = PodSpec::default();
    // Without the former resource, an empty field says nothing if operators also fill it in.
    macro_rules! lay {
        ($empty_counts:expr => $($field:ident),*) => {$(
            let is_edited = match old {
                Some(old) => old.$field != new.$field,
                None => $empty_counts || stated.$field != empty.$field,
            };
            if is_edited {
                spec.$field.clone_from(&new.$field);
            }
        )*};
    }
    lay!(!edit.lacks_parent => node_selector, tolerations, node_affinity, spread);
    lay!(false => pod_affinity, pod_anti_affinity, priority_class_name, scheduler_name);
    lay!(false => runtime_class_name, host_network, scheduling_gates, requests, limits);
    lay!(false => resource_claims, claim_sources, injection);
    if let Some(old) = old {
        keep_additions(spec, &running, old, new);
    }
    for toleration in &running.tolerations {
        let is_from_admission = [*NOT_READY, *UNREACHABLE].contains(&toleration.key);
        if is_from_admission && spec.tolerations.iter().all(|it| it.key != toleration.key) {
            spec.tolerations.push(toleration.clone());
        }
    }
    spec.tolerations.sort();
    if spec.priority_class_name != running.priority_class_name {
        (spec.priority, spec.preemption_policy) = (None, None);
    }
}

/// Within a field that is edited, what the operator added stays.
fn keep_additions(spec: &mut PodSpec, running: &PodSpec, old: &PodSpec, new: &PodSpec) {
    spec.node_selector =
        merged_labels(&running.node_selector, &old.node_selector, &new.node_selector);
    spec.tolerations = merged(&running.tolerations, &old.tolerations, &new.tolerations);
    spec.spread = merged(&running.spread, &old.spread, &new.spread);
    spec.pod_affinity = merged_terms(&running.pod_affinity, &old.pod_affinity, &new.pod_affinity);
    spec.pod_anti_affinity =
        merged_terms(&running.pod_anti_affinity, &old.pod_anti_affinity, &new.pod_anti_affinity);
}

fn merged_terms(running: &PodAffinity, old: &PodAffinity, new: &PodAffinity) -> PodAffinity {
    let mut required = merged(&running.required, &old.required, &new.required);
    let mut preferred = merged(&running.preferred, &old.preferred, &new.preferred);
    required.sort();
    preferred.sort();
    PodAffinity { required, preferred }
}

/// The new items, and those that run and that the resource never had. If an old item does not run as it was
/// written, it cannot be told from an addition, and the new items stand alone.
fn merged<T: Clone + PartialEq>(running: &[T], old: &[T], new: &[T]) -> Vec<T> {
    if old == new {
        return running.to_vec();
    }
    if !old.iter().all(|item| running.contains(item)) {
        return new.to_vec();
    }
    let added = running.iter().filter(|item| !old.contains(item) && !new.contains(item));
    new.iter().chain(added).cloned().collect()
}

fn merged_labels(running: &Labels, old: &Labels, new: &Labels) -> Labels {
    old.keys_differing_from(new).fold(running.clone(), |labels, key| labels.with(key, new.get(key)))
}

/// Container by container, so that those which the operator added stay, at the size that it gave them.
fn lay_containers(spec: &mut PodSpec, Edit { group, former, .. }: Edit) {
    let old = former.map(|it| &*it.workload.template.spec);
    let new = if old.is_some() { &group.workload } else { &group.stated };
    let new = &*new.template.spec;
    let before = spec.containers.clone();
    let has_namesake = new.containers.iter().any(|it| before.iter().any(|own| own.name == it.name));
    let stand_in = if has_namesake { None } else { Some(0) };
    lay_list(&mut spec.containers, old.map(|it| &it.containers[..]), &new.containers, stand_in);

    // Operators copy the main container's size to the init containers that they add.
    if let Some((was, now)) = before.iter().zip(&spec.containers).next() {
        let is_copy = |init: &&mut Container| {
            is_sized(was)
                && (&init.requests, &init.limits) == (&was.requests, &was.limits)
                && new.init_containers.iter().all(|it| it.name != init.name || !is_sized(it))
        };
        for init in spec.init_containers.iter_mut().filter(is_copy) {
            (init.requests, init.limits) = (now.requests.clone(), now.limits.clone());
        }
    }
    let old = old.map(|it| &it.init_containers[..]);
    lay_list(&mut spec.init_containers, old, &new.init_containers, None);
}

/// `stand_in` is the running container that is the first of `new` under another name.
fn lay_list(
    running: &mut Vec<Container>,
    old: Option<&[Container]>,
    new: &[Container],
    stand_in: Option<usize>,
) {
    for (position, container) in new.iter().enumerate() {
        let former = old.and_then(|old| old.iter().find(|it| it.name == container.name));
        let own = running.iter().position(|it| it.name == container.name);
        let own = if position == 0 { own.or(stand_in) } else { own };
        let Some(own) = own.and_then(|index| running.get_mut(index)) else {
            if former.is_none() && (old.is_some() || is_sized(container)) {
                running.push(container.clone());
            }
            continue;
        };
        let is_resized = former.map_or(is_sized(container), |former| {
            (&former.requests, &former.limits) != (&container.requests, &container.limits)
        });
        if is_resized {
            own.requests = container.requests.or(&container.limits);
            own.limits = container.limits.clone();
        }
        if former.is_some_and(|former| former.image != container.image) {
            own.image = container.image;
        }
        if former.map_or(own.host_ports.is_empty(), |it| it.host_ports != container.host_ports) {
            own.host_ports.clone_from(&container.host_ports);
        }
    }
    let is_in = |list: &[Container], name| list.iter().any(|it| it.name == name);
    running.retain(|it| is_in(new, it.name) || !is_in(old.unwrap_or_default(), it.name));
}
