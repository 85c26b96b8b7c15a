//! `simulate`: new workloads and displaced pods, placed together.

use super::Error;
use super::sources::Loaded;
use super::what_if::WhatIf;
use crate::model::Cluster;
use crate::policy::Policy;
use crate::report::simulate::SimulateReport;
use crate::report::{Document, Side, all_was_judged};
use crate::sim::{Scheduler, TieBreak, World};
use crate::simulate::{Origin, Scenario, grow, pool_usage, simulate};
use crate::trial::caveats;

/// What is to be placed, and the world in which.
pub struct Setting {
    scenario: Scenario,
    world: World,
    /// What each edit did.
    steps: Vec<String>,
    /// Absent where there are no edits.
    unedited: Option<Cluster>,
}

pub fn prepare(what_if: &WhatIf, loaded: &Loaded, policy: &Policy) -> Result<Setting, Error> {
    loaded.require_nodes()?;
    let mut workloads = loaded.given()?;
    let edited = what_if.play_out(loaded, &mut workloads, policy)?;
    let fills = what_if.to_fill(loaded, &workloads, &edited)?;
    let unedited = (!what_if.edits.is_empty()).then(|| loaded.current.clone());
    if unedited.is_some() {
        // A template that an edit changed rolls out.
        let is_given: rustc_hash::FxHashSet<_> = workloads.iter().map(|it| it.id).collect();
        let rolled = edited.cluster.workloads.values().filter(|new| {
            let old = loaded.current.workloads.get(&new.id);
            !is_given.contains(&new.id) && old.is_some_and(|old| old.template != new.template)
        });
        workloads.extend(rolled.cloned());
    }
    let scenario =
        Scenario { workloads, scaled: edited.scaled, displaced: edited.displaced, fills };
    let world = World::new(edited.cluster, policy);
    Ok(Setting { scenario, world, steps: edited.steps, unedited })
}

pub fn run(setting: &Setting, policy: &Policy) -> Document<SimulateReport> {
    let Setting { scenario, world, steps, unedited } = setting;
    let usage_in = |world: &World| pool_usage(&Scheduler::new(world, TieBreak::Apart));
    let before = || match unedited {
        None => usage_in(world),
        Some(cluster) => usage_in(&World::new(cluster.clone(), policy)),
    };
    let growth = grow(scenario, world, policy);
    let grown = growth.world.as_ref().unwrap_or(world);
    let (mut simulation, before) = rayon::join(|| simulate(scenario, grown), before);
    growth.tell_why(&mut simulation);
    let mut report =
        SimulateReport::of(&simulation, before, Side::of(&world.cluster), steps.clone());
    report.tell_new_nodes(&growth.added, grown);
    let concerned = simulation.results.iter().filter(|it| it.origin != Origin::Given);
    let concerned = concerned.filter_map(|it| world.cluster.workloads.get(&it.workload));
    let concerned = concerned.chain(&scenario.workloads).chain(&scenario.fills).cloned();
    let caveats = caveats::about(world, &concerned.collect::<Vec<_>>());
    report.passed &= all_was_judged(&caveats);
    Document::new(report, caveats)
}
