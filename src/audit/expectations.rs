//! What the policy says must hold, whether or not anything drifted.

pub mod survival;

use itertools::Itertools;

use super::rules::Harm;
use super::{Emphasis, Finding, Rule, count, named};
use crate::change::Scenario;
use crate::model::{Cluster, WorkloadId};
use crate::policy::{Expectation, Glob, Policy, PoolExpectation, WorkloadExpectation};
use crate::sim::NodeId;
use crate::trial::landing::by_pool;
use crate::trial::obstacle::{self, because};
use crate::trial::{Trial, Trials, elastic};

/// One demand that a trial does not meet.
struct Breach {
    demand: Demand,
    /// How far it falls short.
    harm: Harm,
    finding: Finding,
}

#[derive(Clone, Copy, PartialEq)]
enum Demand {
    Anywhere,
    Pools,
    Zones,
    Coverage,
    Survival,
}

/// The expectations that one workload breaks. A proposed change answers only for those that it breaks further.
pub fn broken_by<'a>(trials: &Trials<'a>, now: &Trial<'a>) -> Vec<Finding> {
    let (worlds, mut findings) = (now.case.worlds, Vec::new());
    for expectation in &worlds.policy.expectations {
        for Breach { demand, harm, mut finding } in breaches(expectation, now) {
            let was_as_bad = || {
                let before = trials.get(&worlds.all);
                let is_as_bad = |old: &Breach| {
                    old.demand == Demand::Anywhere || (old.demand == demand && old.harm >= harm)
                };
                before.workload.is_some() && breaches(expectation, &before).iter().any(is_as_bad)
            };
            if worlds.scenario.is_proposal && finding.rule == Rule::Expectation && was_as_bad() {
                finding.emphasis = Emphasis::Expected;
            }
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
    }
    findings
}

fn breaches(expectation: &Expectation, trial: &Trial) -> Vec<Breach> {
    match expectation {
        Expectation::Workload(expected)
            if expected.workload.matches(&trial.case.workload.id.to_string()) =>
        {
            let survival = expected.survives.and_then(|outage| survival::check(outage, trial));
            let survival =
                survival.map(|(harm, finding)| Breach { demand: Demand::Survival, harm, finding });
            of_workload(expected, trial).into_iter().chain(survival).collect()
        }
        Expectation::Workload(_) => Vec::new(),
        Expectation::Pool(expected) => of_pool(expected, trial).into_iter().collect(),
    }
}

impl Breach {
    fn new(demand: Demand, amount: usize, message: String, trial: &Trial) -> Self {
        let finding = Finding::about(trial.case.workload, Rule::Expectation, message);
        Self { demand, harm: Harm::of(amount as u32), finding }
    }
}

/// Expectations that match nothing fail, so that a rename cannot switch one off.
pub fn unmatched(policy: &Policy, scenario: &Scenario) -> Vec<Finding> {
    let given =
        scenario.subjects.iter().filter(|workload| workload.given).map(|workload| workload.id);
    let complaints = |cluster| complaints(policy, cluster, given.clone());
    let old = match &scenario.before {
        Some(before) if scenario.is_proposal => complaints(before),
        _ => Vec::new(),
    };
    let findings = complaints(&scenario.after).into_iter().map(|(index, message)| Finding {
        emphasis: Emphasis::expected_if(old.iter().any(|(old, _)| *old == index)),
        ..Finding::general(Rule::Expectation, message)
    });
    findings.collect()
}

/// Each with the index of its expectation.
fn complaints(
    policy: &Policy,
    cluster: &Cluster,
    references: impl Iterator<Item = WorkloadId>,
) -> Vec<(usize, String)> {
    let expectations = &policy.expectations;
    if expectations.is_empty() {
        return Vec::new();
    }
    let ids =
        cluster.workloads.keys().copied().chain(references).map(|id| id.to_string()).collect_vec();
    let complaints = expectations.iter().map(|expectation| match expectation {
        Expectation::Workload(WorkloadExpectation { workload, .. }) => {
            (!ids.iter().any(|id| workload.matches(id)))
                .then(|| format!("no workload matches {workload}"))
        }
        Expectation::Pool(PoolExpectation { pool, .. }) => {
            // A pool that the policy itself calls elastic may have scaled to no nodes.
            let is_known = policy.elastic.contains(pool)
                || cluster.pools.keys().any(|name| pool.matches(name));
            (!is_known).then(|| format!("no pool matches {pool}"))
        }
    });
    complaints.enumerate().filter_map(|(index, message)| Some((index, message?))).collect()
}

fn of_pool(expected: &PoolExpectation, now: &Trial) -> Option<Breach> {
    if Glob::any(&expected.only, &now.case.workload.id.to_string()) {
        return None;
    }
    let mut pools = elastic::pools_within_reach(now);
    pools.retain(|pool| expected.pool.matches(pool));
    let message = format!(
        "can land on {}, kept for {}",
        named("pool", &pools),
        expected.only.iter().join(", ")
    );
    (!pools.is_empty()).then(|| Breach::new(Demand::Pools, pools.len(), message, now))
}

/// The node of each pod that has run for longer than the grace. None for a workload whose pods are about to move.
fn settled_nodes(trial: &Trial) -> Vec<NodeId> {
    let (worlds, workload) = (trial.case.worlds, trial.case.workload);
    if workload.given || trial.case.reach.together.has_moved(workload.id, &trial.undone) {
        return Vec::new();
    }
    let settled = worlds
        .running(workload.id)
        .filter(|(_, pod, _)| worlds.current.cluster.stranding.is_settled(pod));
    settled.map(|(.., node)| node).collect()
}

fn of_workload(expected: &WorkloadExpectation, now: &Trial) -> Vec<Breach> {
    let (nodes, eligible) = (&now.world.nodes, now.eligible());
    if now.admitted().is_none() || (!expected.covers_all && !elastic::has_somewhere_to_go(now)) {
        let message = "cannot land anywhere, so it meets no expectation".to_owned();
        return vec![Breach::new(Demand::Anywhere, 1, message, now)];
    }
    let (mut breaches, settled) = (Vec::new(), settled_nodes(now));
    let mut unexpected_pools =
        if expected.pools.is_empty() { Vec::new() } else { elastic::pools_within_reach(now) };
    unexpected_pools.extend(
        settled
            .iter()
            .map(|node| nodes.get(*node).pool.name)
            .filter(|_| !expected.pools.is_empty()),
    );
    unexpected_pools.sort();
    unexpected_pools.dedup();
    unexpected_pools.retain(|pool| !Glob::any(&expected.pools, pool));
    if !unexpected_pools.is_empty() {
        let (pools, only) = (named("pool", &unexpected_pools), expected.pools.iter().join(", "));
        let message = format!("can land on {pools}; expected only {only}");
        breaches.push(Breach::new(Demand::Pools, unexpected_pools.len(), message, now));
    }
    if let Some(least) = expected.min_zones.map(|least| least as usize) {
        let zones = if now.is_placed() && now.wanted() > 0 {
            now.outcomes().iter().map(|outcome| outcome.zone_count(nodes)).max().unwrap_or(0)
        } else {
            nodes.zones.domains_among(eligible).count()
        };
        let real_zones = settled.iter().filter_map(|node| nodes.get(*node).zone()).unique().count();
        let is_whole = !settled.is_empty() && settled.len() >= now.wanted() as usize;
        let (verb, zones) =
            if zones >= least && is_whole { ("runs", real_zones) } else { ("lands", zones) };
        if zones < least {
            let message = format!("{verb} in {}; expected at least {least}", count(zones, "zone"));
            breaches.push(Breach::new(Demand::Zones, least - zones, message, now));
        }
    }
    let mut uncovered = nodes.open.clone();
    uncovered.difference_with(eligible);
    if expected.covers_all && !uncovered.is_clear() {
        let (missed, pools) =
            (uncovered.count_ones(..), by_pool(uncovered.ones(), nodes).into_keys());
        let effect = format!("misses {} in {}", count(missed, "node"), named("pool", pools));
        let message = because(effect, obstacle::on_nodes(now, &uncovered));
        breaches.push(Breach::new(Demand::Coverage, missed, message, now));
    }
    breaches
}
