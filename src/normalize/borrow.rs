//! Unknown is not deleted: what one side cannot know, it takes from the other, with a caveat.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::gaps::{WORKLOAD_KINDS, has_any, is_dump, listed};
use super::layer::put;
use crate::kinds::{self, Role, Table};
use crate::model::{Caveat, Cluster, Kind, Pod, Sym, Workload};

/// `unchanged` is the current side without the change that it holds, if it holds one.
pub fn share(baseline: &mut Cluster, current: &mut Cluster, unchanged: Option<&Cluster>) {
    let edited = unchanged.map(|it| take_edited_kinds(baseline, it, current)).unwrap_or_default();
    let (before, now) = (baseline.clone(), current.clone());
    let mut borrower = Borrower::new(current, &now, &before);
    borrower.configuration();
    let said = borrower.kinds.clone();
    borrower.state();
    // A config-only snapshot is meant to take its state from elsewhere.
    let kinds = if now.coverage.config_only { said } else { borrower.kinds };
    let unsaid = kinds.into_iter().filter(|kind| !now.coverage.unreadable.contains_key(kind));
    if let Some(kinds) = listed(unsaid, &now) {
        let message = format!("{} does not list {kinds}; took them from the baseline", now.name);
        current.caveats.push(Caveat::new("borrowed-kinds", message));
    }

    let mut borrower = Borrower::new(baseline, &before, &now);
    borrower.manifests_are_new = is_dump(&before) || !before.workloads.is_empty();
    borrower.configuration();
    borrower.kinds.extend(edited);
    if let Some(kinds) = listed(borrower.kinds, &before) {
        let message =
            format!("the baseline does not list {kinds}, so changes to them cannot be seen");
        current.caveats.push(Caveat::new("borrowed-kinds", message));
    }
    if before.uid.zip(now.uid).is_some_and(|(old, new)| old != new) {
        let message = "the baseline is from another cluster: kube-system has a different uid";
        current.caveats.push(Caveat::new("other-cluster", message));
    }
}

/// A baseline that lacks a kind which a change edits takes it from before the change, so that the edit shows.
fn take_edited_kinds(baseline: &mut Cluster, unchanged: &Cluster, current: &Cluster) -> Vec<Kind> {
    let mut kinds = Vec::new();
    for (kind, table) in kinds::tables_of(Role::Configuration) {
        let is_lacking = !baseline.coverage.holds_all(kind) && unchanged.coverage.holds_all(kind);
        let is_edited = |id| table.get(current, id) != table.get(unchanged, id);
        if !is_lacking || !table.ids(current).into_iter().any(is_edited) {
            continue;
        }
        for id in table.ids(unchanged) {
            if let Some(object) = table.get(unchanged, id).filter(|_| !table.contains(baseline, id))
            {
                table.upsert(baseline, id, &object);
            }
        }
        baseline.coverage.complete.insert(kind);
        kinds.push(kind);
    }
    kinds
}

/// One side's borrowing from the other.
struct Borrower<'a> {
    side: &'a mut Cluster,
    /// The side as it was read.
    own: &'a Cluster,
    lender: &'a Cluster,
    /// What the lender has only as a manifest is an addition, and not something that this side missed.
    manifests_are_new: bool,
    kinds: BTreeSet<Kind>,
}

impl<'a> Borrower<'a> {
    fn new(side: &'a mut Cluster, own: &'a Cluster, lender: &'a Cluster) -> Self {
        Self { side, own, lender, manifests_are_new: false, kinds: BTreeSet::new() }
    }

    fn configuration(&mut self) {
        for (kind, table) in kinds::tables_of(Role::Configuration) {
            self.objects(kind, table);
        }
        self.nodes();
        self.namespaces();
        for (id, workload) in self.lender.workloads.iter().filter(|(_, it)| !it.inferred) {
            if let Some(kind) = id.api_kind().filter(|kind| WORKLOAD_KINDS.contains(kind))
                && !self.own.workloads.contains_key(id)
                && !(self.manifests_are_new && workload.origin.is_some())
                && self.takes(kind, Some(id.namespace), !self.own.workloads.is_empty())
            {
                put(&mut self.side.workloads, *id, workload.clone());
            }
        }
        let settings = kinds::tables_of(Role::Configuration).map(|(kind, _)| kind);
        for kind in settings.clone().chain([Kind::Namespace]).filter(|kind| !kind.is_namespaced()) {
            // Borrowed policies may yet be blamed as perhaps new.
            let is_settled = self.kinds.contains(&kind) && !kind.configures_admission();
            if is_settled && self.lender.coverage.holds_all(kind) {
                self.side.coverage.complete.insert(kind);
            }
        }
        // A kind that a dump lacks counts as empty, so that a manifest of that kind is an addition.
        if self.manifests_are_new {
            let written = settings.filter(|kind| {
                !self.lender.coverage.holds_all(*kind)
                    && !self.kinds.contains(kind)
                    && has_any(self.lender, *kind)
            });
            self.side.coverage.complete.extend(written);
        }
    }

    /// What is never drift, and only the simulated side needs.
    fn state(&mut self) {
        for (kind, table) in kinds::tables_of(Role::State) {
            self.objects(kind, table);
        }
        self.bindings();
        self.pods();
    }

    fn objects(&mut self, kind: Kind, table: &dyn Table) {
        let are_additions = self.manifests_are_new
            && !self.lender.coverage.holds_all(kind)
            && !self.own.coverage.unreadable.contains_key(&kind);
        if are_additions {
            return;
        }
        let has_some = !table.is_empty(self.own);
        for id in table.ids(self.lender) {
            let namespace = kind.is_namespaced().then_some(id.namespace);
            if !table.contains(self.own, id)
                && self.takes(kind, namespace, has_some)
                && let Some(object) = table.get(self.lender, id)
            {
                table.upsert(self.side, id, &object);
            }
        }
    }

    /// A claim's manifest cannot know that the claim is bound already.
    fn bindings(&mut self) {
        let lent = &self.lender.storage.claims;
        for (id, _) in self.own.storage.claims.iter().filter(|(_, claim)| claim.planned) {
            if let Some(bound) = lent.get(id).filter(|claim| !claim.planned) {
                Arc::make_mut(&mut self.side.storage).claims.insert(*id, bound.clone());
            }
        }
    }

    /// Whole pools: nodes come and go, so a name that is missing says nothing.
    fn nodes(&mut self) {
        let (own, lender) = (&self.own.nodes, &self.lender.nodes);
        let pools: FxHashSet<_> = own.iter().map(|node| node.pool.name).collect();
        let names: FxHashSet<_> = own.iter().map(|node| node.name).collect();
        let lent =
            lender.iter().filter(|it| !pools.contains(&it.pool.name) && !names.contains(&it.name));
        let lent = lent.cloned().collect_vec();
        if !lent.is_empty() && self.takes(Kind::Node, None, !own.is_empty()) {
            let nodes = own.iter().cloned().merge_by(lent, |a, b| a.name <= b.name);
            self.side.nodes = Arc::new(nodes.collect());
        }
    }

    /// A namespace that was only implied takes the lender's labels too.
    fn namespaces(&mut self) {
        for (name, labels) in self.lender.namespaces.iter().filter(|(_, it)| it.iter().len() > 1) {
            let own = self.own.namespaces.get(name);
            if own.is_none_or(|own| own.iter().len() == 1)
                && self.takes(Kind::Namespace, None, has_any(self.own, Kind::Namespace))
            {
                put(&mut self.side.namespaces, *name, labels.clone());
            }
        }
        for (name, annotations) in self.lender.namespace_annotations.iter() {
            let is_only_implied =
                self.own.namespaces.get(name).is_none_or(|it| it.iter().len() == 1)
                    && !self.own.namespace_annotations.contains_key(name);
            let is_addition = self.manifests_are_new && annotations.are_proposed;
            if is_only_implied
                && !is_addition
                && self.takes(Kind::Namespace, None, has_any(self.own, Kind::Namespace))
            {
                put(&mut self.side.namespace_annotations, *name, annotations.clone());
            }
        }
        if self.kinds.contains(&Kind::Namespace) {
            for (name, labels) in self.lender.namespaces.iter() {
                Arc::make_mut(&mut self.side.namespaces)
                    .entry(*name)
                    .or_insert_with(|| labels.clone());
            }
        }
    }

    /// Those whose node and workload are still there.
    fn pods(&mut self) {
        let (own, lender) = (self.own, self.lender);
        if own.coverage.holds_all(Kind::Pod) && own.coverage.namespaces.is_none() {
            return;
        }
        let nodes: FxHashSet<_> = self.side.nodes.iter().map(|node| node.name).collect();
        let running: FxHashSet<_> = own.pods.iter().map(|pod| pod.workload).collect();
        let mut lent = Vec::new();
        for group in lender.pods.chunk_by(|a, b| a.workload == b.workload) {
            let id = group[0].workload;
            let unowned = lender.workloads.get(&id).filter(|workload| self.may_still_run(workload));
            let Some(workload) = self.side.workloads.get(&id).or(unowned).cloned() else {
                continue;
            };
            if !running.contains(&id)
                && self.takes(Kind::Pod, Some(id.namespace), !own.pods.is_empty())
            {
                put(&mut self.side.workloads, id, workload);
                let is_placed = |pod: &&Pod| pod.node.is_none_or(|node| nodes.contains(&node));
                lent.extend(group.iter().filter(is_placed).cloned());
            }
        }
        if self.kinds.contains(&Kind::Pod) {
            let pods = own.pods.iter().cloned().merge_by(lent, |a, b| a.workload <= b.workload);
            self.side.pods = Arc::new(pods.collect());
            let controllers = lender.controllers.iter().chain(own.controllers.iter());
            self.side.controllers =
                Arc::new(controllers.map(|(key, it)| (*key, it.clone())).collect());
        }
    }

    fn may_still_run(&self, workload: &Workload) -> bool {
        let id = workload.id;
        id.api_kind().is_none_or(|kind| !self.own.coverage.holds_all_in(kind, id.namespace))
    }

    /// Whether to borrow an object that this side lacks. Two sets of manifests stay as they were written.
    fn takes(&mut self, kind: Kind, namespace: Option<Sym>, has_some: bool) -> bool {
        let coverage = &self.own.coverage;
        let would_show = match namespace {
            Some(namespace) => coverage.holds_all_in(kind, namespace),
            None => coverage.holds_all(kind),
        };
        let takes = !would_show && (!has_some || self.lender.coverage.holds_all(kind));
        if takes {
            self.kinds.insert(kind);
        }
        takes
    }
}
