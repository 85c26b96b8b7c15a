//! Flags and exit codes, and a file for each command.
//!
//! A command is a module with `Args` and `run(args, &Context) -> Result<Exit, Error>`, and a line
//! in each of the two lists below.

mod audit;
mod audit_output;
mod completions;
mod completions_kubectl;
mod config;
mod connection;
mod demo;
mod diff;
mod dump_script;
mod edits;
mod explain;
mod filter;
mod fleet;
mod help;
mod install_plugin;
mod named_files;
mod output;
mod rbac;
mod risks;
mod rules;
mod schema;
mod simulate;
mod snapshot;
mod sources;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::run::Error;
use named_files::NamedFiles;
use output::Context;

#[derive(Subcommand)]
enum Command {
    Audit(audit::Args),
    Risks(risks::Args),
    Watch(Box<watch::Args>),
    Diff(diff::Args),
    Explain(explain::Args),
    Simulate(simulate::Args),
    Snapshot(snapshot::Args),
    Config(config::Args),
    Demo(demo::Args),
    Rules(rules::Args),
    Completions(completions::Args),
    InstallPlugin(install_plugin::Args),
    Schema(schema::Args),
    Rbac(rbac::Args),
    DumpScript(dump_script::Args),
}

fn dispatch(command: Command, context: &Context) -> Result<Exit, Error> {
    match command {
        Command::Audit(args) => audit::run(args, context),
        Command::Risks(args) => risks::run(args, context),
        Command::Watch(args) => watch::run(*args, context),
        Command::Diff(args) => diff::run(args, context),
        Command::Demo(args) => demo::run(args, context),
        Command::Explain(args) => explain::run(args, context),
        Command::Simulate(args) => simulate::run(args, context),
        Command::Snapshot(args) => snapshot::run(args, context),
        Command::Config(args) => config::run(args, context),
        Command::Rbac(args) => rbac::run(args, context),
        Command::DumpScript(args) => dump_script::run(args, context),
        Command::Rules(args) => rules::run(args, context),
        Command::Completions(args) => completions::run(args, context),
        Command::InstallPlugin(args) => install_plugin::run(args, context),
        Command::Schema(args) => schema::run(args, context),
    }
}

/// Audits Kubernetes scheduling for drift, and names the change to blame
#[derive(Parser)]
#[command(name = "schedrift", version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

const AFTER_HELP: &str = "\
Examples:
  schedrift demo                                    # audit a built-in example
  schedrift risks                                   # what would hurt this cluster
  schedrift snapshot --output-file baseline.yaml    # record the cluster
  schedrift audit --baseline baseline.yaml          # later: what changed, and whom it hurts
  schedrift explain --pending -A                    # why pods are Pending

Exit codes: 0 clean, 1 a finding, 2 could not do the job.";

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]
    #[arg(long, global = true, value_name = "FILE|NAME", value_hint = clap::ValueHint::FilePath)]
    policy: Option<String>,
    /// When to use colour; auto means on a terminal, unless NO_COLOR is set
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: clap::ColorChoice,
    /// Show everything, rather than what fits a screen
    #[arg(short, long, global = true)]
    verbose: bool,
}

/// How a command that did its job ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Exit 0.
    Clean,
    /// Exit 1.
    Finding,
}

impl Exit {
    pub fn clean_if(clean: bool) -> Self {
        if clean { Self::Clean } else { Self::Finding }
    }
}

pub fn main() -> ExitCode {
    if let Some(code) = completions_kubectl::answer_if_asked() {
        return code;
    }
    let mut program = help::as_invoked(Cli::command());
    let matches = program.get_matches_mut();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    crate::collect::start_workers();
    let context = Context::new(cli.global, NamedFiles::of(&program, &matches));
    match context.files.require_apart().and_then(|()| dispatch(cli.command, &context)) {
        Ok(Exit::Clean) => ExitCode::SUCCESS,
        Ok(Exit::Finding) => ExitCode::from(1),
        Err(error) => {
            context.report_failure(&*error);
            ExitCode::from(2)
        }
    }
}

/// Every command and flag, from which completions and the man page are made.
pub fn command() -> clap::Command {
    help::as_program(Cli::command())
}
