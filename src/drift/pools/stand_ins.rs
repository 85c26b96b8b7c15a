//! The nodes that stand in for pools in a config-only snapshot.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::classifier::NodeClassifier;
use super::equipment::{Readings, equip_stand_ins};
use super::state::is_extended;
use super::variant::{PoolNodes, Variant};
use crate::drift::selected::{Selected, demands};
use crate::model::{Cluster, Labels, Node, Quantity, Requirement, Resources, Sym};
use crate::policy::Policy;

/// Named `POOL-N`, pool by pool, with equal ones next to each other. Beside them are the labels that were left out for
/// their values, which the stand-ins can no longer show.
pub fn of(
    cluster: &Cluster,
    selected: &Selected,
    policy: &Policy,
) -> (Vec<Arc<Node>>, BTreeSet<Sym>) {
    let classifier = NodeClassifier::new(&[cluster], selected, policy);
    let groups = classifier.pools(cluster, cluster);
    let (demands, readings) = (demands(cluster), Readings::of(&[cluster]));
    let nodes = groups.values().flat_map(|group| {
        let variants = if group.pool.elastic { elastic(group, &demands) } else { fixed(group) };
        let stand_ins = variants.into_iter().zip(1..).map(|(variant, number)| Node {
            name: format!("{}-{number}", group.pool.name).into(),
            pool: group.pool,
            labels: variant.all_labels(),
            taints: variant.taints,
            allocatable: variant.allocatable,
            ..Node::default()
        });
        let mut stand_ins = stand_ins.collect_vec();
        equip_stand_ins(&mut stand_ins, group, cluster, &readings);
        stand_ins.into_iter().map(Arc::new)
    });
    (nodes.collect(), classifier.serials)
}

/// One node for each way of being set up, without what the autoscaler chose unless a workload insists on it.
fn elastic(group: &PoolNodes, demands: &FxHashSet<Requirement>) -> Vec<Variant> {
    // How many a node has depends on its type, so each is recorded as one.
    let offered = group.variants.keys().flat_map(|variant| variant.allocatable.keys());
    let extended = offered.filter(|resource| is_extended(*resource));
    let extended: Resources = extended.map(|it| (it, Quantity::from_units(1))).collect();
    let variants = group.variants.keys().flat_map(|variant| {
        let demanded = variant.instance.iter().filter(|&(key, value)| {
            demands.iter().any(|demand| demand.key == key && demand.accepts(Some(value)))
        });
        let bare = Variant {
            instance: Labels::default(),
            allocatable: extended.clone(),
            zones: Labels::default(),
            ..variant.clone()
        };
        let with = |label| Variant { instance: [label].into_iter().collect(), ..bare.clone() };
        demanded.map(with).chain([bare.clone()]).collect_vec()
    });
    variants.sorted().dedup().collect()
}

/// Each kind of node is dealt evenly over its zones: which of them has the odd one is chance.
fn fixed(group: &PoolNodes) -> Vec<Variant> {
    let mut kinds: BTreeMap<Variant, (Vec<&Labels>, usize)> = BTreeMap::new();
    for (variant, nodes) in &group.variants {
        let allocatable = variant.allocatable.iter().map(|it| (it.0, rounded(it.1))).collect();
        let kind = Variant { allocatable, zones: Labels::default(), ..variant.clone() };
        let (zones, count) = kinds.entry(kind).or_default();
        zones.push(&variant.zones);
        *count += nodes.len();
    }
    let variants = kinds.iter().flat_map(|(kind, (zones, count))| {
        let dealt = zones.iter().cycle().take(*count).sorted();
        dealt.map(|&zones| Variant { zones: zones.clone(), ..kind.clone() })
    });
    variants.collect()
}

/// Equal machines differ by a few KiB, so amounts of bytes keep nine bits: they move by at most 0.2%.
fn rounded(amount: Quantity) -> Quantity {
    let units = amount.units();
    if units < 1 << 28 {
        return amount;
    }
    let step = 1 << (units.ilog2() - 8);
    Quantity::from_units(units.saturating_add(step / 2) / step * step)
}
