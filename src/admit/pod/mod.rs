//! From a workload to the pods that the scheduler sees: what its controller adds, then what the API server does.
//!
//! [`admit`] takes one pod through the list in `stages`, which has a file for each stage. It gives the [`Admitted`]
//! pods, or the [`Refusal`] of the first stage that says no.

mod controller;
mod defaults;
mod injected;
mod limit_range;
mod namespace;
mod policy;
mod priority;
mod refusal;
mod runtime_class;
mod security;
mod service_account;
mod stages;
mod validation;
mod webhooks;

use std::sync::Arc;

pub use controller::Revision;
pub use injected::Injected;
pub use namespace::selector_of_namespace;
pub use refusal::{Doubt, Refusal, Stage};
use stages::Request;

use super::quota::ClaimNeeds;
use crate::model::{
    Claim, ClaimSource, Cluster, Labels, ObjectId, Pod, Selector, Sym, Volume, Workload,
    WorkloadKind, in_namespace,
};

/// The pods of one workload, ready for the scheduler.
#[derive(Clone, Debug)]
pub struct Admitted {
    pub count: u32,
    /// What all replicas have in common.
    shared: IncomingPod,
    /// Present where replicas differ in ways that scheduling can see.
    identity: Option<Identity>,
    pub doubts: Vec<Doubt>,
}

/// One pod on its way to the scheduler.
#[derive(Clone, Debug)]
pub struct IncomingPod {
    pub pod: Arc<Pod>,
    /// Its controller's selector, from which default spreading starts.
    pub controller_selector: Option<Arc<Selector>>,
    /// Claims that its controller would create, since they do not exist yet.
    pub new_claims: Vec<(ObjectId, Claim)>,
    /// The API server has it already, so no quota can refuse it.
    pub is_created: bool,
    /// What quotas on claims would charge it and the replicas after it.
    pub claim_needs: ClaimNeeds,
    /// What its namespace and policies added to its node selector. A DaemonSet's controller picks nodes without it.
    pub imposed_selector: Labels,
}

#[derive(Clone, Debug)]
struct Identity {
    first_ordinal: u32,
    claim_templates: Vec<(Sym, Claim)>,
    ordinal_labels: Vec<controller::OrdinalLabel>,
}

/// What admission needs to know beside the workload and the cluster.
#[derive(Clone, Copy)]
pub struct Circumstances<'a> {
    pub revision: Revision<'a>,
    pub injected: &'a Injected,
    /// Whether any selector reads a pod label. Labels that differ by replica are left off unless one does.
    pub is_selected: &'a dyn Fn(Sym) -> bool,
}

pub fn admit(
    workload: &Workload,
    cluster: &Cluster,
    circumstances: Circumstances,
) -> Result<Admitted, Refusal> {
    let made = controller::make_pod(workload, cluster, circumstances.revision);
    let mut request = Request::new(made.pod, workload, cluster, circumstances.injected);
    // A bare pod that exists is never created again.
    let is_created = workload.inferred
        && matches!(workload.id.class(), WorkloadKind::Pod | WorkloadKind::StaticPod);
    if !is_created {
        request.create()?;
    } else if workload.id.class() == WorkloadKind::StaticPod {
        request.complete()?;
    }
    let Request { pod, imposed_selector, doubts, .. } = request;
    let mut ordinal_labels = controller::ordinal_labels(workload);
    ordinal_labels.retain(|label| {
        (circumstances.is_selected)(label.key)
            || pod.spec.selected_pod_labels().any(|key| key == label.key)
    });
    let identity =
        (!workload.claim_templates.is_empty() || !ordinal_labels.is_empty()).then(|| Identity {
            first_ordinal: workload.first_ordinal,
            claim_templates: workload.claim_templates.clone(),
            ordinal_labels,
        });
    let shared = IncomingPod {
        claim_needs: ClaimNeeds::of(workload, cluster),
        pod: Arc::new(pod),
        controller_selector: made.selector.map(Arc::new),
        new_claims: Vec::new(),
        is_created,
        imposed_selector,
    };
    Ok(Admitted { count: cluster.replicas_of(workload), shared, identity, doubts })
}

/// Admits the workload's next pod by the cluster's configuration alone, without what its running pods show.
pub fn dry_run(workload: &Workload, cluster: &Cluster) -> Result<Admitted, Refusal> {
    dry_run_with(workload, cluster, &Injected::default())
}

/// As `dry_run`, where webhooks add this.
pub fn dry_run_with(
    workload: &Workload,
    cluster: &Cluster,
    injected: &Injected,
) -> Result<Admitted, Refusal> {
    let circumstances =
        Circumstances { revision: Revision::Next, injected, is_selected: &|_| false };
    admit(workload, cluster, circumstances)
}

/// A Pending pod keeps the claims that were made for it, whatever became of their templates since.
fn use_waiting_claims(pod: &mut Pod, cluster: &Cluster) {
    for position in 0..pod.spec.claim_sources.len() {
        let own = Some((pod.id.name, pod.spec.claim_sources[position].0));
        let mut claims = in_namespace(&cluster.devices.claims, pod.id.namespace);
        if let Some((id, _)) = claims.find(|(_, it)| it.made_for == own && it.allocation.is_none())
        {
            Arc::make_mut(&mut pod.spec).claim_sources[position].1 = ClaimSource::Claim(id.name);
        }
    }
}

impl IncomingPod {
    /// Whether another replica differs only in its name, and in the names of claims that are yet to be made.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_new = |incoming: &Self, volume| {
            incoming.new_claims.iter().any(|(id, _)| Some(*id) == incoming.pod.claim_of(volume))
        };
        let mut pairs = self.pod.volumes.iter().zip(other.pod.volumes.iter());
        self.pod.labels == other.pod.labels
            && pairs.all(|(own, theirs)| {
                let is_shared =
                    own == theirs && self.pod.claim_of(own) == other.pod.claim_of(theirs);
                is_shared || (is_new(self, own) && is_new(other, theirs))
            })
    }
}

impl Admitted {
    /// A pod that the API server has already admitted, taken off its node.
    pub fn existing(pod: &Pod, cluster: &Cluster) -> Self {
        let selector = controller::selector_of(pod.id.namespace, pod.controller, cluster);
        let mut pod = Pod { node: None, start_time: None, ..pod.clone() };
        use_waiting_claims(&mut pod, cluster);
        let shared = IncomingPod {
            pod: Arc::new(pod),
            controller_selector: selector.map(Arc::new),
            new_claims: Vec::new(),
            is_created: true,
            claim_needs: ClaimNeeds::default(),
            imposed_selector: Labels::default(),
        };
        Self { count: 1, shared, identity: None, doubts: Vec::new() }
    }

    /// As `existing`, still tied to its node if it was never the scheduler's to place anywhere.
    pub fn recreated(pod: &Pod, cluster: &Cluster) -> Self {
        let template = cluster.workloads.get(&pod.workload).filter(|it| !it.inferred);
        let named = template.and_then(|it| it.template.node_name);
        Self::existing(pod, cluster).edited(|again| match pod.workload.class() {
            WorkloadKind::DaemonSet => again.daemon_node = pod.daemon_node.or(pod.node),
            WorkloadKind::StaticPod => again.node = pod.node,
            _ => again.node = named,
        })
    }

    /// The same replicas as their controller would ask for them now, which a quota can refuse.
    pub fn created_anew(mut self) -> Self {
        self.shared.is_created = false;
        self
    }

    /// The same replicas with a change that admission has not seen.
    pub fn edited(mut self, edit: impl FnOnce(&mut Pod)) -> Self {
        edit(Arc::make_mut(&mut self.shared.pod));
        self
    }

    pub fn keeps_to_limit_ranges(&self, cluster: &Cluster) -> bool {
        limit_range::enforce(&self.pod().spec, self.pod().id.namespace, cluster).is_ok()
    }

    /// A replica without the volumes and labels that are its alone.
    pub fn shared(&self) -> &IncomingPod {
        &self.shared
    }

    pub fn pod(&self) -> &Pod {
        &self.shared.pod
    }

    pub fn replicas_differ(&self) -> bool {
        self.identity.is_some()
    }

    pub fn replica(&self, index: u32, cluster: &Cluster) -> IncomingPod {
        let Some(identity) = &self.identity else { return self.shared.clone() };
        let mut pod = self.pod().clone();
        let ordinal = u64::from(identity.first_ordinal) + u64::from(index);
        pod.id.name = controller::pod_name(pod.workload, ordinal);
        for label in &identity.ordinal_labels {
            pod.labels = pod.labels.with(label.key, Some(label.value(pod.id.name, ordinal)));
        }
        let mut new_claims = Vec::new();
        for (name, template) in &identity.claim_templates {
            let mut volume = Volume::Ephemeral(*name);
            if !pod.volumes.contains(&volume) {
                volume = Volume::Claim(format!("{name}-{}", pod.id.name).into());
                pod.volumes = pod.volumes.iter().cloned().chain([volume.clone()]).collect();
            }
            let id = pod.claim_of(&volume).filter(|id| !cluster.storage.claims.contains_key(id));
            new_claims.extend(id.map(|id| (id, Claim { planned: true, ..template.clone() })));
        }
        let claim_needs = self.shared.claim_needs.after(index);
        IncomingPod { pod: Arc::new(pod), new_claims, claim_needs, ..self.shared.clone() }
    }

    /// The pod that a DaemonSet's controller makes for one node.
    pub fn for_node(&self, node: Sym) -> Self {
        let pod = Arc::new(Pod { daemon_node: Some(node), ..self.pod().clone() });
        Self {
            count: 1,
            shared: IncomingPod { pod, ..self.shared.clone() },
            identity: self.identity.clone(),
            doubts: Vec::new(),
        }
    }

    /// The `count` replicas that follow the first `skipped`, as when a workload is scaled up.
    pub fn after(&self, skipped: u32, count: u32) -> Self {
        let mut later = Self { count, ..self.clone() };
        later.shared.claim_needs = self.shared.claim_needs.after(skipped);
        if let Some(identity) = &mut later.identity {
            identity.first_ordinal = identity.first_ordinal.saturating_add(skipped);
        }
        later
    }
}
