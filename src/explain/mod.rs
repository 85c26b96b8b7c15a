//! Why a pod lands where it does, or nowhere.

pub mod fixes;
pub mod funnel;
pub mod pending;
pub mod specifics;

use itertools::Itertools;

use crate::admit::pod::{IncomingPod, Refusal};
use crate::model::Sym;
use crate::provision::{Launch, Provisioner};
use crate::sim::{Examination, NodeId, Outcome, Reason, Scheduler, World, awaited_claim};
use crate::trial::demand::Demand;
pub use crate::trial::demand::{Explained, id_of};
use crate::trial::volumes;
pub use funnel::{Funnel, Stage};
pub use specifics::Specifics;

/// One subject judged alone, told through the replica that fares worst.
pub struct Explanation<'w> {
    demand: Demand,
    /// As that replica finds it.
    pub scheduler: Scheduler<'w>,
    pub incoming: IncomingPod,
    pub examination: Examination,
    pub tally: Tally,
    /// The node that the replica is for, if it is a DaemonSet's.
    pub own_node: Option<NodeId>,
}

/// How all the replicas fare.
#[derive(Default)]
pub struct Tally {
    pub replicas: u32,
    /// The node of each that gets one.
    pub nodes: Vec<NodeId>,
    /// The pods that they evict between them.
    pub evictions: usize,
}

pub fn explain<'w>(subject: &Explained, world: &'w World) -> Result<Explanation<'w>, Refusal> {
    let demand = Demand::of(subject, world)?;
    let (mut scheduler, mut incoming, mut tally) =
        if demand.per_node { worst_node(&demand, world) } else { worst_replica(&demand, world) };
    let mut examination = scheduler.examine(&incoming);
    let own_node = incoming.pod.daemon_node.and_then(|name| world.nodes.named(name));
    // One node decides a DaemonSet's outcome, but each is asked about the pod that it would get.
    if demand.per_node && own_node.is_some() {
        incoming = demand.admitted.replica(0, &world.cluster);
        examination = Examination { outcome: examination.outcome, ..scheduler.examine(&incoming) };
    }
    match &examination.outcome {
        Outcome::Gated | Outcome::NoScheduler => tally.nodes.clear(),
        // Equally cheap preemptions are a tie, so the tally follows the one that is told.
        Outcome::Preempts { preemption, .. } if tally.replicas == 1 => {
            (tally.nodes, tally.evictions) = (vec![preemption.node], preemption.victims.len());
        }
        _ => {}
    }
    Ok(Explanation { demand, scheduler, incoming, examination, tally, own_node })
}

/// The first replica that gets no node, else the first that preempts, else the first.
fn worst_replica<'w>(demand: &Demand, world: &'w World) -> (Scheduler<'w>, IncomingPod, Tally) {
    let (admitted, mut scheduler) = (&demand.admitted, demand.scheduler(world));
    let run = scheduler.place(admitted);
    let tally = Tally {
        replicas: admitted.count,
        nodes: run.placements.iter().map(|it| it.node).collect(),
        evictions: run.placements.iter().map(|it| it.victims.len()).sum(),
    };
    let replica = run.stuck.map(|(replica, _)| replica).unwrap_or_else(|| {
        let preempting = run.placements.iter().find(|it| !it.victims.is_empty());
        let replica = preempting.map_or(0, |it| it.replica);
        scheduler = demand.scheduler(world);
        scheduler.place(&admitted.after(0, replica));
        replica
    });
    (scheduler, admitted.replica(replica, &world.cluster), tally)
}

/// A DaemonSet's pod for a node that has no room. If all have room, its pod for no node in particular.
fn worst_node<'w>(demand: &Demand, world: &'w World) -> (Scheduler<'w>, IncomingPod, Tally) {
    let (mut scheduler, mut nodes) = (demand.scheduler(world), demand.daemon_nodes(world));
    let coverage = scheduler.try_on_each(demand.admitted.shared(), &nodes);
    let replicas = nodes.count_ones(..) as u32;
    coverage.stuck.iter().for_each(|(node, _)| nodes.remove(*node));
    let evictions = coverage.preempting.iter().map(|(_, victims)| victims.len()).sum();
    let stuck = coverage.stuck.first().map(|it| it.0);
    // The pod that a quota refuses comes after those that it admits.
    if coverage.stuck.first().is_some_and(|it| matches!(it.1.reasons[0], Reason::Refused(_))) {
        scheduler.charge(demand.admitted.pod(), nodes.count_ones(..) as u32);
    }
    let admitted = match stuck.or(coverage.preempting.first().map(|it| it.0)) {
        Some(node) => &demand.admitted.for_node(world.nodes.get(node).name),
        None => &demand.admitted,
    };
    let tally = Tally { replicas, nodes: nodes.ones().collect(), evictions };
    (scheduler, admitted.replica(0, &world.cluster), tally)
}

impl<'w> Explanation<'w> {
    pub fn specifics(&self) -> Specifics<'_, 'w> {
        Specifics::new(&self.scheduler, &self.incoming.pod, &self.examination)
    }

    /// Has launches and fixes answer for this many Pending pods that are like the subject.
    pub fn stand_for(&mut self, pods: usize) {
        if pods > 1 && !self.demand.admitted.replicas_differ() {
            self.demand.admitted = self.demand.admitted.after(0, pods as u32);
        }
    }

    pub fn is_placed(&self) -> bool {
        match &self.examination.outcome {
            Outcome::Fits { .. } | Outcome::Preempts { .. } => true,
            Outcome::Pinned { node, rejections } => node.is_some() && rejections.is_empty(),
            _ => false,
        }
    }

    /// What the autoscalers would do, if no node takes it.
    pub fn launch(&self, provisioner: &Provisioner) -> Option<Launch> {
        if !matches!(self.examination.outcome, Outcome::Unschedulable { .. }) {
            return None;
        }
        let world = self.scheduler.world();
        self.demand
            .launch(self.demand.scheduler(world), &mut provisioner.plan(world))
            .filter(Launch::was_asked)
    }

    /// Each node gets a pod, so that no score decides anything.
    pub fn is_per_node(&self) -> bool {
        self.demand.per_node
    }
}

/// What keeps the pod from every node that it could otherwise use, where that is one of its volumes.
pub fn volume_in_the_way(explanation: &Explanation) -> Option<String> {
    volumes::in_the_way(&explanation.incoming, explanation.scheduler.world())
}

/// Why a pod that no filter has looked at gets no node.
pub fn unfiltered_reason(specifics: &Specifics) -> Option<String> {
    let spec = &specifics.pod.spec;
    match &specifics.examination.outcome {
        Outcome::Refused(refusal) => Some(refusal.cause.clone()),
        Outcome::Gated if spec.scheduling_gates.is_empty() => {
            awaited_claim(specifics.pod, specifics.world())
        }
        Outcome::Gated => {
            Some(format!("held by the scheduling gate {}", spec.scheduling_gates.iter().join(", ")))
        }
        Outcome::NoScheduler => {
            let name = spec.scheduler_name.map_or("default-scheduler", Sym::as_str);
            Some(format!("no known scheduler profile is called {name}"))
        }
        Outcome::Pinned { node: None, .. } => {
            Some(format!("it names node {}, which does not exist", specifics.pod.node?))
        }
        Outcome::Pinned { node: Some(node), rejections } if !rejections.is_empty() => {
            let why = rejections.iter().map(|it| specifics.detail(&[*node], it)).join("; ");
            Some(format!(
                "it names node {}, whose kubelet would reject it: {why}",
                specifics.pod.node?
            ))
        }
        _ => None,
    }
}
