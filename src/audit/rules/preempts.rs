//! `preempts`: the workload now fits only by evicting others.

use itertools::Itertools;

use super::{Basis, Check};
use crate::audit::{Emphasis, Rule, count, some_of};
use crate::drift::Drift;
use crate::trial::{Trial, elastic};

pub const CHECK: Check =
    Check { emphasis, ..Check::new(Rule::Preempts, Basis::Placement, holds, message) };

fn holds(before: &Trial, after: &Trial) -> bool {
    on_restart(before, after)
        || after.played().stranded_victims.len() > before.played().stranded_victims.len()
}

/// An autoscaler keeps its nodes full, so there any growth of an important workload preempts.
fn emphasis(after: &Trial, _: &[&Drift]) -> Emphasis {
    let strands_nobody = after.played().stranded_victims.is_empty();
    Emphasis::expected_if(strands_nobody && elastic::could_grow_instead_of_preempting(after))
}

fn on_restart(before: &Trial, after: &Trial) -> bool {
    if after.is_daemon_set() {
        return after
            .daemon_fit()
            .preempting
            .keys()
            .any(|node| !before.daemon_fit().preempting.contains_key(node));
    }
    after.real_outcomes().iter().all(|outcome| outcome.preempting > 0)
        && elastic::retiring(before, after).is_clear()
        && before.real_outcomes().iter().all(|outcome| outcome.preempting == 0)
}

fn message(before: &Trial, after: &Trial) -> String {
    if !on_restart(before, after) {
        let owners = some_of(&after.played().stranded_victims, 1);
        return format!("its new pods evict pods of {owners}, which then find no node");
    }
    let (preempting, victims) = if after.is_daemon_set() {
        let nodes = &after.daemon_fit().preempting;
        let victims = nodes.values().flatten().collect_vec();
        (format!("on {} it fits", count(nodes.len(), "node")), victims)
    } else {
        let outcome = after.real_outcomes().shown();
        let victims = outcome.victims.iter().collect();
        (format!("{}/{} replicas fit", outcome.preempting, after.wanted()), victims)
    };
    let owners = some_of(victims.iter().sorted().dedup(), 1);
    format!("{preempting} only by evicting {} of {owners}", count(victims.len(), "pod"))
}
