//! What PodDisruptionBudgets do to a drain.
//!
//! A budget lets a few pods go at a time, and each that comes up elsewhere lets another go.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Placed, Question};
use crate::model::words::count;
use crate::model::{Cluster, ObjectId, Pod, Sym, in_namespace};
use crate::sim::World;

/// A budget that covers more of the evicted pods than it lets go at once.
pub struct Strain {
    pub budget: ObjectId,
    pub effect: BudgetEffect,
    pub allowed: u32,
    pub pods: Vec<Sym>,
    /// Of those, how many do not come up again.
    pub unplaced: u32,
    /// Another budget covers one of the same pods, which makes the API server refuse its eviction.
    pub overlaps: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BudgetEffect {
    Blocks,
    /// The drain ends only if the pods that cannot come back happen to go last.
    MayBlock,
    Slows,
}

impl Strain {
    pub fn why_it_blocks(&self) -> String {
        let (allowed, pods) =
            (count(self.allowed as usize, "disruption"), count(self.pods.len(), "pod"));
        if self.overlaps {
            "a pod under two budgets cannot be evicted".to_owned()
        } else if self.allowed == 0 {
            format!("it allows no disruption, and {pods} must go")
        } else {
            format!(
                "it allows {allowed}, and {} of its {pods} to evict cannot come back",
                self.unplaced
            )
        }
    }
}

pub fn strains(question: &Question, results: &[Placed], world: &World) -> Vec<Strain> {
    let unplaced = results.iter().flat_map(|result| {
        let stranded = result
            .moves
            .iter()
            .filter(|it| it.to.is_none_or(|node| question.awaited.contains(&node)));
        stranded.map(|it| ObjectId { namespace: result.workload.namespace, name: it.pod })
    });
    let unplaced: FxHashSet<ObjectId> = unplaced.collect();
    let mut strains = BTreeMap::new();
    for displaced in question.displaced.iter().filter(|it| it.is_drained) {
        let pod = &displaced.pod;
        let covering = covering(pod, &world.cluster);
        for &(budget, allowed) in &covering {
            let strain = strains.entry(budget).or_insert_with(|| Strain {
                budget,
                effect: BudgetEffect::Slows,
                allowed,
                pods: Vec::new(),
                unplaced: 0,
                overlaps: false,
            });
            strain.pods.push(pod.id.name);
            strain.unplaced += u32::from(displaced.is_lost() || unplaced.contains(&pod.id));
            strain.overlaps |= covering.len() > 1;
        }
    }
    let mut strains: Vec<Strain> = strains.into_values().collect();
    strains.retain(|it| it.overlaps || it.pods.len() > it.allowed as usize);
    for strain in &mut strains {
        if strain.overlaps || strain.allowed == 0 || strain.unplaced > strain.allowed {
            strain.effect = BudgetEffect::Blocks;
        } else if strain.unplaced == strain.allowed {
            strain.effect = BudgetEffect::MayBlock;
        }
    }
    strains.sort_by_key(|strain| strain.effect);
    strains
}

/// The budgets that the pod's eviction draws on, with the disruptions that each allows.
pub(super) fn covering(pod: &Pod, cluster: &Cluster) -> Vec<(ObjectId, u32)> {
    in_namespace(&cluster.budgets, pod.id.namespace)
        .filter(|(_, budget)| budget.selects(&pod.labels) && budget.guards(pod))
        .map(|(id, budget)| (*id, budget.disruptions_allowed.max(0) as u32))
        .collect()
}
