//! Workloads known only by their pods: the owner was not read, or is a custom resource.

use std::sync::Arc;

use itertools::Itertools;

use super::layer::put;
use super::owners;
use crate::model::well_known::POD_TEMPLATE_HASH;
use crate::model::{
    Claim, Cluster, Controller, Kind, Labels, ObjectId, Pod, PodSpec, Requirement, Selector, Sym,
    Template, Volume, Workload, WorkloadKind,
};

/// What controllers add to a template's labels. Admission adds them again.
const STAMPED: [&str; 5] = [
    "pod-template-hash",
    "controller-revision-hash",
    "pod-template-generation",
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
];

/// Gives every pod a workload, and every controller that was not read a selector.
pub fn missing_owners(cluster: &mut Cluster) {
    let pods = cluster.pods.clone();
    let mut inferred = Vec::new();
    for group in pods.chunk_by(|a, b| a.workload == b.workload) {
        let id = group[0].workload;
        let workload = cluster.workloads.get(&id).cloned().unwrap_or_else(|| {
            let workload = Arc::new(workload(group, cluster));
            inferred.push((id, workload.clone()));
            workload
        });
        for pod in group.iter().dedup_by(|a, b| a.controller == b.controller) {
            if let Some(controller) = unread_controller(pod, cluster) {
                put(&mut cluster.controllers, (id.namespace, controller), selector(pod, &workload));
            }
        }
    }
    Arc::make_mut(&mut cluster.workloads).append(&mut inferred.into_iter().collect());
}

fn unread_controller(pod: &Pod, cluster: &Cluster) -> Option<Controller> {
    let (namespace, controller) = (pod.id.namespace, pod.controller?);
    let kind = Kind::named(&controller.kind).filter(|kind| owners::spreads_its_pods(*kind))?;
    let is_known = cluster.coverage.holds_all_in(kind, namespace)
        || cluster.controllers.contains_key(&(namespace, controller));
    (!is_known).then_some(controller)
}

fn selector(pod: &Pod, workload: &Workload) -> Selector {
    let hash = pod.labels.get(*POD_TEMPLATE_HASH);
    let own = workload.selector.clone();
    own.unwrap_or_else(|| Selector::from_labels(&workload.template.labels))
        .and(hash.map(|hash| Requirement::equals(*POD_TEMPLATE_HASH, hash)))
}

fn workload(group: &[Pod], cluster: &Cluster) -> Workload {
    let id = group[0].workload;
    let active = group.iter().filter(|pod| !pod.is_terminating()).collect_vec();
    let replicas = Some(active.len() as u32);
    let pods = if active.is_empty() { group.iter().collect() } else { active };
    let sample = representative(&pods);
    let (volumes, claim_templates) = volumes(sample, &pods, cluster);
    let (labels, spec) = match id.class() {
        WorkloadKind::Pod => (sample.labels.clone(), sample.spec.clone()),
        _ => (shared_labels(sample, &pods), at_rest(&sample.spec)),
    };
    Workload {
        id,
        labels: labels.clone(),
        template: Template { labels, spec, volumes, node_name: None },
        replicas,
        controller: sample.controller,
        claim_templates,
        first_ordinal: pods.iter().filter_map(|pod| ordinal(pod)).min().unwrap_or(0),
        inferred: true,
        ..Workload::default()
    }
}

/// The newest pod has the newest template. A custom resource may have several roles, of which the
/// commonest stands for all, so that a restart does not change the choice.
fn representative<'a>(pods: &[&'a Pod]) -> &'a Pod {
    let chosen = if pods[0].workload.class() == WorkloadKind::Custom {
        let counts = pods.iter().counts_by(|pod| &pod.spec);
        pods.iter().max_by_key(|pod| (counts[&pod.spec], &pod.spec, &pod.labels))
    } else {
        pods.iter().max_by_key(|pod| (pod.start_time.unwrap_or(i64::MAX), &pod.spec, &pod.labels))
    };
    chosen.unwrap_or(&pods[0])
}

fn shared_labels(sample: &Pod, pods: &[&Pod]) -> Labels {
    let peers =
        pods.iter().filter(|pod| pod.controller == sample.controller && pod.spec == sample.spec);
    let is_shared = |&(key, value): &(Sym, Sym)| {
        !STAMPED.contains(&key.as_str())
            && peers.clone().all(|pod| pod.labels.get(key) == Some(value))
    };
    sample.labels.iter().filter(is_shared).collect()
}

/// A new replica is not in the middle of a resize.
fn at_rest(spec: &Arc<PodSpec>) -> Arc<PodSpec> {
    let mut rested = PodSpec::clone(spec);
    (rested.resized_requests, rested.resize_infeasible) = Default::default();
    for container in rested.containers.iter_mut().chain(&mut rested.init_containers) {
        container.resize = None;
    }
    if rested == **spec { spec.clone() } else { Arc::new(rested) }
}

/// The volumes that all replicas mount, and templates for the claims that each has to itself.
fn volumes(sample: &Pod, pods: &[&Pod], cluster: &Cluster) -> (Arc<[Volume]>, Vec<(Sym, Claim)>) {
    let (mut shared, mut templates) = (Vec::new(), Vec::new());
    for volume in sample.volumes.iter() {
        let template = || template_of(sample.claim_of(volume), cluster);
        if let Volume::Ephemeral(name) = volume {
            templates.push((*name, template()));
            shared.push(volume.clone());
        } else if let Some(name) = template_name(sample, volume) {
            templates.push((name, template()));
        } else if pods.iter().all(|pod| pod.volumes.contains(volume)) {
            shared.push(volume.clone());
        }
    }
    (shared.into(), templates)
}

/// A StatefulSet names each claim TEMPLATE-POD.
fn template_name(pod: &Pod, volume: &Volume) -> Option<Sym> {
    let Volume::Claim(claim) = volume else { return None };
    ordinal(pod)?;
    claim.strip_suffix(pod.id.name.as_str())?.strip_suffix('-').map(Sym::new)
}

fn template_of(claim: Option<ObjectId>, cluster: &Cluster) -> Claim {
    let made = claim.and_then(|id| cluster.storage.claims.get(&id)).cloned().unwrap_or_default();
    let Claim { class, request, access_modes, block, selector, attributes_class, .. } = made;
    Claim { class, request, access_modes, block, selector, attributes_class, ..Claim::default() }
}

fn ordinal(pod: &Pod) -> Option<u32> {
    let (_, ordinal) = pod.id.name.rsplit_once('-')?;
    ordinal.parse().ok().filter(|_| pod.workload.class() == WorkloadKind::StatefulSet)
}
