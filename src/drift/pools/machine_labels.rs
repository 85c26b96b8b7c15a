//! Finds the labels that identify a machine by their values, so that a provider need not be on any list.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::variant::is_role;
use crate::model::well_known::HOSTNAME;
use crate::model::{Cluster, Node, Sym};

/// So many nodes with a value each need not share a pool to show what a label is.
const MANY: usize = 5;

/// The label keys that are per machine, in the clusters that are compared.
#[derive(Default)]
pub struct MachineLabels {
    /// Their value is the node's own name.
    pub namesakes: FxHashSet<Sym>,
    /// Their value is some kind of serial number or address: it differs on every node of a pool.
    pub serials: BTreeSet<Sym>,
}

/// How one label is used in one cluster.
#[derive(Default)]
struct Usage {
    holders: usize,
    namesakes: usize,
    values: FxHashSet<Sym>,
    /// By pool: how many nodes have it, and their values.
    in_pools: FxHashMap<Sym, (usize, FxHashSet<Sym>)>,
}

impl MachineLabels {
    /// `clusters` has the baseline first. The first that can tell decides, so a label that was the same on two nodes
    /// and no longer is has drifted. `is_settled` leaves out the nodes that may still get labels.
    pub fn find(clusters: &[&Cluster], is_settled: impl Fn(&Node) -> bool) -> Self {
        let mut found = Self::default();
        let mut is_serial = FxHashMap::default();
        for cluster in clusters {
            found.serials.extend(&cluster.coverage.machine_labels);
            let mut sizes = FxHashMap::<Sym, usize>::default();
            // An elastic pool's stand-ins are one of each kind, however many nodes each stands for.
            let is_stand_in = |node: &Node| cluster.coverage.config_only && node.pool.elastic;
            for node in cluster.nodes.iter().filter(|it| is_settled(it) && !is_stand_in(it)) {
                *sizes.entry(node.pool.name).or_default() += 1;
            }
            for (key, usage) in usages(cluster) {
                if usage.namesakes == usage.holders {
                    found.namesakes.insert(key);
                } else if usage.holders >= MANY && usage.values.len() == usage.holders {
                    found.serials.insert(key);
                } else if let Some(verdict) = usage.differs_within_pools(&sizes) {
                    is_serial.entry(key).or_insert(verdict);
                }
            }
        }
        let serials = is_serial.into_iter().filter(|(key, it)| *it && !is_kubernetes_own(*key));
        found.serials.extend(serials.map(|(key, _)| key));
        found
    }
}

impl Usage {
    /// Whether some pool has another value on each of its nodes, and none has a value twice. Pools of one node
    /// cannot tell.
    fn differs_within_pools(&self, sizes: &FxHashMap<Sym, usize>) -> Option<bool> {
        let mut verdict = None;
        for (pool, (holders, values)) in &self.in_pools {
            let size = sizes.get(pool).copied().unwrap_or(0);
            if values.len() < *holders {
                return Some(false);
            } else if size >= 2 && *holders >= size {
                verdict = Some(true);
            }
        }
        verdict
    }
}

fn usages(cluster: &Cluster) -> FxHashMap<Sym, Usage> {
    let mut usages = FxHashMap::<Sym, Usage>::default();
    for node in cluster.nodes.iter() {
        let hostname = node.labels.get(*HOSTNAME);
        for (key, value) in node.labels.iter() {
            let usage = usages.entry(key).or_default();
            let is_name = value == node.name || Some(value) == hostname;
            usage.holders += 1;
            usage.namesakes += usize::from(is_name && value != node.pool.name);
            usage.values.insert(value);
            let (holders, values) = usage.in_pools.entry(node.pool.name).or_default();
            *holders += 1;
            values.insert(value);
        }
    }
    usages
}

/// Two nodes may well differ in architecture, and that identifies neither.
fn is_kubernetes_own(key: Sym) -> bool {
    key.starts_with("kubernetes.io/") || key.starts_with("beta.kubernetes.io/") || is_role(key)
}
