//! `explain`: why a pod lands where it does, or nowhere.

use super::output::Format;
use super::sources::{self, Current, Selection};
use super::{Context, Error, Outcome};
use crate::report::Document;
use crate::report::explain::{ExplainReport, Item};
use crate::sim::World;

/// Say why a pod lands where it does, or nowhere
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  schedrift explain -f pod.yaml    # where a manifest would land")]
pub struct Args {
    /// The report's format
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    current: Current,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome, Error> {
    let policy = context.policy()?;
    let loaded = sources::load(&args.current, None, Some(&args.selection), &policy, context)?;
    loaded.require_nodes()?;
    let world = World::new(loaded.current, &policy);
    let items: Vec<_> = loaded
        .references
        .iter()
        .map(|it| Item::of(crate::explain::explain(it, &world), &world))
        .collect();
    let placed =
        items.iter().all(|item| ["schedulable", "preempts", "pinned"].contains(&item.verdict));
    let document = Document::new(ExplainReport { items }, world.cluster.caveats.clone());
    context.emit(args.output, &document, |document, _| {
        document.body.items.iter().map(|it| format!("{}\n", it.verdict)).collect()
    })?;
    Ok(Outcome::clean_if(placed))
}
