//! What an autoscaler could still do for a workload that today's nodes turn down.

use std::sync::Arc;

use itertools::Itertools;

use super::Trial;
use super::landing::ReplicaPlacements;
use super::loss::Loss;
use crate::admit::pod::Admitted;
use crate::model::Sym;
use crate::model::node_labels::NODE_POOL;
use crate::model::well_known::ZONE;
use crate::provision::{Launch, Outlook, left_over};
use crate::sim::{NodeSet, Scheduler, TieBreak};

/// For the runs of pods that `scheduler` left over. Nothing if there are none.
pub fn launch_for(
    trial: &Trial,
    runs: &[Admitted],
    scheduler: &mut Scheduler,
    loss: Option<&Loss>,
) -> Option<Launch> {
    runs.first()?;
    let provisioner = trial.case.worlds.provisioner(&trial.undone);
    let mut plan = provisioner.plan(&trial.world);
    if let Some(loss) = loss {
        plan = loss.limit(plan);
    }
    trial.case.reach.together.launch_for_others(trial, &mut plan, scheduler);
    let launch = runs.iter().map(|pods| plan.would_launch(pods, scheduler)).reduce(Launch::and)?;
    if launch.outlook == Outlook::Likely && has_had_its_chance(trial) {
        return Some(Launch::default());
    }
    Some(launch)
}

/// Pods wait, none runs, and no node is eligible: a pool whose definition was not read is not going to help.
fn has_had_its_chance(trial: &Trial) -> bool {
    let (worlds, id) = (trial.case.worlds, trial.case.workload.id);
    let is_waiting = worlds.current.pods_of(id).any(|(_, pod)| pod.node.is_none());
    is_waiting && worlds.running(id).next().is_none() && trial.eligible().is_clear()
}

/// Whether a node is eligible, or one could be launched for some replica.
pub fn has_somewhere_to_go(trial: &Trial) -> bool {
    let gets_a_node = |outcome: &ReplicaPlacements| outcome.expected() > outcome.placed();
    !trial.eligible().is_clear()
        || could_launch_with(trial, &[])
        || (trial.admitted().is_some_and(Admitted::replicas_differ)
            && trial.outcomes().iter().any(gets_a_node))
}

/// Whether new nodes are sure to come for all the replicas that find no free room.
pub fn could_grow_instead_of_preempting(trial: &Trial) -> bool {
    let Some(admitted) = trial.admitted().filter(|_| trial.is_placed()) else { return false };
    let mut scheduler = Scheduler::new(&trial.world, TieBreak::Apart).without_preemption();
    trial.prepare(&mut scheduler);
    let waiting = left_over(admitted, &scheduler.place(admitted).placements);
    launch_for(trial, &waiting, &mut scheduler, None).is_some_and(|it| it.outlook == Outlook::Yes)
}

/// Whether a node with these labels could be launched for its first pod.
pub fn could_launch_with(trial: &Trial, labels: &[(Sym, Sym)]) -> bool {
    let Some(admitted) = trial.admitted() else { return false };
    let selector = &admitted.pod().spec.node_selector;
    if labels.iter().any(|(key, value)| selector.get(*key).is_some_and(|own| own != *value)) {
        return false;
    }
    let pod = admitted.after(0, 1).edited(|pod| {
        Arc::make_mut(&mut pod.spec).node_selector =
            selector.iter().chain(labels.iter().copied()).collect();
    });
    let mut scheduler = Scheduler::new(&trial.world, TieBreak::Apart);
    trial.prepare(&mut scheduler);
    launch_for(trial, &[pod], &mut scheduler, None).is_some_and(|launch| launch.is_possible())
}

/// The pools in which it has an eligible node, or could get one.
pub fn pools_within_reach(trial: &Trial) -> Vec<Sym> {
    let mut pools = trial.world.nodes.pools.values_among(trial.eligible()).collect_vec();
    for &name in trial.world.cluster.node_groups.node_pools.keys() {
        if !pools.contains(&name) && could_launch_with(trial, &[(*NODE_POOL, name)]) {
            pools.push(name);
        }
    }
    pools.sort();
    pools
}

/// The nodes that it was eligible for, and that Karpenter will now replace by others of another kind.
pub fn retiring(before: &Trial, after: &Trial) -> NodeSet {
    let mut nodes = before.really_eligible();
    nodes.difference_with(&after.world.nodes.open);
    nodes
}

/// The eligible nodes, and the retiring ones whose pool could launch another for it in the same zone.
pub fn eligible_once_replaced(before: &Trial, after: &Trial) -> NodeSet {
    let (mut eligible, nodes) = (after.eligible().clone(), &after.world.nodes);
    let place_of = |node: &usize| {
        [*NODE_POOL, *ZONE].map(|key| Some((key, nodes.get(*node).labels.get(key)?)))
    };
    for (place, members) in retiring(before, after).ones().into_group_map_by(place_of) {
        if could_launch_with(after, &place.into_iter().flatten().collect_vec()) {
            eligible.extend(members);
        }
    }
    eligible
}
