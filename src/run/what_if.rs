//! The cluster and the workloads as the what-if edits leave them.

use std::sync::Arc;

use super::Error;
use super::sources::{Loaded, Target};
use crate::change::{Edit, Edited};
use crate::model::{Cluster, Workload, WorkloadKind};
use crate::policy::Policy;
use crate::sim::World;
use crate::simulate::{Scenario, filled_cluster, simulate};

#[derive(Clone, Default)]
pub struct WhatIf {
    /// In order, each with the words in which it was asked for, which an error quotes.
    pub edits: Vec<(String, Edit)>,
    /// The workloads to add replicas of until no more fit. An empty name means the given ones.
    pub fills: Vec<String>,
}

impl WhatIf {
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty() && self.fills.is_empty()
    }

    /// The plans of a change come first.
    pub(super) fn apply_edits(
        &self,
        loaded: &Loaded,
        cluster: &Cluster,
        policy: &Policy,
    ) -> Result<Edited, Error> {
        let mut edited = Edited::new(cluster);
        if let Some(proposal) = &loaded.proposal {
            edited.propose(proposal, !self.is_empty(), policy);
        }
        for (typed, edit) in &self.edits {
            edited.apply(edit, policy).map_err(|cause| format!("{typed}: {cause}"))?;
        }
        Ok(edited)
    }

    /// Applies the edits and evicts what they evict. They reach the workloads given with `-f` too, which `given`
    /// then holds as edited.
    pub(super) fn play_out(
        &self,
        loaded: &Loaded,
        given: &mut [Arc<Workload>],
        policy: &Policy,
    ) -> Result<Edited, Error> {
        if self.edits.is_empty() && !loaded.proposal.as_ref().is_some_and(|it| it.edits_pools()) {
            return self.apply_edits(loaded, &loaded.current, policy);
        }
        let mut cluster = loaded.current.clone();
        given.iter().for_each(|workload| adopt(&mut cluster, workload));
        let mut edited = self.apply_edits(loaded, &cluster, policy)?;
        edited.evict_for_new_taints();
        edited.evict_for_new_nodes();
        for workload in given {
            *workload = edited.cluster.workloads.get(&workload.id).unwrap_or(workload).clone();
        }
        Ok(edited)
    }

    pub(super) fn to_fill(
        &self,
        loaded: &Loaded,
        given: &[Arc<Workload>],
        edited: &Edited,
    ) -> Result<Vec<Arc<Workload>>, Error> {
        let can_grow = |it: &Arc<Workload>| {
            !matches!(it.id.class(), WorkloadKind::DaemonSet | WorkloadKind::StaticPod)
        };
        let mut found = Vec::new();
        for written in &self.fills {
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
    pub(super) fn fill(
        &self,
        loaded: &Loaded,
        edited: &mut Edited,
        policy: &Policy,
    ) -> Result<(), Error> {
        if self.fills.is_empty() {
            return Ok(());
        }
        let scenario =
            Scenario { fills: self.to_fill(loaded, &[], edited)?, ..Scenario::default() };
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

/// Makes a workload that was given with `-f` the cluster's own, so that edits can name it.
pub(super) fn adopt(cluster: &mut Cluster, given: &Workload) {
    let own = Workload { given: false, ..given.clone() };
    Arc::make_mut(&mut cluster.workloads).insert(own.id, Arc::new(own));
}
