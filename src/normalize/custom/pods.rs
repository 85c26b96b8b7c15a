//! Which custom workload a pod belongs to, by its labels. Owner references cannot say: they name no group, and
//! often lead to a Job, to another pod or nowhere.

use std::sync::Arc;

use crate::model::{Cluster, Controller, Labels, Pod, Sym, WorkloadId};
use crate::policy::{PodGroup, Policy};

const NAME: &str = "{name}";
const GROUP: &str = "{group}";

struct Claimant<'a> {
    kind: Sym,
    /// As an owner reference spells it.
    written_kind: Sym,
    /// The label that holds the resource's name.
    name_label: Sym,
    group: &'a PodGroup,
}

/// Moves pods to their group's workload, and drops what stood between, so that no pod counts twice.
pub fn claim_pods(pods: &mut [Pod], cluster: &mut Cluster, policy: &Policy) {
    if pods.is_empty() && cluster.workloads.is_empty() {
        return;
    }
    let mut claimants = Vec::new();
    for kind in policy.custom_kinds().into_iter().filter(|kind| kind.runs_as.is_none()) {
        for group in &kind.pods {
            if let Some((key, _)) = group.labels.iter().find(|(_, value)| *value == NAME) {
                claimants.push(Claimant {
                    kind: kind.id_kind(),
                    written_kind: kind.kind,
                    name_label: *key,
                    group,
                });
            }
        }
    }
    let owner_of = |namespace: Sym, labels: &Labels, maker: Option<Sym>| {
        let may_own = |it: &&Claimant| {
            !it.group.direct_owner || maker.is_none_or(|kind| kind == it.written_kind)
        };
        claimants
            .iter()
            .filter(may_own)
            .find_map(|claimant| claimant.workload_of(namespace, labels))
    };
    for run in pods.chunk_by_mut(|a, b| a.id.namespace == b.id.namespace && a.labels == b.labels) {
        let maker = run[0].controller.map(|it| it.kind);
        let Some(owner) = owner_of(run[0].id.namespace, &run[0].labels, maker) else { continue };
        for pod in run {
            pod.workload = owner;
            // Some operators bring pods back without being marked as their controller.
            pod.controller.get_or_insert(Controller { kind: owner.kind, name: owner.name });
        }
    }
    let between = cluster.workloads.values().filter(|it| {
        it.origin.is_none()
            && owner_of(it.id.namespace, &it.template.labels, Some(it.id.kind))
                .is_some_and(|owner| owner != it.id)
    });
    for id in between.map(|workload| workload.id).collect::<Vec<_>>() {
        Arc::make_mut(&mut cluster.workloads).remove(&id);
    }
}

impl Claimant<'_> {
    fn workload_of(&self, namespace: Sym, labels: &Labels) -> Option<WorkloadId> {
        let name = labels.get(self.name_label)?;
        let mut group = self.group.name.as_deref();
        for (key, wanted) in &self.group.labels {
            let value = labels.get(*key)?.as_str();
            match wanted.as_str() {
                NAME => {}
                GROUP => group = Some(value),
                wanted if wanted != value => return None,
                _ => {}
            }
        }
        Some(WorkloadId { namespace, kind: self.kind, name: workload_name(name, group) })
    }
}

pub(super) fn workload_name(resource: Sym, group: Option<&str>) -> Sym {
    group.map_or(resource, |group| format!("{resource}.{group}").into())
}
