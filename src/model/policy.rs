//! What a team has decided about its audits.

/// A resolved policy: `extends` followed, globs compiled.
#[derive(Clone, Debug, Default)]
pub struct Policy {}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Rule {
    Unschedulable,
    Evicted,
    RolloutBlocked,
    Preempts,
    PriorityInverted,
    Narrowed,
    Widened,
    SelectorDead,
    Concentrated,
    Shifted,
    Drift,
    NoRoom,
    Misplaced,
    Expectation,
    Unverified,
}
