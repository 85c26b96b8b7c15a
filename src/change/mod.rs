//! Changes that have not happened yet: drains, removals, new pools and edited fields, tried on a copy.

mod losses;
mod nodes;
mod plan;
mod proposal;
mod remade;
mod replace;
mod scenario;
mod set;
mod target;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use crate::drift::{self, Drift, Nature, Remedy, workloads};
use crate::model::{Cluster, Field, Node, Pod, ScalingGroup, Sym, WorkloadId, WorkloadKind};
use crate::policy::Policy;
use plan::{AppliedPool, Gap};
pub use proposal::{Proposal, Running};
pub use scenario::{Comparison, Scenario};
pub use target::Target;

/// The most that Kubernetes supports in one cluster.
const MOST_NODES: u32 = 5_000;
const MOST_PODS: u32 = 150_000;

#[derive(Clone, Debug)]
pub enum Edit {
    /// Cordons the nodes and evicts all but their DaemonSet and static pods.
    Drain(Target),
    Remove(Target),
    Scale {
        workload: String,
        replicas: u32,
    },
    /// Gives the field with this drift id a value, or takes it away.
    Set {
        id: String,
        value: Option<String>,
    },
    /// Adds copies of the nodes of pool `model`. With that pool's own name, it grows.
    AddPool {
        name: Sym,
        model: Sym,
        size: u32,
    },
}

/// A cluster with edits applied, in the form of one that was read.
pub struct Edited {
    pub cluster: Cluster,
    /// The pods that lost their node. Those that come back are pending in `cluster`.
    pub displaced: Vec<Displaced>,
    /// The workloads given a replica count. Surplus pods are gone; missing ones are not made.
    scaled: Vec<WorkloadId>,
    /// What each edit did, such as `drained 3 nodes (zone=a)`.
    pub steps: Vec<String>,
    unedited: Cluster,
    /// The pools that an edit shrank without saying which nodes go.
    shrunk: Vec<Sym>,
    /// The nodes that an edit cordoned, and those that one removed.
    drained: Vec<Sym>,
    removed: Vec<Arc<Node>>,
    proposal: Option<Arc<Proposal>>,
    /// The pools that its plans edited, and the nodes of those that they make anew.
    pools: Vec<AppliedPool>,
    replaced: Vec<Sym>,
    gaps: Vec<Gap>,
    /// Nothing happens but that pools are added, so no workload can come to need them.
    only_adds_pools: bool,
    /// The autoscaler's groups that only a plan shows, as they were.
    declared: BTreeMap<Sym, ScalingGroup>,
}

/// How many pods of each workload lose their node.
pub type Evictions = std::collections::HashMap<WorkloadId, usize>;

#[derive(Clone, Debug)]
pub struct Displaced {
    pub pod: Pod,
    /// The node that it ran on, and that node's pool.
    pub from: Sym,
    pub pool: Sym,
    /// It goes through the eviction API, which asks its budgets.
    pub is_drained: bool,
}

impl Displaced {
    pub fn leaving(pod: &Pod, node: &Node) -> Self {
        Self { pod: pod.clone(), from: node.name, pool: node.pool.name, is_drained: false }
    }

    /// Whether no controller brings it back.
    pub fn is_lost(&self) -> bool {
        self.pod.controller.is_none()
    }
}

impl Edited {
    pub fn new(cluster: &Cluster) -> Self {
        Self {
            cluster: cluster.clone(),
            displaced: Vec::new(),
            scaled: Vec::new(),
            steps: Vec::new(),
            unedited: cluster.clone(),
            shrunk: Vec::new(),
            drained: Vec::new(),
            removed: Vec::new(),
            proposal: None,
            pools: Vec::new(),
            replaced: Vec::new(),
            gaps: Vec::new(),
            only_adds_pools: false,
            declared: BTreeMap::new(),
        }
    }

    /// Applies the plans of a change whose manifests the cluster already holds.
    pub fn propose(&mut self, proposal: &Arc<Proposal>, edits_follow: bool, policy: &Policy) {
        self.only_adds_pools = proposal.only_adds_pools()
            && !edits_follow
            && self.cluster.workloads.values().all(|workload| workload.origin.is_none());
        for plan in proposal.plans.iter().filter(|plan| !plan.pools.is_empty()) {
            self.apply_plan(plan, policy);
        }
        for resizing in &proposal.resizings {
            self.resize_machine_set(resizing.kind, resizing.set, resizing.size, policy);
        }
        self.proposal = Some(proposal.clone());
    }

    pub fn apply(&mut self, edit: &Edit, policy: &Policy) -> Result<(), String> {
        let step = match edit {
            Edit::Drain(target) => self.drain(target)?,
            Edit::Remove(target) => self.remove(target)?,
            Edit::Scale { workload, replicas } => self.scale(workload, *replicas)?,
            Edit::Set { id, value } => self.set(id, value.as_deref(), policy)?,
            Edit::AddPool { name, model, size } => self.add_pool(*name, *model, *size, policy)?,
        };
        self.steps.push(step);
        crate::normalize::list_pools(&mut self.cluster, &self.unedited.nodes);
        Ok(())
    }

    /// As `drift::compare`, with what the edits took away. A cordon or a smaller pool is otherwise
    /// state, but here it is what was asked about.
    fn compare(&self, baseline: &Cluster, is_proposal: bool, policy: &Policy) -> Vec<Drift> {
        let mut baseline = baseline.clone();
        if !self.declared.is_empty() {
            Arc::make_mut(&mut baseline.node_groups)
                .autoscaler_groups
                .extend(self.declared.clone());
        }
        let mut current = self.cluster.clone();
        current.launch_context.is_edited = !Arc::ptr_eq(&current.nodes, &self.unedited.nodes);
        let mut drifts = drift::compare(&baseline, &current, policy);
        if self.steps.is_empty() && self.proposal.is_none() {
            return drifts;
        }
        // Beside a baseline, the edits' own drifts are those that the unedited cluster shows too.
        let mut own = rustc_hash::FxHashSet::default();
        if !is_proposal && !self.steps.is_empty() {
            let made = drift::compare(&self.unedited, &current, policy);
            own.extend(made.iter().map(|drift| (drift.subject, drift.field)));
        }
        let compared = drifts.len();
        let losses = self.losses(&drifts);
        drifts.extend(losses);
        drifts.extend(self.scaled.iter().filter_map(|id| {
            let is_written =
                |it: &&Arc<_>| self.proposal.as_ref().is_some_and(|change| change.holds(it));
            let new = current.workloads.get(id).filter(|new| !is_written(new))?;
            workloads::replicas(self.unedited.workloads.get(id)?, new)
        }));
        for (index, drift) in drifts.iter_mut().enumerate() {
            if is_proposal || index >= compared || own.contains(&(drift.subject, drift.field)) {
                drift.nature = Nature::Proposed;
            }
            if is_proposal && self.proposal.is_some() {
                (drift.remedy, drift.origin) = (Remedy::default(), None);
            }
        }
        if let Some(proposal) = &self.proposal {
            proposal.complete(&mut drifts, &baseline, &self.cluster, &self.pools);
        }
        for drift in drifts.iter_mut().filter(|drift| drift.field == Field::Size) {
            let is_shrunk = drift.pool().is_some_and(|pool| self.shrunk.contains(&pool));
            if is_shrunk || self.pools.iter().any(|pool| pool.made(drift)) {
                drift.leave_the_choice_of_nodes();
            }
        }
        drift::reported(drifts, policy)
    }

    /// Counts the displaced pods, and those on nodes that a plan makes anew.
    fn evictions(&self) -> Evictions {
        let replaced: rustc_hash::FxHashSet<_> = self.replaced.iter().collect();
        let pods = if replaced.is_empty() { &[] } else { &self.cluster.pods[..] };
        let on_replaced =
            pods.iter().filter(|pod| pod.node.is_some_and(|node| replaced.contains(&node)));
        on_replaced.chain(self.displaced.iter().map(|it| &it.pod)).counts_by(|pod| pod.workload)
    }

    fn scale(&mut self, workload: &str, replicas: u32) -> Result<String, String> {
        let id = target::workload(&self.cluster, workload)?;
        if matches!(
            id.class(),
            WorkloadKind::DaemonSet | WorkloadKind::Pod | WorkloadKind::StaticPod
        ) {
            return Err(format!("a {} has no replica count", id.kind));
        }
        if replicas > MOST_PODS {
            return Err(format!("a cluster holds at most {MOST_PODS} pods"));
        }
        let workloads = Arc::make_mut(&mut self.cluster.workloads);
        let former =
            workloads.get_mut(&id).and_then(|it| Arc::make_mut(it).replicas.replace(replicas));

        let autoscalers = Arc::make_mut(&mut self.cluster.pod_autoscalers).iter_mut();
        for (_, autoscaler) in autoscalers.filter(|(name, it)| it.scales(id, name.namespace)) {
            (autoscaler.running, autoscaler.holds_at) = (former.unwrap_or(0), None);
        }

        let kept = self.cluster.replicas_of(&self.cluster.workloads[&id]) as usize;
        let own =
            self.cluster.pods.iter().filter(|pod| pod.workload == id && !pod.is_terminating());
        let surplus = own.sorted_by_key(|pod| pod.rank_in_scaling_down()).skip(kept);
        let surplus: rustc_hash::FxHashSet<_> = surplus.map(|pod| pod.id).collect();
        if !surplus.is_empty() {
            Arc::make_mut(&mut self.cluster.pods).retain(|pod| !surplus.contains(&pod.id));
            self.displaced.retain(|it| !surplus.contains(&it.pod.id));
        }
        if !self.scaled.contains(&id) {
            self.scaled.push(id);
        }
        let from = former.map(|count| format!(" from {count}")).unwrap_or_default();
        Ok(format!("scaled {id}{from} to {replicas}"))
    }
}
