//! The smallest changes that would place a pod. Each is proposed from a node that nearly fits, and then
//! proved: with it, every replica gets a node and nobody is evicted.

mod change;
mod commands;
mod propose;
mod prove;

use std::mem::discriminant;

use itertools::Itertools;

use super::demand::{Demand, Subject};
use super::{Explanation, Funnel};
use crate::model::Sym;
use crate::model::policy::Policy;
use crate::sim::{NodeId, Outcome};
pub use change::Change;
use prove::Prover;

const MOST_FIXES: usize = 4;
/// Each proof is a search of some dozens of simulations.
const MOST_PROOFS: usize = 24;
const MOST_PROOFS_OF_A_KIND: usize = 4;

pub struct Fix {
    pub changes: Vec<Change>,
    pub summary: String,
    /// Empty unless every change has one.
    pub commands: Vec<String>,
    /// Where the pods then land.
    pub nodes: Vec<Sym>,
}

/// Changes to try together.
#[derive(Clone)]
struct Proposal {
    changes: Vec<Change>,
    /// The nodes to edit, or to copy, the most promising first.
    nodes: Vec<NodeId>,
}

pub fn find(
    subject: &Subject,
    explanation: &Explanation,
    funnel: &Funnel,
    policy: &Policy,
) -> Vec<Fix> {
    let world = explanation.scheduler.world();
    let fix = |(proposal, nodes): (Proposal, _)| Fix {
        summary: proposal
            .changes
            .iter()
            .map(|it| it.describe(&proposal.nodes, world))
            .join(", and "),
        commands: commands::of(&proposal, subject, world),
        changes: proposal.changes,
        nodes,
    };
    let alone = |change| Proposal { changes: vec![change], nodes: Vec::new() };
    let prover = Prover { demand: &explanation.demand, world, policy };
    let proposals = match explanation.examination.outcome {
        Outcome::Unschedulable { .. } => propose::all(explanation, funnel, policy),
        Outcome::Gated => vec![alone(Change::RemoveGates)],
        _ => return Vec::new(),
    };
    // Any other advice would be about a template that has been changed already.
    let successor = subject.workload(world).map(|workload| subject.made_from(workload.clone()));
    if let (Subject::Pod(_), Some(successor @ Subject::Successor(..))) = (subject, successor)
        && let Ok(demand) = Demand::of(&successor, world)
        && let Some(proved) = (Prover { demand: &demand, ..prover }).prove(alone(Change::Recreate))
    {
        return vec![fix(proved)];
    }
    let kinds = |it: &Proposal| it.changes.iter().map(discriminant).collect_vec();
    let (mut proved, mut tried) = (Vec::<(Proposal, _)>::new(), Vec::new());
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
    proved.into_iter().map(fix).collect()
}
