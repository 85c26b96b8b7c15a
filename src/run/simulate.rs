//! `simulate`: new workloads and displaced pods, placed together.

use std::sync::Arc;

use super::sources::Loaded;
use super::what_if::WhatIf;
use super::{Error, Progress};
use crate::audit::gate::{self, Question};
use crate::change::{Edit, Edited, Target};
use crate::model::{Cluster, Workload};
use crate::policy::Policy;
use crate::report::simulate::SimulateReport;
use crate::report::{Document, Side};
use crate::sim::{Scheduler, TieBreak, World};
use crate::simulate::{Origin, Roll, Scenario, grow, pool_usage, roll, simulate};
use crate::trial::caveats;

#[derive(Default)]
pub struct Request {
    pub what_if: WhatIf,
    /// The nodes to replace after the edits, and how many at a time.
    pub roll: Option<(Target, usize)>,
}

/// What is to be placed, and the world in which.
pub struct Setting {
    scenario: Scenario,
    world: World,
    /// What each edit did.
    steps: Vec<String>,
    /// Absent where there are no edits.
    unedited: Option<Cluster>,
    roll: Option<Roll>,
}

pub fn prepare(
    request: &Request,
    loaded: &Loaded,
    policy: &Policy,
    progress: Progress,
) -> Result<Setting, Error> {
    let what_if = &request.what_if;
    loaded.require_nodes()?;
    let mut workloads = loaded.given()?;
    let mut edited = what_if.play_out(loaded, &mut workloads, policy)?;
    edited.replace_drifted_nodes(loaded.baseline.as_ref().unwrap_or(&loaded.current));
    edited.evict_for_new_nodes();
    add_change(loaded, &mut edited, &mut workloads, policy)?;
    let roll = request.roll.as_ref().map(|(target, surge)| {
        roll(&mut edited, target, *surge, policy, progress)
            .map_err(|it| format!("--roll {target}: {it}"))
    });
    let roll = roll.transpose()?;
    let fills = what_if.to_fill(loaded, &workloads, &edited)?;
    let unedited = (!edited.steps.is_empty() || roll.is_some()).then(|| loaded.current.clone());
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
    Ok(Setting { scenario, world, steps: edited.steps, unedited, roll })
}

/// A workload that a change only scales keeps its pods. Any other that it edits is placed whole.
fn add_change(
    loaded: &Loaded,
    edited: &mut Edited,
    workloads: &mut Vec<Arc<Workload>>,
    policy: &Policy,
) -> Result<(), Error> {
    for (old, new) in loaded.edited_workloads() {
        let Some(now) = edited.cluster.workloads.get(&new.id).cloned() else { continue };
        if workloads.iter().any(|given| given.id == new.id) {
            continue;
        }
        match now.replicas.filter(|_| old.is_some_and(|old| old.template == now.template)) {
            Some(replicas) => {
                edited.apply(&Edit::Scale { workload: new.id.to_string(), replicas }, policy)?;
                edited.steps.pop();
            }
            None => workloads.push(now),
        }
    }
    Ok(())
}

pub fn run(setting: &Setting, policy: &Policy) -> Document<SimulateReport> {
    let Setting { scenario, world, steps, unedited, roll } = setting;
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
    roll.iter().for_each(|roll| report.tell_roll(roll));
    let concerned = simulation.results.iter().filter(|it| it.origin != Origin::Given);
    let concerned = concerned.filter_map(|it| world.cluster.workloads.get(&it.workload));
    let concerned = concerned.chain(&scenario.workloads).chain(&scenario.fills).cloned();
    let caveats = caveats::about(world, &concerned.collect::<Vec<_>>());
    report.passed &= !gate::is_blind(&caveats, Question::Placement);
    Document::new(report, caveats)
}
