//! How many nodes each filter removed and why, and which nodes came closest.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::specifics::{Specifics, unmet_requirements};
use crate::model::Sym;
use crate::model::profile::{Plugin, Point};
use crate::sim::{NodeId, Reason, Rejection};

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
        let (world, verdicts) = (specifics.world(), &specifics.examination.nodes);
        let profile = world.profile_for(&specifics.pod.spec);
        let filters = profile.map_or(&[][..], |profile| profile.at(Point::Filter));
        let position = |plugin| filters.iter().position(|enabled| enabled.plugin == plugin);
        let is_anothers =
            |node| specifics.pod.daemon_node.is_some_and(|own| own != world.nodes.get(node).name);
        // Nothing else about a node matters to the pod that a DaemonSet made for another.
        let leading = |node: NodeId| {
            let all = &verdicts[node].rejections;
            let pin = all.iter().find(|it| it.plugin == Plugin::NodeAffinity && is_anothers(node));
            pin.unwrap_or(&all[0])
        };
        // Nodes that the pod asks for come first, then those whose objections pass soonest.
        let distance = |node: &NodeId| {
            let all = specifics.objections(*node);
            let is_futile = (is_anothers(*node), all.clone().any(is_out_of_a_volumes_reach));
            let is_unwanted = all.clone().any(|it| it.reasons[0] == Reason::NodeAffinity);
            let unmet = is_unwanted
                .then(|| unmet_requirements(specifics.pod, world.nodes.get(*node)).len());
            let lasting = all.clone().filter(|it| !it.is_resolvable(&world.behaviour));
            let lasting: u32 =
                lasting.map(|it| if it.reasons[0] == Reason::Cordoned { 1 } else { 2 }).sum();
            let furthest = Reverse(position(leading(*node).plugin));
            (is_futile, unmet, lasting, all.clone().count(), furthest, all.map(shortage).max())
        };
        let mut misses = verdicts.iter().positions(|it| !it.is_feasible()).collect_vec();
        misses.sort_by_cached_key(distance);

        let reason = |node: &NodeId| (leading(*node).plugin, specifics.gist(*node, leading(*node)));
        let groups = misses.iter().copied().into_group_map_by(reason).into_iter();
        let stages = groups.map(|((plugin, gist), nodes)| {
            let pools = nodes.iter().map(|node| world.nodes.get(*node).pool.name).counts();
            let detail = specifics.detail(&nodes, leading(nodes[0]));
            Stage { plugin, gist, detail, pools: pools.into_iter().collect(), nodes }
        });
        let order = |it: &Stage| (position(it.plugin), Reverse(it.nodes.len()), it.nodes[0]);
        Self { stages: stages.sorted_by_key(order).collect(), misses }
    }

    /// The stage of the nearest miss.
    pub fn closest(&self) -> Option<&Stage> {
        self.stages.iter().find(|stage| stage.nodes.first() == self.misses.first())
    }
}

/// Nothing that one would do to the node or the pod changes that.
fn is_out_of_a_volumes_reach(rejection: &Rejection) -> bool {
    matches!(rejection.reasons[0], Reason::VolumeAffinity { .. } | Reason::VolumeZone { .. })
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
