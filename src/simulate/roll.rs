//! A rolling upgrade of nodes: a few new ones come, as many old ones are drained, and so on to the end.
//!
//! One world holds every old node and its successor, and one scheduler takes it through step after step. Only a step
//! that leaves a pod waiting is played again on a cluster of its own, where autoscalers can add nodes.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{BudgetEffect, Question, Simulation, grow, simulate};
use crate::change::{Displaced, Edited, Target};
use crate::model::{Cluster, ObjectId, Sym, WorkloadId};
use crate::policy::Policy;
use crate::provision::{NewNode, Provisioner};
use crate::settle::{Agenda, Occasion, Settling};
use crate::sim::{NodeId, PodId, Scheduler, TieBreak, World};

#[derive(Clone, Default)]
pub struct Roll {
    /// How many steps the whole roll has.
    pub planned: usize,
    /// Those that were taken, and then the first at which it sticks, if it does.
    pub steps: Vec<Step>,
    /// Each once. After one, the roll goes on as if someone had dealt with it.
    pub blockers: Vec<Blocker>,
    /// Whether a new node comes only once the old one is drained.
    drains_first: bool,
    known: FxHashSet<Obstruction>,
}

#[derive(Clone)]
pub struct Step {
    /// Each old node, with the one that replaces it.
    pub nodes: Vec<(Sym, Sym)>,
    pub moved: usize,
    pub preempted: usize,
    /// Pods that no controller brings back, each with its node.
    pub lost: Vec<(ObjectId, Sym)>,
}

#[derive(Clone)]
pub struct Blocker {
    pub by: Obstruction,
    /// The first node of the first step that it stops.
    pub node: Sym,
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Obstruction {
    /// A pod of it finds no node.
    Workload(WorkloadId),
    Budget(ObjectId),
}

/// Leaves `edited` after the last step, or in the middle of the first at which the roll sticks.
pub fn roll(
    edited: &mut Edited,
    target: &Target,
    surge: usize,
    policy: &Policy,
    progress: &dyn Fn(usize),
) -> Result<Roll, String> {
    let old =
        target.find(&edited.cluster)?.iter().map(|it| edited.cluster.nodes[*it].name).collect_vec();
    let batches = old.chunks(surge.max(1)).collect_vec();
    let mut roll = Roll { planned: batches.len(), drains_first: surge == 0, ..Roll::default() };
    let (mut ahead, mut stuck) = (&batches[..], None);
    while !ahead.is_empty() {
        // The pods that other edits displaced are still to be placed, and may need an autoscaler.
        if edited.displaced.is_empty() {
            ahead = &ahead[roll.take_easy_steps(edited, ahead, policy, progress)..];
        }
        let Some((batch, rest)) = ahead.split_first() else { break };
        let new = edited.surge_and_drain(batch, policy)?;
        let world = World::new(edited.cluster.clone(), policy);
        let mut question = Question::about(edited.displaced.clone(), &world);
        if roll.drains_first {
            question.awaited = new.iter().filter_map(|name| world.nodes.named(*name)).collect();
        }
        let growth = grow(&question, &world, policy);
        let mut simulation =
            simulate(&question, growth.world.as_ref().unwrap_or(&world), &growth.arrivals);
        growth.tell_why(&mut simulation);
        roll.record(batch.iter().copied().zip(new).collect(), &simulation);
        if stuck.is_none() && !roll.finishes() {
            stuck = Some((edited.cluster.clone(), edited.displaced.clone()));
        }
        let mut moves =
            Progress { pending: question.agenda.pending.clone(), ..Progress::default() };
        moves.note_moves(&simulation);
        edited.cluster = simulation.scheduler.world().cluster.clone();
        reseat(&mut edited.cluster, &moves.seats);
        edited.displaced.clear();
        edited.retire(batch);
        progress(roll.planned);
        ahead = rest;
    }
    if let Some(stuck) = stuck {
        (edited.cluster, edited.displaced) = stuck;
    }
    Ok(roll)
}

/// Where pods have gone, over the steps that one scheduler takes.
#[derive(Default)]
struct Progress {
    /// For each pod that the scheduler placed, the cluster's pod that it stands for.
    originals: FxHashMap<PodId, PodId>,
    /// Where the cluster's pods have gone. None for one that is lost or stuck.
    seats: FxHashMap<ObjectId, Option<Sym>>,
    pending: Vec<PodId>,
}

impl Roll {
    pub fn finishes(&self) -> bool {
        self.blockers.is_empty()
    }

    /// The nodes of the step at which it sticks that come only after the drain.
    pub fn awaited(&self, world: &World) -> Vec<NodeId> {
        if !self.drains_first || self.finishes() {
            return Vec::new();
        }
        let nodes = self.steps.last().into_iter().flat_map(|step| &step.nodes);
        nodes.filter_map(|(_, new)| world.nodes.named(*new)).collect()
    }

    /// Takes steps up to the first that needs a closer look, and returns how many.
    fn take_easy_steps(
        &mut self,
        edited: &mut Edited,
        batches: &[&[Sym]],
        policy: &Policy,
        tick: &dyn Fn(usize),
    ) -> usize {
        let successors = edited.successors(&batches.concat(), policy);
        let mut cluster = edited.cluster.clone();
        for new in &successors {
            NewNode { agents: Vec::new(), ..new.clone() }.add_to(&mut cluster);
        }
        let (first_new, world) = (edited.cluster.nodes.len(), World::new(cluster, policy));
        let can_grow = Provisioner::new(&world, policy).has_groups();
        let mut scheduler = Scheduler::new(&world, TieBreak::Apart);
        (first_new..world.nodes.count()).for_each(|node| scheduler.close(node));
        let pending = Agenda::evicting(&FxHashSet::default(), &world).pending;
        let mut progress = Progress { pending, ..Progress::default() };

        let (mut taken, mut replaced) = (0, 0);
        for batch in batches {
            let old = batch.iter().filter_map(|name| world.nodes.named(*name)).collect_vec();
            let new = (first_new + replaced..first_new + replaced + batch.len()).collect_vec();
            for &node in &new {
                scheduler.open(node);
                for agent in &successors[node - first_new].agents {
                    scheduler.assume_pod(&Arc::new(agent.clone()), node);
                }
            }
            let mut question = progress.drain(&old, &mut scheduler);
            if self.drains_first {
                question.awaited.clone_from(&new);
            }
            let settling = Settling::new(scheduler, None).awaiting(&[question.awaited.clone()]);
            let simulation = Simulation::of(settling.play(&question.agenda), &question);
            let needs_closer_look = |(by, _): (Obstruction, String)| {
                let may_get_a_node = can_grow && matches!(by, Obstruction::Workload(_));
                !self.known.contains(&by) && (self.finishes() || may_get_a_node)
            };
            if obstructions(&simulation).any(needs_closer_look) {
                break;
            }
            let names = new.iter().map(|node| world.nodes.get(*node).name);
            self.record(batch.iter().copied().zip(names).collect(), &simulation);
            progress.note_moves(&simulation);
            scheduler = simulation.scheduler;
            scheduler.uncordon_all();
            for node in old {
                scheduler
                    .on_node(node)
                    .collect_vec()
                    .into_iter()
                    .for_each(|pod| scheduler.remove_pod(pod));
                scheduler.close(node);
            }
            (taken, replaced) = (taken + 1, replaced + batch.len());
            tick(self.planned);
        }
        if taken > 0 {
            successors.into_iter().take(replaced).for_each(|new| new.add_to(&mut edited.cluster));
            reseat(&mut edited.cluster, &progress.seats);
            edited.retire(&batches[..taken].concat());
        }
        taken
    }

    fn record(&mut self, nodes: Vec<(Sym, Sym)>, simulation: &Simulation) {
        let node = nodes[0].0;
        if self.finishes() {
            let moves = simulation.results.iter().flat_map(|result| &result.moves);
            self.steps.push(Step {
                nodes,
                moved: moves.filter(|it| it.to.is_some()).count(),
                preempted: simulation.queue.evictions.len(),
                lost: simulation.lost.iter().map(|lost| (lost.pod, lost.from)).collect(),
            });
        }
        for (by, reason) in obstructions(simulation) {
            if self.known.insert(by) {
                self.blockers.push(Blocker { by, node, reason });
            }
        }
    }
}

impl Progress {
    /// Cordons the nodes and takes off them all but their agents.
    fn drain(&self, nodes: &[NodeId], scheduler: &mut Scheduler) -> Question {
        let (world, mut question) = (scheduler.world(), Question::default());
        for &node in nodes {
            scheduler.cordon(node);
            for resident in scheduler.on_node(node).collect_vec() {
                if scheduler.pod(resident).belongs_to_node() {
                    continue;
                }
                scheduler.remove_pod(resident);
                let id = self.originals.get(&resident).copied().unwrap_or(resident);
                if !scheduler.pod(id).is_terminating() {
                    let leaving = Displaced::leaving(scheduler.pod(id), world.nodes.get(node));
                    question.displaced.push(Displaced { is_drained: true, ..leaving });
                    question.agenda.evicted.push(id);
                }
            }
        }
        question.agenda.evicted.sort_unstable();
        question.agenda.pending.clone_from(&self.pending);
        question
    }

    fn note_moves(&mut self, simulation: &Simulation) {
        let (scheduler, nodes) = (&simulation.scheduler, &simulation.scheduler.world().nodes);
        for entry in &simulation.queue.entries {
            let originals =
                entry.pods.iter().map(|id| self.originals.get(id).copied().unwrap_or(*id));
            let originals = originals.collect_vec();
            for id in originals.iter().filter(|id| self.pending.binary_search(id).is_err()) {
                self.seats.insert(scheduler.pod(*id).id, None);
            }
            for placement in &entry.placements {
                let id = originals[placement.replica as usize];
                self.originals.insert(placement.pod_id, id);
                self.seats.insert(scheduler.pod(id).id, Some(nodes.get(placement.node).name));
                self.pending.retain(|pending| *pending != id);
            }
        }
        self.seats.extend(simulation.lost.iter().map(|lost| (lost.pod, None)));
    }
}

/// What keeps a step from ending, and why.
fn obstructions<'s>(
    simulation: &'s Simulation,
) -> impl Iterator<Item = (Obstruction, String)> + 's {
    let moved = simulation.results.iter().filter(|result| result.occasion != Occasion::Pending);
    let stuck = moved.filter_map(|it| {
        Some((Obstruction::Workload(it.workload), it.stuck.first()?.reason.clone()))
    });
    let blocking = simulation.strains.iter().filter(|strain| strain.effect == BudgetEffect::Blocks);
    stuck.chain(blocking.map(|strain| (Obstruction::Budget(strain.budget), strain.why_it_blocks())))
}

/// Puts pods on the nodes that they found, and drops those that found none.
pub(super) fn reseat(cluster: &mut Cluster, seats: &FxHashMap<ObjectId, Option<Sym>>) {
    let pods = Arc::make_mut(&mut cluster.pods);
    pods.retain_mut(|pod| {
        let Some(seat) = seats.get(&pod.id) else { return true };
        pod.node = *seat;
        seat.is_some()
    });
    pods.sort_by_key(|pod| (pod.workload, pod.id.name));
}
