//! `narrowed`: the workload lost a pool or a zone, or a DaemonSet no longer covers what it should.

use std::collections::BTreeSet;

use super::{Basis, Check, staying_until_restart};
use crate::audit::{Rule, count, named};
use crate::model::Sym;
use crate::sim::NodeSet;
use crate::trial::Trial;
use crate::trial::landing::by_pool;
use crate::trial::obstacle::{self, because};

pub const CHECK: Check = Check {
    rule: Rule::Narrowed,
    basis: Basis::Eligibility,
    holds,
    message,
    running_pods: staying_until_restart,
};

const OPERATING_SYSTEM: &str = "kubernetes.io/os";

fn holds(before: &Trial, after: &Trial) -> bool {
    if before.admitted().is_none() || after.admitted().is_none() {
        return false;
    }
    if after.is_daemon_set() {
        return !uncovered(before, after).is_clear() || !missed(before, after).is_clear();
    }
    // Without any eligible node it is unschedulable, or else an autoscaler has the last word.
    !after.eligible().is_clear()
        && (!lost_pools(before, after).is_empty() || !lost_zones(before, after).is_empty())
}

fn lost_pools(before: &Trial, after: &Trial) -> BTreeSet<Sym> {
    let pools = |trial: &Trial| {
        trial.world.nodes.pools.values_among(&trial.eligible()).collect::<BTreeSet<_>>()
    };
    &pools(before) - &pools(after)
}

fn lost_zones(before: &Trial, after: &Trial) -> BTreeSet<Sym> {
    let zones = |trial: &Trial| {
        trial.world.nodes.zones.values_among(&trial.eligible()).collect::<BTreeSet<_>>()
    };
    &zones(before) - &zones(after)
}

fn uncovered(before: &Trial, after: &Trial) -> NodeSet {
    let mut nodes = before.really_eligible();
    nodes.difference_with(&after.eligible());
    nodes.intersect_with(&after.world.nodes.open);
    nodes
}

/// The nodes of new pools that a DaemonSet leaves out, though it covered every node before.
fn missed(before: &Trial, after: &Trial) -> NodeSet {
    let nodes = &after.world.nodes;
    let mut new = after.real(&nodes.open);
    new.difference_with(&before.world.nodes.open);
    if new.is_clear() || !before.real(&before.world.nodes.open).is_subset(&before.eligible()) {
        return nodes.none();
    }
    new.difference_with(&after.eligible());
    // An agent built for one operating system is not expected on another.
    let covered = before.eligible();
    let systems: BTreeSet<_> =
        before.world.nodes.label(OPERATING_SYSTEM.into()).values_among(&covered).collect();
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
        let (pools, zones) = (lost_pools(before, after), lost_zones(before, after));
        format!(
            "can no longer land {}",
            if pools.is_empty() {
                format!("in {}", named("zone", zones))
            } else {
                format!("on {}", named("pool", pools))
            }
        )
    };
    because(effect, obstacle::on_nodes(after, &lost))
}
