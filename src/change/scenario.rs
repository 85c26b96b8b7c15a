//! One change, in the form that every command takes, whether it came as a flag, a manifest, a plan or drift.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::remade::pods_that_must_leave;
use super::{Displaced, Edited, Evictions, Gap, Proposal};
use crate::drift::{self, Drift, Nature, words};
use crate::model::{Cluster, Node, Sym, UndoState, Workload, WorkloadId, WorkloadKind};
use crate::policy::Policy;
use crate::provision::as_replaced;

pub struct Scenario {
    /// The baseline, or else the cluster without the change. Absent where there is neither.
    pub before: Option<Cluster>,
    /// With every edit made to its objects. Its pods are still those that run.
    pub after: Cluster,
    /// From `before` to `after`, the changes of state among them.
    pub drifts: Vec<Drift>,
    /// Whether `before` is the cluster without the change, so that the change is to answer only for what it worsens.
    pub is_proposal: bool,
    /// The workloads that the command is about.
    pub subjects: Vec<Arc<Workload>>,
    /// The pods that an edit took off their nodes, and those that are still on theirs and cannot stay.
    pub displaced: Vec<Displaced>,
    pub leaving: Vec<Displaced>,
    pub evictions: Evictions,
    /// The pools whose absence, while a plan makes them anew, leaves some workload without a pod.
    pub gaps: Vec<Gap>,
    /// The workloads that a flag gave a replica count.
    pub scaled: Vec<WorkloadId>,
    /// What each edit did, such as `drained 3 nodes (zone=a)`.
    pub steps: Vec<String>,
    /// The manifests and plans of the change, if it has any.
    pub proposal: Option<Arc<Proposal>>,
    /// The nodes of `after` once Karpenter has acted on edited definitions, if any of them changes.
    replaced_nodes: Option<Arc<Vec<Arc<Node>>>>,
}

/// What to make of an edited cluster.
pub struct Comparison {
    pub before: Option<Cluster>,
    pub is_proposal: bool,
    /// As they were before the edits.
    pub subjects: Vec<Arc<Workload>>,
}

impl Scenario {
    pub fn new(edited: Edited, comparison: Comparison, policy: &Policy) -> Self {
        let Comparison { before, is_proposal, subjects } = comparison;
        let mut after = edited.cluster.clone();
        let (mut drifts, mut replaced_nodes) = (Vec::new(), None);
        if let Some(before) = &before {
            let (configuration, state) = rayon::join(
                || edited.compare(before, is_proposal, policy),
                || drift::compare_state(before, &after, policy),
            );
            drifts = drift::with_state(configuration, state);
            let context = &mut after.launch_context;
            context.remember(before, &after.node_groups);
            let edited = drifts.iter().filter(|drift| drift.nature != Nature::State);
            let edited = edited.filter_map(Drift::workload);
            context.edited_daemon_sets =
                edited.filter(|id| id.class() == WorkloadKind::DaemonSet).dedup().collect();
            if !before.node_groups.have_same_definitions(&after.node_groups) {
                replaced_nodes = as_replaced(&after);
            }
        }
        let unedited = match &before {
            Some(before) if is_proposal => before,
            _ => &edited.unedited,
        };
        let leaving =
            pods_that_must_leave(&after, replaced_nodes.as_ref(), unedited, &edited.replaced);
        Self {
            subjects: subjects.iter().filter_map(|subject| edited.as_subject(subject)).collect(),
            evictions: edited.evictions(),
            before,
            after,
            drifts,
            is_proposal,
            leaving,
            replaced_nodes,
            gaps: edited.gaps,
            displaced: edited.displaced,
            scaled: edited.scaled,
            steps: edited.steps,
            proposal: edited.proposal,
        }
    }

    /// Whether all its drift is that of manifests or plans which are not applied.
    pub fn is_written_change(&self) -> bool {
        self.is_proposal && self.proposal.is_some()
    }

    /// `after` with the leaving pods off their nodes. Karpenter takes its time, so a question about a pod that exists
    /// leaves out what it will do.
    pub fn once_evicted(&self, has_karpenter_acted: bool) -> Edited {
        let mut edited = Edited::new(&self.after);
        (edited.displaced, edited.steps) = (self.displaced.clone(), self.steps.clone());
        let nodes = self.replaced_nodes.as_ref().unwrap_or(&self.after.nodes);
        let pairs = nodes.iter().zip(self.after.nodes.iter());
        let drifted = pairs.positions(|(new, old)| !Arc::ptr_eq(new, old)).collect_vec();
        let names: FxHashSet<Sym> = drifted.iter().map(|index| nodes[*index].name).collect();

        let leaving =
            self.leaving.iter().filter(|it| has_karpenter_acted || !names.contains(&it.from));
        let leaving: FxHashSet<_> = leaving.map(|it| it.pod.id).collect();
        if !leaving.is_empty() {
            edited.displace(|pod, _| leaving.contains(&pod.id));
        }
        if has_karpenter_acted && !drifted.is_empty() {
            edited.steps.push(format!("Karpenter replaced {}", words::nodes(drifted.len())));
            edited.cluster.nodes = nodes.clone();
            let is_retiring = |index: &usize| nodes[*index].undo_state == UndoState::Retiring;
            edited.remove_nodes(&drifted.into_iter().filter(is_retiring).collect_vec());
        }
        edited
    }
}

impl Edited {
    /// A workload as the edits leave it, with the place at which a reader finds its manifest. Nothing if they delete it.
    fn as_subject(&self, workload: &Arc<Workload>) -> Option<Arc<Workload>> {
        let is_untouched =
            workload.given || Arc::ptr_eq(&self.cluster.workloads, &self.unedited.workloads);
        let mut subject =
            if is_untouched { workload } else { self.cluster.workloads.get(&workload.id)? }.clone();
        if let Some((proposal, origin)) = self.proposal.as_ref().zip(subject.origin.as_ref()) {
            let place = proposal.place_of(origin).0;
            if place != *origin {
                Arc::make_mut(&mut subject).origin = Some(place);
            }
        }
        Some(subject)
    }
}
