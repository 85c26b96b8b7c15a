//! Raw objects to the model: owners, pools, overlays, and what one side borrows from the other.

mod admission;
mod borrow;
pub mod custom;
mod gaps;
mod group_names;
mod infer;
mod layer;
mod link;
mod membership;
mod odd;
mod older;
mod overlay;
mod owners;
mod parameters;
mod pools;
mod references;
pub mod scheduler;
mod side;
mod stranded;

pub use gaps::{NothingToCompare, unreadable_kinds};
pub use layer::existing_pod;
pub use membership::made_by;
pub use pools::{assign_pool, list_pools};
pub use references::references;
pub use side::Side;

use std::sync::Arc;

use crate::model::Cluster;
use crate::policy::Policy;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Scheduler(#[from] scheduler::Invalid),
    #[error(transparent)]
    NothingToCompare(#[from] NothingToCompare),
    #[error(transparent)]
    Custom(#[from] custom::Unreadable),
}

/// A cluster that is looked at by itself.
pub fn alone(side: Side, policy: &Policy) -> Result<Cluster, Error> {
    let mut cluster = side.finish(None, policy)?;
    cluster.caveats.extend(unreadable_kinds(&cluster, None));
    cluster.caveats.extend(gaps::unlisted_kinds(&cluster));
    link::link(&mut cluster);
    list_pools(&mut cluster, &[]);
    cluster.admission = Arc::new(admission::learn(&[&cluster]));
    Ok(cluster)
}

/// The baseline and the current cluster, each with what it lacks borrowed from the other.
pub fn pair(
    baseline: Side,
    mut current: Side,
    policy: &Policy,
) -> Result<(Cluster, Cluster), Error> {
    let (before, now) = (baseline.version(), current.version());
    let (unchanged, proposes_parameters) =
        (current.unchanged.take(), current.proposes_parameters());
    let (baseline, current) =
        rayon::join(|| baseline.finish(now, policy), || current.finish(before, policy));
    let (mut baseline, mut current) = (baseline?, current?);
    if before.is_none() || now.is_none() {
        gaps::require_common_ground(&baseline, &current)?;
    }
    current.caveats.extend(unreadable_kinds(&current, Some(&baseline)));
    scheduler::share(&mut baseline, &mut current);
    odd::share(&mut baseline, &mut current);
    borrow::share(&mut baseline, &mut current, unchanged.as_ref());
    current.caveats.extend(gaps::unlisted_kinds(&current));
    if let Some(unchanged) = &unchanged {
        older::fill_in(&mut baseline, unchanged);
    }
    parameters::borrow(&mut current, &baseline.admission_config);
    if !proposes_parameters {
        parameters::borrow(&mut baseline, &current.admission_config);
    }
    older::fill_in_limits(&mut baseline, unchanged.as_ref().unwrap_or(&current));
    older::fill_in_limits(&mut current, &baseline);
    older::fill_in(&mut baseline, &current);
    older::fill_in(&mut current, &baseline);
    rayon::join(|| link::link(&mut baseline), || link::link(&mut current));
    list_pools(&mut baseline, &current.nodes);
    list_pools(&mut current, &baseline.nodes);
    stranded::compare_platforms(&baseline, &mut current);
    group_names::follow_renamed_groups(&mut baseline, &current);
    current.admission = Arc::new(admission::learn(&[&baseline, &current]));
    baseline.admission = current.admission.clone();
    Ok((baseline, current))
}

#[cfg(test)]
mod tests;
