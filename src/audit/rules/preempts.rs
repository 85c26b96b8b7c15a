//! `preempts`: the workload now fits only by evicting others.

use itertools::Itertools;

use super::{Basis, Check, staying_until_restart};
use crate::audit::{Rule, count, some_of};
use crate::trial::{Trial, elastic};

pub const CHECK: Check = Check {
    rule: Rule::Preempts,
    basis: Basis::Placement,
    holds,
    message,
    running_pods: staying_until_restart,
};

fn holds(before: &Trial, after: &Trial) -> bool {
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

fn message(_: &Trial, after: &Trial) -> String {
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
