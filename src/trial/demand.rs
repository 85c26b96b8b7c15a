//! The pods that a question is about, and the running ones that they stand in for.

use std::sync::Arc;

use crate::admit::pod::{Admitted, Refusal};
use crate::model::profile::Profile;
use crate::model::{Pod, Workload, WorkloadId, WorkloadKind};
use crate::provision::{Launch, Plan, left_over};
use crate::settle::{daemon_nodes, own_pods};
use crate::sim::{Eligibility, NodeSet, Obstacle, PodId, Scheduler, TieBreak, World};

/// What to explain.
#[derive(Clone)]
pub enum Explained {
    Workload(Arc<Workload>),
    /// One of the cluster's pods, as it is.
    Pod(PodId),
    /// The pod that this template would make in place of one of the cluster's, with the same volumes.
    Successor(PodId, Arc<Workload>),
}

#[derive(Clone)]
pub struct Demand {
    pub admitted: Admitted,
    pub replaced: Vec<PodId>,
    /// A whole DaemonSet, which has a pod for each node that suits it.
    pub per_node: bool,
}

impl Explained {
    pub fn id(&self, world: &World) -> WorkloadId {
        match self {
            Self::Workload(workload) => workload.id,
            Self::Pod(pod) | Self::Successor(pod, _) => id_of(&world.cluster.pods[*pod]),
        }
    }

    pub fn pod(&self) -> Option<PodId> {
        match self {
            Self::Workload(_) => None,
            Self::Pod(pod) | Self::Successor(pod, _) => Some(*pod),
        }
    }

    /// Itself, or the workload that its pod belongs to.
    pub fn workload<'a>(&'a self, world: &'a World) -> Option<&'a Arc<Workload>> {
        match self {
            Self::Workload(workload) | Self::Successor(_, workload) => Some(workload),
            Self::Pod(pod) => world.cluster.workloads.get(&world.cluster.pods[*pod].workload),
        }
    }

    /// The same subject in a world whose pods may have other indices than those of its `own`.
    pub fn among(&self, other: &World, own: &World) -> Option<Self> {
        let find = |index: PodId| {
            let pod = &own.cluster.pods[index];
            other.pods_of(pod.workload).find(|(_, it)| it.id == pod.id).map(|(index, _)| index)
        };
        Some(match self {
            Self::Workload(_) => self.clone(),
            Self::Pod(pod) => Self::Pod(find(*pod)?),
            Self::Successor(pod, workload) => Self::Successor(find(*pod)?, workload.clone()),
        })
    }

    /// The same subject, made anew from another version of its workload.
    pub fn made_from(&self, workload: Arc<Workload>) -> Self {
        match self.pod() {
            Some(pod) if workload.inferred => Self::Pod(pod),
            Some(pod) => Self::Successor(pod, workload),
            None => Self::Workload(workload),
        }
    }
}

/// `NS/Pod/NAME`.
pub fn id_of(pod: &Pod) -> WorkloadId {
    WorkloadId { namespace: pod.id.namespace, kind: "Pod".into(), name: pod.id.name }
}

impl Demand {
    pub fn of(subject: &Explained, world: &World) -> Result<Self, Refusal> {
        match subject {
            Explained::Workload(workload) => Self::of_workload(workload, world),
            Explained::Pod(pod) => Ok(Self::of_pod(*pod, world)),
            Explained::Successor(pod, workload) => {
                let (demand, fresh) = (Self::of_pod(*pod, world), admit(workload, world)?);
                let admitted = demand.admitted.edited(|pod| {
                    pod.spec = fresh.pod().spec.clone();
                    pod.labels = fresh.pod().labels.or(&pod.labels);
                    pod.nominated_node = None;
                });
                Ok(Self { admitted, ..demand })
            }
        }
    }

    pub fn of_workload(workload: &Workload, world: &World) -> Result<Self, Refusal> {
        let replaced = own_pods(workload, world);
        if let (WorkloadKind::StaticPod, Some(pod)) = (workload.id.class(), replaced.first()) {
            return Ok(Self::of_pod(*pod, world));
        }
        Ok(Self { admitted: admit(workload, world)?, replaced, per_node: workload.is_daemon_set() })
    }

    fn of_pod(pod: PodId, world: &World) -> Self {
        let admitted = Admitted::recreated(&world.cluster.pods[pod], &world.cluster);
        Self { admitted, replaced: vec![pod], per_node: false }
    }

    pub fn scheduler<'w>(&self, world: &'w World) -> Scheduler<'w> {
        let mut scheduler = Scheduler::new(world, TieBreak::Apart);
        self.replaced.iter().for_each(|pod| scheduler.remove_pod(*pod));
        scheduler
    }

    /// The nodes that take its pods, if every pod gets one. A workload scaled to zero is tried with one.
    pub fn fits(&self, mut scheduler: Scheduler) -> Option<NodeSet> {
        let world = scheduler.world();
        if self.per_node {
            let nodes = self.daemon_nodes(world);
            let first = self.admitted.for_node(world.nodes.get(nodes.minimum()?).name);
            let all_have_room =
                scheduler.try_on_each(self.admitted.shared(), &nodes).stuck.is_empty();
            // Only a placement meets gates, and a scheduler that is not there.
            return (all_have_room && scheduler.place(&first).stuck.is_none()).then_some(nodes);
        }
        let run = scheduler.place(&self.admitted.after(0, self.admitted.count.max(1)));
        run.stuck.is_none().then(|| world.nodes.only(run.placements.iter().map(|it| it.node)))
    }

    /// What autoscalers would do for the pods that are left over. Nothing if none is, or for a DaemonSet.
    pub fn launch(&self, mut scheduler: Scheduler, plan: &mut Plan) -> Option<Launch> {
        if self.per_node {
            return None;
        }
        let admitted = self.admitted.after(0, self.admitted.count.max(1));
        let run = scheduler.place(&admitted);
        run.stuck.filter(|(_, obstacle)| *obstacle == Obstacle::NoNode)?;
        let runs = left_over(&admitted, &run.placements);
        runs.iter().map(|pods| plan.would_launch(pods, &mut scheduler)).reduce(Launch::and)
    }

    pub fn daemon_nodes(&self, world: &World) -> NodeSet {
        let incoming = self.admitted.shared();
        daemon_nodes(&Eligibility::with_every_taint(incoming, &Profile::default(), world), world)
    }
}

pub fn admit(workload: &Workload, world: &World) -> Result<Admitted, Refusal> {
    let injected = world.injected_into(workload.id, &[(workload, &world.cluster)]);
    world.admit(workload, world.running_revision(workload.id), &injected)
}
