//! `no-room`: the workload does not fit now, and no drift is to blame.

use super::{Harm, Luck, Standing};
use crate::policy::Rule;
use crate::provision::{Launch, Outlook};
use crate::trial::obstacle::{self, because};
use crate::trial::{Schedulability, Trial};

pub const STANDING: Standing = Standing { rule: Rule::NoRoom, measure, message };

/// The pods that find no room on the nodes of today.
fn measure(trial: &Trial, luck: Luck) -> Harm {
    match &trial.schedulability {
        Schedulability::Refused(_) | Schedulability::Unserved(_) => Harm::graded(1, 0),
        Schedulability::Absent | Schedulability::Unsimulated(_) => Harm::NONE,
        _ if trial.is_daemon_set() => Harm::of(trial.daemon_fit().stuck.len() as u32),
        _ => Harm::of(luck.pick(trial.outcomes(), |it| trial.wanted().saturating_sub(it.placed()))),
    }
}

fn message(now: &Trial) -> Option<String> {
    match &now.schedulability {
        Schedulability::Refused(refusal) => Some(format!("new pods are refused: {refusal}")),
        Schedulability::Unserved(name) => Some(obstacle::unserved(*name, &now.world)),
        Schedulability::Served(admitted) if now.is_daemon_set() => {
            let fit = now.daemon_fit();
            let reasons = fit
                .stuck
                .iter()
                .map(|(node, reason)| obstacle::phrase(reason, *node, admitted.pod(), &now.world));
            Some(format!(
                "does not fit on {} of {} nodes; {}",
                fit.stuck.len(),
                fit.targets,
                reasons.min()?
            ))
        }
        Schedulability::Served(_) if lacks_room(now) => {
            let outcome = now.outcomes().shown();
            let effect = format!("{}/{} replicas fit", outcome.placed(), now.wanted());
            let obstacle = || obstacle::of_left_over(now, &now.world.nodes.none(), 0);
            Some(match outcome.launch.as_ref().filter(|launch| launch.was_asked()) {
                Some(launch) if launch.outlook == Outlook::Yes => {
                    format!("{effect} until an autoscaler adds {}", launch.nodes_by_pool())
                }
                Some(launch) if launch.outlook == Outlook::Likely => {
                    because(format!("{effect} until an autoscaler adds nodes"), obstacle())
                }
                launch => because(because(effect, obstacle()), launch.map(Launch::obstacle)),
            })
        }
        _ => None,
    }
}

pub fn lacks_room(now: &Trial) -> bool {
    now.is_placed() && now.outcomes().iter().all(|outcome| outcome.placed() < now.wanted())
}
