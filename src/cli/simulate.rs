//! `simulate`: new workloads and displaced pods, placed together.

use std::mem::ManuallyDrop;

use super::edits::Edits;
use super::output::Format;
use super::sources::{self, Current, Selection};
use super::what_if::{self, Fill};
use super::{Context, Error, Exit};
use crate::report::simulate::{SimulateReport, text};
use crate::report::{Document, Side};
use crate::sim::{Scheduler, TieBreak, World};
use crate::simulate::{Origin, Scenario, pool_usage, simulate};
use crate::trial::caveats;

/// Try a deployment, a drain or another change, and see where the pods go
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  schedrift simulate -f app.yaml                        # do these fit, together?
  schedrift simulate --drain zone=eu-west-1a            # what moves, and what is stuck
  schedrift simulate --scale shop/Deployment/web=40     # is there room for 40?
  schedrift simulate --fill shop/Deployment/web         # how many more, and what runs out
  schedrift simulate --add-pool new=old:6 --remove pool/old

Exit 1 if a pod stays Pending.")]
pub struct Args {
    /// The report's format
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    current: Current,
    #[command(flatten)]
    edits: Edits,
    #[command(flatten)]
    fill: Fill,
}

pub fn run(args: Args, context: &Context) -> Result<Exit, Error> {
    if !args.selection.has_files() && args.edits.is_empty() && args.fill.is_empty() {
        return Err(
            "nothing to simulate; give workloads with -f, or an edit such as --drain".into()
        );
    }
    let policy = context.policy()?;
    // Freeing a large cluster takes longer than many simulations, and the process is about to end.
    let loaded = ManuallyDrop::new(sources::load(
        &args.current,
        None,
        Some(&args.selection),
        &policy,
        context,
    )?);
    loaded.require_nodes()?;
    let mut workloads = Vec::new();
    if args.selection.has_files() {
        loaded.require_references()?;
        workloads.clone_from(&loaded.references);
    }
    let edited = what_if::edit(&loaded, &mut workloads, &args.edits, &policy)?;
    let fills = args.fill.workloads(&loaded, &workloads, &edited)?;
    if !args.edits.is_empty() {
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

    let world = ManuallyDrop::new(World::new(edited.cluster, &policy));
    let usage_in = |world: &World| pool_usage(&Scheduler::new(world, TieBreak::Apart));
    let before = || match args.edits.is_empty() {
        true => usage_in(&world),
        false => usage_in(&World::new(loaded.current.clone(), &policy)),
    };
    let (simulation, before) =
        rayon::join(|| ManuallyDrop::new(simulate(&scenario, &world)), before);
    let side = Side::of(&world.cluster);
    let report = SimulateReport::of(&simulation, before, side, edited.steps);
    let passed = report.passed;
    let concerned = simulation.results.iter().filter(|it| it.origin != Origin::Given);
    let concerned = concerned.filter_map(|it| world.cluster.workloads.get(&it.workload));
    let concerned = concerned.chain(&scenario.workloads).chain(&scenario.fills).cloned();
    let caveats = caveats::about(&world, &concerned.collect::<Vec<_>>());
    context.emit(args.output, &Document::new(report, caveats), text)?;
    Ok(Exit::clean_if(passed))
}
