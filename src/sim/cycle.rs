//! The scheduling cycle, for all the replicas of a workload.

use std::borrow::Cow;
use std::sync::Arc;

use super::cycle_state::CycleState;
use super::devices::awaited_claim;
use super::groups::Groups;
use super::preemption::{Candidates, Preemption};
use super::state::State;
use super::ties::OwnCounts;
use super::{NodeId, PodId, TieBreak, World, kubelet};
use crate::admit::pod::{Admitted, IncomingPod, Refusal};
use crate::model::profile::{Plugin, Point, Profile};
use crate::model::{Pod, Sym, WorkloadId};

/// Several times the pods of the largest supported cluster. It bounds a run in which nothing ever fills up.
const MOST_REPLICAS: u32 = 1_000_000;

/// One simulation. It starts from the world's pods, and never changes the world.
pub struct Scheduler<'w> {
    pub(super) state: State<'w>,
    pub(super) tie: TieBreak,
    pub(super) preempts: bool,
    candidates: Candidates,
}

#[derive(Clone, Debug, Default)]
pub struct Run {
    pub placements: Vec<Placement>,
    /// The first replica that was not placed, and why.
    pub stuck: Option<(u32, Obstacle)>,
    /// The first replica that a quota refuses, as it does all after it. An earlier one may lack a node.
    pub refused: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Placement {
    pub replica: u32,
    pub node: NodeId,
    pub pod_id: PodId,
    /// The pods that it preempted, which have left their node.
    pub victims: Vec<PodId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// A quota lets the API server create no more pods.
    Refused,
    /// By a scheduling gate, or by a resource claim that does not exist.
    Gated,
    NoScheduler,
    /// [`Scheduler::examine`] says why each node turns it down.
    NoNode,
    /// It names a node that does not exist, or whose kubelet would not admit it.
    Pinned,
}

impl<'w> Scheduler<'w> {
    pub fn new(world: &'w World, tie: TieBreak) -> Self {
        Self { state: State::new(world), tie, preempts: true, candidates: Candidates::default() }
    }

    pub fn without_preemption(self) -> Self {
        Self { preempts: false, ..self }
    }

    pub fn world(&self) -> &'w World {
        self.state.world
    }

    /// Takes a pod off its node, or cancels its nomination.
    pub fn remove_pod(&mut self, pod_id: PodId) {
        self.state.remove_pod(pod_id);
    }

    pub fn remove_pods_of(&mut self, workload: WorkloadId) {
        self.world().pods_of(workload).for_each(|(pod_id, _)| self.remove_pod(pod_id));
    }

    /// Puts a pod on a node without asking any filter.
    pub fn assume_pod(&mut self, pod: &Arc<Pod>, node: NodeId) -> PodId {
        let (world, pod_id) = (self.world(), self.state.place(pod, node));
        if !pod.spec.claim_sources.is_empty() {
            self.state.device_changes.assume(pod_id, pod, node, world, world.holdings());
        }
        pod_id
    }

    /// From now on the pods that are there request nothing. Lift pods before, not after.
    pub fn ignore_load(&mut self) {
        self.state.usage = self.state.usage.emptied();
        self.state.ignore_devices_in_use();
        self.preempts = false;
    }

    /// The node takes no more pods, and no longer makes a spread domain.
    pub fn close(&mut self, node: NodeId) {
        self.state.open.to_mut().remove(node);
    }

    /// As `close`, and its pods go with it.
    pub fn lose(&mut self, node: NodeId) {
        self.state.lose(node);
    }

    /// Undoes `close`, for a node that is open in the world.
    pub fn open(&mut self, node: NodeId) {
        self.state.open.to_mut().insert(node);
    }

    /// The node takes no more pods, and still makes a spread domain.
    pub fn cordon(&mut self, node: NodeId) {
        self.state.cordoned.push(node);
    }

    /// Those that are neither closed nor cordoned by this simulation.
    pub fn nodes_in_use(&self) -> super::NodeSet {
        let mut nodes = (*self.state.open).clone();
        self.state.cordoned.iter().for_each(|node| nodes.remove(*node));
        nodes
    }

    pub fn uncordon_all(&mut self) {
        self.state.cordoned.clear();
    }

    pub fn is_present(&self, pod_id: PodId) -> bool {
        self.state.is_present(pod_id)
    }

    pub fn shared_pod(&self, pod_id: PodId) -> Arc<Pod> {
        self.state.shared_pod(pod_id)
    }

    pub fn pod(&self, pod_id: PodId) -> &Pod {
        self.state.pod(pod_id)
    }

    /// The pods that are on a node now.
    pub fn on_node(&self, node: NodeId) -> impl Iterator<Item = PodId> {
        self.state.on_node(node)
    }

    /// By node, how much of a resource its pods request now.
    pub fn requested(&self, resource: Sym) -> &[i64] {
        self.state.usage.requested.get(resource)
    }

    /// Why a quota would refuse the pod now.
    pub fn refusal(&self, incoming: &IncomingPod) -> Option<Refusal> {
        Some(self.state.headroom(incoming).filter(|headroom| headroom.pods == 0)?.refusal())
    }

    /// Charges quotas for so many more such pods, which are on no node.
    pub fn charge(&mut self, pod: &Pod, pods: u32) {
        self.state.charge(pod, pods.into());
    }

    /// The profile that would schedule the pod.
    pub(super) fn profile_for(&self, pod: &Pod) -> Result<&'w Profile, Obstacle> {
        let profile = self.world().profile_for(&pod.spec).ok_or(Obstacle::NoScheduler)?;
        let is_gated = !pod.spec.scheduling_gates.is_empty()
            && profile.runs(Plugin::SchedulingGates, Point::PreEnqueue);
        let awaits_claim = profile.runs(Plugin::DynamicResources, Point::PreEnqueue)
            && awaited_claim(pod, self.world()).is_some();
        if is_gated || awaits_claim { Err(Obstacle::Gated) } else { Ok(profile) }
    }

    pub fn place(&mut self, admitted: &Admitted) -> Run {
        // Preemption cannot make room in a quota, so this holds for the whole run.
        let headroom = self.state.headroom(admitted.shared()).map(|headroom| headroom.pods);
        let refused = headroom.filter(|pods| *pods < admitted.count);
        let count = refused.unwrap_or(admitted.count).min(MOST_REPLICAS);
        let mut batch =
            Batch { run: Run { refused, ..Run::default() }, own: OwnCounts::default(), next: 0 };
        while batch.next < count {
            let incoming = admitted.replica(batch.next, &self.world().cluster);
            if let Err(obstacle) = self.place_some(admitted, &incoming, count, &mut batch) {
                batch.run.stuck.get_or_insert((batch.next, obstacle));
                // Only a replica's own, existing volumes can stop it and not the next.
                if !admitted.replicas_differ()
                    || incoming.pod.volumes.is_empty()
                    || !incoming.new_claims.is_empty()
                {
                    return batch.run;
                }
                batch.next += 1;
            }
        }
        if count < admitted.count {
            let obstacle =
                if refused == Some(count) { Obstacle::Refused } else { Obstacle::NoNode };
            batch.run.stuck.get_or_insert((count, obstacle));
        }
        batch.run
    }

    /// Places replicas up to `end`, stopping early after a preemption, which changes more than a placement does.
    fn place_some(
        &mut self,
        admitted: &Admitted,
        incoming: &IncomingPod,
        end: u32,
        batch: &mut Batch,
    ) -> Result<(), Obstacle> {
        if let Some(name) = incoming.pod.node {
            let node =
                self.world().nodes.named(name).filter(|node| {
                    kubelet::rejections(&incoming.pod, *node, &self.state).is_empty()
                });
            self.bind(incoming, None, node.ok_or(Obstacle::Pinned)?, Vec::new(), batch);
            return Ok(());
        }
        let mut cycle = CycleState::new(incoming, self.profile_for(&incoming.pod)?, &self.state);
        if let Some(node) = self.feasible_nomination(&mut cycle) {
            self.bind(incoming, Some(&cycle), node, Vec::new(), batch);
            return Ok(());
        }
        if cycle.error(&mut self.state).is_some() {
            return Err(Obstacle::NoNode);
        }
        let cluster = &self.world().cluster;
        let like_replica =
            |index| Some(admitted.replica(index, cluster)).filter(|next| incoming.is_like(next));
        let goes_on = match admitted.replicas_differ() {
            true => cycle.can_pass_on() && like_replica(batch.next + 1).is_some(),
            false => cycle.outlasts_a_placement(),
        };
        let (end, mut incoming) =
            (if goes_on { end } else { batch.next + 1 }, Cow::Borrowed(incoming));
        let mut groups = Groups::new(cycle, end - batch.next, self.tie, &batch.own, &self.state);
        while let Some(pick) = groups.pick(&batch.own, &mut self.state) {
            self.bind(&incoming, Some(&groups.cycle), pick.node, Vec::new(), batch);
            if batch.next == end {
                return Ok(());
            }
            if admitted.replicas_differ() {
                let Some(next) = like_replica(batch.next) else { return Ok(()) };
                groups.cycle.pass_on(&next, &self.state);
                if !groups.cycle.can_pass_on() {
                    return Ok(());
                }
                incoming = Cow::Owned(next);
            }
            groups.advance(pick, &batch.own, &self.state);
        }
        let cycle = &mut groups.cycle;
        let preemption = self
            .preempts
            .then(|| self.candidates.best(cycle, self.tie, &batch.own, &mut self.state));
        let Preemption { node, victims, .. } = preemption.flatten().ok_or(Obstacle::NoNode)?;
        victims.iter().for_each(|victim| self.state.remove_pod(*victim));
        self.bind(&incoming, Some(cycle), node, victims, batch);
        Ok(())
    }

    /// The node that an earlier preemption promised the pod, if it passes now. The scheduler takes it unscored.
    pub(super) fn feasible_nomination(&mut self, cycle: &mut CycleState<'w>) -> Option<NodeId> {
        let node = self
            .world()
            .nodes
            .named(cycle.pod.nominated_node?)
            .filter(|node| self.state.open.contains(*node))?;
        (cycle.pre_filter(self.world()).is_ok() && cycle.verdict(node, &mut self.state).is_none())
            .then_some(node)
    }

    fn bind(
        &mut self,
        incoming: &IncomingPod,
        cycle: Option<&CycleState<'w>>,
        node: NodeId,
        victims: Vec<PodId>,
        batch: &mut Batch,
    ) {
        let pod_id = self.state.place(&incoming.pod, node);
        if let Some(cycle) = cycle {
            cycle.filters.for_each(|filter| filter.reserve(pod_id, node, &mut self.state));
        }
        batch.own.add(node, self.world());
        batch.run.placements.push(Placement { replica: batch.next, node, pod_id, victims });
        batch.next += 1;
    }
}

/// The progress of one workload.
struct Batch {
    run: Run,
    own: OwnCounts,
    next: u32,
}
