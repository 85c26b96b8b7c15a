//! Pods that were created and have not started: they have no node, or their node does not run them.

use itertools::Itertools;

use super::Roll;
use crate::kinds::Trouble;
use crate::model::{Hindrance, Pod, Stranded, Sym, WorkloadId, WorkloadKind};

/// Rejections that are further apart than this many seconds are separate events. No controller backs off as long.
const LONGEST_RETRY: i64 = 3600;

/// When the kubelet turned a pod down, and what it said.
type Rejection<'a> = (i64, Sym, &'a Pod);

impl<'a> Roll<'a> {
    pub(super) fn without_node(&self) -> Option<Stranded> {
        let waiting = self.live().filter(|pod| pod.node.is_none());
        self.overdue(Hindrance::NoNode, waiting.filter_map(|pod| Some((pod.start_time?, pod))))
    }

    /// A StatefulSet makes no second pod of one name, so its pod on an unreachable node stays down.
    pub(super) fn on_unreachable_nodes(&self) -> Option<Stranded> {
        if self.workload.id.class() != WorkloadKind::StatefulSet {
            return None;
        }
        let unreachable = &self.scene.unreachable;
        let lost = self.pods.iter().filter_map(|pod| Some((*unreachable.get(&pod.node?)?, pod)));
        self.overdue(Hindrance::Unreachable, lost)
    }

    /// The status of a pod on an unreachable node is whatever was last heard, so it does not count.
    pub(super) fn without_sandbox(&self) -> Option<Stranded> {
        let waiting = self.live().filter_map(|pod| match self.trouble(pod)? {
            Trouble::NoSandbox { since } if !self.scene.unreachable.contains_key(&pod.node?) => {
                Some((*since, pod))
            }
            _ => None,
        });
        let stranded = self.overdue(Hindrance::NoSandbox, waiting)?;
        let pod = WorkloadId { kind: "Pod".into(), name: stranded.pod?, ..self.workload.id };
        Some(Stranded { refusal: self.scene.clock.last_word_on(pod), ..stranded })
    }

    pub(super) fn rejected(&self) -> Option<Stranded> {
        let rejections = self.rejections().sorted_by_key(|it| (it.0, it.2.id.name)).collect_vec();
        let &(_, message, newest) = rejections.last()?;
        let (pods, since) = match self.workload.id.class() {
            WorkloadKind::DaemonSet | WorkloadKind::StatefulSet => {
                (self.rejected_in_place(&rejections), None)
            }
            _ => {
                let (pods, since) = self.rejected_in_a_row(&rejections)?;
                (pods, Some(since))
            }
        };
        (pods > 0).then(|| Stranded {
            pods,
            hindrance: Hindrance::Rejected,
            since,
            node: newest.node,
            refusal: Some(message),
            ..Stranded::default()
        })
    }

    pub(super) fn rejections(&self) -> impl Iterator<Item = Rejection<'a>> + '_ {
        self.finished.iter().filter_map(|pod| match self.trouble(pod)? {
            Trouble::Rejected { at, message } => Some((*at, *message, pod)),
            _ => None,
        })
    }

    /// These controllers delete a rejected pod to try again, at first within a second. One that is there to be seen
    /// is the latest of many, so the grace runs from when the pod was first due.
    fn rejected_in_place(&self, rejections: &[Rejection]) -> u32 {
        if !self.is_older_than_grace() {
            return 0;
        }
        let rejected = rejections.iter().map(|it| it.2);
        if !self.workload.is_daemon_set() {
            let started = self.started().count() as u32;
            let missing = self.workload.replica_count().saturating_sub(started);
            return missing.min(rejected.count() as u32);
        }
        let is_bare = |node: &Sym| self.live().all(|pod| pod.node != Some(*node));
        let nodes = rejected.filter_map(|pod| pod.node).unique().filter(is_bare);
        nodes.filter(|node| self.scene.is_old_node(*node)).count() as u32
    }

    /// Other controllers leave rejected pods lying, for weeks. So only the latest series counts, and only if no pod
    /// has started since. Returns how many pods are missing, and when the series began.
    fn rejected_in_a_row(&self, rejections: &[Rejection]) -> Option<(u32, i64)> {
        let others = self.finished.iter().filter(|pod| self.trouble(pod).is_none());
        let last_start = self.started().chain(others).filter_map(|pod| pod.start_time).max();
        let mut times = rejections.iter().rev().map(|it| it.0).filter(|at| Some(*at) > last_start);
        let latest = times.next()?;
        let mut first = latest;
        for earlier in times {
            if first - earlier <= LONGEST_RETRY {
                first = earlier;
            }
        }
        let wanted = self.workload.replica_count();
        let is_going_on = !self.scene.is_overdue(latest);
        let has_given_up = (self.live().count() as u32) < wanted
            && self.workload.id.class() != WorkloadKind::CronJob;
        // At least one: a rollout's extra pod may be all that is rejected.
        let missing = wanted.saturating_sub(self.started().count() as u32).max(1);
        let is_down = wanted > 0 && self.scene.is_overdue(first) && (is_going_on || has_given_up);
        is_down.then_some((missing, first))
    }
}
