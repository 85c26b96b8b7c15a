//! `unverified`, of one workload: it now needs a new node, and whether one would come is not known.

use super::{Basis, Check, safe_until_restart};
use crate::policy::Rule;
use crate::provision::Outlook;
use crate::trial::landing::ReplicaPlacements;
use crate::trial::{Schedulability, Trial};

pub const CHECK: Check = Check {
    rule: Rule::Unverified,
    basis: Basis::Placement,
    holds,
    message,
    running_pods: safe_until_restart,
};

fn holds(before: &Trial, after: &Trial) -> bool {
    let is_open = |outcome: &ReplicaPlacements| outcome.outlook() == Outlook::Open;
    let was_sure = || {
        matches!(before.schedulability, Schedulability::Absent)
            || (before.is_placed()
                && before.outcomes().iter().all(|it| it.outlook() > Outlook::Open))
    };
    after.outcomes().iter().all(is_open) && was_sure()
}

fn message(_: &Trial, after: &Trial) -> String {
    let outcome = after.outcomes().shown();
    let reason = outcome.launch.as_ref().map_or("", |launch| &launch.reason);
    format!("{}/{} replicas fit on the nodes that stay; {reason}", outcome.placed(), after.wanted())
}
