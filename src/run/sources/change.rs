//! Lays a proposed change over the cluster, and keeps the cluster as it was for a baseline.

use super::read::Reader;
use super::{Host, Request, Source, rendering};
use crate::change::{Proposal, Running};
use crate::collect::Collection;
use crate::model::{SourceRole, give_role};
use crate::normalize::Side;
use crate::policy::Policy;
use crate::render;
use crate::run::Error;

/// For the commands that can judge a change.
#[derive(Clone, Default)]
pub struct ChangeRequest {
    pub sources: Vec<Source>,
    /// The same manifests before the change.
    pub previous: Vec<Source>,
    pub rendering: render::Options,
    /// Loose manifests among the later sources are compared with the earlier ones, if there is no baseline.
    pub judges_overlays: bool,
}

/// The baseline, the current side, and the change that the latter holds.
pub(super) fn sides(
    request: &Request,
    reader: &mut Reader,
    policy: &Policy,
    host: &dyn Host,
) -> Result<(Option<Side>, Side, Option<Proposal>), Error> {
    let mut sources = reader.take_all(&request.current.sources);
    let former = request.baseline.as_ref().map(|side| (reader.take_all(&side.sources), side));
    let both_sides = |sources| {
        let (baseline, current) = rayon::join(
            || former.map(|(sources, side)| reader.side_of(sources, side)).transpose(),
            || reader.side_of(sources, &request.current),
        );
        Ok::<_, Error>((baseline?, current?))
    };
    let Some(change) = &request.change else {
        let (baseline, current) = both_sides(sources)?;
        return Ok((baseline, current, None));
    };
    let mut changes = take_overlays(&mut sources);
    let is_changed = !changes.is_empty() || reader.checkouts.is_some();
    let running = if is_changed { Running::of(&sources) } else { Running::default() };
    let mut target = reader
        .checkouts
        .as_ref()
        .map(|it| rendering::target(it, &sources, request, host))
        .transpose()?;
    let (mut baseline, mut current) = both_sides(sources)?;
    let mut rendered = rendering::Read::default();
    if let Some((checkouts, target)) = reader.checkouts.as_ref().zip(target.as_mut()) {
        target.version = current.version();
        rendered = rendering::read(checkouts, change, target, policy, host)?;
    }
    changes.extend(as_manifests(rendered.change, "--change")?);
    let mut previous = as_manifests(rendered.previous, "--previous")?;
    if changes.is_empty() {
        return Ok((baseline, current, None));
    }
    refuse_plans(&previous)?;
    for source in &mut changes {
        give_role(&mut source.caveats, SourceRole::Change);
    }
    let mut proposal = Proposal::new(&mut changes, &mut previous, &running, current.workloads());
    proposal.source_map = rendered.source_map;
    let compares = change.judges_overlays || target.is_some();
    if baseline.is_none() && compares {
        baseline = Some(current.clone());
    }
    previous.iter().for_each(|source| current.withdraw_parameters(source));
    if let Some(baseline) = &mut baseline {
        previous.into_iter().for_each(|source| baseline.lay(source));
    }
    changes.into_iter().for_each(|source| current.lay_change(source));
    Ok((baseline, current, Some(proposal)))
}

/// The loose manifests and the plans that follow the last source with a cluster's state.
fn take_overlays(sources: &mut Vec<Collection>) -> Vec<Collection> {
    let Some(last) = sources.iter().rposition(Collection::has_state) else { return Vec::new() };
    // A scheduler's configuration by itself says how the cluster is, and proposes nothing.
    let proposes =
        |it: &mut Collection| it.has_objects() || !it.plans.is_empty() || !it.caveats.is_empty();
    sources.extract_if(last + 1.., proposes).collect()
}

/// A change is what will be applied, even if it was made by editing the output of `kubectl get`.
fn as_manifests(sources: Vec<Collection>, flag: &str) -> Result<Vec<Collection>, Error> {
    if let Some(source) = sources.iter().find(|source| !source.snapshots.is_empty()) {
        let name = &source.name;
        return Err(format!(
            "{name} is a snapshot, and {flag} takes manifests; give it with --from or --baseline"
        )
        .into());
    }
    refuse_odd_objects(&sources)?;
    Ok(sources.into_iter().map(Collection::into_manifests).collect())
}

/// What would be left unjudged in a dump is a mistake in a manifest, even if that has a uid.
pub(super) fn refuse_odd_objects(manifests: &[Collection]) -> Result<(), Error> {
    match manifests.iter().flat_map(Collection::odd_objects).next() {
        Some(item) => Err(format!("{}: {}", item.what, item.why).into()),
        None => Ok(()),
    }
}

pub(super) fn refuse_plans(sources: &[Collection]) -> Result<(), Error> {
    match sources.iter().flat_map(|source| &source.plans).next() {
        Some(plan) => {
            let advice = "give it with --change to audit, explain or simulate";
            Err(format!("{} is a Terraform plan, which is no cluster; {advice}", plan.file).into())
        }
        None => Ok(()),
    }
}
