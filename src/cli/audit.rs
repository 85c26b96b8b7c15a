//! `audit`: drift, what it does to the workloads, and the cause of each effect.

use std::mem::ManuallyDrop;

use super::audit_output::Outputs;
use super::edits::{Edits, Fill};
use super::filter::Filter;
use super::fleet::Fleet;
use super::sources::{self, Baseline, Change, Current, Selection};
use super::{Context, Error, Exit};
use crate::policy::FailOn;
use crate::run::audit::{self, Request};
use crate::run::sources::ChangeRequest;
use crate::run::what_if::WhatIf;

/// Find what drifted, which workloads it hurts, and the change to blame
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  schedrift audit --baseline baseline.yaml                    # the cluster against its baseline
  schedrift audit --baseline live:staging --from live:prod    # one cluster against another
  schedrift audit --base origin/main                          # this branch, unmerged
  terraform show -json plan.out | schedrift audit --change -  # a plan, unapplied
  schedrift audit --set pool/db:taint/dedicated=db:NoSchedule # a change, untried
  schedrift audit --fleet                                     # every cluster in the policy
  schedrift audit                                             # the policy's expectations alone

Exit 1 if a finding reaches --fail-on.")]
pub struct Args {
    /// The least severity that fails the audit [default: the policy's, or warning]
    #[arg(long, value_enum, value_name = "LEVEL")]
    fail_on: Option<FailOn>,
    #[command(flatten)]
    outputs: Outputs,
    #[command(flatten)]
    baseline: Baseline,
    #[command(flatten)]
    current: Current,
    #[command(flatten)]
    change: Change,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    edits: Edits,
    #[command(flatten)]
    fill: Fill,
    #[command(flatten)]
    fleet: Fleet,
}

pub fn run(args: Args, context: &Context) -> Result<Exit, Error> {
    let mut policy = context.policy()?;
    args.filter.narrow(&mut policy);
    policy.fail_on = args.fail_on.unwrap_or(policy.fail_on);
    let change = Some(ChangeRequest { judges_overlays: true, ..args.change.request() });
    let (current, baseline, selection) =
        (&args.current, Some(&args.baseline), Some(&args.selection));
    let request = Request {
        what_if: WhatIf { version: current.kubernetes_version, ..args.edits.with(args.fill) },
        draws_map: args.outputs.has_page(),
        ..Request::default()
    };
    let mut shared = sources::request(current, baseline, selection);
    shared.change.clone_from(&change);
    if let Some(fleet) =
        args.fleet.audit(&shared, &request, &current.connection, &policy, context)?
    {
        args.outputs.write_fleet(&fleet, context)?;
        return if fleet.is_whole() {
            Ok(Exit::clean_if(fleet.body.passed))
        } else {
            Err("not every cluster could be audited".into())
        };
    }
    let loaded = sources::load_with(change, current, baseline, selection, &policy, context)?;
    // Freeing a large cluster takes long, and the process is about to end.
    let loaded = ManuallyDrop::new(loaded);
    let document = audit::run(&request, &loaded, &policy, &context.counter("auditing"))?;
    let document = ManuallyDrop::new(document);
    args.outputs.write(&document, args.baseline.first_file(), context)?;
    Ok(Exit::clean_if(document.body.passed))
}
