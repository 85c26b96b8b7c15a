//! `narrowed`: the workload lost a pool or a zone, or a DaemonSet no longer covers what it should.

use std::collections::BTreeSet;

use super::{Basis, Check};
use crate::audit::{Emphasis, Rule, count, named};
use crate::drift::Drift;
use crate::model::Sym;
use crate::sim::NodeSet;
use crate::trial::landing::by_pool;
use crate::trial::obstacle::{self, because};
use crate::trial::{Trial, elastic};

pub const CHECK: Check =
    Check { emphasis, ..Check::new(Rule::Narrowed, Basis::Eligibility, holds, message) };

const OPERATING_SYSTEM: &str = "kubernetes.io/os";

fn holds(before: &Trial, after: &Trial) -> bool {
    if before.admitted().is_none() || after.admitted().is_none() {
        return false;
    }
    if after.is_daemon_set() {
        return !uncovered(before, after).is_clear() || !missed(before, after).is_clear();
    }
    // Without any eligible node it is unschedulable, or else an autoscaler has the last word.
    !after.eligible().is_clear() && lost_places(before, after).iter().any(|lost| !lost.is_empty())
}

/// Which zone a smaller pool gives up is not known until it does.
fn emphasis(_: &Trial, causes: &[&Drift]) -> Emphasis {
    Emphasis::expected_if(causes.iter().all(|drift| drift.leaves_the_choice_of_nodes()))
}

/// The pools and the zones.
fn lost_places(before: &Trial, after: &Trial) -> [BTreeSet<Sym>; 2] {
    let (then, now) = (&before.world.nodes, &after.world.nodes);
    let (eligible, left) = (before.eligible(), elastic::eligible_once_replaced(before, after));
    [(&then.pools, &now.pools), (&then.zones, &now.zones)].map(|(then, now)| {
        then.values_among(eligible).filter(|it| !now.has_value_among(*it, &left)).collect()
    })
}

fn uncovered(before: &Trial, after: &Trial) -> NodeSet {
    let mut nodes = before.really_eligible();
    nodes.difference_with(after.eligible());
    nodes.intersect_with(&after.world.nodes.open);
    nodes
}

/// The nodes of new pools that a DaemonSet leaves out, though it covered every node before.
fn missed(before: &Trial, after: &Trial) -> NodeSet {
    let nodes = &after.world.nodes;
    let mut new = after.real(&nodes.open);
    new.difference_with(&before.world.nodes.open);
    if new.is_clear() || !before.real(&before.world.nodes.open).is_subset(before.eligible()) {
        return nodes.none();
    }
    new.difference_with(after.eligible());
    // An agent built for one operating system is not expected on another.
    let covered = before.eligible();
    let systems: BTreeSet<_> =
        before.world.nodes.label(OPERATING_SYSTEM.into()).values_among(covered).collect();
    let is_familiar = |node: &usize| {
        nodes
            .get(*node)
            .labels
            .get(OPERATING_SYSTEM.into())
            .is_none_or(|it| systems.is_empty() || systems.contains(&it))
    };
    nodes.only(new.ones().filter(is_familiar))
}

fn message(before: &Trial, after: &Trial) -> String {
    let nodes = &after.world.nodes;
    let mut lost = uncovered(before, after);
    let effect = if after.is_daemon_set() {
        let verb = if lost.is_clear() { "does not cover new" } else { "no longer covers" };
        if lost.is_clear() {
            lost = missed(before, after);
        }
        format!(
            "{verb} {} ({})",
            named("pool", by_pool(lost.ones(), nodes).into_keys()),
            count(lost.count_ones(..), "node")
        )
    } else {
        let [pools, zones] = lost_places(before, after);
        format!(
            "can no longer land {}",
            if pools.is_empty() {
                format!("in {}", named("zone", zones))
            } else {
                format!("on {}", named("pool", pools))
            }
        )
    };
    if lost.is_clear() && !elastic::retiring(before, after).is_clear() {
        return format!(
            "{effect}; Karpenter will replace those nodes, and launches none there for it"
        );
    }
    because(effect, obstacle::on_nodes(after, &lost))
}
