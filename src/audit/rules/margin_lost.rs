//! `zone-loss`, `node-loss` and `spot-loss` in an audit: a proposed change takes away the margin for such a loss.
//! They are notes, since no pod is harmed until the loss comes.

use super::{Basis, Check};
use crate::audit::expectations::survival;
use crate::audit::{Emphasis, Rule};
use crate::policy::Outage;
use crate::trial::Trial;
use crate::trial::loss::Loss;

macro_rules! check {
    ($rule:expr, $worst:expr) => {
        Check {
            running_pods: |_| None,
            rolled_out: |_| None,
            emphasis: |_, _| Emphasis::Expected,
            ..Check::new(
                $rule,
                Basis::Placement,
                |before, after| {
                    is_whole(before)
                        && is_whole(after)
                        && $worst(after).is_some()
                        && $worst(before).is_none()
                },
                |_, after| $worst(after).map(|worst| worst.message(after)).unwrap_or_default(),
            )
        }
    };
}

pub const NODE: Check = check!(Rule::NodeLoss, |trial| survival::worst(Outage::Node, trial));
pub const ZONE: Check = check!(Rule::ZoneLoss, |trial| survival::worst(Outage::Zone, trial));
pub const SPOT: Check = check!(Rule::SpotLoss, without_spot_machines);

fn without_spot_machines(trial: &Trial) -> Option<survival::Shortfall> {
    survival::shortfall(
        trial,
        Loss::of_spot_machines(&trial.world, &trial.case.worlds.policy.noise)?,
    )
}

fn is_whole(trial: &Trial) -> bool {
    trial.is_placed()
        && trial.wanted() > 0
        && super::restarts(trial.case.workload)
        && trial.all_may_fit()
}
