//! `scale-blocked`: its autoscaler's maximum was within reach, and no longer is.

use super::{Basis, Check};
use crate::audit::Rule;
use crate::provision::left_over;
use crate::sim::{Scheduler, TieBreak};
use crate::trial::obstacle::{self, because};
use crate::trial::{Trial, elastic};

pub const CHECK: Check = Check {
    running_pods,
    rolled_out: running_pods,
    ..Check::new(Rule::ScaleBlocked, Basis::Placement, holds, message)
};

/// How far a workload gets towards a number of replicas, while all else stays as it is.
pub struct Shortfall {
    reached: u32,
    wanted: u32,
    pub is_refused: bool,
    reason: Option<String>,
}

/// Raising a maximum beyond reach takes nothing away, so the lower of the two counts.
fn holds(before: &Trial, after: &Trial) -> bool {
    let Some((then, now)) = maximum(before).zip(maximum(after)) else { return false };
    shortfall(after, then.min(now)).is_some() && shortfall(before, then).is_none()
}

fn message(_: &Trial, after: &Trial) -> String {
    let shortfall = maximum(after).and_then(|most| shortfall(after, most));
    shortfall.map(|it| it.message()).unwrap_or_default()
}

fn running_pods(after: &Trial) -> Option<String> {
    super::about_running_pods(
        after,
        "keeps running; it shows at the next peak",
        "keep running; it shows at the next peak",
    )
}

/// That of its HorizontalPodAutoscaler or KEDA ScaledObject, if that is more than it has now.
pub fn maximum(trial: &Trial) -> Option<u32> {
    let (_, autoscaler) = trial.world.cluster.autoscaler_of(trial.case.workload.id)?;
    autoscaler.max_replicas.filter(|most| trial.is_placed() && *most > trial.wanted())
}

/// Nothing if so many replicas get a node under either tie-break, or well may.
pub fn shortfall(trial: &Trial, wanted: u32) -> Option<Shortfall> {
    let pods = trial.admitted()?.after(0, wanted);
    let under = |tie| {
        let mut scheduler = Scheduler::new(&trial.world, tie);
        trial.prepare(&mut scheduler);
        if scheduler.has_room_for(&pods) {
            return None;
        }
        let run = scheduler.place(&pods);
        let next = pods.replica(run.stuck?.0, &trial.world.cluster);
        let refusal = scheduler.refusal(&next);
        let launch =
            elastic::launch_for(trial, &left_over(&pods, &run.placements), &mut scheduler, None)?;
        let reached = run.placements.len() as u32 + launch.pods;
        let is_refused = run.refused.is_some_and(|first| first <= reached);
        let reason = || match refusal {
            Some(refusal) => Some(refusal.cause),
            None if is_refused => Some(launch.reason.clone()),
            None if launch.was_asked() => Some(launch.obstacle()),
            None => {
                let pools = elastic::pools_within_reach(trial);
                let on_nodes =
                    obstacle::of_pod(trial, &scheduler, &next, &trial.world.nodes.none())?;
                Some(if pools.is_empty() {
                    on_nodes
                } else {
                    format!("{on_nodes} in {}", crate::audit::named("pool", pools))
                })
            }
        };
        (reached < wanted).then(|| Shortfall { reached, wanted, is_refused, reason: reason() })
    };
    let (first, second) = (under(TieBreak::Apart)?, under(TieBreak::Together)?);
    Some(if second.reached > first.reached { second } else { first })
}

impl Shortfall {
    pub fn message(&self) -> String {
        because(
            format!("can grow to {} of its autoscaler's {} replicas", self.reached, self.wanted),
            self.reason.clone(),
        )
    }
}
