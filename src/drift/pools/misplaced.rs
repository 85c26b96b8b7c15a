//! Running pods whose nodes lack a label that they select. Such a node had the label when the pod was placed, which
//! a baseline without nodes cannot show.

use rustc_hash::FxHashMap;

use crate::model::{Cluster, Requirement, WorkloadId};

pub struct Misplaced {
    pub workload: WorkloadId,
    /// An index into the cluster's nodes.
    pub node: usize,
    pub unmet: Requirement,
}

pub fn misplaced(cluster: &Cluster) -> Vec<Misplaced> {
    let indexes: FxHashMap<_, _> = cluster.nodes.iter().map(|node| node.name).zip(0..).collect();
    let mut found = Vec::new();
    for pod in cluster.pods.iter().filter(|pod| !pod.is_terminating()) {
        let Some(&node) = pod.node.and_then(|name| indexes.get(&name)) else { continue };
        let unmet = pod.spec.unmet_by(&cluster.nodes[node].labels);
        found.extend(unmet.map(|unmet| Misplaced { workload: pod.workload, node, unmet }));
    }
    found
}
