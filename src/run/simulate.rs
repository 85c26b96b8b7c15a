//! `simulate`: new workloads and displaced pods, placed together.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::sources::Loaded;
use super::what_if::WhatIf;
use super::{Error, Progress};
use crate::admit::pod::Revision;
use crate::audit::gate;
use crate::change::{Scenario, Target};
use crate::model::{Cluster, Workload};
use crate::policy::{Outage, Policy};
use crate::report::simulate::SimulateReport;
use crate::report::{Document, Side};
use crate::settle::{Action, Member, Occasion, can_roll};
use crate::sim::{Scheduler, TieBreak, World};
use crate::simulate::{Question, Roll, Shrink, grow, pool_usage, roll, shrink, simulate};
use crate::trial::worlds::Worlds;
use crate::trial::{caveats, demand, movers};

#[derive(Default)]
pub struct Request {
    pub what_if: WhatIf,
    /// The nodes to replace after the edits, and how many new ones come before each drain.
    pub roll: Option<(Target, usize)>,
    /// The nodes to do with fewer of after the edits, and the loss that those left must bear.
    pub shrink: Option<(Target, Option<Outage>)>,
}

/// What is to be placed, and the world in which.
pub struct Setting {
    scenario: Scenario,
    question: Question,
    world: World,
    /// What each edit did.
    steps: Vec<String>,
    /// Absent where there are no edits.
    unedited: Option<Cluster>,
    roll: Option<Roll>,
    /// With the edits, and without them if there are any.
    shrinks: Option<(Shrink, Option<Shrink>)>,
}

pub fn prepare(
    request: &Request,
    loaded: &Loaded,
    policy: &Policy,
    progress: Progress,
) -> Result<Setting, Error> {
    loaded.require_nodes()?;
    loaded.given()?;
    // Here a fill is a question, and no edit.
    let edits = WhatIf { fills: Vec::new(), ..request.what_if.clone() };
    let scenario = edits.scenario(loaded, policy)?;
    let mut edited = scenario.once_evicted(true);
    let roll = request.roll.as_ref().map(|(target, surge)| {
        roll(&mut edited, target, *surge, policy, progress)
            .map_err(|it| format!("--roll {target}: {it}"))
    });
    let roll = roll.transpose()?;
    let mut shrinks = None;
    if let Some((target, survives)) = &request.shrink {
        let of = |cluster, progress| shrink(cluster, target, *survives, policy, progress);
        let with_edits =
            of(&edited.cluster, progress).map_err(|it| format!("--shrink {target}: {it}"))?;
        // A pool that an edit adds has no figure from before.
        let without = scenario.before.as_ref().and_then(|before| of(before, &|_| ()).ok());
        with_edits.apply(&mut edited);
        shrinks = Some((with_edits, without));
    }

    let given = if loaded.selection().has_files() { &scenario.subjects[..] } else { &[] };
    let fills = request.what_if.to_fill(loaded, given, &edited.cluster)?;
    let unedited = (!edited.steps.is_empty() || roll.is_some() || shrinks.is_some())
        .then(|| loaded.current.clone());
    let world = World::new(edited.cluster, policy);
    let mut question = Question { fills, ..Question::about(edited.displaced, &world) };
    question.agenda.members = members(&scenario, given, loaded, &world, policy);
    question.awaited = roll.iter().flat_map(|roll| roll.awaited(&world)).collect();
    Ok(Setting { scenario, question, world, steps: edited.steps, unedited, roll, shrinks })
}

/// The workloads that the change sets in motion, then those that a flag scaled, then those of `-f`.
fn members(
    scenario: &Scenario,
    given: &[Arc<Workload>],
    loaded: &Loaded,
    world: &World,
    policy: &Policy,
) -> Vec<Member> {
    let mut members = Vec::new();
    if scenario.drifts.iter().any(|drift| drift.pool().is_none()) {
        let edited = movers::edited(&Worlds::new(scenario, policy));
        members.extend(edited.into_iter().map(|mover| mover.member));
    }
    let scaled = scenario.scaled.iter().filter_map(|id| world.cluster.workloads.get(id));
    members.extend(scaled.map(|workload| {
        let pods = demand::admit(workload, world);
        Member { workload: workload.clone(), pods, action: Action::Scale }
    }));
    let is_given: FxHashSet<_> = given.iter().map(|workload| workload.id).collect();
    let others = members.into_iter().filter(|member| !is_given.contains(&member.workload.id));
    let given: Vec<_> = given.par_iter().map(|it| as_given(it, &loaded.current, world)).collect();
    others.unique_by(|member| member.workload.id).chain(given).collect()
}

/// It rolls out if it has another template than the one that runs. Otherwise it is placed whole.
fn as_given(workload: &Arc<Workload>, cluster: &Cluster, world: &World) -> Member {
    let running = cluster.workloads.get(&workload.id).filter(|running| !running.inferred);
    let rolls = running.is_some_and(|running| running.template != workload.template)
        && can_roll(workload)
        && world.pods_of(workload.id).next().is_some();
    if !rolls {
        let pods = demand::admit(workload, world);
        return Member { workload: workload.clone(), pods, action: Action::Restart };
    }
    let versions = [running, Some(workload)].into_iter().flatten().map(|it| (&**it, cluster));
    let injected = world.injected_into(workload.id, &versions.collect_vec());
    let pods = world.admit(workload, Revision::Next, &injected);
    Member { workload: workload.clone(), pods, action: Action::Roll }
}

pub fn run(setting: &Setting, policy: &Policy) -> Document<SimulateReport> {
    let Setting { scenario, question, world, steps, unedited, roll, shrinks } = setting;
    let usage_in = |world: &World| pool_usage(&Scheduler::new(world, TieBreak::Apart));
    let before = || match unedited {
        None => usage_in(world),
        Some(cluster) => usage_in(&World::new(cluster.clone(), policy)),
    };
    let growth = grow(question, world, policy);
    let grown = growth.world.as_ref().unwrap_or(world);
    let (mut simulation, before) =
        rayon::join(|| simulate(question, grown, &growth.arrivals), before);
    growth.tell_why(&mut simulation);
    let mut report =
        SimulateReport::of(&simulation, before, Side::of(&world.cluster), steps.clone());
    report.tell_new_nodes(&growth.arrivals.concat(), grown);
    roll.iter().for_each(|roll| report.tell_roll(roll));
    shrinks
        .iter()
        .for_each(|(shrink, without_edits)| report.tell_shrink(shrink, without_edits.as_ref()));

    let moved = simulation.results.iter().filter(|result| result.occasion != Occasion::Renewed);
    let moved = moved.filter_map(|result| world.cluster.workloads.get(&result.workload));
    let members = question.agenda.members.iter().map(|member| &member.workload);
    let concerned = members.chain(moved).chain(&question.fills).unique_by(|it| it.id);
    let caveats = caveats::about(world, &concerned.cloned().collect_vec());
    report.passed &= !gate::is_blind(&caveats, gate::Question::Placement);
    let mut document = Document::new(report, caveats);
    document.ledger = scenario.proposal.as_ref().map(|proposal| document.count(&proposal.ledger));
    document
}
