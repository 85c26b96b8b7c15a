//! What PodDisruptionBudgets do to a drain.
//!
//! A budget lets a few pods go at a time, and each that comes up elsewhere lets another go.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::Placed;
use crate::change::{Displaced, Fate};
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

pub fn strains(displaced: &[Displaced], results: &[Placed], world: &World) -> Vec<Strain> {
    let unplaced = results.iter().flat_map(|result| {
        let stranded = result.moves.iter().filter(|it| it.to.is_none());
        stranded.map(|it| ObjectId { namespace: result.workload.namespace, name: it.pod })
    });
    let unplaced: FxHashSet<ObjectId> = unplaced.collect();
    let was_drained = |it: &&Displaced| {
        world.nodes.named(it.from).is_some_and(|node| world.nodes.get(node).cordoned)
    };
    let mut strains = BTreeMap::new();
    for Displaced { pod, fate, .. } in displaced.iter().filter(was_drained) {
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
            strain.unplaced += u32::from(*fate == Fate::Lost || unplaced.contains(&pod.id));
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
fn covering(pod: &Pod, cluster: &Cluster) -> Vec<(ObjectId, u32)> {
    in_namespace(&cluster.budgets, pod.id.namespace)
        .filter(|(_, budget)| budget.selects(&pod.labels) && budget.guards(pod))
        .map(|(id, budget)| (*id, budget.disruptions_allowed.max(0) as u32))
        .collect()
}
