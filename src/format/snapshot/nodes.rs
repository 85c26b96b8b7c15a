//! Nodes in a snapshot: by pool, and within a pool by what they have in common.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::well_known::HOSTNAME;
use crate::model::{Labels, Node, Pool, Resources, Sym, Taint, is_default};

/// Twenty times the largest supported cluster. A count costs memory that the file's size does not show.
const MOST_COUNTED: usize = 100_000;

type Image = (Sym, i64);

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Pool")]
pub struct StoredPool {
    elastic: bool,
    variants: Vec<Variant>,
}

/// Nodes that are alike.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Variant {
    /// How many there are, where they are not listed.
    count: u32,
    labels: Labels,
    taints: Vec<Taint>,
    allocatable: Resources,
    declared_features: Vec<Sym>,
    nodes: BTreeMap<Sym, Machine>,
}

/// What one node has to itself.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Machine {
    labels: Labels,
    machine_set: Option<Sym>,
    cordoned: bool,
    /// An annotation tells its autoscaler not to remove it.
    kept: bool,
    /// The keys of the passing taints that had outlived the grace.
    overdue_taints: Vec<Sym>,
    images: Vec<usize>,
}

pub fn store(nodes: &[Arc<Node>], counts_only: bool) -> (BTreeMap<Sym, StoredPool>, Vec<Image>) {
    let images: FxHashSet<Image> =
        nodes.iter().flat_map(|node| node.images.iter().copied()).collect();
    let images = images.into_iter().sorted_unstable().collect_vec();
    let positions: FxHashMap<_, _> = images.iter().copied().zip(0..).collect();
    let personal = if counts_only { FxHashSet::default() } else { personal_labels(nodes) };
    let labels = |node: &Node, own: bool| -> Labels {
        node.labels.iter().filter(|(key, _)| personal.contains(key) == own).collect()
    };
    let alike = nodes.iter().into_group_map_by(|&node| {
        (
            node.pool.name,
            labels(node, false),
            &node.taints,
            &node.allocatable,
            &node.declared_features,
        )
    });
    let mut pools = BTreeMap::<_, StoredPool>::new();
    for ((pool, shared, taints, allocatable, features), members) in
        alike.into_iter().sorted_by(|a, b| a.0.cmp(&b.0))
    {
        let listed = members.iter().filter(|_| !counts_only).map(|node| {
            let images = node.images.iter().map(|image| positions[image]).collect();
            (
                node.name,
                Machine {
                    labels: labels(node, true),
                    machine_set: node.machine_set,
                    cordoned: node.cordoned,
                    kept: node.is_kept,
                    overdue_taints: node.overdue_taints.clone(),
                    images,
                },
            )
        });
        let pool = pools.entry(pool).or_default();
        pool.elastic |= members[0].pool.elastic;
        pool.variants.push(Variant {
            count: if counts_only { members.len() as u32 } else { 0 },
            labels: shared,
            taints: taints.clone(),
            allocatable: allocatable.clone(),
            declared_features: features.clone(),
            nodes: listed.collect(),
        });
    }
    (pools, images)
}

/// The keys of which no two nodes have the same value.
fn personal_labels(nodes: &[Arc<Node>]) -> FxHashSet<Sym> {
    let values = nodes.iter().flat_map(|node| node.labels.iter()).into_group_map();
    let personal =
        values.into_iter().filter(|(_, values)| values.len() > 3 && values.iter().all_unique());
    personal.map(|(key, _)| key).chain([*HOSTNAME]).collect()
}

pub fn restore(
    pools: BTreeMap<Sym, StoredPool>,
    images: &[Image],
) -> Result<Vec<Arc<Node>>, String> {
    let counts =
        pools.values().flat_map(|pool| &pool.variants).map(|variant| variant.count as usize);
    if counts.sum::<usize>() > MOST_COUNTED {
        return Err(format!("pools: the counts add up to more than {MOST_COUNTED} nodes"));
    }
    let mut restored = Vec::new();
    for (pool, StoredPool { elastic, variants }) in pools {
        let mut stand_ins =
            (1..).map(|number: u32| (format!("{pool}-{number}").into(), Machine::default()));
        for Variant { count, labels, taints, allocatable, declared_features, nodes } in variants {
            // Listed nodes have their sizes, so today's policy can decide anew.
            let pool = Pool { name: pool, label: None, elastic: elastic && count > 0 };
            let shared =
                Node { pool, labels, taints, allocatable, declared_features, ..Node::default() };
            for (name, machine) in nodes.into_iter().chain(stand_ins.by_ref().take(count as usize))
            {
                let held: Option<_> =
                    machine.images.iter().map(|at| images.get(*at).copied()).collect();
                restored.push(Arc::new(Node {
                    name,
                    labels: machine.labels.or(&shared.labels),
                    machine_set: machine.machine_set,
                    cordoned: machine.cordoned,
                    is_kept: machine.kept,
                    overdue_taints: machine.overdue_taints,
                    images: held.ok_or_else(|| {
                        format!("node {name} refers to an image that is not in `images`")
                    })?,
                    ..shared.clone()
                }));
            }
        }
    }
    Ok(restored)
}
