//! What keeps a node although its pods might fit elsewhere: budgets, bare pods, and the autoscalers' own rules.

use rustc_hash::FxHashMap;

use super::Kept;
use crate::model::node_labels::NODE_POOL;
use crate::model::{Pod, Retention, Sym, in_namespace};
use crate::sim::{NodeId, Scheduler, World};
use crate::simulate::budgets::covering;

pub struct Keepers<'w> {
    world: &'w World,
    /// For each of cluster-autoscaler's groups: its minimum, and how many nodes it has left.
    groups: FxHashMap<Sym, (u32, u32)>,
    /// It runs in the cluster, and its groups were not read.
    has_unread_autoscaler: bool,
}

impl<'w> Keepers<'w> {
    pub fn new(world: &'w World, members: &[NodeId]) -> Self {
        let cluster = &world.cluster;
        let defined = cluster.node_groups.scaling_groups();
        let mut groups = FxHashMap::default();
        for name in members.iter().filter_map(|node| world.nodes.get(*node).group) {
            let size =
                || cluster.nodes.iter().filter(|node| node.group == Some(name)).count() as u32;
            if let Some(group) = defined.get(&name) {
                groups.entry(name).or_insert_with(|| (group.min_size, size()));
            }
        }
        Self {
            world,
            groups,
            has_unread_autoscaler: defined.is_empty() && cluster.runs_cluster_autoscaler(),
        }
    }

    pub fn of(&self, node: NodeId, scheduler: &Scheduler) -> Option<Kept> {
        let machine = self.world.nodes.get(node);
        let group = machine.group.and_then(|name| Some((name, self.groups.get(&name)?)));
        if let Some((name, (least, _))) = group.filter(|(_, (least, left))| left <= least) {
            return Some((None, format!("node group {name} is at its minimum size of {least}")));
        }
        let is_karpenters = machine.labels.has(*NODE_POOL);
        let is_autoscalers = group.is_some() || (self.has_unread_autoscaler && !is_karpenters);
        if machine.is_kept && (is_karpenters || is_autoscalers) {
            return Some((
                None,
                "an annotation on the node tells its autoscaler to keep it".to_owned(),
            ));
        }
        let pods = scheduler.on_node(node).map(|id| scheduler.pod(id));
        pods.filter(|pod| !pod.belongs_to_node() && !pod.is_terminating()).find_map(|pod| {
            let of_autoscaler = match pod.spec.retention {
                Some(Retention::DoNotDisrupt) if is_karpenters => {
                    Some("karpenter.sh/do-not-disrupt tells Karpenter to leave its pod".to_owned())
                }
                _ if is_autoscalers => self
                    .kept_by_cluster_autoscaler(pod)
                    .map(|why| format!("cluster-autoscaler does not evict {why}")),
                _ => None,
            };
            Some((Some(pod.workload), self.kept_by_any_drain(pod).or(of_autoscaler)?))
        })
    }

    pub fn note_removal(&mut self, node: NodeId) {
        if let Some((_, left)) =
            self.world.nodes.get(node).group.and_then(|name| self.groups.get_mut(&name))
        {
            *left -= 1;
        }
    }

    fn kept_by_any_drain(&self, pod: &Pod) -> Option<String> {
        if pod.controller.is_none() && pod.spec.retention != Some(Retention::SafeToEvict) {
            return Some("no controller would bring its pod back".to_owned());
        }
        match covering(pod, &self.world.cluster)[..] {
            [(budget, 0)] => {
                Some(format!("PodDisruptionBudget {} allows no disruption", budget.name))
            }
            [_, _, ..] => Some("a pod under two budgets cannot be evicted".to_owned()),
            _ => None,
        }
    }

    /// By its default flags.
    fn kept_by_cluster_autoscaler(&self, pod: &Pod) -> Option<&'static str> {
        let namespace = pod.id.namespace;
        let has_budget = || {
            in_namespace(&self.world.cluster.budgets, namespace)
                .any(|(_, it)| it.selects(&pod.labels))
        };
        match pod.spec.retention {
            Some(Retention::SafeToEvict) => None,
            Some(Retention::NotSafeToEvict) => Some("a pod with safe-to-evict: \"false\""),
            _ if namespace == "kube-system" && !has_budget() => {
                Some("a kube-system pod that has no PodDisruptionBudget")
            }
            Some(Retention::LocalStorage) => {
                Some("a pod with local storage, unless it has safe-to-evict: \"true\"")
            }
            _ => None,
        }
    }
}
