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
    let (preempting, victims) =
        match (after.is_daemon_set(), after.daemon_fit(), after.real_outcomes()) {
            (true, fit, _) => (
                format!("on {} it fits", count(fit.preempting.len(), "node")),
                fit.preempting.values().flatten().collect_vec(),
            ),
            (_, _, [_, outcome]) => (
                format!("{}/{} replicas fit", outcome.preempting, after.wanted()),
                outcome.victims.iter().collect(),
            ),
        };
    let owners = some_of(victims.iter().sorted().dedup(), 1);
    format!("{preempting} only by evicting {} of {owners}", count(victims.len(), "pod"))
}
