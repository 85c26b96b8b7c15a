//! The drift that keeps a pod from being placed.

use itertools::Itertools;

use super::demand::{Demand, Explained};
use crate::trial::causes;
use crate::trial::worlds::Worlds;

/// Indices of drifts: none if the subject would not be placed under the baseline either.
/// Where too many act together to be told apart, every candidate is listed.
pub fn blame(subject: &Explained, worlds: &Worlds) -> Vec<usize> {
    let Some(workload) = subject.workload(&worlds.current) else { return Vec::new() };
    let is_stuck = |undone: &[usize]| {
        let undone = worlds.only(undone.iter().copied());
        let (world, template) = (worlds.get(&undone), worlds.template(workload, &undone));
        let demand = template.and_then(|it| Demand::of(&subject.made_from(it), &world).ok());
        demand.and_then(|demand| demand.fits(demand.scheduler(&world))).is_none()
    };
    if !is_stuck(&[]) {
        return Vec::new();
    }
    let can_reach = |index: &usize| match &worlds.drifts[*index] {
        drift if drift.is_added_workload() => false,
        drift => {
            drift.workload().is_none_or(|id| id == workload.id)
                || worlds.resizes_running_pods(*index)
        }
    };
    // Pools shrink all day, so a lost size is blamed only where nothing else explains it.
    let rounds = [worlds.all.ones().collect_vec(), (0..worlds.drifts.len()).collect()];
    let mut rounds = rounds.into_iter().map(|all| all.into_iter().filter(can_reach).collect_vec());
    match rounds.find(|candidates| !is_stuck(candidates)) {
        Some(candidates) => causes::find(&candidates, is_stuck).unwrap_or(candidates),
        None => Vec::new(),
    }
}
