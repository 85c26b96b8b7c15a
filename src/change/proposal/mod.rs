//! A change that is not applied yet: manifests, what they no longer hold, and Terraform plans.
//!
//! Its manifests are laid over the cluster like any later source. This is the record of what they were, so that
//! everything in them can be a cause, and each cause can point at its edit.

mod account;
mod apply;
mod deletions;
mod drifts;
mod lines;
mod machines;
mod plans;
mod refusals;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::collect::Collection;
use crate::collect::terraform::Plan;
use crate::model::{Cluster, Kind, Ledger, ObjectId, Origin, Sym, Turn, Workload, WorkloadId};
use apply::Applied;
pub use apply::Running;

#[derive(Default)]
pub struct Proposal {
    /// The cluster's workloads before it.
    unchanged: Arc<BTreeMap<WorkloadId, Arc<Workload>>>,
    objects: FxHashMap<(Kind, ObjectId), Origin>,
    /// The text of each of its manifests, where that was kept.
    manifests: FxHashMap<Origin, Option<Arc<str>>>,
    /// The manifests that it drops. A custom resource's has no kind.
    dropped: BTreeMap<Origin, Vec<Option<(Kind, ObjectId)>>>,
    /// The plan's file, by the address that stands in for a file in the origins of its objects.
    addresses: FxHashMap<Sym, Sym>,
    pub(super) plans: Vec<Plan>,
    pub(super) resizings: Vec<machines::Resizing>,
    /// What applying its manifests edits, until that is entered in the ledger.
    applied: Applied,
    /// The workloads in whose template it edits anything, also what scheduling does not read.
    edited_templates: FxHashSet<WorkloadId>,
    pub ledger: Ledger,
    /// Leads from a line of a rendered manifest to the line that was edited.
    pub source_map: crate::render::SourceMap,
}

impl Proposal {
    /// Takes the plans out of `changes`, and leaves their objects there and in `previous`.
    pub fn new(
        changes: &mut [Collection],
        previous: &mut Vec<Collection>,
        running: &Running,
        unchanged: Arc<BTreeMap<WorkloadId, Arc<Workload>>>,
    ) -> Self {
        let mut proposal = Self { unchanged, ..Self::default() };
        for change in changes.iter_mut() {
            for plan in std::mem::take(&mut change.plans) {
                proposal.add_plan(plan, change, previous);
            }
        }
        // Applying rewrites a custom resource, and lines are found in what was written.
        for resource in changes.iter().flat_map(|change| &change.custom) {
            let text = resource.piece.text.as_str().into();
            proposal.manifests.insert(resource.origin.clone(), Some(text));
        }
        proposal.applied = apply::apply(changes, previous, running, &proposal.unchanged);
        proposal.edited_templates = proposal.applied.edited_templates();
        let mut custom = FxHashSet::default();
        for change in changes.iter() {
            for object in change.objects.iter() {
                proposal.objects.insert((object.kind, object.id), object.origin.clone());
                let text = object.piece.as_ref().map(|piece| piece.text.as_str().into());
                proposal.manifests.entry(object.origin.clone()).or_insert(text);
            }
            custom.extend(change.custom.iter().map(|it| (it.group, it.kind, it.id)));
        }
        for before in previous.iter() {
            let objects = before.objects.iter().map(|it| (&it.origin, (it.kind, it.id)));
            for (origin, key) in objects.filter(|(_, key)| !proposal.objects.contains_key(key)) {
                proposal.dropped.entry(origin.clone()).or_default().push(Some(key));
            }
            for resource in
                before.custom.iter().filter(|it| !custom.contains(&(it.group, it.kind, it.id)))
            {
                proposal.dropped.entry(resource.origin.clone()).or_default().push(None);
            }
        }
        proposal
    }

    fn add_plan(
        &mut self,
        mut plan: Plan,
        change: &mut Collection,
        previous: &mut Vec<Collection>,
    ) {
        let mut before =
            Collection { name: format!("the state of {}", plan.file), ..Collection::default() };
        for object in plan.objects.drain(..) {
            self.addresses.insert(object.address, plan.file);
            before.append(object.before);
            change.append(object.after);
        }
        change.caveats.append(&mut plan.caveats);
        if before.has_objects() || !before.unread.is_empty() {
            previous.push(before);
        }
        self.plans.push(plan);
    }

    fn give_turns(turns: &[(WorkloadId, Turn)], cluster: &mut Cluster) {
        for (id, turn) in turns {
            if let Some(hook) = Arc::make_mut(&mut cluster.workloads).get_mut(id) {
                Arc::make_mut(hook).turn = *turn;
            }
        }
    }

    pub fn edits_pools(&self) -> bool {
        !self.resizings.is_empty() || self.plans.iter().any(|plan| !plan.pools.is_empty())
    }

    pub(super) fn only_adds_pools(&self) -> bool {
        let mut pools = self.plans.iter().flat_map(|plan| &plan.pools);
        self.manifests.is_empty()
            && self.dropped.is_empty()
            && pools
                .all(|pool| (pool.before.is_none() && pool.after.is_some()) || !pool.is_changed())
    }

    /// Whether one of its manifests makes this workload.
    pub fn holds(&self, workload: &Workload) -> bool {
        workload.origin.as_ref().is_some_and(|origin| self.manifests.contains_key(origin))
    }

    pub fn edits_template_of(&self, workload: &Workload) -> bool {
        self.holds(workload)
            && self.unchanged.get(&workload.id).is_some_and(|old| old.template != workload.template)
    }

    /// Its workloads that are new, or that it gives another template or replica count.
    pub fn edited_workloads<'c>(
        &self,
        baseline: &'c Cluster,
        current: &'c Cluster,
    ) -> impl Iterator<Item = (Option<&'c Arc<Workload>>, &'c Arc<Workload>)> {
        let own = current.workloads.values().filter(|workload| self.holds(workload));
        own.map(|new| (baseline.workloads.get(&new.id), new)).filter(|(old, new)| {
            old.is_none_or(|old| (&old.template, old.replicas) != (&new.template, new.replicas))
        })
    }

    /// Where a reader finds a manifest: an object of a plan has no line, and is found by its address.
    pub fn place_of(&self, origin: &Origin) -> (Origin, Option<Sym>) {
        match self.addresses.get(&origin.file) {
            Some(file) => (Origin::new(*file, None), Some(origin.file)),
            None => (origin.clone(), None),
        }
    }
}
