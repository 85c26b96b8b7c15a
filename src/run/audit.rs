//! `audit`: drift, what it does to the workloads, and the cause of each effect.

use super::sources::Loaded;
use super::what_if::WhatIf;
use super::{Error, Progress};
use crate::audit::{self, Audit, Finding, gate};
use crate::change::Scenario;
use crate::policy::Policy;
use crate::report::audit::{AuditDocument, Audited, document};

#[derive(Clone, Default)]
pub struct Request {
    pub what_if: WhatIf,
    /// What only a watch can see, to be judged with the rest.
    pub observed: Vec<Finding>,
    /// Whether a report will draw the map of pools.
    pub draws_map: bool,
}

pub fn run(
    request: &Request,
    loaded: &Loaded,
    policy: &Policy,
    progress: Progress,
) -> Result<AuditDocument, Error> {
    loaded.require_nodes()?;
    loaded.require_references()?;
    let mut scenario = request.what_if.scenario(loaded, policy)?;
    if !request.what_if.is_empty() {
        scenario.after.name += ", edited";
    }
    let mut audit = audit::run(&scenario, policy, &|| progress(scenario.subjects.len()));
    audit.findings.extend_from_slice(&request.observed);
    let document = judge(&audit, &scenario, loaded, policy, request.draws_map);
    // Freeing these takes as long as writing the report, which need not wait for it.
    rayon::spawn(move || drop((audit, scenario)));
    Ok(document)
}

/// Lets the policy judge what was found, and writes that down.
pub(super) fn judge(
    audit: &Audit,
    scenario: &Scenario,
    loaded: &Loaded,
    policy: &Policy,
    draws_map: bool,
) -> AuditDocument {
    let today = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date();
    let verdict = gate::judge(audit, policy, today);
    let audited = Audited {
        baseline: scenario.before.as_ref(),
        current: &scenario.after,
        references: &scenario.subjects,
        narrowing: loaded.selection().limits(),
        draws_map,
    };
    let mut document = document(audit, &verdict, policy, audited);
    document.ledger = scenario.proposal.as_ref().map(|it| document.count(&it.ledger));
    document.body.is_proposal = scenario.is_written_change();
    document
}
