//! `unverified`, of one workload: it now names a RuntimeClass that may not exist.
//!
//! Many clusters have none, and a dump of those looks like a dump that left them out.

use super::{Basis, Check};
use crate::audit::{Emphasis, Rule};
use crate::model::{Kind, Sym};
use crate::trial::Trial;

pub const CHECK: Check = Check {
    running_pods: |_| None,
    emphasis: |_, _| Emphasis::Raised,
    ..Check::new(Rule::Unverified, Basis::Eligibility, holds, message)
};

fn holds(before: &Trial, after: &Trial) -> bool {
    let cluster = &after.world.cluster;
    let Some(name) = class_of(after).filter(|name| class_of(before) != Some(*name)) else {
        return false;
    };
    // A pod that was admitted with the class proves that it exists.
    let admitted = after.case.worlds.real_pods();
    !admitted.is_empty()
        && !cluster.coverage.holds_all(Kind::RuntimeClass)
        && !cluster.runtime_classes.contains_key(&name)
        && !admitted.iter().any(|pod| pod.spec.runtime_class_name == Some(name))
}

fn message(_: &Trial, after: &Trial) -> String {
    format!(
        "no source has the RuntimeClass {}, and no pod uses it; if it does not exist, new pods are refused",
        class_of(after).unwrap_or_default()
    )
}

fn class_of(trial: &Trial) -> Option<Sym> {
    trial.workload.as_ref()?.template.spec.runtime_class_name
}
