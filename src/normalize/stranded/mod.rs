//! Who is down, and why: the workloads that have had fewer started pods than they want for longer than the grace.
//!
//! A [`Clock`] gathers what the statuses say while objects are read. [`mark`] then looks at one workload at a time, as
//! a [`Roll`] of its pods, and asks about each [`Hindrance`] in turn. The one that holds up most pods is kept.
//!
//! A StatefulSet wants three pods, say. `db-0` has been ready for a day, and the others do not exist. No pod is
//! Pending and there is no condition, so `uncreated` counts: two pods were not created, and one has started. Had `db-0`
//! not been ready, the controller would be waiting for it, and nothing would be down.

mod clock;
mod platform;
mod taints;
mod uncreated;
mod unstarted;

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

pub use clock::Clock;
pub use platform::compare_platforms;

use super::owners::{self, Owners};
use crate::kinds::Trouble;
use crate::model::well_known::CONTROLLER_REVISION_HASH;
use crate::model::{Cluster, Hindrance, Kind, Node, Pod, Stranded, Sym, Workload, WorkloadId};
use crate::policy::Policy;

/// What is the same for every workload of a cluster.
struct Scene<'a> {
    cluster: &'a Cluster,
    clock: &'a Clock,
    /// What began before this time has outlasted the grace.
    deadline: i64,
    nodes: FxHashMap<Sym, &'a Node>,
    /// Since when, by node.
    unreachable: BTreeMap<Sym, i64>,
}

/// One workload with its pods.
struct Roll<'a> {
    scene: &'a Scene<'a>,
    workload: &'a Workload,
    pods: &'a [Pod],
    /// Those that have succeeded or failed, and are not deleted yet.
    finished: &'a [Pod],
}

pub fn mark(cluster: &mut Cluster, mut clock: Clock, owners: &Owners, policy: &Policy) {
    let Some(now) = clock.now else { return };
    let deadline = now.saturating_sub(policy.pending_grace.as_secs());
    let unreachable = taints::mark_overdue(cluster, &clock, deadline, policy);
    owners::link(&mut clock.finished, owners, &cluster.workloads);
    clock.move_refusals_to(owners);

    let nodes = cluster.nodes.iter().map(|node| (node.name, &**node)).collect();
    let scene = Scene { cluster, clock: &clock, deadline, nodes, unreachable };
    let mut stranding = (*cluster.stranding).clone();
    // A snapshot under these objects has its pods, and not what their statuses said.
    stranding.workloads.retain(|_, known| {
        !clock.has_pods && !matches!(known.hindrance, Hindrance::NoNode | Hindrance::Unreachable)
    });
    if clock.has_pods {
        stranding.failing.clear();
    }
    for roll in scene.rolls() {
        let id = roll.workload.id;
        if let Some(stranded) = roll.stranded() {
            stranding.workloads.insert(id, stranded);
        } else if let Some(failing) = roll.failing_on_one_platform() {
            stranding.failing.insert(id, roll.with_counts(failing));
        }
    }
    stranding.is_known |= cluster.coverage.holds_all(Kind::Pod);
    let starts = cluster.pods.iter().filter_map(|pod| pod.start_time);
    stranding.settling_since = starts.filter(|start| *start >= deadline).min();
    cluster.stranding = Arc::new(stranding);
    taints::mark_cordons_that_strand(cluster);
}

impl<'a> Scene<'a> {
    /// Workloads and both lists of pods are in the same order.
    fn rolls(&'a self) -> impl Iterator<Item = Roll<'a>> {
        let (mut pods, mut finished) = (&self.cluster.pods[..], &self.clock.finished[..]);
        self.cluster.workloads.values().map(move |workload| Roll {
            scene: self,
            workload,
            pods: take_pods_of(workload.id, &mut pods),
            finished: take_pods_of(workload.id, &mut finished),
        })
    }

    fn is_overdue(&self, since: i64) -> bool {
        since < self.deadline
    }
}

/// Takes a workload's pods, and any before them, off the front of a sorted list.
fn take_pods_of<'a>(id: WorkloadId, rest: &mut &'a [Pod]) -> &'a [Pod] {
    let first = rest.iter().take_while(|pod| pod.workload < id).count();
    let count = rest[first..].iter().take_while(|pod| pod.workload == id).count();
    let own = &rest[first..first + count];
    *rest = &rest[first + count..];
    own
}

impl<'a> Roll<'a> {
    fn stranded(&self) -> Option<Stranded> {
        let found = [
            self.without_node(),
            self.on_unreachable_nodes(),
            self.without_sandbox(),
            self.rejected(),
            self.failing_on_new_platform(),
            self.not_created(),
        ];
        // The first, of several that hold up as many.
        let worst = found.into_iter().flatten().rev().max_by_key(|it| it.pods)?;
        Some(self.with_counts(worst))
    }

    fn with_counts(&self, stranded: Stranded) -> Stranded {
        let started = Some(self.started().count() as u32);
        Stranded { started, is_stalled: self.is_only_stalled(&stranded), ..stranded }
    }

    /// The pods that are not on their way out.
    fn live(&self) -> impl Iterator<Item = &'a Pod> + Clone + use<'a> {
        self.pods.iter().filter(|pod| !pod.is_terminating())
    }

    /// The pods whose containers run.
    fn started(&self) -> impl Iterator<Item = &'a Pod> + Clone + '_ {
        let is_lost =
            |pod: &Pod| pod.node.is_some_and(|it| self.scene.unreachable.contains_key(&it));
        self.live()
            .filter(move |pod| pod.has_started() && !is_lost(pod) && self.trouble(pod).is_none())
    }

    fn trouble(&self, pod: &Pod) -> Option<&'a Trouble> {
        self.scene.clock.pod_troubles.get(&pod.id)
    }

    /// The pods whose wait, which began at the time beside each, has outlasted the grace.
    fn overdue(
        &self,
        hindrance: Hindrance,
        waits: impl Iterator<Item = (i64, &'a Pod)>,
    ) -> Option<Stranded> {
        let overdue = waits.filter(|(since, _)| self.scene.is_overdue(*since)).collect_vec();
        let &(since, longest) = overdue.iter().min_by_key(|(since, pod)| (*since, pod.id.name))?;
        Some(Stranded {
            pods: overdue.len() as u32,
            hindrance,
            since: Some(since),
            pod: Some(longest.id.name),
            node: longest.node,
            ..Stranded::default()
        })
    }

    /// How many pods a rollout may take down at once.
    fn may_be_unavailable(&self) -> u32 {
        let replicas = self.workload.replica_count();
        let rollout = self.workload.rollout.as_ref();
        rollout.map_or(1, |it| it.max_unavailable.rounded_down(replicas) as u32)
    }

    /// Whether what is held up is a rollout, which has taken down no more pods than it may.
    fn is_only_stalled(&self, stranded: &Stranded) -> bool {
        let started = self.started().count() as u32;
        let is_counted = !self.workload.is_daemon_set() && !self.workload.inferred;
        let missing = if is_counted {
            self.workload.replica_count().saturating_sub(started)
        } else {
            stranded.pods
        };
        let revision = |pod: &Pod| (pod.controller, pod.labels.get(*CONTROLLER_REVISION_HASH));
        let held_up = self.live().find(|pod| Some(pod.id.name) == stranded.pod);
        let is_rollout =
            held_up.is_some_and(|new| self.started().any(|old| revision(old) != revision(new)));
        started > 0 && (missing == 0 || (is_rollout && missing <= self.may_be_unavailable()))
    }
}
