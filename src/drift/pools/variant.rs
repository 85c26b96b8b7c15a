//! A pool as a set of variants: what its nodes have in common once state is left out.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::drift::selected::Selected;
use crate::model::{Cluster, Labels, Node, Pool, Quantity, Resources, Sym, Taint, well_known};
use crate::policy::Policy;
use crate::policy::noise::LabelClass;

pub const ROLE_PREFIX: &str = "node-role.kubernetes.io/";

/// The configuration of a node.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variant {
    pub labels: Labels,
    pub taints: Vec<Taint>,
    /// The labels that describe the machine type.
    pub instance: Labels,
    /// Amounts within 1% of each other in one pool are one amount here, and zero is absent.
    pub allocatable: Resources,
    pub zones: Labels,
    pub names: Labels,
}

/// Nodes that are compared as one pool.
#[derive(Clone, Debug, Default)]
pub struct Group {
    pub pool: Pool,
    /// The nodes of each variant, by index into their cluster's.
    pub variants: BTreeMap<Variant, Vec<usize>>,
}

/// Sorts the labels and taints of the clusters that it was made for.
pub struct NodeClassifier {
    classes: FxHashMap<Sym, LabelClass>,
    passing: FxHashSet<Taint>,
    startup: FxHashSet<Taint>,
}

impl NodeClassifier {
    pub fn new(clusters: &[&Cluster], selected: &Selected, policy: &Policy) -> Self {
        let nodes = || clusters.iter().flat_map(|cluster| cluster.nodes.iter());
        let mut classes = FxHashMap::default();
        for cluster in clusters {
            for (key, guess) in guess_classes(cluster) {
                let class = classes.entry(key).or_insert_with(|| policy.noise.class_of(key));
                if *class == LabelClass::Plain {
                    *class = guess;
                }
            }
        }
        let of_pools = nodes().filter_map(|node| node.pool.label).filter(|key| !is_role(*key));
        for key in of_pools.chain(policy.pool_labels.iter().copied()) {
            classes.insert(key, LabelClass::Name);
        }
        for (key, class) in &mut classes {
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
        let taints: FxHashSet<&Taint> = nodes().flat_map(|node| &node.taints).collect();
        let those = |test: &dyn Fn(&Taint) -> bool| {
            taints.iter().copied().filter(|it| test(it)).cloned().collect()
        };
        Self {
            classes,
            passing: those(&|taint| policy.noise.is_transient(taint)),
            startup: those(&|taint| policy.noise.is_startup(taint)),
        }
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
    pub fn groups(&self, cluster: &Cluster, other: &Cluster) -> BTreeMap<Sym, Group> {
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
            groups.insert(name, Group::new(pool, variants));
        }
        groups
    }
}

/// What its values say about each label, for those that no list knows: the node's own name makes a
/// machine label, and another value on each of many nodes is some kind of serial number.
fn guess_classes(cluster: &Cluster) -> impl Iterator<Item = (Sym, LabelClass)> {
    const MANY: usize = 5;
    let mut keys: FxHashMap<Sym, (usize, usize, FxHashSet<Sym>)> = FxHashMap::default();
    for node in cluster.nodes.iter() {
        let hostname = node.labels.get(*well_known::HOSTNAME);
        for (key, value) in node.labels.iter() {
            let (holders, namesakes, values) = keys.entry(key).or_default();
            let is_name =
                (value == node.name || Some(value) == hostname) && value != node.pool.name;
            *holders += 1;
            *namesakes += usize::from(is_name);
            values.insert(value);
        }
    }
    keys.into_iter().map(|(key, (holders, namesakes, values))| match holders {
        _ if namesakes == holders => (key, LabelClass::Machine),
        MANY.. if values.len() == holders => (key, LabelClass::Volatile),
        _ => (key, LabelClass::Plain),
    })
}

pub fn is_role(key: Sym) -> bool {
    key.starts_with(ROLE_PREFIX)
}

/// Whether two amounts are within 1% of each other.
pub fn close(a: Option<Quantity>, b: Option<Quantity>) -> bool {
    let [a, b] = [a, b].map(|amount| i128::from(amount.unwrap_or_default().millis()));
    (a - b).abs() * 100 <= a.max(b)
}

impl Variant {
    pub fn zone(&self) -> Option<Sym> {
        zone_of(&self.zones)
    }

    pub fn roles(&self) -> impl Iterator<Item = Sym> + Clone + '_ {
        self.labels.keys().filter(|key| is_role(*key))
    }

    /// In how many resources and instance labels two machines differ.
    pub fn hardware_distance(&self, other: &Self) -> usize {
        let (mine, theirs) = (&self.allocatable, &other.allocatable);
        let resources = mine.keys().merge(theirs.keys()).dedup();
        resources.filter(|&key| !close(mine.get(key), theirs.get(key))).count()
            + differing(&self.instance, &other.instance)
    }

    /// In how many labels and taints two nodes differ, zones and pool names aside.
    pub fn setup_distance(&self, other: &Self) -> usize {
        let only = |a: &Self, b: &Self| a.taints.iter().filter(|it| !b.taints.contains(it)).count();
        differing(&self.labels, &other.labels) + only(self, other) + only(other, self)
    }

    pub fn all_labels(&self) -> Labels {
        self.label_sets().into_iter().flat_map(Labels::iter).collect()
    }

    fn label_sets(&self) -> [&Labels; 4] {
        [&self.labels, &self.instance, &self.zones, &self.names]
    }

    /// Fills in what a starting node lacks from the settled variant that it contradicts least.
    fn settled(self, here: &[Self], elsewhere: &[Self]) -> Self {
        let candidates =
            here.iter().map(|it| (false, it)).chain(elsewhere.iter().map(|it| (true, it)));
        let nearest = candidates.min_by_key(|&(foreign, model)| {
            let sets = self.label_sets().into_iter().zip(model.label_sets());
            let conflicts: usize = sets
                .map(|(mine, theirs)| {
                    mine.iter().filter(|it| theirs.get(it.0) != Some(it.1)).count()
                })
                .sum();
            // A node with no zone yet is most likely the replacement in a zone that is empty.
            let zone_is_taken = here.iter().any(|it| it.zone() == model.zone());
            (
                conflicts,
                zone_is_taken,
                foreign,
                self.hardware_distance(model),
                self.setup_distance(model),
                model,
            )
        });
        let Some((_, model)) = nearest else { return self };
        // The model from the other side lends its zone only: the rest may be what drifted.
        let zones = self.zones.or(&model.zones);
        let model = here
            .iter()
            .min_by_key(|it| (it.setup_distance(model), it.hardware_distance(model), *it))
            .unwrap_or(model);
        Self {
            labels: self.labels.or(&model.labels),
            taints: self
                .taints
                .iter()
                .filter(|it| model.taints.iter().any(|known| known.key == it.key))
                .cloned()
                .collect(),
            instance: self.instance.or(&model.instance),
            allocatable: self.allocatable.or(&model.allocatable),
            names: self.names.or(&model.names),
            zones,
        }
    }
}

pub fn zone_of(zones: &Labels) -> Option<Sym> {
    zones.get(*well_known::ZONE).or_else(|| zones.get(*well_known::BETA_ZONE))
}

pub fn differing(a: &Labels, b: &Labels) -> usize {
    a.iter().filter(|it| b.get(it.0) != Some(it.1)).count()
        + b.keys().filter(|key| !a.has(*key)).count()
}

impl Group {
    fn new(pool: Pool, members: Vec<(usize, Variant)>) -> Self {
        let amounts = members.iter().flat_map(|(_, variant)| variant.allocatable.iter());
        let mut level = FxHashMap::default();
        let mut floor = None;
        for (resource, amount) in amounts.unique().sorted() {
            let same =
                floor.filter(|&(key, low)| key == resource && close(Some(low), Some(amount)));
            let (_, low) = *floor.insert(same.unwrap_or((resource, amount)));
            level.insert((resource, amount), low);
        }
        let mut variants: FxHashMap<Variant, Vec<usize>> = FxHashMap::default();
        for (index, mut variant) in members {
            variant.allocatable = variant.allocatable.iter().map(|it| (it.0, level[&it])).collect();
            variants.entry(variant).or_default().push(index);
        }
        Self { pool, variants: variants.into_iter().collect() }
    }

    /// An EKS Spot group takes whichever of its machine types is to be had.
    pub fn is_spot(&self) -> bool {
        let capacity_type = "eks.amazonaws.com/capacityType".into();
        self.variants.keys().all(|it| it.labels.get(capacity_type).is_some_and(|it| it == "SPOT"))
    }

    pub fn size(&self) -> usize {
        self.variants.values().map(Vec::len).sum()
    }

    pub fn members(&self) -> impl Iterator<Item = (usize, &Variant)> {
        self.variants
            .iter()
            .flat_map(|(variant, nodes)| nodes.iter().map(move |index| (*index, variant)))
    }

    pub fn add(&mut self, variant: Variant, nodes: impl IntoIterator<Item = usize>) {
        self.variants.entry(variant).or_default().extend(nodes);
    }

    pub fn absorb(&mut self, other: Self) {
        other.variants.into_iter().for_each(|(variant, nodes)| self.add(variant, nodes));
    }

    pub fn zones(&self) -> FxHashSet<Option<Sym>> {
        self.variants.keys().map(Variant::zone).collect()
    }
}
