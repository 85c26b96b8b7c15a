//! A pool as a set of variants: what its nodes have in common once state is left out.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Labels, Pool, Quantity, Resources, Sym, Taint, well_known};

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
pub struct PoolNodes {
    pub pool: Pool,
    /// The nodes of each variant, by index into their cluster's.
    pub variants: BTreeMap<Variant, Vec<usize>>,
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
    pub(super) fn settled(self, here: &[Self], elsewhere: &[Self]) -> Self {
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

impl PoolNodes {
    pub(super) fn new(pool: Pool, members: Vec<(usize, Variant)>) -> Self {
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
