//! `priority-inverted`: a workload that shares nodes with this one, and did not outrank it, now does.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use crate::audit::reach::Reach;
use crate::audit::trial::{Case, Trial};
use crate::audit::worlds::{Undone, Worlds};
use crate::audit::{Rule, some_of};
use crate::drift::Subject;
use crate::model::{Sym, Workload, WorkloadKind};
use crate::sim::NodeSet;

pub const RULE: Rule = Rule::PriorityInverted;

/// The workloads of both sides, by their priority before and after. Empty when no priority has drifted.
#[derive(Default)]
pub struct Ranking {
    by_change: BTreeMap<(i32, i32), Vec<Peers>>,
    class_drifts: Vec<usize>,
}

/// Workloads whose priority changes for the same reason, and that can use the same nodes.
pub struct Peers {
    members: Vec<Arc<Workload>>,
    eligible: NodeSet,
}

/// The workloads that have overtaken one.
pub struct Rivals<'a> {
    peers: Vec<&'a Peers>,
    class_drifts: &'a [usize],
}

fn priority(trial: &Trial) -> Option<i32> {
    trial.pod().map(|pod| pod.priority())
}

fn class_name_drift(workload: &Arc<Workload>, worlds: &Worlds) -> Option<usize> {
    worlds
        .own_drifts(workload)
        .iter()
        .copied()
        .find(|drift| worlds.drifts[*drift].field == "priorityClassName")
}

impl Ranking {
    pub fn new(worlds: &Worlds, reach: &Reach) -> Self {
        let class_drifts = worlds
            .all
            .ones()
            .filter(|index| matches!(worlds.drifts[*index].subject, Subject::PriorityClass(_)))
            .collect_vec();
        let workloads = worlds.current.cluster.workloads.values();
        if class_drifts.is_empty()
            && workloads.clone().all(|workload| class_name_drift(workload, worlds).is_none())
        {
            return Self::default();
        }
        let mut alike =
            BTreeMap::<((i32, i32), Option<Sym>, Option<usize>, NodeSet), Vec<_>>::new();
        for workload in workloads.filter(|workload| workload.id.class() != WorkloadKind::StaticPod)
        {
            let case = Case::new(worlds, reach, workload);
            let (before, after) =
                (Trial::new(&case, &worlds.all), Trial::new(&case, &worlds.only([])));
            if let Some(change) = priority(&before).zip(priority(&after)) {
                let key = (
                    change,
                    workload.template.spec.priority_class_name,
                    class_name_drift(workload, worlds),
                    after.eligible(),
                );
                alike.entry(key).or_default().push(workload.clone());
            }
        }
        let mut by_change = BTreeMap::<_, Vec<_>>::new();
        for ((change, .., eligible), members) in alike {
            by_change.entry(change).or_default().push(Peers { members, eligible });
        }
        Self { by_change, class_drifts }
    }

    pub fn rivals(&self, before: &Trial, after: &Trial) -> Option<Rivals<'_>> {
        let (then, now) =
            priority(before).zip(priority(after)).filter(|_| !after.is_daemon_set())?;
        let overtaking = self
            .by_change
            .iter()
            .filter(|((their_then, their_now), _)| *their_then <= then && *their_now > now);
        let peers = overtaking
            .flat_map(|(_, peers)| peers)
            .filter(|peers| !peers.eligible.is_disjoint(&after.eligible()))
            .collect_vec();
        (!peers.is_empty()).then_some(Rivals { peers, class_drifts: &self.class_drifts })
    }
}

impl Rivals<'_> {
    pub fn candidates(&self, case: &Case) -> Vec<usize> {
        let workloads = self.peers.iter().map(|peers| &peers.members[0]).chain([case.workload]);
        let renamings = workloads.filter_map(|workload| class_name_drift(workload, case.worlds));
        renamings.chain(self.class_drifts.iter().copied()).sorted().dedup().collect()
    }

    fn priority_of(peers: &Peers, case: &Case, undone: &Undone) -> Option<i32> {
        priority(&Trial::new(&Case::new(case.worlds, case.reach, &peers.members[0]), undone))
    }

    pub fn outrank(&self, trial: &Trial) -> bool {
        let own = priority(trial);
        own.is_some()
            && self
                .peers
                .iter()
                .any(|peers| Self::priority_of(peers, trial.case, &trial.undone) > own)
    }

    pub fn message(&self, before: &Trial, after: &Trial) -> String {
        let first =
            self.peers.iter().min_by_key(|peers| peers.members[0].id).unwrap_or(&self.peers[0]);
        let ranks = |trial: &Trial| {
            let theirs = Self::priority_of(first, trial.case, &trial.undone).unwrap_or_default();
            format!("{theirs} to {}", priority(trial).unwrap_or_default())
        };
        let rivals =
            self.peers.iter().flat_map(|peers| &peers.members).map(|workload| workload.id).sorted();
        format!("now outranked by {} ({}, was {})", some_of(rivals, 1), ranks(after), ranks(before))
    }
}

pub fn running_pods(after: &Trial) -> Option<String> {
    super::about_running_pods(
        after,
        "can be preempted when nodes fill up",
        "can be preempted when nodes fill up",
    )
}
