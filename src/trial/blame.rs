//! The drifts that keep a pod or a workload from being placed.

use super::demand::{Demand, Explained};
use super::{Trial, Trials, causes};

/// Indices of drifts: none if the subject would not be placed under the baseline either.
/// Where too many act together to be told apart, every candidate is listed.
pub fn blame(subject: &Explained, trials: &Trials) -> Vec<usize> {
    let (case, worlds) = (trials.case, trials.case.worlds);
    let is_stuck =
        |undone: &[usize]| !fits(subject, &trials.get(&worlds.only(undone.iter().copied())));
    if !is_stuck(&[]) {
        return Vec::new();
    }
    let now = trials.get(&worlds.only([]));
    // State changes all day, so it is blamed only where configuration does not explain the harm.
    for undone in [&worlds.all, &worlds.with_state] {
        let mut candidates = case.reach.for_placement(&trials.get(undone), &now);
        // That it is new is no reason why it does not fit.
        candidates.retain(|index| {
            let drift = &worlds.drifts[*index];
            !(drift.is_added_workload() && drift.workload() == Some(case.workload.id))
        });
        if !is_stuck(&candidates) {
            return causes::find(&candidates, is_stuck).unwrap_or(candidates);
        }
    }
    Vec::new()
}

fn fits(subject: &Explained, trial: &Trial) -> bool {
    let Some(template) = trial.workload.clone() else { return false };
    let Ok(demand) = Demand::of(&subject.made_from(template), &trial.world) else { return false };
    let mut scheduler = demand.scheduler(&trial.world);
    trial.restore_neighbours(&mut scheduler);
    demand.fits(scheduler).is_some()
}
