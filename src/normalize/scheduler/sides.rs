//! Lends a scheduler's configuration to the side of a comparison that could not see it. Unknown is not deleted.

use std::sync::Arc;

use itertools::Itertools;

use crate::model::scheduler::{Scheduler, Scheduling, Source};
use crate::model::{Caveat, Cluster, Kind};

pub fn share(baseline: &mut Cluster, current: &mut Cluster) {
    promote(&mut baseline.scheduling, &current.scheduling);
    promote(&mut current.scheduling, &baseline.scheduling);
    let (before, now) = (baseline.scheduling.clone(), current.scheduling.clone());
    for (lent, lacking) in borrow(current, &before) {
        let (why, advice) = match &lacking {
            Some(unread) => (format!("could not be read ({})", unread.obstacle()), unread.advice()),
            None => (format!("is not in {}", current.name), Scheduler::default().advice()),
        };
        let message =
            format!("{} {why}; assumed that it is still the baseline's; {advice}", what(&lent));
        let mut named = current.workloads.values().filter_map(|it| it.template.spec.scheduler_name);
        let is_used = lent.main || named.any(|name| lent.profile_names().contains(&name));
        current.caveats.push(Caveat {
            blind: lacking.is_some() && is_used,
            ..Caveat::new("borrowed-config", message)
        });
    }
    for (lent, _) in borrow(baseline, &now) {
        let message =
            format!("the baseline lacks {}, so changes to it cannot be seen", what(&lent));
        current.caveats.push(Caveat::new("borrowed-config", message));
    }
}

/// A lone file without the default profile is taken for a second scheduler's, until the other side shows that it
/// is a version of the main one's.
fn promote(side: &mut Scheduling, other: &Scheduling) {
    let Some(theirs) = other.main().filter(|main| !main.is_unread()) else { return };
    if side.main().is_some_and(|main| !main.is_unread()) {
        return;
    }
    let is_bare =
        |scheduler: &Scheduler| matches!(scheduler.source, Source::File | Source::Configz);
    let stands_for_main = |mine: &&Arc<Scheduler>| match other.counterpart(mine) {
        Some(index) => other.schedulers[index].main,
        None => is_bare(mine) && is_bare(theirs),
    };
    if let Ok(only) = side
        .schedulers
        .iter()
        .filter(|mine| !mine.is_unread())
        .filter(stands_for_main)
        .exactly_one()
    {
        let flags = only.flags.clone().or_else(|| side.main()?.flags.clone());
        let promoted = Scheduler { main: true, flags, ..Scheduler::clone(only) };
        side.schedulers.retain(|mine| !mine.main && !mine.shares_a_profile_with(&promoted));
        side.schedulers.insert(0, Arc::new(promoted));
    }
}

/// Fills the gaps in `side`. Returns what was lent, each with the scheduler that was seen there but not read.
fn borrow(side: &mut Cluster, other: &Scheduling) -> Vec<(Arc<Scheduler>, Option<Arc<Scheduler>>)> {
    let mut lent = Vec::new();
    for theirs in other.schedulers.iter().filter(|theirs| !theirs.is_unread()) {
        let mine = &side.scheduling;
        let unread = match mine.counterpart(theirs) {
            Some(index) if mine.schedulers[index].is_unread() => {
                Some(side.scheduling.schedulers.remove(index))
            }
            None if !would_show(side, theirs) => None,
            _ => continue,
        };
        let flags = unread.as_ref().and_then(|unread| unread.flags.clone());
        side.scheduling.schedulers.push(Arc::new(Scheduler { flags, ..Scheduler::clone(theirs) }));
        lent.push((theirs.clone(), unread));
    }
    side.scheduling.sort();
    lent
}

/// Whether `side` would show this scheduler if it had it.
fn would_show(side: &Cluster, scheduler: &Scheduler) -> bool {
    let mine = &side.scheduling.schedulers;
    let could_be_it = mine.iter().any(|mine| !mine.main && mine.is_unread());
    let asked_aks = mine.iter().any(|mine| mine.source == Source::Aks);
    let saw_all_pods = if side.coverage.config_only {
        mine.iter().any(|mine| mine.flags.is_some() || mine.source == Source::Hidden)
    } else {
        side.coverage.holds_all(Kind::Pod) && side.coverage.namespaces.is_none()
    };
    let shows =
        scheduler.flags.is_some() && saw_all_pods || scheduler.source == Source::Aks && asked_aks;
    shows && !scheduler.main && !could_be_it
}

fn what(scheduler: &Scheduler) -> String {
    match scheduler.main {
        true => "the scheduler's configuration".to_owned(),
        false => {
            format!("the configuration of the scheduler {}", scheduler.profile_names().join(", "))
        }
    }
}
