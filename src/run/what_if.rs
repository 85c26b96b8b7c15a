//! The one way from the sources and the what-if flags to the `Scenario` that a command is about.

use std::sync::Arc;

use super::Error;
use super::sources::{Loaded, Target};
use crate::change::{Comparison, Edit, Edited, Scenario};
use crate::model::{Caveat, Cluster, Version, Workload, WorkloadKind};
use crate::policy::Policy;
use crate::sim::World;
use crate::simulate::{Question, filled_cluster, simulate};

#[derive(Clone, Default)]
pub struct WhatIf {
    /// In order, each with the words in which it was asked for, which an error quotes.
    pub edits: Vec<(String, Edit)>,
    /// The workloads to add replicas of until no more fit. An empty name means the given ones.
    pub fills: Vec<String>,
    /// The Kubernetes version that was asked for. One other than the cluster's own is a change to try.
    pub version: Option<Version>,
}

impl WhatIf {
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty() && self.fills.is_empty()
    }

    /// The manifests of a change are in `loaded` already. Its plans come next, then the flags, then the fills.
    pub(super) fn scenario(&self, loaded: &Loaded, policy: &Policy) -> Result<Scenario, Error> {
        let (mut before, mut current) = (loaded.baseline.clone(), loaded.current.clone());
        let mut subjects = loaded.references.clone();
        let is_upgrade = self.preview_upgrade(loaded, &mut before, &mut current);
        let has_plan = loaded.proposal.as_ref().is_some_and(|proposal| proposal.edits_pools());
        let is_edited =
            !self.is_empty() || has_plan || (loaded.proposal.is_some() && before.is_some());
        if is_edited {
            let before = before.get_or_insert_with(|| current.clone());
            // Workloads given with -f are the same on both sides, until an edit names one.
            if loaded.selection().has_files() {
                for given in &mut subjects {
                    Arc::make_mut(given).given = false;
                    for side in [&mut *before, &mut current] {
                        Arc::make_mut(&mut side.workloads).insert(given.id, given.clone());
                    }
                }
            }
        }

        let mut edited = Edited::new(&current);
        if let Some(proposal) = &loaded.proposal {
            edited.propose(proposal, !self.is_empty(), policy);
        }
        for (typed, edit) in &self.edits {
            edited.apply(edit, policy).map_err(|cause| format!("{typed}: {cause}"))?;
        }
        self.fill(loaded, &mut edited, policy)?;
        if !self.is_empty() {
            // Whoever owns a field did not make the edit that is tried out on it.
            edited.cluster.managed = Arc::default();
        }
        // No drift stands for a fill, so nothing could tell its harm from old trouble.
        let is_proposal = is_edited && !loaded.has_baseline && !is_upgrade && self.fills.is_empty();
        Ok(Scenario::new(edited, Comparison { before, is_proposal, subjects }, policy))
    }

    fn preview_upgrade(
        &self,
        loaded: &Loaded,
        before: &mut Option<Cluster>,
        current: &mut Cluster,
    ) -> bool {
        let (Some(asked), Some(own)) = (self.version, loaded.version_as_read) else { return false };
        if asked.minor == own.minor {
            return false;
        }
        let is_the_change = before.is_none();
        before.get_or_insert_with(|| Cluster { version: Some(own), ..current.clone() });
        let message =
            format!("the preview of {asked} covers the scheduler only, not node images or add-ons");
        current.caveats.push(Caveat::new("upgrade-preview", message));
        is_the_change
    }

    pub(super) fn to_fill(
        &self,
        loaded: &Loaded,
        given: &[Arc<Workload>],
        cluster: &Cluster,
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
                named.extend(cluster.workloads.get(&id).cloned());
            }
            if !named.iter().any(can_grow) {
                return Err(format!("--fill {written}: that has no replica count to raise").into());
            }
            found.extend(named.into_iter().filter(can_grow));
        }
        Ok(found)
    }

    /// Makes the further replicas part of the cluster, for a command that then judges it.
    fn fill(&self, loaded: &Loaded, edited: &mut Edited, policy: &Policy) -> Result<(), Error> {
        if self.fills.is_empty() {
            return Ok(());
        }
        let fills = self.to_fill(loaded, &[], &edited.cluster)?;
        let world = World::new(edited.cluster.clone(), policy);
        let simulation =
            simulate(&Question { fills, ..Question::about(Vec::new(), &world) }, &world, &[]);
        for fill in &simulation.fills {
            let step = format!("filled with {} more of {}", fill.nodes.len(), fill.workload);
            edited.steps.push(step);
        }
        edited.cluster = filled_cluster(&simulation);
        Ok(())
    }
}
