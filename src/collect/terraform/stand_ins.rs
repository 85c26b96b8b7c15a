//! How a pool's sensitive labels and taints are judged without being shown.
//!
//! The scheduler only compares them. So a text that the cluster spells out anyway stands for itself, and any other
//! gets a stand-in that equals nothing else: `tenant=acme` becomes `tenant=(sensitive)`.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::sensitive::MASK;
use super::{Plan, PlannedPool, PoolSettings};
use crate::model::{Cluster, Sym, Taint};

/// The key and the value of a label or a taint.
type Pair = (Sym, Sym);

/// What a cluster spells out, and the secrets that have a stand-in so far.
struct Spelling {
    on_nodes: BTreeSet<Pair>,
    in_workloads: BTreeSet<Pair>,
    hidden: Vec<Sym>,
}

impl Plan {
    /// The pools, unchanged ones too, with what is sensitive put back in a form that may be shown.
    pub fn pools_in(&self, cluster: &Cluster) -> Vec<PlannedPool> {
        let mut pools = self.pools.clone();
        let mut spelling = None;
        for pool in &mut pools {
            if let Some(clear) = pool.clear.take() {
                spelling.get_or_insert_with(|| Spelling::of(cluster)).restore(pool, clear.expose());
            }
        }
        pools
    }
}

impl Spelling {
    fn of(cluster: &Cluster) -> Self {
        let (mut on_nodes, mut in_workloads) = (BTreeSet::new(), BTreeSet::new());
        for node in cluster.nodes.iter() {
            on_nodes.extend(node.labels.iter());
            on_nodes.extend(node.taints.iter().map(|taint| (taint.key, taint.value)));
        }
        for spec in cluster.workloads.values().map(|workload| &workload.template.spec) {
            in_workloads.extend(spec.node_selector.iter());
            in_workloads.extend(spec.tolerations.iter().map(|it| (it.key, it.value)));
            for test in spec.node_affinity.terms().flat_map(|term| term.labels.requirements()) {
                in_workloads.insert((test.key, Sym::default()));
                in_workloads.extend(test.values.iter().map(|value| (test.key, *value)));
            }
        }
        Self { on_nodes, in_workloads, hidden: Vec::new() }
    }

    /// Gives the pool's masked sides the names, labels and taints of the clear ones.
    fn restore(&mut self, pool: &mut PlannedPool, clear: &[Option<PoolSettings>; 2]) {
        let unmarked: BTreeSet<Pair> =
            pool.before.iter().chain(&pool.after).flat_map(pairs).collect();
        let current: BTreeSet<Pair> = clear[0].iter().flat_map(pairs).collect();
        let sides = [(&mut pool.after, &clear[1]), (&mut pool.before, &clear[0])];
        for (side, clear) in sides {
            let (Some(side), Some(clear)) = (side, clear) else { continue };
            if side.name.is_empty() && !clear.name.is_empty() {
                let is_on_nodes = self.on_nodes.iter().any(|(_, value)| *value == clear.name);
                side.name = if is_on_nodes { clear.name } else { self.stand_in(clear.name) };
            }
            let mut shown = |pair: Pair| {
                if unmarked.contains(&pair) {
                    return pair;
                }
                let is_key_marked = !has_key(&unmarked, pair.0);
                let shown = self.shown(pair, is_key_marked, current.contains(&pair));
                pool.sensitive_keys.insert(shown.0);
                shown
            };
            side.labels = clear.labels.iter().map(|(key, value)| shown((*key, *value))).collect();
            side.taints.clear();
            for taint in &clear.taints {
                let (key, value) = shown((taint.key, taint.value));
                side.taints.insert(Taint { key, value, ..*taint });
            }
        }
    }

    /// A sensitive pair as it may be shown. The pool's nodes show a value only if it is their current one.
    fn shown(&mut self, pair: Pair, is_key_marked: bool, is_current: bool) -> Pair {
        if self.in_workloads.contains(&pair) || (is_current && self.on_nodes.contains(&pair)) {
            return pair;
        }
        let (key, value) = pair;
        let value = if value.is_empty() { value } else { self.stand_in(value) };
        let is_spelled = has_key(&self.on_nodes, key) || has_key(&self.in_workloads, key);
        (if is_key_marked && !is_spelled { self.stand_in(key) } else { key }, value)
    }

    fn stand_in(&mut self, secret: Sym) -> Sym {
        if !self.hidden.contains(&secret) {
            self.hidden.push(secret);
        }
        match self.hidden.iter().take_while(|other| **other != secret).count() {
            0 => MASK.into(),
            earlier => format!("(sensitive-{})", earlier + 1).into(),
        }
    }
}

fn pairs(settings: &PoolSettings) -> impl Iterator<Item = Pair> {
    let labels = settings.labels.iter().map(|(key, value)| (*key, *value));
    labels.chain(settings.taints.iter().map(|taint| (taint.key, taint.value)))
}

fn has_key(pairs: &BTreeSet<Pair>, key: Sym) -> bool {
    pairs.iter().map(|(key, _)| *key).contains(&key)
}
