//! `schema`: the JSON Schema of each kind of document that schedrift reads or writes.

use clap::builder::PossibleValuesParser;
use itertools::Itertools;
use schemars::Schema;

use super::{Context, Error, Exit};
use crate::format;
use crate::policy::PolicyFile;
use crate::report::{self, Document};

type Describe = fn() -> Schema;

/// By the document's `kind`, in lower case.
const KINDS: &[(&str, Describe)] = &[
    ("audit", Document::<report::audit::AuditReport>::schema),
    ("auditevent", report::watch::AuditEvent::schema),
    ("config", Document::<report::config::ConfigReport>::schema),
    ("diff", Document::<report::diff::DiffReport>::schema),
    ("explain", Document::<report::explain::ExplainReport>::schema),
    ("fleet", report::audit::FleetDocument::schema),
    ("policy", PolicyFile::schema),
    ("rules", Document::<report::rules::Rules>::schema),
    ("simulate", Document::<report::simulate::SimulateReport>::schema),
    ("snapshot", format::snapshot::Snapshot::schema),
];

/// Print the JSON Schema of a report, a snapshot or a policy
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  schedrift schema                                # list the kinds
  schedrift schema audit                          # what audit -o json prints
  schedrift schema policy > policy.schema.json    # for an editor")]
pub struct Args {
    /// The kind of document; without one, the kinds are listed
    #[arg(ignore_case = true, value_parser = PossibleValuesParser::new(KINDS.iter().map(|kind| kind.0)))]
    kind: Option<String>,
}

pub fn run(args: Args, context: &Context) -> Result<Exit, Error> {
    let wanted = args.kind.unwrap_or_default();
    context.print(&match KINDS.iter().find(|(kind, _)| kind.eq_ignore_ascii_case(&wanted)) {
        Some((_, describe)) => format::to_json(&describe())?,
        None => KINDS.iter().map(|(kind, _)| format!("{kind}\n")).join(""),
    })?;
    Ok(Exit::Clean)
}
