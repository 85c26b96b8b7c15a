//! A cluster without its state, so that exporting it again changes no line unless something drifted.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::drift::pools::misplaced::misplaced;
use crate::drift::pools::{equipment, stand_ins};
use crate::drift::selected::Selected;
use crate::drift::workloads::admitted::are_admitted_alike;
use crate::drift::workloads::{is_configuration, written};
use crate::kinds::{self, Role};
use crate::model::{
    Backends, Cluster, Kind, Labels, Resources, Stranding, Sym, Template, Version, Workload,
    WorkloadId, well_known,
};
use crate::policy::Policy;

/// Kinds that are never compared. An audit takes them from the cluster that it looks at.
fn is_state(kind: Kind) -> bool {
    matches!(kind, Kind::Pod | Kind::Job)
        || kinds::table(kind).is_some_and(|table| table.role() == Role::State)
}

pub fn config_only(cluster: &Cluster, policy: &Policy) -> Cluster {
    // It no longer holds the Services and volumes that say which of its labels are worth keeping.
    if cluster.coverage.config_only && cluster.overlays.is_empty() {
        return cluster.clone();
    }
    without_state(cluster, policy)
}

pub(super) fn without_state(cluster: &Cluster, policy: &Policy) -> Cluster {
    let was_kept = |it: &Workload| cluster.coverage.config_only && it.replicas.is_none();
    let mut lasting = cluster.clone();
    Arc::make_mut(&mut lasting.workloads).retain(|_, it| is_configuration(it) || was_kept(it));
    let selected = Selected::in_clusters(&[&lasting], policy);
    let limited: FxHashSet<Sym> =
        cluster.limit_ranges.keys().chain(cluster.quotas.keys()).map(|id| id.namespace).collect();
    let workloads = lasting.workloads.iter().map(|(id, workload)| {
        let labels = compared_labels(workload, &selected);
        let outline = configuration(workload, labels, limited.contains(&id.namespace));
        (*id, Arc::new(with_what_policies_need(outline, workload, cluster)))
    });
    let workloads: BTreeMap<_, _> = workloads.collect();

    let (stand_ins, machine_labels) = stand_ins::of(&lasting, &selected, policy);
    let down = cluster.backends_down();
    let mut coverage = cluster.coverage.clone();
    coverage.machine_labels = machine_labels;
    coverage.config_only = true;
    coverage.complete.retain(|kind| !is_state(*kind));
    coverage.unreadable.retain(|kind, _| !is_state(*kind));
    let mut kept = Cluster {
        version: cluster.version.map(|version| Version { patch: None, ..version }),
        coverage,
        nodes: Arc::new(stand_ins),
        namespaces: Arc::new(namespaces(cluster, workloads.keys(), &selected)),
        stranding: Arc::new(lasting_trouble(&lasting)),
        workloads: Arc::new(workloads),
        overlays: Vec::new(),
        backends: Arc::new(Backends::stating(
            down.into_iter().map(|(it, why)| (it, Some(why))).collect(),
        )),
        pods: Arc::default(),
        controllers: Arc::default(),
        ..lasting
    };
    for (_, table) in kinds::tables() {
        match table.role() {
            Role::Configuration => table.drop_status(&mut kept),
            Role::State => table.copy_all(&mut kept, &Cluster::default()),
        }
    }
    equipment::record_equipment(&mut kept);
    kept
}

/// How many pods of each workload are down, and which workloads are misplaced.
fn lasting_trouble(cluster: &Cluster) -> Stranding {
    let lasting =
        cluster.stranding.workloads.iter().filter(|it| cluster.workloads.contains_key(it.0));
    let counts = lasting.map(|(id, it)| (*id, it.counts_only()));
    let found = misplaced(cluster).into_iter().map(|it| it.workload);
    let misplaced = found.chain(cluster.stranding.misplaced.iter().copied());
    Stranding {
        is_known: cluster.stranding.is_known,
        workloads: counts.collect(),
        misplaced: misplaced.filter(|id| cluster.workloads.contains_key(id)).collect(),
        ..Stranding::default()
    }
}

fn compared_labels(workload: &Workload, selected: &Selected) -> Labels {
    let is_compared = |key: Sym| match workload.inferred {
        true => written::is_steady_on_pods(key, workload),
        false => selected.has_pod_label(workload.id.namespace, key),
    };
    workload.template.labels.iter().filter(|(key, _)| is_compared(*key)).collect()
}

/// Limits matter only where a LimitRange or a quota looks at them, which `limited` says.
fn configuration(workload: &Workload, labels: Labels, limited: bool) -> Workload {
    let mut spec = Arc::unwrap_or_clone(workload.template.spec.clone());
    for container in spec.containers.iter_mut().chain(&mut spec.init_containers) {
        (container.image, container.resize) = (Sym::default(), None);
        if !limited {
            container.requests = container.requests.or(&std::mem::take(&mut container.limits));
        }
    }
    spec.image_volumes.clear();
    spec.term_order = Default::default();
    (spec.resized_requests, spec.resize_infeasible) = (Resources::default(), false);
    let mut template = Template { labels, ..workload.template.clone() };
    if workload.inferred {
        written::unmerge_label_keys(&mut spec);
        spec.scheduling_gates.clear();
        (template.volumes, template.node_name) = Default::default();
    }
    Workload {
        labels: Labels::default(),
        template: Template { spec: Arc::new(spec), ..template },
        written: None,
        replicas: None,
        suspended: false,
        controller: None,
        origin: None,
        ..workload.clone()
    }
}

/// Images and the template's text change with every release. They are kept only for the rare workload that a policy
/// refuses or moves on account of them, which would otherwise look like drift for ever.
fn with_what_policies_need(outline: Workload, whole: &Workload, cluster: &Cluster) -> Workload {
    let has_policies = cluster.admission_config.bound().next().is_some();
    if !has_policies || whole.inferred || are_admitted_alike(&outline, whole, cluster) {
        return outline;
    }
    Workload { template: whole.template.clone(), written: whole.written.clone(), ..outline }
}

/// The namespaces that hold configuration or carry a label that a selector reads, with only those labels.
fn namespaces<'a>(
    cluster: &Cluster,
    workloads: impl Iterator<Item = &'a WorkloadId>,
    selected: &Selected,
) -> BTreeMap<Sym, Labels> {
    let objects = kinds::tables_of(Role::Configuration).flat_map(|(_, table)| table.ids(cluster));
    let annotated = cluster.namespace_annotations.keys().copied();
    let used: FxHashSet<Sym> = workloads
        .map(|id| id.namespace)
        .chain(objects.map(|id| id.namespace))
        .chain(annotated)
        .collect();
    let is_kept =
        |key: Sym| key == *well_known::NAMESPACE_NAME || selected.namespaces.contains(&key);
    let kept = cluster.namespaces.iter().map(|(name, labels)| {
        (*name, labels.iter().filter(|(key, _)| is_kept(*key)).collect::<Labels>())
    });
    kept.filter(|(name, labels)| used.contains(name) || labels.iter().len() > 1).collect()
}
