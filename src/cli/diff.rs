//! `diff`: drift alone, with nothing simulated.

use std::mem::ManuallyDrop;

use super::filter::Filter;
use super::output;
use super::sources::{self, Baseline, Current};
use super::{Context, Error, Exit};
use crate::audit::gate::{self, Question};
use crate::drift;
use crate::report::diff::{text, unified};
use crate::run::diff;

/// List what drifted, without simulating
#[derive(clap::Args)]
#[command(mut_arg("baseline", |flag| flag.required(true)), after_help = "\
Examples:
  schedrift diff --baseline baseline.yaml                       # the cluster against its baseline
  schedrift diff --baseline old.yaml --from new.yaml -o unified # two files, as a patch
  schedrift diff --baseline baseline.yaml --only 'pool/*'       # node pools alone

Exit 1 if anything drifted, or could not be read to compare.")]
pub struct Args {
    /// The report's format
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    sides: Baseline,
    #[command(flatten)]
    current: Current,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Yaml,
    Unified,
}

pub fn run(args: Args, context: &Context) -> Result<Exit, Error> {
    let mut policy = context.policy()?;
    args.filter.narrow(&mut policy);
    let loaded = sources::load(&args.current, Some(&args.sides), None, &policy, context)?;
    // Freeing a large cluster takes longer than comparing it, and the process is about to end.
    let loaded = ManuallyDrop::new(loaded);
    let (document, drifts) = diff::run(&loaded, &policy)?;
    match args.output {
        Format::Text => context.emit(output::Format::Text, &document, text)?,
        Format::Json => context.emit(output::Format::Json, &document, text)?,
        Format::Yaml => context.emit(output::Format::Yaml, &document, text)?,
        Format::Unified => {
            // A patch has no place for them.
            document.not_judged.iter().for_each(|item| context.warn(&item.message));
            document.caveats.iter().for_each(|caveat| context.warn(&caveat.message));
            context.print(&unified(&document.body, drift::canonical(&drifts), context.view))?;
        }
    }
    let is_blind = gate::is_blind(&loaded.current.caveats, Question::Drift);
    Ok(Exit::clean_if(drifts.is_empty() && !is_blind))
}
