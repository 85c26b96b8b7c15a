//! `--survive`: how many of the nodes that could go must stay, for the pool to bear the loss of a zone or a node.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Removal, Stop, remove};
use crate::change::Edited;
use crate::model::WorkloadId;
use crate::policy::{Outage, Policy};
use crate::sim::{NodeId, World};
use crate::trial::loss::{Extent, Hit, Loss, Want};

/// Cuts the removals short where a loss would begin to leave pods without room. Pods that the loss strands at the
/// pool's present size too, such as those with a disk in the zone, are no reason to keep a node.
pub fn keep(
    outage: Outage,
    removals: &mut Vec<Removal>,
    members: &[NodeId],
    world: &World,
    policy: &Policy,
) -> Option<Stop> {
    let names: FxHashSet<_> = members.iter().map(|node| world.nodes.get(*node).name).collect();
    let hits_in = |world: &World| -> Vec<(Extent, Hit)> {
        let is_member = |node: &NodeId| names.contains(&world.nodes.get(*node).name);
        let mut losses = match outage {
            Outage::Zone => Loss::of_each_zone(world),
            Outage::Node => {
                (0..world.nodes.count()).map(|node| Loss::of_node(node, world)).collect()
            }
        };
        losses.retain(|loss| loss.nodes.iter().any(is_member));
        let hits = losses.par_iter().flat_map_iter(|loss| {
            let hits = loss.play(world, None, &policy.noise).hits.into_iter();
            hits.filter(|hit| hit.short > 0).map(|hit| (loss.extent, hit))
        });
        hits.collect()
    };
    let mut anyway = FxHashMap::<WorkloadId, u32>::default();
    for (_, hit) in hits_in(world) {
        // A pool that lacks the room already has no node to spare.
        if !matches!(hit.want, Some((Want::Room, _))) {
            anyway
                .entry(hit.workload)
                .and_modify(|short| *short = hit.short.max(*short))
                .or_insert(hit.short);
        }
    }
    let harm_after = |count: usize| {
        let mut edited = Edited::new(&world.cluster);
        remove(&removals[..count], &mut edited);
        let mut hits = hits_in(&World::new(edited.cluster, policy)).into_iter();
        hits.find(|(_, hit)| hit.short > anyway.get(&hit.workload).copied().unwrap_or(0))
    };

    let (mut safe, mut harmful) = (0, removals.len());
    let mut harm = harm_after(harmful)?;
    while harmful > safe + 1 {
        let middle = safe.midpoint(harmful);
        match harm_after(middle) {
            Some(found) => (harmful, harm) = (middle, found),
            None => safe = middle,
        }
    }
    let next = removals.get(safe)?.node;
    removals.truncate(safe);
    let (extent, hit) = harm;
    let why = hit.want.map(|(_, why)| format!("; {why}")).unwrap_or_default();
    let reason = format!(
        "with a node fewer, {} of its {} pods would not come back after the loss of {extent}{why}",
        hit.short, hit.running
    );
    Some(Stop { workload: Some(hit.workload), reason, nodes: vec![next] })
}
