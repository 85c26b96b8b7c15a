//! The cluster and the workloads as the what-if flags leave them, for `explain` and `simulate`.

use std::sync::Arc;

use super::Error;
use super::edits::Edits;
use super::sources::{Loaded, Target};
use crate::edit::Edited;
use crate::model::{Workload, WorkloadKind};
use crate::policy::Policy;
use crate::sim::World;
use crate::simulate::{Scenario, filled_cluster, simulate};

#[derive(clap::Args)]
#[command(next_help_heading = "What-if edits (repeatable, applied in order)")]
pub struct Fill {
    /// After the other edits, add replicas until no more fit; without a value, of the workloads given with -f
    #[arg(long, value_name = "NS/KIND/NAME", num_args = 0..=1, default_missing_value = "")]
    fill: Vec<String>,
}

/// Applies the edits. They reach the workloads given with `-f` too, which `given` then holds as edited.
pub fn edit(
    loaded: &Loaded,
    given: &mut [Arc<Workload>],
    edits: &Edits,
    policy: &Policy,
) -> Result<Edited, Error> {
    if edits.is_empty() {
        return Ok(Edited::new(&loaded.current));
    }
    let mut cluster = loaded.current.clone();
    Arc::make_mut(&mut cluster.workloads).extend(given.iter().map(|it| (it.id, it.clone())));
    let mut edited = edits.apply(&cluster, policy)?;
    edited.evict_for_new_taints();
    for workload in given {
        *workload = edited.cluster.workloads.get(&workload.id).unwrap_or(workload).clone();
    }
    Ok(edited)
}

impl Fill {
    pub fn is_empty(&self) -> bool {
        self.fill.is_empty()
    }

    pub fn workloads(
        &self,
        loaded: &Loaded,
        given: &[Arc<Workload>],
        edited: &Edited,
    ) -> Result<Vec<Arc<Workload>>, Error> {
        let can_grow = |it: &Arc<Workload>| {
            !matches!(it.id.class(), WorkloadKind::DaemonSet | WorkloadKind::StaticPod)
        };
        let mut found = Vec::new();
        for written in &self.fill {
            let is_named = |it: &&Arc<Workload>| {
                written.is_empty() || it.id.to_string().eq_ignore_ascii_case(written)
            };
            let mut named: Vec<_> = given.iter().filter(is_named).cloned().collect();
            if named.is_empty() && written.is_empty() {
                return Err("--fill needs a workload, such as shop/Deployment/web, or -f".into());
            } else if named.is_empty() {
                let id = match loaded.resolve(written).map_err(|it| format!("--fill: {it}"))? {
                    Target::Workload(workload) => workload.id,
                    Target::Pod(pod) => pod.workload,
                };
                named.extend(edited.cluster.workloads.get(&id).cloned());
            }
            if !named.iter().any(can_grow) {
                return Err(format!("--fill {written}: that has no replica count to raise").into());
            }
            found.extend(named.into_iter().filter(can_grow));
        }
        Ok(found)
    }

    /// Makes the further replicas part of the cluster, for a command that then judges it.
    pub fn apply(
        &self,
        loaded: &Loaded,
        edited: &mut Edited,
        policy: &Policy,
    ) -> Result<(), Error> {
        if self.is_empty() {
            return Ok(());
        }
        let scenario =
            Scenario { fills: self.workloads(loaded, &[], edited)?, ..Scenario::default() };
        let world = World::new(edited.cluster.clone(), policy);
        let simulation = simulate(&scenario, &world);
        for fill in &simulation.fills {
            edited.steps.push(format!(
                "filled with {} more of {}",
                fill.nodes.len(),
                fill.workload
            ));
        }
        edited.cluster = filled_cluster(&simulation);
        Ok(())
    }
}
