//! Why a pod lands where it does or nowhere, and what happens when many compete.

use crate::admit::pod::{Refusal, Revision};
use crate::model::{Workload, WorkloadId};
use crate::sim::{Examination, Scheduler, TieBreak, World};

pub struct Explanation {
    pub workload: WorkloadId,
    pub examination: Result<Examination, Refusal>,
}

pub fn explain(workload: &Workload, world: &World) -> Explanation {
    let injected = world.injected_into(workload.id, &[(workload, &world.cluster)]);
    let examination = world.admit(workload, Revision::Next, &injected).map(|admitted| {
        let mut scheduler = Scheduler::new(world, TieBreak::Apart);
        scheduler.lift_workload(workload.id);
        scheduler.examine(&admitted.replica(0, &world.cluster))
    });
    Explanation { workload: workload.id, examination }
}
