//! The changes with which a node group that turns a pod down would launch a node for it.

use std::sync::Arc;

use itertools::Itertools;

use super::FixStep;
use crate::model::node_labels;
use crate::model::{Cluster, Sym};
use crate::policy::Policy;
use crate::provision::{Cure, Launch, Outlook, Provisioner};
use crate::sim::{World, quantity_of};
use crate::trial::demand::Demand;

/// A group that needs more changes than this is not the one to use.
const MOST_STEPS: usize = 3;
/// Stands for no limit while the least that is enough is looked for.
const PLENTY: i64 = 1 << 49;

/// For each group that refused, the changes with which it is sure to launch, and the nodes that it then does.
pub fn cures(
    launch: &Launch,
    demand: &Demand,
    world: &World,
    policy: &Policy,
) -> Vec<(Vec<FixStep>, Vec<Sym>)> {
    let groups =
        launch.refusals.iter().filter(|it| it.cure.is_some()).filter_map(|it| it.group).unique();
    let cures = groups.filter_map(|group| cure_for(group, launch, demand, world, policy));
    cures.sorted_by_key(|(steps, _)| steps.len()).collect()
}

fn cure_for(
    group: Sym,
    launch: &Launch,
    demand: &Demand,
    world: &World,
    policy: &Policy,
) -> Option<(Vec<FixStep>, Vec<Sym>)> {
    let (mut launch, mut demand, mut cluster) =
        (launch.clone(), demand.clone(), world.cluster.clone());
    let mut steps = Vec::new();
    while steps.len() < MOST_STEPS {
        let cure = launch.refusals.iter().find(|it| it.group == Some(group))?.cure.clone()?;
        let step = take(cure, group, &mut cluster)?;
        demand.admitted =
            demand.admitted.edited(|pod| step.apply_to_pod(Arc::make_mut(&mut pod.spec)));
        steps.push(step);

        let world = world.derive(cluster.clone(), world.nodes.clone(), true, policy);
        let provisioner = Provisioner::new(&world, policy);
        let mut plan = provisioner.plan(&world);
        // Where no pod is left over, the nodes that exist will do, and that is another fix.
        launch = demand.launch(demand.scheduler(&world), &mut plan)?;
        if launch.outlook == Outlook::Yes {
            for step in &mut steps {
                if let FixStep::RaiseLimit { resource, to, .. } = step {
                    *to = plan.use_of(group, *resource)?;
                }
            }
            return Some((steps, plan.new_nodes().iter().map(|new| new.node.name).collect()));
        }
    }
    None
}

/// Edits the group's definition, unless it is the pod that has to change.
fn take(cure: Cure, group: Sym, cluster: &mut Cluster) -> Option<FixStep> {
    let groups = Arc::make_mut(&mut cluster.node_groups);
    match cure {
        Cure::Tolerate(taint) => Some(FixStep::Tolerate(taint)),
        Cure::Raise(resource) => {
            match groups.node_pools.get_mut(&group) {
                Some(pool) => {
                    pool.limits = pool.limits.with(resource, Some(quantity_of(resource, PLENTY)))
                }
                None => groups.set_bounds(group, 0, u32::MAX).then_some(())?,
            }
            Some(FixStep::RaiseLimit { group, resource, to: PLENTY })
        }
        Cure::Allow(key, values) => {
            let mut stated = groups.node_pools.get_mut(&group)?.requirements.iter_mut();
            let (key, allowed) =
                stated.find(|(stated, _)| node_labels::canonical(**stated) == key)?;
            let value = *values.listed()?.first()?;
            *allowed = allowed.with(value)?;
            Some(FixStep::Allow { pool: group, key: *key, value })
        }
    }
}
