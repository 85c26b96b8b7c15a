//! `risks`: what would hurt a cluster as it is.

use super::sources::Loaded;
use super::what_if::WhatIf;
use super::{Error, Progress};
use crate::audit::risks;
use crate::policy::Policy;
use crate::report::audit::AuditDocument;

pub fn run(
    loaded: &Loaded,
    policy: &Policy,
    draws_map: bool,
    progress: Progress,
) -> Result<AuditDocument, Error> {
    loaded.require_nodes()?;
    loaded.require_references()?;
    let scenario = WhatIf::default().scenario(loaded, policy)?;
    let (audit, tried) = risks::run(&scenario, policy, progress);
    let mut document = super::audit::judge(&audit, &scenario, loaded, policy, draws_map);
    document.body.tell_risks(&tried);
    Ok(document)
}
