//! `audit`: drift, what it does to the workloads, and the cause of each effect.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::audit_output::Outputs;
use super::edits::Edits;
use super::filter::Filter;
use super::sources::{self, Baseline, Current, Loaded, Selection};
use super::what_if::Fill;
use super::{Context, Error, Exit};
use crate::audit::{self, gate};
use crate::drift::{self, Drift};
use crate::model::{Caveat, Cluster, Version, Workload};
use crate::policy::{FailOn, Policy};
use crate::report::Side;
use crate::report::audit::{AuditDocument, document};

/// Find what drifted, which workloads it hurts, and the change to blame
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  schedrift audit --baseline baseline.yaml                    # the cluster against its baseline
  schedrift audit --baseline live:staging --from live:prod    # one cluster against another
  helm template . | schedrift audit --baseline live --from live --from -    # a change, unmerged
  schedrift audit --set pool/db:taint/dedicated=db:NoSchedule # a change, untried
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
    selection: Selection,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    edits: Edits,
    #[command(flatten)]
    fill: Fill,
}

pub fn run(args: Args, context: &Context) -> Result<Exit, Error> {
    let mut policy = context.policy()?;
    args.filter.narrow(&mut policy);
    policy.fail_on = args.fail_on.unwrap_or(policy.fail_on);
    let loaded = sources::load(
        &args.current,
        Some(&args.baseline),
        Some(&args.selection),
        &policy,
        context,
    )?;
    // Freeing a large cluster takes long, and the process is about to end.
    let mut loaded = ManuallyDrop::new(loaded);
    loaded.require_nodes()?;
    loaded.require_references()?;
    preview_upgrade(&mut loaded, args.current.kubernetes_version);
    let drifts = match args.edits.is_empty() && args.fill.is_empty() {
        true => compare(&loaded, &policy),
        false => edit(&mut loaded, &args.edits, &args.fill, &policy)?,
    };
    let document = ManuallyDrop::new(judge(&loaded, drifts, &policy, context));
    args.outputs.write(&document, args.baseline.first_file(), context)?;
    Ok(Exit::clean_if(document.body.passed))
}

pub fn compare(loaded: &Loaded, policy: &Policy) -> Vec<Drift> {
    let compare = |baseline| drift::compare(baseline, &loaded.current, policy);
    loaded.baseline.as_ref().map(compare).unwrap_or_default()
}

pub fn judge(
    loaded: &Loaded,
    drifts: Vec<Drift>,
    policy: &Policy,
    context: &Context,
) -> AuditDocument {
    let (baseline, current) = (loaded.baseline.as_ref(), &loaded.current);
    let progress = context.progress("auditing");
    progress.set_length(loaded.references.len() as u64);
    let audit =
        audit::run(baseline, current, drifts, &loaded.references, policy, &|| progress.inc(1));
    let today = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date();
    let verdict = gate::judge(&audit, policy, today);
    document(&audit, &verdict, policy, (baseline.map(Side::of), Side::of(current)))
}

/// A version other than the cluster's own is a change to try.
fn preview_upgrade(loaded: &mut Loaded, asked: Option<Version>) {
    let (Some(asked), Some(own)) = (asked, loaded.version_as_read) else { return };
    if asked.minor == own.minor {
        return;
    }
    loaded.baseline.get_or_insert_with(|| Cluster { version: Some(own), ..loaded.current.clone() });
    let message =
        format!("the preview of {asked} covers the scheduler only, not node images or add-ons");
    loaded.current.caveats.push(Caveat::new("upgrade-preview", message));
}

/// Applies the edits to the current side. Without a baseline, the unedited cluster becomes it.
fn edit(
    loaded: &mut Loaded,
    edits: &Edits,
    fill: &Fill,
    policy: &Policy,
) -> Result<Vec<Drift>, Error> {
    let mut baseline = loaded.baseline.take().unwrap_or_else(|| loaded.current.clone());
    // Workloads given with -f are the same on both sides, until an edit names one.
    for given in &loaded.references {
        if !loaded.current.workloads.get(&given.id).is_some_and(|own| Arc::ptr_eq(own, given)) {
            for side in [&mut baseline, &mut loaded.current] {
                Arc::make_mut(&mut side.workloads).insert(given.id, given.clone());
            }
        }
    }
    let mut edited = edits.apply(&loaded.current, policy)?;
    fill.apply(loaded, &mut edited, policy)?;
    let drifts = edited.compare(&baseline, policy);
    edited.cluster.name += ", edited";
    let as_edited = |it: &Arc<Workload>| edited.cluster.workloads.get(&it.id).cloned();
    loaded.references = loaded.references.iter().filter_map(as_edited).collect();
    (loaded.baseline, loaded.current) = (Some(baseline), edited.cluster);
    Ok(drifts)
}
