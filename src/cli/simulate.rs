//! `simulate`: new workloads and displaced pods, placed together.

use std::mem::ManuallyDrop;

use super::edits::{Edits, Fill};
use super::output::Format;
use super::sources::{self, Change, Current, Selection};
use super::{Context, Error, Exit};
use crate::change::Target;
use crate::report::simulate::text;
use crate::run::simulate;

/// Try a deployment, a drain or another change, and see where the pods go
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  schedrift simulate -f app.yaml                        # do these fit, together?
  schedrift simulate --drain zone=eu-west-1a            # what moves, and what is stuck
  schedrift simulate --scale shop/Deployment/web=40     # is there room for 40?
  schedrift simulate --fill shop/Deployment/web         # how many more, and what runs out
  schedrift simulate --add-pool new=old:6 --remove pool/old
  schedrift simulate --roll pool/workers --surge 2      # will an upgrade finish?
  schedrift simulate --shrink pool/web --survive zone   # how many nodes can go?

Exit 1 if a pod stays Pending, a budget blocks a drain, or a roll sticks.")]
pub struct Args {
    /// The report's format
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    /// Replace these nodes as an upgrade does, a few at a time: node/NAME, pool/NAME, zone=ZONE or a label selector
    #[arg(long, value_name = "TARGET")]
    roll: Option<Target>,
    /// How many new nodes each step of --roll adds before it drains as many; with 0, each comes after its drain
    #[arg(long, value_name = "N", default_value = "1", requires = "roll")]
    surge: usize,
    /// Find how few of these nodes would hold their pods, and what stops the next from going: pool/NAME, or any target
    #[arg(long, value_name = "TARGET", conflicts_with = "roll")]
    shrink: Option<Target>,
    /// Have --shrink keep enough nodes to bear the loss of any one zone, or any one node
    #[arg(long, value_enum, value_name = "LOSS", requires = "shrink")]
    survive: Option<crate::policy::Outage>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    current: Current,
    #[command(flatten)]
    change: Change,
    #[command(flatten)]
    edits: Edits,
    #[command(flatten)]
    fill: Fill,
}

pub fn run(args: Args, context: &Context) -> Result<Exit, Error> {
    let what_if = args.edits.with(args.fill);
    if !args.selection.has_files()
        && what_if.is_empty()
        && !args.change.is_given()
        && args.roll.is_none()
        && args.shrink.is_none()
    {
        return Err(
            "nothing to simulate; give workloads with -f, or an edit such as --drain".into()
        );
    }
    let policy = context.policy()?;
    // Freeing a large cluster takes longer than many simulations, and the process is about to end.
    let loaded = ManuallyDrop::new(sources::load_with(
        Some(args.change.request()),
        &args.current,
        None,
        Some(&args.selection),
        &policy,
        context,
    )?);
    let doing = if args.shrink.is_some() { "shrinking" } else { "rolling" };
    let (roll, shrink) =
        (args.roll.map(|it| (it, args.surge)), args.shrink.map(|it| (it, args.survive)));
    let request = simulate::Request { what_if, roll, shrink };
    let setting = simulate::prepare(&request, &loaded, &policy, &context.counter(doing))?;
    let setting = ManuallyDrop::new(setting);
    let document = simulate::run(&setting, &policy);
    context.emit(args.output, &document, text)?;
    Ok(Exit::clean_if(document.body.passed))
}
