//! The smallest changes that would place a pod. Each is proposed from a node that nearly fits, and then
//! proved: with it, every replica gets a node and nobody is evicted.

mod commands;
mod cures;
mod propose;
mod prove;
mod step;

use std::mem::discriminant;

use itertools::Itertools;

use super::{Explanation, Funnel};
use crate::model::WorkloadKind::{DaemonSet, StatefulSet};
use crate::model::{Pod, PodSpec, Sym};
use crate::policy::Policy;
use crate::provision::{Launch, NodeBuilder};
use crate::sim::{NodeId, Outcome};
use crate::trial::demand::{Demand, Explained};
use cures::cures;
use prove::Prover;
pub use step::FixStep;

const MOST_FIXES: usize = 4;
/// Each proof is a search of some dozens of simulations.
const MOST_PROOFS: usize = 24;
const MOST_PROOFS_OF_A_KIND: usize = 4;

pub struct Fix {
    pub changes: Vec<FixStep>,
    pub summary: String,
    /// Empty unless every change has one.
    pub commands: Vec<String>,
    /// Where the pods then land.
    pub nodes: Vec<Sym>,
}

/// Changes to try together.
#[derive(Clone)]
struct Proposal {
    changes: Vec<FixStep>,
    /// The nodes to edit, or to copy, the most promising first.
    nodes: Vec<NodeId>,
}

/// A proposal with its nodes and amounts settled, and the nodes on which the pods then land.
type Proved = (Proposal, Vec<Sym>);

impl Proposal {
    fn alone(change: FixStep) -> Self {
        Self { changes: vec![change], nodes: Vec::new() }
    }
}

pub fn find(
    subject: &Explained,
    explanation: &Explanation,
    funnel: &Funnel,
    launch: Option<&Launch>,
    policy: &Policy,
) -> Vec<Fix> {
    let world = explanation.scheduler.world();
    let builder = NodeBuilder::new(&world.cluster, &policy.noise);
    let prover = Prover { demand: &explanation.demand, world, policy, builder: &builder };
    let successor = match (subject, subject.workload(world)) {
        (Explained::Pod(_), Some(workload)) => {
            Demand::of(&subject.made_from(workload.clone()), world).ok()
        }
        _ => None,
    };
    let outdated = successor.filter(|it| differ(it.admitted.pod(), &explanation.incoming.pod));
    let proved = match explanation.examination.outcome {
        Outcome::Gated => Vec::from_iter(prover.prove(Proposal::alone(FixStep::RemoveGates))),
        Outcome::Unschedulable { .. } => {
            // A ReplicaSet would make the same pod again.
            let is_remade = |it: &&Demand| {
                matches!(it.admitted.pod().workload.class(), StatefulSet | DaemonSet)
            };
            let recreated = outdated.as_ref().filter(is_remade).and_then(|demand| {
                Prover { demand, ..prover }.prove(Proposal::alone(FixStep::Recreate))
            });
            let mut proposals = propose::all(explanation, funnel, policy);
            // An autoscaler would remove a node that was added to its pool by hand.
            let is_autoscaled = |step: &FixStep| matches!(*step, FixStep::AddNodes(pool, _) if world.cluster.has_autoscaler(pool));
            proposals.retain(|proposal| !proposal.changes.iter().any(is_autoscaled));
            let cures =
                launch.into_iter().flat_map(|it| cures(it, &explanation.demand, world, policy));
            let cures =
                cures.map(|(changes, nodes)| (Proposal { changes, nodes: Vec::new() }, nodes));
            cures
                .take(MOST_FIXES / 2)
                .chain(smallest(recreated, proposals, prover))
                .take(MOST_FIXES)
                .collect()
        }
        _ => Vec::new(),
    };
    let fixes = proved.into_iter().map(|(proposal, nodes)| {
        let mut summaries = proposal.changes.iter().map(|it| it.describe(&proposal.nodes, world));
        let summary = summaries.join(", and ");
        let commands = commands::of(&proposal, subject, outdated.is_some(), world);
        Fix { changes: proposal.changes, summary, commands, nodes }
    });
    fixes.collect()
}

/// In what a fix might edit. Defaults that admission adds are no difference.
fn differ(one: &Pod, other: &Pod) -> bool {
    let essence = |pod: &Pod| {
        let mut spec = PodSpec::clone(&pod.spec);
        spec.tolerations.retain(|it| it.seconds.is_none());
        let requests = spec.all_containers().map(|it| it.requests.clone()).sorted().collect_vec();
        let required = spec.node_affinity.required.filter(|_| pod.daemon_node.is_none());
        let neighbours = (spec.pod_affinity, spec.pod_anti_affinity, spec.spread);
        (requests, spec.tolerations, spec.node_selector, required, neighbours)
    };
    essence(one) != essence(other)
}

/// One proved proposal of each kind, among those with the fewest changes.
fn smallest(first: Option<Proved>, proposals: Vec<Proposal>, prover: Prover) -> Vec<Proved> {
    let kinds = |it: &Proposal| it.changes.iter().map(discriminant).collect_vec();
    let (mut proved, mut tried) = (Vec::from_iter(first), Vec::new());
    for proposal in proposals {
        let is_larger =
            proved.first().is_some_and(|it| it.0.changes.len() < proposal.changes.len());
        if is_larger || proved.len() == MOST_FIXES || tried.len() == MOST_PROOFS {
            break;
        }
        let kind = kinds(&proposal);
        if proved.iter().all(|it| kinds(&it.0) != kind)
            && tried.iter().filter(|it| **it == kind).count() < MOST_PROOFS_OF_A_KIND
        {
            tried.push(kind);
            proved.extend(prover.prove(proposal));
        }
    }
    proved
}
