//! `audit`: drift, what it does to the workloads, and the cause of each effect.

use std::sync::Arc;

use super::sources::Loaded;
use super::what_if::{WhatIf, adopt};
use super::{Error, Progress, change};
use crate::audit::{self, Finding, gate};
use crate::change::Evictions;
use crate::drift::{self, Drift};
use crate::model::{Caveat, Cluster, Version, Workload};
use crate::policy::Policy;
use crate::report::audit::{AuditDocument, Audited, document};

#[derive(Clone, Default)]
pub struct Request {
    pub what_if: WhatIf,
    /// The Kubernetes version that was asked for.
    pub version: Option<Version>,
    /// What only a watch can see, to be judged with the rest.
    pub observed: Vec<Finding>,
}

/// Leaves `loaded` as it was judged, with the edits applied.
pub fn run(
    request: &Request,
    loaded: &mut Loaded,
    policy: &Policy,
    progress: Progress,
) -> Result<AuditDocument, Error> {
    loaded.require_nodes()?;
    loaded.require_references()?;
    preview_upgrade(loaded, request.version);
    let (drifts, evictions) = match request.what_if.is_empty() && loaded.proposal.is_none() {
        true => (compare(loaded, policy), Evictions::default()),
        false => edit(loaded, &request.what_if, policy)?,
    };
    if request.what_if.is_empty() {
        change::keep_reached(loaded, &drifts);
    }
    Ok(judge(loaded, drifts, &evictions, &request.observed, policy, progress))
}

fn compare(loaded: &Loaded, policy: &Policy) -> Vec<Drift> {
    let compare = |baseline| drift::compare(baseline, &loaded.current, policy);
    loaded.baseline.as_ref().map(compare).unwrap_or_default()
}

fn judge(
    loaded: &Loaded,
    drifts: Vec<Drift>,
    evictions: &Evictions,
    observed: &[Finding],
    policy: &Policy,
    progress: Progress,
) -> AuditDocument {
    let (baseline, current) = (loaded.baseline.as_ref(), &loaded.current);
    let advance = || progress(loaded.references.len());
    let mut audit = audit::run(baseline, current, drifts, &loaded.references, policy, &advance);
    audit.findings.extend_from_slice(observed);
    if let Some((proposal, baseline)) = loaded.proposal.as_ref().zip(baseline) {
        if proposal.is_whole_drift {
            change::excuse_old_trouble(&mut audit, baseline, policy);
            change::blame_growth(&mut audit);
        }
        change::point_at_edits(&mut audit, proposal);
        change::tell_evictions(&mut audit, evictions);
    }
    let today = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date();
    let verdict = gate::judge(&audit, policy, today);
    let narrowing = loaded.selection().limits();
    let audited = Audited { baseline, current, references: &loaded.references, narrowing };
    let mut document = document(&audit, &verdict, policy, audited);
    document.ledger = loaded.proposal.as_ref().map(|it| document.count(&it.ledger));
    document.body.is_proposal = loaded.proposal.as_ref().is_some_and(|it| it.is_whole_drift);
    document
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
    what_if: &WhatIf,
    policy: &Policy,
) -> Result<(Vec<Drift>, Evictions), Error> {
    let mut baseline = loaded.baseline.take().unwrap_or_else(|| loaded.current.clone());
    let edits_pools = loaded.proposal.as_ref().is_some_and(|proposal| proposal.edits_pools());
    // Workloads given with -f are the same on both sides, until an edit names one.
    for given in &loaded.given()? {
        adopt(&mut baseline, given);
        adopt(&mut loaded.current, given);
    }
    let mut edited = what_if.apply_edits(loaded, &loaded.current, policy)?;
    let mut evictions = Evictions::default();
    if edits_pools {
        evictions = edited.evictions();
        change::settle(&mut edited, policy);
    }
    what_if.fill(loaded, &mut edited, policy)?;
    if !what_if.is_empty() {
        // Whoever owns a field did not make the edit that is tried out on it.
        edited.cluster.managed = Arc::default();
    }
    let drifts = edited.compare(&baseline, policy);
    if !what_if.is_empty() {
        edited.cluster.name += ", edited";
    }
    let as_edited = |it: &Arc<Workload>| edited.cluster.workloads.get(&it.id).cloned();
    loaded.references = loaded.references.iter().filter_map(as_edited).collect();
    (loaded.baseline, loaded.current) = (Some(baseline), edited.cluster);
    Ok((drifts, evictions))
}
