//! The pods that cannot stay on a node that a change taints, shrinks or makes anew.
//!
//! A pod whose node is replaced by one that suits it is taken to come back there, so only the others need a new place.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Displaced;
use crate::model::{Behaviour, Cluster, Effect, Node, Pod, Sym, Taint, UndoState, WorkloadKind};
use crate::sim::{Footprint, amount_of, is_tolerated};

/// A node as it will be, beside what it was.
struct Remade<'a> {
    node: &'a Node,
    former: &'a Node,
    /// Another machine takes its place.
    is_replaced: bool,
    is_karpenters: bool,
}

/// `by_karpenter` are the cluster's nodes once Karpenter has acted, and `by_plan` those that a plan makes anew.
pub fn pods_that_must_leave(
    cluster: &Cluster,
    by_karpenter: Option<&Arc<Vec<Arc<Node>>>>,
    unedited: &Cluster,
    by_plan: &[Sym],
) -> Vec<Displaced> {
    let nodes = by_karpenter.unwrap_or(&cluster.nodes);
    if Arc::ptr_eq(nodes, &unedited.nodes) && by_plan.is_empty() {
        return Vec::new();
    }
    let former: FxHashMap<Sym, &Arc<Node>> =
        unedited.nodes.iter().map(|it| (it.name, it)).collect();
    let by_plan: FxHashSet<&Sym> = by_plan.iter().collect();
    let remade = nodes.iter().zip(cluster.nodes.iter()).filter_map(|(node, before_karpenter)| {
        let (former, is_karpenters) =
            (*former.get(&node.name)?, !Arc::ptr_eq(node, before_karpenter));
        let is_replaced = is_karpenters || by_plan.contains(&node.name);
        (is_replaced || node != former)
            .then_some((node.name, Remade { node, former, is_replaced, is_karpenters }))
    });
    let remade: FxHashMap<Sym, Remade> = remade.collect();
    if remade.is_empty() {
        return Vec::new();
    }
    let residents = cluster.pods.iter().filter(|pod| !pod.is_terminating());
    let residents = residents.filter_map(|pod| Some((remade.get_key_value(&pod.node?)?.0, pod)));
    let behaviour = cluster.effective_version().behaviour();
    let by_node = residents.into_group_map().into_iter().sorted_by_key(|(name, _)| **name);
    let leaving = by_node.flat_map(|(name, pods)| {
        let remade = &remade[name];
        remade
            .turns_away(pods, &behaviour)
            .into_iter()
            .map(|pod| Displaced::leaving(pod, remade.node))
    });
    leaving.collect()
}

impl Remade<'_> {
    /// Its own agents get their room first, and then the pods of the highest priority.
    fn turns_away<'p>(&self, mut pods: Vec<&'p Pod>, behaviour: &Behaviour) -> Vec<&'p Pod> {
        pods.sort_by_key(|pod| (!pod.belongs_to_node(), Reverse(pod.priority()), pod.start_time));
        let offered = |node: &Node, resource| {
            node.allocatable.get(resource).map_or(0, |it| amount_of(resource, it))
        };
        let shrunk = self
            .former
            .allocatable
            .keys()
            .filter(|it| offered(self.node, *it) < offered(self.former, *it));
        let mut free =
            shrunk.map(|resource| (resource, offered(self.node, resource))).collect_vec();
        pods.retain(|pod| {
            if !self.keeps(pod) {
                return true;
            }
            if free.is_empty() {
                return false;
            }
            let footprint = Footprint::of(&pod.spec, behaviour);
            let fits =
                free.iter().all(|(resource, left)| footprint.request(*resource) <= (*left).max(0));
            if fits || pod.belongs_to_node() {
                free.iter_mut().for_each(|(resource, left)| *left -= footprint.request(*resource));
            }
            !fits && !pod.belongs_to_node()
        });
        pods
    }

    /// Whether the pod is still there afterwards, given room.
    fn keeps(&self, pod: &Pod) -> bool {
        if pod.workload.class() == WorkloadKind::StaticPod {
            return true;
        }
        let is_new = |taint: &&Taint| !self.former.taints.contains(taint);
        let mut new_taints = self.node.taints.iter().filter(is_new);
        if self.is_replaced && !pod.belongs_to_node() {
            let is_gone = self.is_karpenters && self.node.undo_state == UndoState::Retiring;
            return !is_gone
                && pod.controller.is_some()
                && pod.spec.unmet_by(&self.node.labels).next().is_none()
                && new_taints.all(|taint| !taint.is_hard() || is_tolerated(taint, &pod.spec));
        }
        // The first toleration that matches decides, and only one without a limit keeps the pod for good.
        new_taints.filter(|taint| taint.effect == Effect::NoExecute).all(|taint| {
            let mut tolerations = pod.spec.tolerations.iter();
            tolerations.find(|it| it.tolerates(taint)).is_some_and(|it| it.seconds.is_none())
        })
    }
}
