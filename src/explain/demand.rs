//! The pods that a question is about, and the running ones that they stand in for.

use crate::admit::pod::{Admitted, Refusal};
use crate::model::noise::Noise;
use crate::model::profile::Profile;
use crate::model::{ObjectId, Workload, WorkloadKind};
use crate::sim::{Eligibility, NodeSet, Queue, ResidentId, Scheduler, TieBreak, World};

#[derive(Clone)]
pub struct Demand {
    pub admitted: Admitted,
    pub lifted: Vec<ResidentId>,
    /// A whole DaemonSet, which has a pod for each node that suits it.
    pub per_node: bool,
}

impl Demand {
    pub fn of_workload(workload: &Workload, world: &World) -> Result<Self, Refusal> {
        Ok(Self {
            admitted: admit(workload, world)?,
            lifted: own_pods(workload, world),
            per_node: workload.is_daemon_set(),
        })
    }

    pub fn of_pod(pod: ResidentId, world: &World) -> Self {
        let admitted = Admitted::recreated(&world.cluster.pods[pod], &world.cluster);
        Self { admitted, lifted: vec![pod], per_node: false }
    }

    /// The pod as its workload's template would make it now, with the volumes that it has.
    pub fn of_successor(pod: ResidentId, world: &World) -> Result<Self, Refusal> {
        let demand = Self::of_pod(pod, world);
        let Some(workload) = world.cluster.workloads.get(&demand.admitted.pod().workload) else {
            return Ok(demand);
        };
        let fresh = admit(workload, world)?;
        let admitted = demand.admitted.edited(|pod| {
            pod.spec = fresh.pod().spec.clone();
            pod.labels = fresh.pod().labels.or(&pod.labels);
        });
        Ok(Self { admitted, ..demand })
    }

    pub fn scheduler<'w>(&self, world: &'w World) -> Scheduler<'w> {
        let mut scheduler = Scheduler::new(world, TieBreak::Apart);
        self.lifted.iter().for_each(|pod| scheduler.lift(*pod));
        scheduler
    }

    /// What its controller would hand to the scheduler.
    pub fn batches(&self, world: &World) -> Vec<Admitted> {
        if !self.per_node {
            return vec![self.admitted.clone()];
        }
        let nodes = self.daemon_nodes(world);
        nodes.ones().map(|node| self.admitted.for_node(world.nodes.get(node).name)).collect()
    }

    /// Places all its pods, with nothing else in the queue.
    pub fn place(&self, scheduler: &mut Scheduler) -> Queue {
        let mut queue = Queue::forgetting_victims();
        for batch in self.batches(scheduler.world()) {
            queue.push(batch, Vec::new());
        }
        queue.run(scheduler);
        queue
    }

    /// The nodes that take its pods, if all are placed and nobody is evicted.
    pub fn fits(&self, scheduler: Scheduler) -> Option<NodeSet> {
        let mut scheduler = scheduler.without_preemption();
        let entries = self.place(&mut scheduler).entries;
        let nodes = entries.iter().flat_map(|entry| &entry.placements).map(|it| it.node);
        let all_placed = !entries.is_empty() && entries.iter().all(|entry| entry.stuck.is_none());
        all_placed.then(|| scheduler.world().nodes.only(nodes))
    }

    /// The DaemonSet controller looks at taints and node affinity, and leaves the rest to the scheduler.
    fn daemon_nodes(&self, world: &World) -> NodeSet {
        let eligibility =
            Eligibility::of(self.admitted.shared(), &Profile::default(), world, &Noise::default());
        &eligibility.tolerated & &eligibility.matching
    }
}

pub fn admit(workload: &Workload, world: &World) -> Result<Admitted, Refusal> {
    let injected = world.injected_into(workload.id, &[(workload, &world.cluster)]);
    world.admit(workload, world.running_revision(workload.id), &injected)
}

/// A pod that was exported and given back with `-f` is in the cluster under its controller's name.
pub fn own_pods(workload: &Workload, world: &World) -> Vec<ResidentId> {
    let id = workload.id;
    if id.class() == WorkloadKind::Pod && workload.controller.is_some() {
        let name = ObjectId { namespace: id.namespace, name: id.name };
        return world.cluster.pods.iter().position(|pod| pod.id == name).into_iter().collect();
    }
    world.pods_of(id).map(|(pod, _)| pod).collect()
}
