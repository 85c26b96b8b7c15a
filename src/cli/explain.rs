//! `explain`: why a pod lands where it does, or nowhere.

use std::mem::ManuallyDrop;

use super::edits::{Edits, Fill};
use super::output::Format;
use super::sources::{self, Baseline, Change, Current, Selection};
use super::{Context, Error, Exit};
use crate::report::explain::text;
use crate::run::explain::{self, Request};

/// Say why a pod lands where it does or nowhere, and what would make it fit
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  schedrift explain --pending -A                        # every Pending pod, by reason
  schedrift explain pod/web-5d8f7c-x2k4q -n shop        # one pod in full
  schedrift explain deploy/web --node node-7            # why not there?
  schedrift explain -f app.yaml                         # where a manifest would land
  schedrift explain --pending --baseline baseline.yaml  # and which drift is to blame
  schedrift explain sts/db --drain zone=eu-west-1a      # after an edit

Exit 1 if one cannot be placed.")]
pub struct Args {
    /// Pods or workloads in the cluster, such as deploy/web, shop/StatefulSet/db or a pod's name
    #[arg(value_name = "TYPE/NAME", required_unless_present_any = ["files", "pending", "change", "base"])]
    #[arg(conflicts_with_all = ["files", "pending"])]
    names: Vec<String>,
    /// Every Pending pod, beside what the real scheduler said
    #[arg(long, conflicts_with = "files")]
    pending: bool,
    /// Say why not this node: every filter that it fails, or how it scores
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// The report's format
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    current: Current,
    #[command(flatten)]
    change: Change,
    #[command(flatten)]
    baseline: Baseline,
    #[command(flatten)]
    edits: Edits,
    #[command(flatten)]
    fill: Fill,
}

pub fn run(args: Args, context: &Context) -> Result<Exit, Error> {
    let policy = context.policy()?;
    let (baseline, selection) = (Some(&args.baseline), Some(&args.selection));
    // Freeing a large cluster takes longer than explaining a pod, and the process is about to end.
    let loaded = ManuallyDrop::new(sources::load_with(
        Some(args.change.request()),
        &args.current,
        baseline,
        selection,
        &policy,
        context,
    )?);
    let request = Request {
        names: args.names,
        pending: args.pending,
        node: args.node,
        lists_nodes: args.output != Format::Text && !args.pending,
        what_if: args.edits.with(args.fill),
    };
    let questions = ManuallyDrop::new(explain::prepare(&request, &loaded, &policy)?);
    let document = ManuallyDrop::new(explain::run(&questions, &context.counter("explaining")));
    context.emit(args.output, &*document, text)?;
    Ok(Exit::clean_if(document.body.passed))
}
