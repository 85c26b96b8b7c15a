//! How few of a pool's nodes would hold its pods.
//!
//! Nodes are drained one by one, the emptiest of the largest zone first, and their pods move within the pool. A node
//! whose pods do not all find room stays. That is how autoscalers and people remove nodes; a perfect repacking might
//! save more.

mod keepers;
mod margin;

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::roll::reseat;
use crate::change::{Edited, Target};
use crate::model::well_known::{CPU, MEMORY};
use crate::model::{Cluster, ObjectId, Sym, WorkloadId};
use crate::policy::{Outage, Policy};
use crate::settle::{Agenda, Settling};
use crate::sim::{NodeId, PodId, Scheduler, TieBreak, World};
use crate::trial::obstacle;
use keepers::Keepers;

pub struct Shrink {
    pub from: usize,
    /// The nodes that can go, in that order, under the less lucky tie-break.
    removals: Vec<Removal>,
    /// How many are left under the luckier one.
    pub fewest: usize,
    /// What keeps the others, the commonest first.
    pub stops: Vec<Stop>,
}

struct Removal {
    node: Sym,
    /// Each of its pods, with the node that it moves to.
    moves: Vec<(ObjectId, Sym)>,
}

pub struct Stop {
    pub workload: Option<WorkloadId>,
    pub reason: String,
    pub nodes: Vec<Sym>,
}

/// Why one node stays.
type Kept = (Option<WorkloadId>, String);

/// One way through the pool.
struct Pass<'w> {
    scheduler: Option<Scheduler<'w>>,
    /// For each pod that was moved, the cluster's pod that it stands for.
    originals: FxHashMap<PodId, PodId>,
    policy: &'w Policy,
}

/// `progress` is called for each node, with the number of calls to come in all.
pub fn shrink(
    cluster: &Cluster,
    target: &Target,
    survives: Option<Outage>,
    policy: &Policy,
    progress: &(dyn Fn(usize) + Sync),
) -> Result<Shrink, String> {
    let members = target.find(cluster)?;
    let world = World::new(cluster.clone(), policy);
    let pass = |tie| {
        let (mut removals, mut stops) =
            Pass::new(&world, &members, tie, policy).run(&members, &|| progress(2 * members.len()));
        if let Some(stop) = survives
            .and_then(|outage| margin::keep(outage, &mut removals, &members, &world, policy))
        {
            stops = vec![stop];
        }
        (removals, stops)
    };
    let (apart, together) = rayon::join(|| pass(TieBreak::Apart), || pass(TieBreak::Together));
    let fewest = members.len() - apart.0.len().max(together.0.len());
    let (removals, stops) = if together.0.len() < apart.0.len() { together } else { apart };
    Ok(Shrink { from: members.len(), removals, fewest, stops })
}

impl Shrink {
    pub fn to(&self) -> usize {
        self.from - self.removals.len()
    }

    pub fn removed(&self) -> Vec<Sym> {
        self.removals.iter().map(|removal| removal.node).collect()
    }

    /// Leaves the cluster as it is once the nodes have gone.
    pub fn apply(&self, edited: &mut Edited) {
        remove(&self.removals, edited);
    }
}

fn remove(removals: &[Removal], edited: &mut Edited) {
    let moves = removals.iter().flat_map(|removal| &removal.moves);
    reseat(&mut edited.cluster, &moves.map(|(pod, node)| (*pod, Some(*node))).collect());
    edited.retire(&removals.iter().map(|removal| removal.node).collect_vec());
}

impl<'w> Pass<'w> {
    fn new(world: &'w World, members: &[NodeId], tie: TieBreak, policy: &'w Policy) -> Self {
        let mut scheduler = Scheduler::new(world, tie).without_preemption();
        let others = world.nodes.only(members.iter().copied());
        others.zeroes().for_each(|node| scheduler.cordon(node));
        Self { scheduler: Some(scheduler), originals: FxHashMap::default(), policy }
    }

    fn scheduler(&self) -> &Scheduler<'w> {
        self.scheduler.as_ref().expect("it is put back after each drain")
    }

    fn run(mut self, members: &[NodeId], progress: &dyn Fn()) -> (Vec<Removal>, Vec<Stop>) {
        let world = self.scheduler().world();
        let mut keepers = Keepers::new(world, members);
        let zone_of =
            |node: NodeId| world.nodes.zones.domain_of(node).map_or(0, |zone| zone as usize + 1);
        let mut in_zone = vec![0_usize; world.nodes.zones.values.len() + 1];
        members.iter().for_each(|node| in_zone[zone_of(*node)] += 1);

        let (mut untried, mut removals, mut kept) = (members.to_vec(), Vec::new(), Vec::new());
        let offered = [*CPU, *MEMORY].map(|resource| world.nodes.offered(resource));
        loop {
            let requested = [*CPU, *MEMORY].map(|resource| self.scheduler().requested(resource));
            let load = |node: NodeId| {
                (0..2).map(|it| requested[it][node] / (offered[it][node] / 1000).max(1)).max()
            };
            let next = untried
                .iter()
                .map(|&node| (Reverse(in_zone[zone_of(node)]), load(node), node))
                .position_min();
            let Some(node) = next.map(|position| untried.swap_remove(position)) else { break };
            match keepers.of(node, self.scheduler()).map_or_else(|| self.drain(node), Err) {
                Ok(removal) => {
                    in_zone[zone_of(node)] -= 1;
                    keepers.note_removal(node);
                    removals.push(removal);
                }
                Err(why) => kept.push((why, world.nodes.get(node).name)),
            }
            progress();
        }
        let stops = kept.into_iter().into_group_map().into_iter();
        let stops = stops.map(|((workload, reason), nodes)| Stop { workload, reason, nodes });
        (
            removals,
            stops.sorted_by_key(|it| (Reverse(it.nodes.len()), it.workload, it.nodes[0])).collect(),
        )
    }

    /// Moves the node's pods, or leaves all as it was.
    fn drain(&mut self, node: NodeId) -> Result<Removal, Kept> {
        let mut scheduler = self.scheduler.take().expect("it is put back after each drain");
        let world = scheduler.world();
        let residents = scheduler.on_node(node).collect_vec();
        residents.iter().for_each(|pod| scheduler.remove_pod(*pod));
        scheduler.close(node);
        let evicted = residents.iter().map(|pod| self.original(*pod)).sorted_unstable().collect();
        let Settling { mut scheduler, queue, .. } =
            Settling::new(scheduler, None).play(&Agenda { evicted, ..Agenda::default() });

        let seats = queue.entries.iter().flat_map(|entry| {
            entry.placements.iter().map(|it| (entry.pods[it.replica as usize], it))
        });
        let stuck = queue
            .entries
            .iter()
            .find_map(|entry| Some(entry.admitted.replica(entry.stuck?.0, &world.cluster)));
        let outcome = match stuck {
            None => {
                self.originals.extend(
                    seats.clone().map(|(original, placement)| (placement.pod_id, original)),
                );
                let moves = seats.map(|(original, it)| {
                    (world.cluster.pods[original].id, world.nodes.get(it.node).name)
                });
                Ok(Removal { node: world.nodes.get(node).name, moves: moves.collect() })
            }
            Some(incoming) => {
                let reason = obstacle::where_it_may_go(&scheduler, &incoming, &self.policy.noise);
                seats.for_each(|(_, placement)| scheduler.remove_pod(placement.pod_id));
                scheduler.open(node);
                for resident in residents {
                    let pod: Arc<_> = scheduler.shared_pod(resident);
                    self.originals
                        .insert(scheduler.assume_pod(&pod, node), self.original(resident));
                }
                Err((
                    Some(incoming.pod.workload),
                    reason.unwrap_or_else(|| "no other node of the pool suits it".to_owned()),
                ))
            }
        };
        self.scheduler = Some(scheduler);
        outcome
    }

    fn original(&self, pod: PodId) -> PodId {
        self.originals.get(&pod).copied().unwrap_or(pod)
    }
}
