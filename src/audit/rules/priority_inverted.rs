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
use crate::trial::worlds::Worlds;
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
    drifts: Vec<usize>,
    /// Their priority, by which of `drifts` are undone.
    priorities: Mutex<BTreeMap<Vec<usize>, Option<i32>>>,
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

/// Kubernetes advises a system class for a node's agents, so one that takes it inverts nothing.
fn can_overtake(workload: &Workload) -> bool {
    let class = workload.template.spec.priority_class_name;
    let is_system_agent =
        workload.is_daemon_set() && class.is_some_and(|it| it.starts_with("system-"));
    workload.id.class() != WorkloadKind::StaticPod && !is_system_agent
}

/// The drifts that can change a workload's priority: of its class name, and of the classes that it has had.
fn priority_drifts(
    workload: &Arc<Workload>,
    class_drifts: &[usize],
    worlds: &Worlds,
) -> Vec<usize> {
    let former = worlds.template(workload, &worlds.all);
    let names = former.iter().chain([workload]).map(|it| it.template.spec.priority_class_name);
    let names = names.collect_vec();
    let is_default = |name: Sym| {
        let sides = worlds.baseline.into_iter().chain([&worlds.current.cluster]);
        sides.filter_map(|side| side.priority_classes.get(&name)).any(|class| class.global_default)
    };
    let is_its_class = |drift: &usize| match worlds.drifts[*drift].subject {
        Subject::Object(_, id) => {
            names.contains(&Some(id.name)) || (names.contains(&None) && is_default(id.name))
        }
        _ => false,
    };
    class_drifts
        .iter()
        .copied()
        .filter(is_its_class)
        .chain(class_name_drift(workload, worlds))
        .collect()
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
            BTreeMap::<((i32, i32), Option<Sym>, Option<usize>, NodeSet), Vec<Arc<Workload>>>::new(
            );
        for workload in workloads.filter(|workload| can_overtake(workload)) {
            let case = Case::new(worlds, reach, workload);
            let (before, after) =
                (Trial::new(&case, &worlds.all), Trial::new(&case, &worlds.only([])));
            if let Some(change) = priority(&before).zip(priority(&after)) {
                let key = (
                    change,
                    workload.template.spec.priority_class_name,
                    class_name_drift(workload, worlds),
                    after.eligible().clone(),
                );
                alike.entry(key).or_default().push(workload.clone());
            }
        }
        let mut by_change = BTreeMap::<_, Vec<_>>::new();
        for ((change, .., eligible), members) in alike {
            by_change.entry(change).or_default().push(Peers {
                drifts: priority_drifts(&members[0], &class_drifts, worlds),
                priorities: Mutex::default(),
                members,
                eligible,
                causes: Mutex::default(),
            });
        }
        Self { by_change, class_drifts }
    }

    pub fn is_empty(&self) -> bool {
        self.by_change.is_empty()
    }

    pub fn rivals(&self, before: &Trial, after: &Trial) -> Option<Rivals<'_>> {
        let (then, now) = priority(before).zip(priority(after))?;
        let overtaking = self
            .by_change
            .iter()
            .filter(|((their_then, their_now), _)| *their_then <= then && *their_now > now);
        let eligible = &after.eligibility()?.nodes;
        let peers = overtaking
            .flat_map(|((_, their_now), peers)| peers.iter().map(move |peers| (*their_now, peers)))
            .filter(|(_, peers)| !peers.eligible.is_disjoint(eligible))
            .filter(|(theirs, peers)| {
                *theirs <= then || !self.only_join_a_class(peers, *theirs, eligible)
            })
            .map(|(_, peers)| peers)
            .collect_vec();
        (!peers.is_empty()).then_some(Rivals { peers, class_drifts: &self.class_drifts })
    }

    /// Whether they move to an unchanged class, whose members had this priority already on the nodes that they share
    /// with the victim.
    fn only_join_a_class(&self, peers: &Peers, priority: i32, victims_nodes: &NodeSet) -> bool {
        let class = |peers: &Peers| peers.members[0].template.spec.priority_class_name;
        let mut shared = &peers.eligible & victims_nodes;
        let unchanged = self.by_change.get(&(priority, priority)).into_iter().flatten();
        for members in
            unchanged.filter(|members| members.drifts.is_empty() && class(members) == class(peers))
        {
            shared.difference_with(&members.eligible);
        }
        !peers.drifts.is_empty() && shared.is_clear()
    }
}

impl Peers {
    fn priority(&self, case: &Case, is_undone: impl Fn(usize) -> bool) -> Option<i32> {
        let undone = self.drifts.iter().copied().filter(|drift| is_undone(*drift)).collect();
        let mut known = self.priorities.lock().unwrap_or_else(PoisonError::into_inner);
        *known.entry(undone).or_insert_with_key(|undone| {
            let theirs = Case::new(case.worlds, case.reach, &self.members[0]);
            priority(&Trial::new(&theirs, &case.worlds.only(undone.iter().copied())))
        })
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
        let own_drifts = priority_drifts(case.workload, self.class_drifts, case.worlds);
        let of = |peers: &Peers| {
            let candidates =
                own_drifts.iter().chain(&peers.drifts).copied().sorted().dedup().collect_vec();
            let found = causes::find(&candidates, |undone| {
                let mine = undone.iter().copied().filter(|drift| own_drifts.contains(drift));
                let own = priority(&trials.get(&case.worlds.only(mine)));
                own.is_some() && peers.priority(case, |drift| undone.contains(&drift)) > own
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

    pub fn message(&self, before: &Trial, after: &Trial) -> String {
        let first =
            self.peers.iter().min_by_key(|peers| peers.members[0].id).unwrap_or(&self.peers[0]);
        let ranks = |trial: &Trial| {
            let theirs = first
                .priority(trial.case, |drift| trial.undone.contains(drift))
                .unwrap_or_default();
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
