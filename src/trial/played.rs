//! What a proposed change does to a workload as it is applied, beside the workload's own old pods.
//!
//! The rest of a trial lifts those pods and places new ones, which is what a restart does. That misses a rollout that
//! its own old pods block, and a replica more for which only a repacking would make room.

use itertools::Itertools;

use super::{Schedulability, Trial, movers, obstacle};
use crate::admit::pod::Revision;
use crate::model::WorkloadId;
use crate::settle::{Account, Action, Member, Occasion, Settling, Stall};
use crate::sim::{Scheduler, TieBreak};

#[derive(Default)]
pub struct Played {
    pub is_rollout: bool,
    /// How many pods it wants of the new template, and how many of those do not run in the end.
    pub wanted: u32,
    pub short: u32,
    pub stall: Option<Stall>,
    /// Why the first of those does not. It is worked out only with no drift undone.
    pub reason: Option<String>,
    /// The workloads that lose pods to its preemption, which then find no node.
    pub stranded_victims: Vec<WorkloadId>,
}

impl Played {
    /// How many pods it is short of in the end, counting the old ones that a stalled rollout leaves running.
    pub fn lacking(&self) -> u32 {
        self.short.saturating_sub(self.stall.as_ref().map_or(0, |stall| stall.old_pods))
    }
}

/// Nothing is short unless the change, settled as a whole, left the workload short.
pub fn of_change(trial: &Trial) -> Played {
    let (case, worlds) = (trial.case, trial.case.worlds);
    let settled = case.reach.together.of(case.workload);
    let Some(settled) = settled.filter(|it| it.shortfall.pods > 0 && it.mover.is_proposed(worlds))
    else {
        return Played::default();
    };
    let action = match settled.mover.member.action {
        Action::Roll if !movers::is_replaced(case.workload, &trial.undone, worlds) => Action::Scale,
        action => action,
    };
    let (mut played, has_preempted) = play(trial, action);
    // A replay puts the others' pods on their nodes, but does not give them the volumes that they took.
    if trial.is_settled && trial.undone.is_clear() && played.short == 0 && !has_preempted {
        played.short = settled.shortfall.pods;
        played.reason = Some("other workloads of the change take what it needs".to_owned());
    }
    played
}

/// A rollout of the template that it has, as after a restart or a new image.
pub fn of_next_rollout(trial: &Trial) -> Played {
    play(trial, Action::Roll).0
}

/// Also says whether any pod was preempted.
fn play(trial: &Trial, action: Action) -> (Played, bool) {
    let (case, world) = (trial.case, &*trial.world);
    let (Schedulability::Served(admitted), Some(workload)) =
        (&trial.schedulability, &trial.workload)
    else {
        return (Played::default(), true);
    };
    let pods = match action {
        Action::Roll => world.admit(workload, Revision::Next, &case.injected),
        _ => Ok(admitted.clone()),
    };
    let member = Member { workload: workload.clone(), pods, action };
    let agenda = case.reach.together.agenda().only(member, world);

    let mut scheduler = Scheduler::new(world, TieBreak::Apart);
    trial.restore_neighbours(&mut scheduler);
    let provisioner = case.worlds.provisioner(&trial.undone);
    let mut plan = provisioner.has_groups().then(|| provisioner.plan(world));
    if let Some(plan) = &mut plan {
        case.reach.together.launch_for_others(trial, plan, &mut scheduler);
    }
    let settling = Settling::new(scheduler, plan).play(&agenda);
    let Some(account) = settling.account_of(workload.id) else { return (Played::default(), true) };

    let victims = settling.accounts.iter().filter(|it| it.occasion == Occasion::Preempted);
    let created = account.entries.iter().map(|entry| settling.queue.entries[*entry].admitted.count);
    let short = settling.short(account);
    let played = Played {
        is_rollout: action == Action::Roll,
        wanted: if trial.is_daemon_set() {
            created.sum::<u32>() + account.uncreated
        } else {
            admitted.count
        },
        short,
        stall: account.stall.clone(),
        reason: if short > 0 && trial.undone.is_clear() {
            reason(trial, account, &settling)
        } else {
            None
        },
        stranded_victims: victims
            .filter(|it| settling.short(it) > 0)
            .map(|it| it.workload)
            .collect(),
    };
    (played, !settling.queue.evictions.is_empty())
}

fn reason(trial: &Trial, account: &Account, settling: &Settling) -> Option<String> {
    let world = &trial.world;
    if let Some(reason) = account.stall.as_ref().and_then(|stall| stall.about_disk(world)) {
        return Some(reason);
    }
    let entries = account.entries.iter().map(|entry| &settling.queue.entries[*entry]);
    let (entry, (replica, _)) = entries.filter_map(|entry| Some((entry, entry.stuck?))).next()?;
    let incoming = entry.admitted.replica(replica, &world.cluster);
    let own_node =
        world.nodes.only(incoming.pod.daemon_node.and_then(|name| world.nodes.named(name)));
    let on_nodes = obstacle::of_pod(trial, &settling.scheduler, &incoming, &own_node);
    let launch =
        account.doubt.as_ref().filter(|launch| launch.was_asked() && !trial.is_daemon_set());
    Some(on_nodes.into_iter().chain(launch.map(|launch| launch.obstacle())).join("; "))
}
