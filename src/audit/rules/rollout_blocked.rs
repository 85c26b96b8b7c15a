//! `rollout-blocked`: every replica fits, but the extra pod with which a rolling update starts does not.

use super::{Basis, Check};
use crate::audit::Rule;
use crate::trial::Trial;
use crate::trial::obstacle::{self, because};

pub const CHECK: Check =
    Check { rule: Rule::RolloutBlocked, basis: Basis::Placement, holds, message, running_pods };

fn holds(before: &Trial, after: &Trial) -> bool {
    after.real_outcomes().iter().all(|outcome| outcome.surge_blocked)
        && before.is_placed()
        && before
            .real_outcomes()
            .iter()
            .all(|outcome| outcome.placed() == before.wanted() && !outcome.surge_blocked)
}

fn message(_: &Trial, after: &Trial) -> String {
    let effect =
        format!("maxUnavailable is 0 and pod {} does not fit", u64::from(after.wanted()) + 1);
    because(effect, obstacle::of_left_over(after, &after.world.nodes.none(), 1))
}

fn running_pods(after: &Trial) -> Option<String> {
    super::about_running_pods(
        after,
        "keeps running; the next rollout stalls",
        "keep running; the next rollout stalls",
    )
}
