//! `simulate`: new workloads and displaced pods, placed together.

use std::mem::ManuallyDrop;

use super::edits::{Edits, Fill};
use super::output::Format;
use super::sources::{self, Current, Selection};
use super::{Context, Error, Exit};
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
    let what_if = args.edits.with(args.fill);
    if !args.selection.has_files() && what_if.is_empty() {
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
    let setting = ManuallyDrop::new(simulate::prepare(&what_if, &loaded, &policy)?);
    let document = simulate::run(&setting, &policy);
    context.emit(args.output, &document, text)?;
    Ok(Exit::clean_if(document.body.passed))
}
