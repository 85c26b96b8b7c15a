//! What the policy says must hold, whether or not anything drifted.

use itertools::Itertools;

use super::{Finding, Rule, count, named};
use crate::admit::pod::Admitted;
use crate::model::{Cluster, WorkloadId};
use crate::policy::{Expectation, Glob, Outage, PoolExpectation, WorkloadExpectation};
use crate::sim::{NodeId, Scheduler};
use crate::trial::landing::{self, by_pool};
use crate::trial::obstacle::{self, because};
use crate::trial::{Schedulability, Trial};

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
    messages.unique().map(|message| Finding::about(workload, Rule::Expectation, message)).collect()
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
            (!cluster.nodes.iter().any(|node| pool.matches(&node.pool.name)))
                .then(|| format!("no pool matches {pool}"))
        }
    });
    complaints.map(|message| Finding::general(Rule::Expectation, message)).collect()
}

fn of_pool(expected: &PoolExpectation, now: &Trial) -> Option<String> {
    if Glob::any(&expected.only, &now.case.workload.id.to_string()) {
        return None;
    }
    let eligible = now.eligible();
    let pools = now
        .world
        .nodes
        .pools
        .values_among(&eligible)
        .filter(|pool| expected.pool.matches(pool))
        .sorted()
        .collect_vec();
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
    if now.admitted().is_none() || (eligible.is_clear() && !expected.covers_all) {
        return vec!["cannot land anywhere, so it meets no expectation".to_owned()];
    }
    let mut messages = Vec::new();
    let strays = nodes
        .pools
        .values_among(&eligible)
        .filter(|pool| !Glob::any(&expected.pools, pool))
        .sorted()
        .collect_vec();
    if !expected.pools.is_empty() && !strays.is_empty() {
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
            false => nodes.zones.domains_among(&eligible).count(),
        };
        messages.extend(
            (zones < least as usize)
                .then(|| format!("lands in {}; expected at least {least}", count(zones, "zone"))),
        );
    }
    let mut uncovered = nodes.all();
    uncovered.difference_with(&eligible);
    if expected.covers_all && !uncovered.is_clear() {
        let pools = named("pool", by_pool(uncovered.ones(), nodes).into_keys());
        let effect = format!("misses {} in {pools}", count(uncovered.count_ones(..), "node"));
        messages.push(because(effect, obstacle::on_nodes(now, &uncovered)));
    }
    if let (Some(outage), Schedulability::Served(admitted), true) =
        (expected.survives, &now.schedulability, now.is_placed())
    {
        messages.extend(fails_to_survive(outage, admitted, now));
    }
    messages
}

fn fails_to_survive(outage: Outage, admitted: &Admitted, now: &Trial) -> Option<String> {
    let (nodes, wanted) = (&now.world.nodes, now.wanted());
    let take_away = |gone: &[NodeId], scheduler: &mut Scheduler| {
        for &node in gone {
            scheduler
                .on_node(node)
                .collect_vec()
                .into_iter()
                .for_each(|pod_id| scheduler.remove_pod(pod_id));
            scheduler.close(node);
        }
    };
    let shortfall = |gone: &[NodeId]| {
        // One run settles the usual case, in which all fit.
        landing::run(now, admitted, |scheduler| take_away(gone, scheduler)).1.stuck?;
        let outcomes = landing::place(now, |scheduler| take_away(gone, scheduler));
        let placed = outcomes
            .iter()
            .map(|outcome| if outcome.awaits_autoscaler { wanted } else { outcome.placed() })
            .max()?;
        (placed < wanted).then_some(placed)
    };
    let (placed, what) = match outage {
        Outage::Zone if nodes.zones.values.is_empty() => {
            return Some("no node has a zone, so none can be spared".to_owned());
        }
        Outage::Zone => {
            let zones = nodes.zones.values.iter().zip(0..);
            zones
                .filter_map(|(name, zone)| {
                    Some((
                        shortfall(&nodes.zones.members(zone).collect_vec())?,
                        format!("zone {name}"),
                    ))
                })
                .min()?
        }
        Outage::Node => {
            // Losing a node that a full placement does not use is harmless, and so is any, given two placements that share none.
            let used = now.outcomes()[1].nodes.iter().copied().sorted().dedup().collect_vec();
            let elsewhere = shortfall(&used)?;
            let mut each = used.iter().filter_map(|&node| {
                Some((shortfall(&[node])?, format!("node {}", nodes.get(node).name)))
            });
            if used.is_empty() { (elsewhere, "any node".to_owned()) } else { each.next()? }
        }
    };
    Some(format!("{placed}/{wanted} replicas fit without {what}"))
}
