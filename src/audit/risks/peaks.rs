//! Whether each autoscaler's maximum is within reach, by itself and beside all the others.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Fate, Tried};
use crate::audit::rules::scale_blocked;
use crate::audit::{Emphasis, Finding, Rule, count, some_of};
use crate::provision::Plan;
use crate::settle::{Action, Agenda, Member, Settling};
use crate::sim::{Scheduler, TieBreak};
use crate::trial::worlds::Worlds;
use crate::trial::{Trial, demand};

const MORE_ROOM: &str =
    "add nodes or raise the limit on them, or lower maxReplicas to what can run";

pub fn alone(now: &Trial) -> Option<Finding> {
    let shortfall = scale_blocked::shortfall(now, scale_blocked::maximum(now)?)?;
    let cure = if shortfall.is_refused {
        "raise the quota, or lower maxReplicas to what can run"
    } else {
        MORE_ROOM
    };
    let finding = Finding::about(now.case.workload, Rule::ScaleBlocked, shortfall.message());
    Some(finding.with_risk(Fate::Blocked, Some(shortfall.message()), cure))
}

/// A note, since peaks seldom all come at once. `found` has those that are out of reach alone, which stay as they are.
pub fn together(worlds: &Worlds, found: &[Finding]) -> (Option<Finding>, Option<Tried>) {
    let world = &*worlds.current;
    let blocked: FxHashSet<_> = found
        .iter()
        .filter(|it| it.rule == Rule::ScaleBlocked)
        .filter_map(|it| it.workload)
        .collect();
    let members =
        worlds.scenario.subjects.iter().filter(|it| !blocked.contains(&it.id)).filter_map(
            |workload| {
                let most = world.cluster.autoscaler_of(workload.id)?.1.max_replicas?;
                let pods = demand::admit(workload, world).ok().filter(|pods| pods.count < most)?;
                Some(Member {
                    workload: workload.clone(),
                    pods: Ok(pods.after(0, most)),
                    action: Action::Scale,
                })
            },
        );
    let agenda = Agenda { members: members.collect(), ..Agenda::default() };
    let peaks = agenda.members.len();
    if peaks + blocked.len() == 0 {
        return (None, None);
    }
    let provisioner = worlds.provisioner(&worlds.only([]));
    let plan = provisioner.has_groups().then(|| provisioner.plan(world));
    let settling = Settling::new(Scheduler::new(world, TieBreak::Apart), plan).play(&agenda);
    let launched = settling.plan.as_ref().map_or(0, Plan::node_count);
    let tried = Tried { rule: Rule::ScaleBlocked, count: peaks + blocked.len(), launched };

    let accounts =
        agenda.members.iter().filter_map(|member| settling.account_of(member.workload.id));
    let short = accounts.filter(|account| settling.short(account) > 0).collect_vec();
    let finding = (peaks > 1 && !short.is_empty()).then(|| {
        let pods = count(short.iter().map(|account| settling.short(account) as usize).sum(), "pod");
        let whose = some_of(short.iter().map(|account| account.workload), 2);
        let message = format!("{peaks} maximums are each within reach, but not all at once: {pods} of {whose} would wait");
        let finding = Finding { emphasis: Emphasis::Expected, ..Finding::general(Rule::ScaleBlocked, message) };
        finding.with_risk(Fate::RunsShort, None, MORE_ROOM)
    });
    (finding, Some(tried))
}
