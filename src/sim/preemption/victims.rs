//! The pods of each node in the order in which preemption looks at them, worked out once for a world.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::Cost;
use crate::model::well_known::{CPU, MEMORY};
use crate::model::{Cluster, ObjectId, Pod, Sym, in_namespace};
use crate::sim::state::State;
use crate::sim::{Footprint, NodeId, PodId, World};

#[derive(Default)]
pub struct VictimIndex {
    by_node: OnceLock<Vec<OnceLock<Vec<PotentialVictim>>>>,
    floors: OnceLock<Vec<Option<Cost>>>,
}

pub struct PotentialVictim {
    pod_id: u32,
    pub priority: i32,
    start: i64,
    /// Copied from the footprint, so that the usual question reads no other memory.
    cpu: i64,
    memory: i64,
    footprint: Arc<Footprint>,
    /// Each budget that covers it, with the disruptions that it allows.
    budgets: Box<[(ObjectId, i64)]>,
}

impl VictimIndex {
    /// Most important first.
    fn on(&self, node: NodeId, world: &World) -> &[PotentialVictim] {
        let empty = || (0..world.nodes.count()).map(|_| OnceLock::new()).collect();
        self.by_node.get_or_init(empty)[node].get_or_init(|| {
            let tenant = |pod_id: PodId| {
                let (pod, (_, cohort)) = (&world.cluster.pods[pod_id], world.load.slots[pod_id]?);
                let footprint = world.footprint_of(cohort).clone();
                Some(PotentialVictim::new(
                    pod_id,
                    pod,
                    world.priority_of(pod),
                    footprint,
                    &world.cluster,
                ))
            };
            let mut tenants: Vec<_> = world.load.bound_to(node).filter_map(tenant).collect();
            tenants.sort_by_key(|tenant| (tenant.importance(), tenant.pod_id));
            tenants
        })
    }

    /// By node, what evicting only its least important pod costs. No preemption there costs less.
    pub(super) fn floors(&self, world: &World) -> &[Option<Cost>] {
        let floor = |node| Cost::of(&[(self.on(node, world).last()?, false)], true);
        self.floors.get_or_init(|| (0..world.nodes.count()).map(floor).collect())
    }
}

/// The world's pods that are still on the node and rank below `priority`, most important first.
fn below<'s, 'w>(
    priority: i32,
    node: NodeId,
    state: &'s State<'w>,
) -> impl Iterator<Item = &'w PotentialVictim> + Clone + use<'s, 'w> {
    let all = state.world.victim_index.on(node, state.world);
    let lower = &all[all.partition_point(|tenant| tenant.priority >= priority)..];
    lower.iter().filter(|tenant| state.is_present(tenant.pod_id()))
}

/// The pods that this simulation placed on the node and that rank below `priority`.
pub fn placed_below(priority: i32, node: NodeId, state: &State) -> Vec<PotentialVictim> {
    if !state.has_placed() {
        return Vec::new();
    }
    let lower = state.placed_on(node).filter(|pod_id| state.priority(*pod_id) < priority);
    lower.map(|pod_id| PotentialVictim::placed(pod_id, state)).collect()
}

/// Those of `below` and these `placed` ones, most important first.
pub fn all_below<'v>(
    priority: i32,
    node: NodeId,
    placed: &'v [PotentialVictim],
    state: &State<'v>,
) -> SmallVec<[&'v PotentialVictim; 32]> {
    let mut lower = SmallVec::<[_; 32]>::new();
    below(priority, node, state).for_each(|tenant| lower.push(tenant));
    if !placed.is_empty() {
        lower.extend(placed);
        lower.sort_by_key(|tenant| (tenant.importance(), tenant.pod_id));
    }
    lower
}

impl PotentialVictim {
    fn new(
        pod_id: PodId,
        pod: &Pod,
        priority: i32,
        footprint: Arc<Footprint>,
        cluster: &Cluster,
    ) -> Self {
        Self {
            pod_id: pod_id as u32,
            priority,
            start: pod.start_time.unwrap_or(i64::MAX),
            cpu: footprint.request(*CPU),
            memory: footprint.request(*MEMORY),
            footprint,
            budgets: budgets_of(pod, cluster).collect(),
        }
    }

    /// A pod that this simulation placed.
    fn placed(pod_id: PodId, state: &State) -> Self {
        let (pod, world) = (state.pod(pod_id), state.world);
        let footprint = Arc::new(Footprint::of(&pod.spec, &world.behaviour));
        Self::new(pod_id, pod, pod.priority(), footprint, &world.cluster)
    }

    pub fn pod_id(&self) -> PodId {
        self.pod_id as PodId
    }

    /// Sorts the most important first.
    pub fn importance(&self) -> (Reverse<i32>, i64) {
        (Reverse(self.priority), self.start)
    }

    pub fn budgets(&self) -> &[(ObjectId, i64)] {
        &self.budgets
    }

    pub fn request_of(resource: Sym) -> impl Fn(&Self) -> i64 {
        let (is_cpu, is_memory) = (resource == *CPU, resource == *MEMORY);
        move |tenant| match (is_cpu, is_memory) {
            (true, _) => tenant.cpu,
            (_, true) => tenant.memory,
            _ => tenant.footprint.request(resource),
        }
    }
}

fn budgets_of<'a>(pod: &'a Pod, cluster: &'a Cluster) -> impl Iterator<Item = (ObjectId, i64)> {
    let budgets = in_namespace(&cluster.budgets, pod.id.namespace);
    let covering = budgets.filter(|(_, budget)| {
        let selector = budget.selector.as_ref().filter(|selector| !selector.is_empty());
        !pod.labels.is_empty()
            && selector.is_some_and(|selector| selector.matches(&pod.labels))
            && !budget.disrupted_pods.contains(&pod.id.name)
    });
    covering.map(|(id, budget)| (*id, budget.disruptions_allowed.into()))
}
