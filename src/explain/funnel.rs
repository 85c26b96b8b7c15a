//! How many nodes each filter removed and why, and which nodes came closest.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::specifics::{Specifics, unmet_requirements};
use crate::model::Sym;
use crate::model::profile::{Plugin, Point};
use crate::sim::{NodeId, Reason, Rejection, Shortage};

#[derive(Clone, Default)]
pub struct Funnel {
    /// In the order of the filters, and within one filter the largest first.
    pub stages: Vec<Stage>,
    /// The rejected nodes, the nearest miss first.
    pub misses: Vec<NodeId>,
}

/// The nodes that one filter was the first to turn down, for one reason.
#[derive(Clone)]
pub struct Stage {
    pub plugin: Plugin,
    pub gist: String,
    pub detail: String,
    /// The nearest miss first.
    pub nodes: Vec<NodeId>,
    pub pools: BTreeMap<Sym, usize>,
}

impl Funnel {
    pub fn of(specifics: &Specifics) -> Self {
        let mut misses = rejected(specifics).collect_vec();
        misses.sort_by_cached_key(|node| distance(*node, specifics));
        let reason = |node: &NodeId| {
            let leading = leading(*node, specifics);
            (leading.plugin, specifics.gist(*node, leading))
        };
        let groups = misses.iter().copied().into_group_map_by(reason).into_iter();
        let stages = groups.map(|((plugin, gist), nodes)| {
            let pools = nodes.iter().map(|node| specifics.world().nodes.get(*node).pool.name);
            let pools = pools.counts().into_iter().collect();
            let detail = specifics.detail(&nodes, leading(nodes[0], specifics));
            Stage { plugin, gist, detail, pools, nodes }
        });
        let order =
            |it: &Stage| (position(it.plugin, specifics), Reverse(it.nodes.len()), it.nodes[0]);
        Self { stages: stages.sorted_by_key(order).collect(), misses }
    }

    /// The stage of the nearest miss.
    pub fn closest(&self) -> Option<&Stage> {
        self.stages.iter().find(|stage| stage.nodes.first() == self.misses.first())
    }
}

/// The first of a funnel's misses, without the cost of the rest.
pub fn nearest_miss(specifics: &Specifics) -> Option<NodeId> {
    rejected(specifics).min_by_key(|node| distance(*node, specifics))
}

fn rejected(specifics: &Specifics) -> impl Iterator<Item = NodeId> {
    specifics.examination.nodes.iter().positions(|verdict| !verdict.is_feasible())
}

/// The nodes that the pod asks for are nearest, and among them those whose objections pass soonest.
fn distance(node: NodeId, specifics: &Specifics) -> impl Ord + use<> {
    let (world, all) = (specifics.world(), specifics.objections(node));
    let reasons = all.clone().flat_map(|it| &it.reasons);
    let is_futile = (is_for_another(node, specifics), reasons.clone().any(is_beyond_repair));
    let unmet = (reasons.clone().contains(&Reason::NodeAffinity))
        .then(|| unmet_requirements(specifics.pod, world.nodes.get(node)).len());
    let endurance = all.clone().map(|it| match it.reasons[0] {
        Reason::Cordoned => 1,
        Reason::NoDevices(ref shortage) if shortage.is_from_use() => 0,
        _ if it.reasons.iter().any(is_oversized) || !it.is_resolvable(&world.behaviour) => 2,
        _ => 0,
    });
    let furthest = Reverse(position(leading(node, specifics).plugin, specifics));
    (
        is_futile,
        unmet,
        endurance.sum::<u32>(),
        all.clone().count(),
        furthest,
        all.map(shortage).max(),
    )
}

/// The rejection under which the node is counted.
fn leading<'a>(node: NodeId, specifics: &Specifics<'a, '_>) -> &'a Rejection {
    let all = &specifics.examination.nodes[node].rejections;
    let is_pin =
        |it: &&Rejection| it.plugin == Plugin::NodeAffinity && is_for_another(node, specifics);
    all.iter().find(is_pin).unwrap_or(&all[0])
}

/// Nothing else about a node matters to the pod that a DaemonSet made for another.
fn is_for_another(node: NodeId, specifics: &Specifics) -> bool {
    specifics.pod.daemon_node.is_some_and(|own| own != specifics.world().nodes.get(node).name)
}

fn position(plugin: Plugin, specifics: &Specifics) -> Option<usize> {
    let profile = specifics.world().profile_for(&specifics.pod.spec)?;
    profile.at(Point::Filter).iter().position(|enabled| enabled.plugin == plugin)
}

/// The node is in the wrong place for a volume, or has none of a device.
fn is_beyond_repair(reason: &Reason) -> bool {
    use Reason::{Insufficient, VolumeAffinity, VolumeZone};
    if let Reason::NoDevices(shortage) = reason {
        return matches!(**shortage, Shortage::Request { of_class: 0, .. });
    }
    matches!(
        reason,
        VolumeAffinity { .. } | VolumeZone { .. } | Insufficient { allocatable: 0, .. }
    )
}

fn is_oversized(reason: &Reason) -> bool {
    matches!(reason, Reason::Insufficient { requested, allocatable, .. } if requested > allocatable)
}

/// The missing shares of the requests, added up, in millionths.
fn shortage(rejection: &Rejection) -> i128 {
    let share = |reason: &Reason| match *reason {
        Reason::Insufficient { requested, used, allocatable, .. } => {
            i128::from(requested + used - allocatable) * 1_000_000 / i128::from(requested.max(1))
        }
        _ => 0,
    };
    rejection.reasons.iter().map(share).sum()
}
