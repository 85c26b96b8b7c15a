//! `risks`: what would hurt a cluster as it is.

use std::mem::ManuallyDrop;

use super::audit_output::Outputs;
use super::sources::{self, Current, Selection};
use super::{Context, Error, Exit};
use crate::policy::FailOn;
use crate::run::risks;

/// Try the loss of each zone and node, an upgrade, a rollout and a peak; needs no baseline
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  schedrift risks                     # what would hurt this cluster
  schedrift risks -n shop -v          # one team's workloads, each of them
  schedrift risks -o html > a.html    # the same as a page

Exit 1 if a finding reaches --fail-on.")]
pub struct Args {
    /// The least severity that fails [default: the policy's, or warning]
    #[arg(long, value_enum, value_name = "LEVEL")]
    fail_on: Option<FailOn>,
    #[command(flatten)]
    outputs: Outputs,
    #[command(flatten)]
    current: Current,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(args: Args, context: &Context) -> Result<Exit, Error> {
    if args.selection.has_files() {
        return Err(
            "risks goes by where pods run, so it takes no -f; add the manifests with --from".into(),
        );
    }
    let mut policy = context.policy()?;
    policy.fail_on = args.fail_on.unwrap_or(policy.fail_on);
    // Freeing a large cluster takes long, and the process is about to end.
    let loaded = ManuallyDrop::new(sources::load(
        &args.current,
        None,
        Some(&args.selection),
        &policy,
        context,
    )?);
    let document =
        risks::run(&loaded, &policy, args.outputs.has_page(), &context.counter("trying"))?;
    let document = ManuallyDrop::new(document);
    args.outputs.write(&document, None, context)?;
    Ok(Exit::clean_if(document.body.passed))
}
