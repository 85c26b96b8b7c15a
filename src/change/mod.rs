//! Changes that have not happened yet: drains, removals, new pools and edited fields, tried on a copy.

mod losses;
mod nodes;
mod plan;
mod proposal;
mod replace;
mod set;
mod target;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use crate::drift::{self, Drift};
use crate::model::{Cluster, Node, Pod, ScalingGroup, Sym, WorkloadId, WorkloadKind};
use crate::policy::Policy;
use plan::AppliedPool;
pub use proposal::{Proposal, Running};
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
    pub scaled: Vec<WorkloadId>,
    /// What each edit did, such as `drained 3 nodes (zone=a)`.
    pub steps: Vec<String>,
    unedited: Cluster,
    /// The nodes that an edit cordoned, and those that one removed.
    drained: Vec<Sym>,
    removed: Vec<Arc<Node>>,
    proposal: Option<Arc<Proposal>>,
    /// The pools that its plans edited, and the nodes of those that they make anew.
    pools: Vec<AppliedPool>,
    replaced: Vec<Sym>,
    /// Nothing happens but that pools are added, so no workload can come to need them.
    only_adds_pools: bool,
    /// The autoscaler's groups that only a plan shows, as they were.
    declared: BTreeMap<Sym, ScalingGroup>,
}

/// How many pods of each workload lose their node.
pub type Evictions = std::collections::HashMap<WorkloadId, usize>;

#[derive(Clone, Debug)]
pub struct Displaced {
    /// Without a node.
    pub pod: Pod,
    pub from: Sym,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// Its controller makes another, for the scheduler to place.
    Recreated,
    /// It has no controller to bring it back.
    Lost,
    /// Its template names the node, so another can run nowhere else.
    Pinned,
}

impl Edited {
    pub fn new(cluster: &Cluster) -> Self {
        Self {
            cluster: cluster.clone(),
            displaced: Vec::new(),
            scaled: Vec::new(),
            steps: Vec::new(),
            unedited: cluster.clone(),
            drained: Vec::new(),
            removed: Vec::new(),
            proposal: None,
            pools: Vec::new(),
            replaced: Vec::new(),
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
    pub fn compare(&self, baseline: &Cluster, policy: &Policy) -> Vec<Drift> {
        let mut baseline = baseline.clone();
        if !self.declared.is_empty() {
            Arc::make_mut(&mut baseline.node_groups)
                .autoscaler_groups
                .extend(self.declared.clone());
        }
        let mut current = self.cluster.clone();
        current.launch_context.is_edited = !Arc::ptr_eq(&current.nodes, &self.unedited.nodes);
        let mut drifts = drift::compare(&baseline, &current, policy);
        let losses = self.losses(&drifts);
        drifts.extend(losses);
        if let Some(proposal) = &self.proposal {
            proposal.complete(&mut drifts, &baseline, &self.cluster, &self.pools);
        }
        drift::reported(drifts, policy)
    }

    /// Counts the displaced pods, and those on nodes that a plan makes anew.
    pub fn evictions(&self) -> Evictions {
        let replaced: rustc_hash::FxHashSet<_> = self.replaced.iter().collect();
        let pods = self.cluster.pods.iter();
        let on_replaced = pods.filter(|pod| pod.node.is_some_and(|node| replaced.contains(&node)));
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

        // A StatefulSet keeps its lowest ordinals; the others give up pending pods, then the youngest.
        let own =
            self.cluster.pods.iter().filter(|pod| pod.workload == id && !pod.is_terminating());
        let mut own: Vec<&Pod> = own.collect();
        match id.class() {
            WorkloadKind::StatefulSet => own.sort_by_key(|pod| (pod.id.name.len(), pod.id)),
            _ => own.sort_by_key(|pod| (pod.node.is_none(), pod.start_time)),
        }
        let surplus: rustc_hash::FxHashSet<_> =
            own.iter().skip(replicas as usize).map(|pod| pod.id).collect();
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
