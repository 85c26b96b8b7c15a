//! A cluster by pool and zone: how full each part is, and where the harmed workloads' pods run.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Finding;
use crate::drift::events::outage_of;
use crate::model::well_known::{CPU, MEMORY};
use crate::model::{Cluster, Node, Sym, WorkloadId};
use crate::sim::{Footprint, amount_of};

#[derive(Clone, Debug, Default)]
pub struct PoolMap {
    /// Its name in a fleet.
    pub cluster: Option<String>,
    /// By pool, then by zone.
    pub pools: BTreeMap<Sym, BTreeMap<Option<Sym>, Part>>,
    /// The harmed workloads' pods that have no node.
    pub waiting: BTreeMap<WorkloadId, usize>,
}

/// The nodes that one pool has in one zone.
#[derive(Clone, Debug, Default)]
pub struct Part {
    pub nodes: usize,
    /// The baseline's number, where it has one.
    pub nodes_before: Option<usize>,
    /// How many are out of service in each way.
    pub outages: BTreeMap<&'static str, usize>,
    pub cpu: Use,
    pub memory: Use,
    /// Pods by harmed workload.
    pub harmed: BTreeMap<WorkloadId, usize>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Use {
    requested: i128,
    allocatable: i128,
}

impl PoolMap {
    pub fn new(baseline: Option<&Cluster>, current: &Cluster, findings: &[Finding]) -> Self {
        let mut map = Self::default();
        // Such a snapshot's nodes only stand in for real ones.
        if current.coverage.config_only {
            return map;
        }
        let harmed: FxHashSet<_> =
            findings.iter().filter(|it| it.is_problem()).filter_map(|it| it.workload).collect();
        let mut loads: FxHashMap<Sym, [i128; 2]> = FxHashMap::default();
        let mut harmed_pods: FxHashMap<Sym, Vec<WorkloadId>> = FxHashMap::default();
        let behaviour = current.effective_version().behaviour();
        // Pods are sorted by workload, so those of one shape mostly follow each other.
        for pods in current.pods.chunk_by(|a, b| std::sync::Arc::ptr_eq(&a.spec, &b.spec)) {
            let footprint = Footprint::of(&pods[0].spec, &behaviour);
            let [cpu, memory] = [*CPU, *MEMORY].map(|it| i128::from(footprint.request(it)));
            for pod in pods {
                let is_harmed = harmed.contains(&pod.workload) && !pod.is_terminating();
                let Some(node) = pod.node else {
                    if is_harmed {
                        *map.waiting.entry(pod.workload).or_default() += 1;
                    }
                    continue;
                };
                let load = loads.entry(node).or_default();
                *load = [load[0] + cpu, load[1] + memory];
                if is_harmed {
                    harmed_pods.entry(node).or_default().push(pod.workload);
                }
            }
        }
        for node in current.nodes.iter() {
            let load = loads.get(&node.name).copied().unwrap_or_default();
            map.part_of(node).add(node, load, harmed_pods.remove(&node.name).unwrap_or_default());
        }
        if let Some(baseline) = baseline.filter(|baseline| !baseline.coverage.config_only) {
            for node in baseline.nodes.iter() {
                *map.part_of(node).nodes_before.get_or_insert(0) += 1;
            }
        }
        map
    }

    fn part_of(&mut self, node: &Node) -> &mut Part {
        self.pools.entry(node.pool.name).or_default().entry(node.zone()).or_default()
    }
}

impl Part {
    fn add(&mut self, node: &Node, [cpu, memory]: [i128; 2], harmed: Vec<WorkloadId>) {
        self.nodes += 1;
        if let Some(outage) = outage_of(node) {
            *self.outages.entry(outage).or_default() += 1;
        }
        for (total, resource, requested) in
            [(&mut self.cpu, *CPU, cpu), (&mut self.memory, *MEMORY, memory)]
        {
            let allocatable = node.allocatable.get(resource).unwrap_or_default();
            total.allocatable += i128::from(amount_of(resource, allocatable));
            total.requested += requested;
        }
        for workload in harmed {
            *self.harmed.entry(workload).or_default() += 1;
        }
    }

    pub fn is_used(&self) -> bool {
        self.cpu.requested > 0 || self.memory.requested > 0
    }

    /// Whether something is amiss here.
    pub fn is_troubled(&self) -> bool {
        self.nodes == 0 || !self.outages.is_empty() || !self.harmed.is_empty()
    }
}

impl Use {
    /// What pods request, of what the nodes offer. None where they offer nothing.
    pub fn percent(self) -> Option<i128> {
        (self.requested * 100 + self.allocatable / 2).checked_div(self.allocatable)
    }
}
