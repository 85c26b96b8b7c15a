//! `watch`: follows a cluster, and reports each finding when it opens and when it closes.
//!
//! It is two processes. The worker reads and audits. The supervisor prints, serves, and replaces the worker when that
//! has crashed, has hung, has outdated files, or has seen too many names, which a process can never forget.

mod inputs;
mod listen;
mod printer;
mod status;
mod supervisor;
mod worker;

use super::filter::Filter;
use super::sources::{self, Baseline, Current, Selection};
use super::{Context, Error, Exit};
use crate::policy::FailOn;
use crate::run::sources::Request;

/// Follow a cluster, and report each finding when it opens and when it closes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  schedrift watch --baseline baseline.yaml                   # a line for each finding
  schedrift watch --baseline live                            # against the cluster as it is now
  schedrift watch --baseline baseline.yaml -o json           # an event a line
  schedrift watch --baseline baseline.yaml --listen :9090    # metrics, probes and the report

It runs until it is interrupted, which is exit 0. `schedrift rbac --watch` prints its role.")]
pub struct Args {
    /// The least severity that fails the audit [default: the policy's, or warning]
    #[arg(long, value_enum, value_name = "LEVEL")]
    fail_on: Option<FailOn>,
    /// The format of the events on standard output
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    /// Serve /metrics, /healthz, /readyz and the report here, such as 127.0.0.1:9090, with no authentication
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    #[command(flatten)]
    baseline: Baseline,
    #[command(flatten)]
    current: Current,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

pub fn run(args: Args, context: &Context) -> Result<Exit, Error> {
    match worker::Handover::received()? {
        Some(handover) => worker::run(args, handover, context)?,
        None => supervisor::run(&args, context)?,
    }
    Ok(Exit::Clean)
}

impl Args {
    fn request(&self) -> Request {
        sources::request(&self.current, Some(&self.baseline), Some(&self.selection))
    }
}
