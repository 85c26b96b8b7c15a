//! Tells a node's configuration from its state, by the policy's lists and by what the clusters show.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::machine_labels::MachineLabels;
use super::variant::{PoolNodes, Variant, is_role};
use crate::drift::selected::Selected;
use crate::model::{Cluster, Node, Pool, Quantity, Sym, Taint};
use crate::policy::Policy;
use crate::policy::noise::LabelClass;

/// Sorts the labels and taints of the clusters that it was made for.
pub struct NodeClassifier {
    classes: FxHashMap<Sym, LabelClass>,
    passing: FxHashSet<Taint>,
    startup: FxHashSet<Taint>,
    /// The labels that are left out only because their values differ on every node.
    pub serials: BTreeSet<Sym>,
}

impl NodeClassifier {
    pub fn new(clusters: &[&Cluster], selected: &Selected, policy: &Policy) -> Self {
        let nodes = || clusters.iter().flat_map(|cluster| cluster.nodes.iter());
        let taints: FxHashSet<&Taint> = nodes().flat_map(|node| &node.taints).collect();
        let those = |test: &dyn Fn(&Taint) -> bool| {
            taints.iter().copied().filter(|it| test(it)).cloned().collect()
        };
        let mut classifier = Self {
            classes: FxHashMap::default(),
            passing: those(&|taint| policy.noise.is_transient(taint)),
            startup: those(&|taint| policy.noise.is_startup(taint)),
            serials: BTreeSet::new(),
        };
        let MachineLabels { namesakes, mut serials } =
            MachineLabels::find(clusters, |node| !classifier.is_starting(node));
        serials.retain(|key| policy.noise.class_of(*key) == LabelClass::Plain);
        for key in nodes().flat_map(|node| node.labels.keys()) {
            classifier.classes.entry(key).or_insert_with(|| match policy.noise.class_of(key) {
                LabelClass::Plain if namesakes.contains(&key) => LabelClass::Machine,
                LabelClass::Plain if serials.contains(&key) => LabelClass::Volatile,
                listed => listed,
            });
        }
        let of_pools = nodes().filter_map(|node| node.pool.label).filter(|key| !is_role(*key));
        for key in of_pools.chain(policy.pool_labels.iter().copied()) {
            classifier.classes.insert(key, LabelClass::Name);
        }
        for (key, class) in &mut classifier.classes {
            // A config-only snapshot left out what was noise when it was taken.
            let knows = |side: &&Cluster| {
                !side.coverage.config_only || side.nodes.iter().any(|node| node.labels.has(*key))
            };
            if *class == LabelClass::Volatile
                && selected.nodes.contains(key)
                && clusters.iter().all(knows)
            {
                *class = LabelClass::Plain;
            }
        }
        serials
            .retain(|key| classifier.classes.get(key).is_none_or(|it| *it == LabelClass::Volatile));
        Self { serials, ..classifier }
    }

    pub fn class(&self, key: Sym) -> LabelClass {
        self.classes.get(&key).copied().unwrap_or(LabelClass::Plain)
    }

    pub fn is_transient(&self, taint: &Taint) -> bool {
        self.passing.contains(taint)
    }

    pub fn is_starting(&self, node: &Node) -> bool {
        let has = |key: &str| node.labels.keys().any(|it| it == key);
        node.taints.iter().any(|taint| self.startup.contains(taint))
            || (has("karpenter.sh/registered") && !has("karpenter.sh/initialized"))
    }

    pub fn variant(&self, node: &Node) -> Variant {
        let classes = node.labels.keys().map(|key| self.class(key)).collect_vec();
        let labels = |class| {
            node.labels.iter().zip(&classes).filter(|it| *it.1 == class).map(|it| it.0).collect()
        };
        Variant {
            labels: labels(LabelClass::Plain),
            taints: node
                .taints
                .iter()
                .filter(|it| !self.is_transient(it))
                .cloned()
                .sorted()
                .collect(),
            instance: labels(LabelClass::Instance),
            allocatable: node.allocatable.iter().filter(|it| it.1 != Quantity::default()).collect(),
            zones: labels(LabelClass::Zone),
            names: labels(LabelClass::Name),
        }
    }

    /// A cluster's pools by name. Nodes that are still starting count as what they will become,
    /// going by the settled nodes of their pool here or in `other`.
    pub fn pools(&self, cluster: &Cluster, other: &Cluster) -> BTreeMap<Sym, PoolNodes> {
        let mut groups = BTreeMap::new();
        for (name, members) in
            cluster.nodes.iter().enumerate().into_group_map_by(|it| it.1.pool.name)
        {
            let pools = members.iter().map(|(_, node)| node.pool);
            let elastic = pools.clone().any(|pool| pool.elastic);
            let pool = Pool { elastic, ..pools.max().unwrap_or_default() };
            let (starting, settled): (Vec<_>, Vec<_>) =
                members.into_iter().partition(|it| self.is_starting(it.1));
            let mut variants =
                settled.iter().map(|(index, node)| (*index, self.variant(node))).collect_vec();
            if !starting.is_empty() {
                let elsewhere =
                    other.nodes.iter().filter(|it| it.pool.name == name && !self.is_starting(it));
                let elsewhere = elsewhere.map(|node| self.variant(node)).unique().collect_vec();
                let here = variants.iter().map(|it| it.1.clone()).unique().collect_vec();
                // Without a label it is in no pool yet.
                if pool.label.is_none() && here.is_empty() && elsewhere.is_empty() {
                    continue;
                }
                let grown = |node| self.variant(node).settled(&here, &elsewhere);
                variants.extend(starting.iter().map(|(index, node)| (*index, grown(node))));
            }
            groups.insert(name, PoolNodes::new(pool, variants));
        }
        groups
    }
}
