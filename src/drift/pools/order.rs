//! Choosing among equal nodes without looking at their names, and naming the copies of nodes that are gone.

use std::cell::OnceCell;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::model::{Cluster, Node, Pool, Sym, well_known};
use crate::provision::restored_node;

/// One cluster of a comparison. What needs a pass over its pods is worked out on first use.
pub struct Side<'a> {
    pub cluster: &'a Cluster,
    loads: OnceCell<FxHashMap<Sym, Load>>,
    names: OnceCell<FxHashSet<Sym>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Load {
    pods_with_volumes: u32,
    pods: u32,
    /// Equal for two nodes that run the same workloads.
    digest: u64,
}

impl<'a> Side<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, loads: OnceCell::new(), names: OnceCell::new() }
    }

    pub fn node(&self, index: usize) -> &'a Node {
        &self.cluster.nodes[index]
    }

    /// Puts first the nodes that an edit disturbs least and proves most: open ones without disks, with few pods.
    pub fn sort(&self, nodes: &mut [usize]) {
        nodes.sort_by_cached_key(|&index| self.rank(index));
    }

    pub fn rank(&self, index: usize) -> impl Ord + use<'a> {
        let node = self.node(index);
        let load = self.loads().get(&node.name).copied().unwrap_or_default();
        (node.cordoned, node.taints.len(), load, node.zone(), &node.allocatable)
    }

    fn loads(&self) -> &FxHashMap<Sym, Load> {
        self.loads.get_or_init(|| {
            let mut loads: FxHashMap<Sym, Load> = FxHashMap::default();
            for pod in self.cluster.pods.iter() {
                let Some(node) = pod.node else { continue };
                let load = loads.entry(node).or_default();
                load.pods += 1;
                load.pods_with_volumes += u32::from(!pod.volumes.is_empty());
                let id = (pod.workload.namespace.as_str(), pod.workload.name.as_str());
                load.digest = load.digest.wrapping_add(FxBuildHasher.hash_one(id));
            }
            loads
        })
    }

    /// Whether a node, a hostname label or a pod's binding has this name.
    pub fn uses(&self, name: Sym) -> bool {
        let names = self.names.get_or_init(|| {
            let nodes = self.cluster.nodes.iter();
            let of_nodes =
                nodes.flat_map(|node| [Some(node.name), node.labels.get(*well_known::HOSTNAME)]);
            of_nodes.flatten().chain(self.loads().keys().copied()).collect()
        });
        names.contains(&name)
    }

    /// An empty, healthy copy of `model` to add to this side. With `same_machine` it keeps its names if
    /// they are free, so that pods and volumes pinned to it find it again.
    pub fn copy(&self, model: Node, pool: Pool, same_machine: bool) -> Arc<Node> {
        let hostname = model.labels.get(*well_known::HOSTNAME).unwrap_or(model.name);
        if same_machine && !self.uses(model.name) && !self.uses(hostname) {
            return restored_node(&model, model.name, pool);
        }
        // No real node has a bracket in its name.
        restored_node(&model, format!("{}(restored)", model.name).into(), pool)
    }
}
