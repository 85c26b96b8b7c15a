//! The drifts that keep a pod or a workload from being placed.

use super::candidates::Basis;
use super::demand::{Demand, Explained};
use super::{Trial, Trials};
use crate::provision::Outlook;

/// Indices of drifts: none if the subject would not be placed under the baseline either.
/// Where too many act together to be told apart, every candidate is listed.
pub fn blame<'a>(subject: &Explained, trials: &'a Trials<'a>) -> Vec<usize> {
    let (case, worlds) = (trials.case, trials.case.worlds);
    let now = trials.get(&worlds.only([]));
    let (false, outlook_now) = outlook(subject, &now) else { return Vec::new() };
    // A new node is a cure only where none is expected now.
    let is_stuck = |trial: &Trial| {
        let (fits, outlook) = outlook(subject, trial);
        !fits && outlook <= outlook_now.max(Outlook::Unlikely)
    };
    // State changes all day, so it is blamed only where configuration does not explain the harm.
    for undone in [&worlds.all, &worlds.with_state] {
        let before = trials.get(undone);
        let mut candidates = case.reach.for_placement(&before, &now);
        // That it is new is no reason why it does not fit.
        candidates.retain(|index| {
            let drift = &worlds.drifts[*index];
            !(drift.is_added_workload() && drift.workload() == Some(case.workload.id))
        });
        if !is_stuck(&trials.get(&worlds.only(candidates.iter().copied()))) {
            return trials.causes(candidates, Basis::Placement, [&before, &now], is_stuck).drifts;
        }
    }
    Vec::new()
}

/// Whether the subject fits on the nodes that exist, and whether it would with new ones.
fn outlook(subject: &Explained, trial: &Trial) -> (bool, Outlook) {
    if subject.pod().is_some() && needs_no_rollout(trial) {
        return (true, Outlook::Yes);
    }
    let demand = trial.workload.clone().map(|it| Demand::of(&subject.made_from(it), &trial.world));
    let Some(Ok(demand)) = demand else { return (false, Outlook::No) };
    let scheduler = || {
        let mut scheduler = demand.scheduler(&trial.world);
        trial.restore_neighbours(&mut scheduler);
        scheduler
    };
    if demand.fits(scheduler()).is_some() {
        return (true, Outlook::Yes);
    }
    let provisioner = trial.case.worlds.provisioner(&trial.undone);
    let launch = provisioner
        .has_groups()
        .then(|| demand.launch(scheduler(), &mut provisioner.plan(&trial.world)));
    (false, launch.flatten().map_or(Outlook::No, |launch| launch.outlook))
}

/// Whether every edit of its template is undone, and enough pods run. The pod that a rollout added beside those would
/// then never have been made.
fn needs_no_rollout(trial: &Trial) -> bool {
    let (worlds, workload) = (trial.case.worlds, trial.case.workload);
    let own = worlds.own_drifts(workload).iter().copied();
    let edits: Vec<usize> =
        own.filter(|it| worlds.drifts[*it].edits_template_of(workload.id)).collect();
    workload.rollout.is_some()
        && !edits.is_empty()
        && edits.iter().all(|edit| trial.undone.contains(*edit))
        && worlds.running(workload.id).count() >= trial.wanted() as usize
}
