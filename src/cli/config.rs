//! `config`: the effective scheduler configuration, and where it came from.

use super::output::Format;
use super::sources::{self, Current};
use super::{Context, Error, Exit};
use crate::report::config;

/// Show the effective scheduler configuration, and where it came from
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  schedrift config                                     # find it in the current cluster
  schedrift config --from scheduler.yaml               # validate a file, and show what it changes
  schedrift config --configz pod/kube-scheduler-cp1    # ask the running scheduler
  schedrift config -v --kubernetes-version 1.33        # with every argument, at another version")]
pub struct Args {
    /// The format of the report
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    current: Current,
}

pub fn run(mut args: Args, context: &Context) -> Result<Exit, Error> {
    args.current.connection.schedulers_only = true;
    let loaded = sources::load(&args.current, None, None, &context.policy()?, context)?;
    context.emit(args.output, &config::document(&loaded.current), config::text)?;
    Ok(Exit::Clean)
}
