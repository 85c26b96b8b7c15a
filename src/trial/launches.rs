//! Workloads of one change that need new nodes. They share limits and quotas, so there may be nodes for each
//! and not for both. And one may have to run beside another's pods, which only a new node will hold.

use itertools::Itertools;

use super::rollouts::{Rollouts, moves_pods};
use super::worlds::Worlds;
use super::{Case, Trial};
use crate::admit::pod::{Admitted, Revision};
use crate::model::{Workload, WorkloadId, WorkloadKind};
use crate::provision::{Plan, left_over};
use crate::sim::{Scheduler, TieBreak};

/// In the order in which they get their nodes.
#[derive(Default)]
pub struct Launches(Vec<Waiting>);

struct Waiting {
    workload: WorkloadId,
    /// With any of these undone, it asks for no node.
    drifts: Vec<usize>,
    /// The replicas that fit on no node of today.
    pods: Vec<Admitted>,
    /// Those before it may decide whether it gets its nodes.
    depends_on_others: bool,
}

impl Launches {
    pub fn new(worlds: &Worlds, rollouts: &Rollouts) -> Self {
        let world = &*worlds.current;
        let edits = worlds.drifts.iter().positions(|drift| {
            moves_pods(drift) || (drift.is_added_workload() && drift.origin.is_some())
        });
        let edited = edits.into_group_map_by(|index| worlds.drifts[*index].workload());
        if edited.len() < 2 {
            return Self::default();
        }
        let provisioner = worlds.provisioner(&worlds.only([]));
        if !provisioner.has_groups() {
            return Self::default();
        }
        let mut plan = provisioner.plan(world);
        let mut scheduler = Scheduler::new(world, TieBreak::Apart).without_preemption();
        rollouts.play_all(&mut scheduler);

        let workloads = edited
            .into_iter()
            .filter_map(|(id, drifts)| Some((world.cluster.workloads.get(&id?)?, drifts)))
            .sorted_by_key(|(workload, _)| (needs_company(workload), workload.id));
        let mut waiting = Vec::new();
        for (workload, drifts) in workloads {
            // CronJobs need not run at the same time.
            if matches!(workload.id.class(), WorkloadKind::CronJob | WorkloadKind::DaemonSet) {
                continue;
            }
            let injected = worlds.injected_into(workload);
            let Ok(admitted) = world.admit(workload, Revision::Next, &injected) else { continue };
            scheduler.remove_pods_of(workload.id);
            let run = scheduler.place(&admitted);
            if run.stuck.is_none() {
                continue;
            }
            let pods = left_over(&admitted, &run.placements);
            let is_short = !launch_for_all(&pods, &mut plan, &mut scheduler);
            let depends_on_others = is_short || needs_company(workload);
            waiting.push(Waiting { workload: workload.id, drifts, pods, depends_on_others });
        }
        Self(waiting)
    }

    /// The drifts of other workloads that decide whether this one gets its new nodes.
    pub fn crowding(&self, case: &Case) -> impl Iterator<Item = usize> {
        self.ahead_of(case.workload.id).iter().flat_map(|it| it.drifts.iter().copied())
    }

    /// Plans the nodes of those other workloads.
    pub fn play(&self, trial: &Trial, plan: &mut Plan, scheduler: &mut Scheduler) {
        for other in self.ahead_of(trial.case.workload.id) {
            if !other.drifts.iter().any(|drift| trial.undone.contains(*drift)) {
                launch_for_all(&other.pods, plan, scheduler);
            }
        }
    }

    /// Empty for a workload that they make no difference to.
    fn ahead_of(&self, workload: WorkloadId) -> &[Waiting] {
        let turn = self.0.iter().position(|it| it.workload == workload && it.depends_on_others);
        &self.0[..turn.unwrap_or(0)]
    }
}

/// Whether every pod gets a node, or well may.
fn launch_for_all(pods: &[Admitted], plan: &mut Plan, scheduler: &mut Scheduler) -> bool {
    let mut all = true;
    for alike in pods {
        let launched = plan.would_launch(alike, scheduler).pods;
        scheduler.charge(alike.pod(), launched);
        all &= launched == alike.count;
    }
    all
}

fn needs_company(workload: &Workload) -> bool {
    !workload.template.spec.pod_affinity.required.is_empty()
}
