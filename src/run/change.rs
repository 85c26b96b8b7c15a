//! What an audit does differently for a proposed change.

use itertools::Itertools;

use super::sources::Loaded;
use crate::audit::{self, Audit, Emphasis, Finding};
use crate::change::{Edited, Evictions, Proposal};
use crate::drift::Drift;
use crate::model::{Cluster, Field};
use crate::policy::{Policy, Rule};
use crate::sim::World;
use crate::simulate::{Scenario, settled_cluster, simulate};

/// The pods that a plan displaces compete for the nodes that are left. Each workload is then judged beside the others.
pub(super) fn settle(edited: &mut Edited, policy: &Policy) {
    if edited.displaced.is_empty() {
        return;
    }
    let scenario =
        Scenario { displaced: std::mem::take(&mut edited.displaced), ..Scenario::default() };
    let world = World::new(edited.cluster.clone(), policy);
    edited.cluster = settled_cluster(&simulate(&scenario, &world));
}

/// Leaves out the references that the change cannot reach, where there is no other drift.
pub(super) fn keep_reached(loaded: &mut Loaded, drifts: &[Drift]) {
    let Loaded { proposal: Some(proposal), baseline: Some(baseline), current, references, .. } =
        loaded
    else {
        return;
    };
    if proposal.is_whole_drift {
        let is_reached = proposal.reach(drifts, [baseline, current]);
        references.retain(|workload| workload.origin.is_some() || is_reached(workload));
    }
}

/// Points each finding at the edit that causes it, or else at its workload's manifest.
pub(super) fn point_at_edits(audit: &mut Audit, proposal: &Proposal) {
    for finding in &mut audit.findings {
        let causes = finding.causes.iter().map(|cause| &audit.drifts[*cause]);
        let own_first = causes.sorted_by_key(|drift| drift.workload() != finding.workload);
        let edit = own_first.filter_map(|drift| drift.origin.clone()).next();
        finding.origin = edit.or(finding.origin.as_ref().map(|origin| proposal.place_of(origin).0));
    }
}

/// Pods do not keep running on nodes that a plan takes away.
pub(super) fn tell_evictions(audit: &mut Audit, evictions: &Evictions) {
    for finding in audit.findings.iter_mut().filter(|it| it.running_pods.is_some()) {
        if let Some(count) = finding.workload.and_then(|id| evictions.get(&id)) {
            finding.running_pods = Some(format!("Applying the change evicts {count} of its pods."));
        }
    }
}

/// A workload that the change makes wait for room, such as for an autoscaler, has its own edits to thank.
pub(super) fn blame_growth(audit: &mut Audit) {
    let Audit { findings, drifts, .. } = audit;
    let is_growth = |drift: &Drift| {
        drift.field == Field::Replicas || drift.is_requests() || drift.is_added_workload()
    };
    let growth = drifts.iter().positions(is_growth).into_group_map_by(|it| drifts[*it].workload());
    let mut blamed = rustc_hash::FxHashSet::<usize>::default();
    for finding in findings.iter_mut().filter(|it| {
        it.rule == Rule::NoRoom && it.causes.is_empty() && it.emphasis != Emphasis::Expected
    }) {
        finding.causes.extend(growth.get(&finding.workload).into_iter().flatten());
        blamed.extend(&finding.causes);
    }
    findings.retain(|it| it.rule != Rule::Drift || !it.causes.iter().any(|it| blamed.contains(it)));
}

/// Makes a note of each finding without a cause that the cluster has without the change, too.
pub(super) fn excuse_old_trouble(audit: &mut Audit, baseline: &Cluster, policy: &Policy) {
    let is_uncaused = |finding: &Finding| {
        finding.causes.is_empty()
            && finding.rule != Rule::Unverified
            && finding.emphasis != Emphasis::Expected
    };
    if !audit.findings.iter().any(is_uncaused) {
        return;
    }
    let troubled = audit.findings.iter().filter(|it| is_uncaused(it)).filter_map(|it| it.workload);
    let troubled =
        troubled.unique().filter_map(|id| baseline.workloads.get(&id).cloned()).collect_vec();
    let before = audit::run(None, baseline, Vec::new(), &troubled, policy, &|| ()).findings;
    // A workload can break several expectations, which only their words tell apart.
    let key = |it: &Finding| {
        let words = it
            .message
            .chars()
            .filter(|letter| it.rule == Rule::Expectation && !letter.is_ascii_digit());
        (it.rule, it.workload, words.collect::<String>())
    };
    let before: rustc_hash::FxHashSet<_> = before.iter().map(key).collect();
    for finding in
        audit.findings.iter_mut().filter(|it| is_uncaused(it) && before.contains(&key(it)))
    {
        finding.emphasis = Emphasis::Expected;
    }
}
