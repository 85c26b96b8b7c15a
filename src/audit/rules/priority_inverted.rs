//! `priority-inverted`: a workload that shares nodes with this one, and did not outrank it, now does.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use itertools::Itertools;

use crate::audit::{Rule, some_of};
use crate::drift::Subject;
use crate::model::{Field, Kind, Sym, Workload, WorkloadKind};
use crate::sim::NodeSet;
use crate::trial::candidates::CandidateDrifts;
use crate::trial::causes;
use crate::trial::worlds::{Undone, Worlds};
use crate::trial::{Case, Trial, Trials};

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
    /// Why they overtake a workload, by what gives that one its priority.
    causes: Mutex<BTreeMap<PrioritySource, Vec<usize>>>,
}

/// A workload's class, its stated priority, and the drift of its class name.
type PrioritySource = (Option<Sym>, Option<i32>, Option<usize>);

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
        .find(|drift| worlds.drifts[*drift].field == Field::PriorityClassName)
}

impl Ranking {
    pub fn new(worlds: &Worlds, reach: &CandidateDrifts) -> Self {
        let class_drifts = worlds
            .all
            .ones()
            .filter(|index| {
                matches!(worlds.drifts[*index].subject, Subject::Object(Kind::PriorityClass, _))
            })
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
            by_change.entry(change).or_default().push(Peers {
                members,
                eligible,
                causes: Mutex::default(),
            });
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
        let eligible = &after.eligibility()?.nodes;
        let peers = overtaking
            .flat_map(|(_, peers)| peers)
            .filter(|peers| !peers.eligible.is_disjoint(eligible))
            .collect_vec();
        (!peers.is_empty()).then_some(Rivals { peers, class_drifts: &self.class_drifts })
    }
}

impl Rivals<'_> {
    /// The drifts that let any of them overtake it. Each group of rivals is a question of its own.
    pub fn causes(&self, trials: &Trials) -> Vec<usize> {
        let case = trials.case;
        let own_drift = class_name_drift(case.workload, case.worlds);
        let own = (
            case.workload.template.spec.priority_class_name,
            case.workload.template.spec.priority,
            own_drift,
        );
        let of = |peers: &Peers| {
            let renamings =
                own_drift.into_iter().chain(class_name_drift(&peers.members[0], case.worlds));
            let candidates =
                renamings.chain(self.class_drifts.iter().copied()).sorted().collect_vec();
            let found = causes::find(&candidates, |undone| {
                let undone = case.worlds.only(undone.iter().copied());
                let own = priority(&trials.get(&undone));
                own.is_some() && Self::priority_of(peers, case, &undone) > own
            });
            found.unwrap_or(candidates)
        };
        let mut causes = Vec::new();
        for peers in &self.peers {
            let mut known = peers.causes.lock().unwrap_or_else(PoisonError::into_inner);
            causes.extend_from_slice(known.entry(own).or_insert_with(|| of(peers)));
        }
        causes.into_iter().sorted().dedup().collect()
    }

    fn priority_of(peers: &Peers, case: &Case, undone: &Undone) -> Option<i32> {
        priority(&Trial::new(&Case::new(case.worlds, case.reach, &peers.members[0]), undone))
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
