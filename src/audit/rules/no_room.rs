//! `no-room`: the workload does not fit now, and no drift is to blame.

use crate::trial::obstacle::{self, because};
use crate::trial::{Schedulability, Trial};

pub fn message(now: &Trial) -> Option<String> {
    match &now.schedulability {
        Schedulability::Refused(refusal) => Some(format!("new pods are refused: {refusal}")),
        Schedulability::Unserved(name) => Some(format!("no scheduler has the profile {name}")),
        Schedulability::Served(admitted) if now.is_daemon_set() => {
            let fit = now.daemon_fit();
            let reasons = fit
                .stuck
                .iter()
                .map(|(node, reason)| obstacle::phrase(reason, *node, admitted.pod(), now));
            Some(format!(
                "does not fit on {} of {} nodes; {}",
                fit.stuck.len(),
                fit.targets,
                reasons.min()?
            ))
        }
        Schedulability::Served(_) if lacks_room(now) => {
            let [_, outcome] = now.outcomes();
            let waiting =
                if outcome.awaits_autoscaler { " until an autoscaler adds nodes" } else { "" };
            let effect = format!("{}/{} replicas fit{waiting}", outcome.placed(), now.wanted());
            Some(because(effect, obstacle::of_left_over(now, &now.world.nodes.none(), 0)))
        }
        _ => None,
    }
}

pub fn lacks_room(now: &Trial) -> bool {
    now.is_placed() && now.outcomes().iter().all(|outcome| outcome.placed() < now.wanted())
}
