//! What the policy says must hold, whether or not anything drifted.

mod survival;

use itertools::Itertools;

use super::{Finding, Rule, count, named};
use crate::model::{Cluster, WorkloadId};
use crate::policy::{Expectation, Glob, PoolExpectation, WorkloadExpectation};
use crate::trial::landing::by_pool;
use crate::trial::obstacle::{self, because};
use crate::trial::{Trial, elastic};

/// The expectations that one workload breaks.
pub fn broken_by(now: &Trial) -> Vec<Finding> {
    let (workload, expectations) = (now.case.workload, &now.case.worlds.policy.expectations);
    let messages = expectations.iter().flat_map(|expectation| match expectation {
        Expectation::Workload(expected) if expected.workload.matches(&workload.id.to_string()) => {
            of_workload(expected, now)
        }
        Expectation::Workload(_) => Vec::new(),
        Expectation::Pool(expected) => of_pool(expected, now).into_iter().collect(),
    });
    let broken =
        messages.unique().map(|message| Finding::about(workload, Rule::Expectation, message));
    let outages = expectations.iter().filter_map(|expectation| match expectation {
        Expectation::Workload(expected) if expected.workload.matches(&workload.id.to_string()) => {
            expected.survives
        }
        _ => None,
    });
    let mut findings = broken.collect_vec();
    for finding in outages.filter_map(|outage| survival::check(outage, now)) {
        if !findings.contains(&finding) {
            findings.push(finding);
        }
    }
    findings
}

/// Expectations that match nothing fail, so that a rename cannot switch one off.
pub fn unmatched(
    expectations: &[Expectation],
    cluster: &Cluster,
    references: impl Iterator<Item = WorkloadId>,
) -> Vec<Finding> {
    if expectations.is_empty() {
        return Vec::new();
    }
    let ids =
        cluster.workloads.keys().copied().chain(references).map(|id| id.to_string()).collect_vec();
    let complaints = expectations.iter().filter_map(|expectation| match expectation {
        Expectation::Workload(WorkloadExpectation { workload, .. }) => {
            (!ids.iter().any(|id| workload.matches(id)))
                .then(|| format!("no workload matches {workload}"))
        }
        Expectation::Pool(PoolExpectation { pool, .. }) => {
            (!cluster.pools.keys().any(|name| pool.matches(name)))
                .then(|| format!("no pool matches {pool}"))
        }
    });
    complaints.map(|message| Finding::general(Rule::Expectation, message)).collect()
}

fn of_pool(expected: &PoolExpectation, now: &Trial) -> Option<String> {
    if Glob::any(&expected.only, &now.case.workload.id.to_string()) {
        return None;
    }
    let mut pools = elastic::pools_within_reach(now);
    pools.retain(|pool| expected.pool.matches(pool));
    (!pools.is_empty()).then(|| {
        format!(
            "can land on {}, kept for {}",
            named("pool", pools),
            expected.only.iter().join(", ")
        )
    })
}

fn of_workload(expected: &WorkloadExpectation, now: &Trial) -> Vec<String> {
    let (nodes, eligible) = (&now.world.nodes, now.eligible());
    if now.admitted().is_none() || (!expected.covers_all && !elastic::has_somewhere_to_go(now)) {
        return vec!["cannot land anywhere, so it meets no expectation".to_owned()];
    }
    let mut messages = Vec::new();
    let mut strays =
        if expected.pools.is_empty() { Vec::new() } else { elastic::pools_within_reach(now) };
    strays.retain(|pool| !Glob::any(&expected.pools, pool));
    if !strays.is_empty() {
        messages.push(format!(
            "can land on {}; expected only {}",
            named("pool", strays),
            expected.pools.iter().join(", ")
        ));
    }
    if let Some(least) = expected.min_zones {
        let zones = match now.is_placed() && now.wanted() > 0 {
            true => {
                now.outcomes().iter().map(|outcome| outcome.zone_count(nodes)).max().unwrap_or(0)
            }
            false => nodes.zones.domains_among(eligible).count(),
        };
        messages.extend(
            (zones < least as usize)
                .then(|| format!("lands in {}; expected at least {least}", count(zones, "zone"))),
        );
    }
    let mut uncovered = nodes.open.clone();
    uncovered.difference_with(eligible);
    if expected.covers_all && !uncovered.is_clear() {
        let pools = named("pool", by_pool(uncovered.ones(), nodes).into_keys());
        let effect = format!("misses {} in {pools}", count(uncovered.count_ones(..), "node"));
        messages.push(because(effect, obstacle::on_nodes(now, &uncovered)));
    }
    messages
}
