//! Workloads whose manifests are edited but whose pods still run as they were. They are placed together, since
//! each may fit in the room that is left and not both.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use super::newcomers;
use super::worlds::Worlds;
use super::{Case, Trial};
use crate::admit::pod::Revision;
use crate::drift::Drift;
use crate::model::well_known::{CPU, MEMORY};
use crate::model::{Field, Pod, Workload, WorkloadId};
use crate::sim::{NodeId, Scheduler, TieBreak};

pub struct Rollouts(Vec<Rollout>);

struct Rollout {
    workload: WorkloadId,
    /// With any of these undone, its pods stay as they run.
    drifts: Vec<usize>,
    frees_room: bool,
    /// Beside the others, some of its pods find no node.
    is_short: bool,
    pods: Vec<(Arc<Pod>, NodeId)>,
}

impl Rollouts {
    pub fn new(worlds: &Worlds) -> Self {
        let world = &*worlds.current;
        let pending = (0..worlds.drifts.len()).filter(|index| {
            moves_pods(&worlds.drifts[*index]) && !worlds.resizes_running_pods(*index)
        });
        let mut edited = Vec::new();
        for (id, drifts) in pending.into_group_map_by(|index| worlds.drifts[*index].workload()) {
            let Some(workload) = id.and_then(|id| world.cluster.workloads.get(&id)) else {
                continue;
            };
            if worlds.running(workload.id).next().is_some() {
                let former = worlds.template(workload, &worlds.all);
                let frees_room = former.is_some_and(|former| takes_less(workload, &former));
                edited.push((workload, drifts, frees_room));
            }
        }
        if edited.is_empty() {
            return Self(Vec::new());
        }
        edited
            .sort_by_key(|(it, _, frees_room)| (Reverse(*frees_room), !it.is_daemon_set(), it.id));

        let mut scheduler = Scheduler::new(world, TieBreak::Apart).without_preemption();
        let mut rollouts = Vec::new();
        for (workload, drifts, frees_room) in edited {
            let injected = worlds.injected_into(workload);
            let Ok(admitted) = world.admit(workload, Revision::Next, &injected) else { continue };
            scheduler.remove_pods_of(workload.id);
            let seats = match workload.is_daemon_set() {
                true => newcomers::cover(&admitted, &mut scheduler, worlds),
                false => {
                    let placements = scheduler.place(&admitted).placements;
                    placements.iter().map(|placement| (placement.pod_id, placement.node)).collect()
                }
            };
            let wanted = match workload.is_daemon_set() {
                true => worlds.running(workload.id).count(),
                false => admitted.count as usize,
            };
            let pods =
                seats.iter().map(|(pod, node)| (Arc::new(scheduler.pod(*pod).clone()), *node));
            let is_short = seats.len() < wanted;
            rollouts.push(Rollout {
                workload: workload.id,
                drifts,
                frees_room,
                is_short,
                pods: pods.collect(),
            });
        }
        Self(rollouts)
    }

    /// The drifts of other workloads that take room from this one.
    pub fn crowding(&self, case: &Case) -> Vec<usize> {
        if !self.is_short(case.workload.id) {
            return Vec::new();
        }
        let others = self.0.iter().filter(|it| it.workload != case.workload.id && !it.frees_room);
        others.flat_map(|rollout| rollout.drifts.iter().copied()).collect()
    }

    /// Puts the new pods of other workloads in place of their running ones, where that can matter to the trial.
    /// Returns those workloads.
    pub fn play(&self, trial: &Trial, scheduler: &mut Scheduler) -> Vec<WorkloadId> {
        let (case, worlds) = (trial.case, trial.case.worlds);
        let Some(pod) = trial.pod().filter(|_| !self.0.is_empty()) else { return Vec::new() };
        let is_short = self.is_short(case.workload.id);
        let is_edited =
            case.workload.origin.is_some() && !worlds.own_drifts(case.workload).is_empty();
        let seen = case.reach.neighbours.drifts_seen_by(pod, worlds);
        let mut played = Vec::new();
        for rollout in self.0.iter().filter(|it| it.workload != case.workload.id) {
            let matters = is_short
                || (is_edited && rollout.frees_room)
                || rollout.drifts.iter().any(|drift| seen.contains(drift));
            if matters && !rollout.drifts.iter().any(|drift| trial.undone.contains(*drift)) {
                rollout.play(scheduler);
                played.push(rollout.workload);
            }
        }
        played
    }

    pub fn play_all(&self, scheduler: &mut Scheduler) {
        for rollout in &self.0 {
            rollout.play(scheduler);
        }
    }

    fn is_short(&self, workload: WorkloadId) -> bool {
        self.0.iter().any(|rollout| rollout.workload == workload && rollout.is_short)
    }
}

impl Rollout {
    fn play(&self, scheduler: &mut Scheduler) {
        scheduler.remove_pods_of(self.workload);
        for (pod, node) in &self.pods {
            scheduler.assume_pod(pod, *node);
        }
    }
}

/// An edit in a manifest that changes what a workload's pods take, where they run or how they look to others.
pub fn moves_pods(drift: &Drift) -> bool {
    let matters = match drift.field {
        Field::Requests | Field::Replicas | Field::PodLabel(_) | Field::PodAntiAffinity => true,
        field => ["nodeSelector", "nodeAffinity", "hostPorts"].contains(&field.parts().0),
    };
    matters && drift.workload().is_some() && drift.origin.is_some()
}

fn takes_less(workload: &Workload, former: &Workload) -> bool {
    let total = |workload: &Workload| {
        [*CPU, *MEMORY].map(|resource| {
            let containers = workload.template.spec.containers.iter();
            let each =
                containers.filter_map(|it| it.requests.get(resource).or(it.limits.get(resource)));
            each.map(|amount| i128::from(amount.millis())).sum::<i128>()
                * i128::from(workload.replica_count())
        })
    };
    let (now, before) = (total(workload), total(former));
    now != before && now[0] <= before[0] && now[1] <= before[1]
}
