//! What is to be played out: whose pods must be made, and which must leave their nodes.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Occasion;
use crate::admit::pod::{Admitted, Refusal};
use crate::model::profile::Profile;
use crate::model::{ObjectId, Pod, Turn, Workload, WorkloadKind};
use crate::sim::{Eligibility, Footprint, NodeSet, PodId, World};

#[derive(Clone, Default)]
pub struct Agenda {
    pub members: Vec<Member>,
    /// The pods that lose their nodes, or have just lost them. Their controllers make others.
    pub evicted: Vec<PodId>,
    /// The pods that were Pending anyway. They compete for room.
    pub pending: Vec<PodId>,
}

/// A workload whose controller has work to do.
#[derive(Clone)]
pub struct Member {
    pub workload: Arc<Workload>,
    /// All the pods that it wants, as admission leaves them.
    pub pods: Result<Admitted, Refusal>,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// It keeps its pods, up to the number that it wants, and makes those that it lacks.
    Scale,
    /// All its pods go, and then new ones come.
    Restart,
    /// New pods replace the old ones a few at a time, by its strategy.
    Roll,
}

impl Agenda {
    /// With no members yet: the named pods are evicted, and all others without a node are Pending.
    pub fn evicting(evicted: &FxHashSet<ObjectId>, world: &World) -> Self {
        let mut agenda = Self::default();
        for (id, pod) in world.cluster.pods.iter().enumerate() {
            if !evicted.is_empty() && evicted.contains(&pod.id) {
                agenda.evicted.push(id);
            } else if pod.node.is_none() && !pod.is_terminating() {
                agenda.pending.push(id);
            }
        }
        agenda
    }

    /// The part that concerns one workload, with `member` for its controller.
    pub fn only(&self, member: Member, world: &World) -> Self {
        let (mut evicted, mut pending) = (Vec::new(), Vec::new());
        for (id, pod) in alive(&member.workload, world) {
            if self.evicted.binary_search(&id).is_ok() {
                evicted.push(id);
            } else if pod.node.is_none() {
                pending.push(id);
            }
        }
        Self { members: vec![member], evicted, pending }
    }
}

impl Member {
    /// CronJobs need not run at the same time as each other, or as a rollout.
    pub fn turn(&self) -> Turn {
        if self.workload.id.class() == WorkloadKind::CronJob {
            return Turn::After;
        }
        self.workload.turn
    }

    pub(super) fn occasion(&self) -> Occasion {
        if self.action == Action::Scale { Occasion::Scaled } else { Occasion::Renewed }
    }

    pub fn priority(&self) -> i32 {
        self.pods.as_ref().map_or(0, |pods| pods.pod().priority())
    }

    pub(super) fn replaces_pods(&self, world: &World) -> bool {
        self.action != Action::Scale && world.pods_of(self.workload.id).next().is_some()
    }

    /// Whether its pods will ask for more of some resource, between them, than they hold now.
    pub fn takes_more(&self, world: &World) -> bool {
        self.growth(world).into_iter().any(|growth| growth > 0)
    }

    /// Whether it only gives room up.
    pub fn takes_less(&self, world: &World) -> bool {
        let growth = self.growth(world);
        growth.iter().all(|it| *it <= 0) && growth.iter().any(|it| *it < 0)
    }

    /// For each resource that its new pods request, how much more they do in all.
    fn growth(&self, world: &World) -> Vec<i128> {
        let Ok(pods) = &self.pods else { return Vec::new() };
        let footprint = |pod: &Pod| Footprint::of(&pod.spec, &world.behaviour);
        let running = alive(&self.workload, world).filter(|(_, pod)| pod.node.is_some());
        let running = running.dedup_by_with_count(|a, b| Arc::ptr_eq(&a.1.spec, &b.1.spec));
        let running =
            running.map(|(count, (_, pod))| (count as i128, footprint(pod))).collect_vec();
        let count = if self.workload.is_daemon_set() {
            running.iter().map(|(count, _)| count).sum::<i128>().max(1)
        } else {
            pods.count.into()
        };
        let each = footprint(pods.pod()).requests.into_iter().map(|(resource, request)| {
            let held = running.iter().map(|(pods, old)| pods * i128::from(old.request(resource)));
            count * i128::from(request) - held.sum::<i128>()
        });
        each.collect()
    }
}

/// A workload's pods that are not on their way out, with or without a node.
pub(super) fn alive<'w>(
    workload: &Workload,
    world: &'w World,
) -> impl Iterator<Item = (PodId, &'w Pod)> + use<'w> {
    world.pods_of(workload.id).filter(|(_, pod)| !pod.is_terminating())
}

/// A pod that was exported and given back with `-f` is in the cluster under its controller's name.
pub fn own_pods(workload: &Workload, world: &World) -> Vec<PodId> {
    let id = workload.id;
    if id.class() == WorkloadKind::Pod && workload.controller.is_some() {
        let name = ObjectId { namespace: id.namespace, name: id.name };
        return world.cluster.pods.iter().position(|pod| pod.id == name).into_iter().collect();
    }
    world.pods_of(id).map(|(pod, _)| pod).collect()
}

/// The nodes for which a DaemonSet's controller makes a pod. It looks at taints and node affinity, and
/// leaves the rest to the scheduler.
pub fn daemon_nodes(eligibility: &Eligibility, world: &World) -> NodeSet {
    let mut nodes = &eligibility.tolerated & &eligibility.matching;
    nodes.intersect_with(&world.nodes.open);
    nodes.difference_with(&world.nodes.restored);
    nodes
}

/// Each of those nodes, with the pod for it.
pub(super) fn daemon_pods(pods: &Admitted, world: &World) -> Vec<(usize, Admitted)> {
    let eligibility = Eligibility::with_every_taint(pods.shared(), &Profile::default(), world);
    let nodes = daemon_nodes(&eligibility, world);
    nodes.ones().map(|node| (node, pods.for_node(world.nodes.get(node).name))).collect()
}
