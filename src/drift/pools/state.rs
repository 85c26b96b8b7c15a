//! What changes in a pool all day without being drift, as drifts that count only where undoing them cures a harm.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde_json::json;

use super::misplaced::{Misplaced, misplaced};
use super::variant::{PoolNodes, close};
use super::{Match, Pools, describe};
use crate::drift::change::{NodeEdit, PoolChange};
use crate::drift::words::{self, difference, each};
use crate::drift::{Drift, Nature, Remedy, Undo};
use crate::model::well_known::{CPU, EPHEMERAL_STORAGE, MEMORY, PODS, UNSCHEDULABLE};
use crate::model::{Field, Kind, Node, Quantity, Resources, Sym};
use crate::policy::noise::LabelClass;

/// A tebibyte, or more cores or devices than any pod asks for.
const BOUNDLESS: i64 = 1 << 40;

impl Pools<'_> {
    pub fn state(&self) -> Vec<Drift> {
        let former: FxHashMap<Sym, &Node> =
            self.baseline.cluster.nodes.iter().map(|node| (node.name, &**node)).collect();
        let misplaced = self.newly_misplaced();
        let mut drifts = self.equipment_drifts();
        drifts.retain(Drift::is_state);
        for pool in &self.matches {
            drifts.extend(self.overdue_taints(pool, &former));
            if pool.after.variants.is_empty() && pool.state.exists {
                let is_gone = self.current.cluster.coverage.holds_all(Kind::Node);
                drifts.extend(is_gone.then(|| self.emptied(pool)));
            }
            if !pool.is_on_both_sides() {
                continue;
            }
            drifts.extend(self.moved_labels(pool, &former));
            drifts.extend(self.labels_that_left(pool, &misplaced));
            if pool.state.machines {
                drifts.extend(self.lost_resources(pool));
            }
            if !pool.is_elastic() || self.knows_machines() {
                drifts.extend(self.lost_size(pool));
            }
            if pool.state.zones {
                drifts.extend(self.lost_zones(pool));
            }
        }
        drifts.into_iter().map(|drift| Drift { nature: Nature::State, ..drift }).collect()
    }

    /// A config-only baseline has no sizes, zones or machine types for an elastic pool.
    fn knows_machines(&self) -> bool {
        !self.baseline.cluster.coverage.config_only
    }

    fn emptied(&self, pool: &Match) -> Drift {
        let (name, place) = (pool.before.pool.name, describe::place(pool.before.pool));
        let knows_size = self.knows_machines() || !pool.is_elastic();
        let had = knows_size.then(|| format!("  (it had {})", words::nodes(pool.before.size())));
        let groups = self.current.cluster.groups_of(name);
        let is_refused = groups.iter().any(|(_, it)| it.trouble.is_some_and(|it| it == "Backoff"));
        let why = if is_refused {
            ", and the autoscaler is backing off: the cloud gave it none"
        } else {
            ""
        };
        let mut drift = self.exists(pool);
        if let Undo::Pool(change) = &mut drift.change
            && !knows_size
        {
            change.restored = change.restored.iter().flat_map(|it| self.in_each_zone(it)).collect();
        }
        Drift {
            summary: format!("pool {name}: no nodes are left{why}{}", had.unwrap_or_default()),
            remedy: Remedy {
                advice: format!("see why {place} makes no nodes"),
                commands: Vec::new(),
            },
            ..drift
        }
    }

    /// Copies of a stand-in, which has no zone, for the zones that the cluster uses.
    fn in_each_zone(&self, stand_in: &Arc<Node>) -> Vec<Arc<Node>> {
        let nodes = self.current.cluster.nodes.iter();
        let copies = nodes.unique_by(|node| node.zone()).filter_map(|sample| {
            let copy = stand_in.renamed(format!("{}-{}", stand_in.name, sample.zone()?).into());
            let of_zone = |(key, _): &(Sym, Sym)| self.classifier.class(*key) == LabelClass::Zone;
            let labels = copy.labels.or(&sample.labels.iter().filter(of_zone).collect());
            Some(Arc::new(Node { labels, ..copy }))
        });
        let copies = copies.collect_vec();
        if copies.is_empty() { vec![stand_in.clone()] } else { copies }
    }

    fn lost_zones(&self, pool: &Match) -> Option<Drift> {
        let left = pool.after.zones();
        let is_lost = |zone: Option<Sym>| zone.is_some() && !left.contains(&zone);
        let lost = pool.before.members().filter(|(_, variant)| is_lost(variant.zone()));
        let restored = lost.map(|it| self.restored(it, pool.after.pool, true)).collect_vec();
        if restored.is_empty() {
            return None;
        }
        let [before, after] =
            [&pool.before, &pool.after].map(|it| each(it.zones().into_iter().flatten().sorted()));
        let what = format!("zones  {} → {}", before.join(", "), after.join(", "));
        let drift =
            self.about(pool, Field::Zones, &what, PoolChange { restored, ..PoolChange::default() });
        Some(Drift { before: json!(before), after: json!(after), ..drift })
    }

    /// Resources of which no node offers as much as one did, and devices that a node has ceased to offer.
    fn lost_resources(&self, pool: &Match) -> Vec<Drift> {
        let (before, after) = (largest(&pool.before), largest(&pool.after));
        let mut drifts = Vec::new();
        for (&resource, &former) in &before {
            let now = after.get(&resource).copied();
            let has_shrunk = now < Some(former) && !close(now, Some(former));
            let is_affected = |index: &usize| {
                let offered = self.current.node(*index).allocatable.get(resource);
                has_shrunk || offered == Some(Quantity::default())
            };
            let nodes = pool.after.members().map(|(index, _)| index).filter(is_affected);
            let is_counted = self.knows_machines() || !pool.is_elastic();
            let amount = if is_counted { former } else { Quantity::from_units(BOUNDLESS) };
            let edits = nodes.map(|node| (node, NodeEdit::Allocatable(resource, Some(amount))));
            let edits = edits.collect_vec();
            if edits.is_empty() {
                continue;
            }
            let now = now.filter(|_| has_shrunk);
            let what = format!(
                "allocatable {resource}  {} → {}  {}",
                if is_counted { describe::rounded(former) } else { "offered".to_owned() },
                now.map_or("none".to_owned(), describe::rounded),
                describe::share(edits.len(), pool.after.size())
            );
            let change = PoolChange { edits, ..PoolChange::default() };
            let mut drift = self.about(pool, Field::Allocatable(resource), &what, change);
            if is_extended(resource) && now.is_none() {
                drift.remedy.advice = format!("see to the device plugin that offers {resource}");
            }
            drifts.push(Drift { before: json!(former), after: json!(now), ..drift });
        }
        drifts
    }

    /// Start-up taints, unready nodes and cordons that have outlived the grace, and that the baseline did not have.
    fn overdue_taints(&self, pool: &Match, former: &FxHashMap<Sym, &Node>) -> Vec<Drift> {
        let mut by_key = BTreeMap::<Sym, Vec<usize>>::new();
        for (index, _) in pool.after.members() {
            let node = self.current.node(index);
            let had = |key: &Sym| {
                former.get(&node.name).is_some_and(|it| it.overdue_taints.contains(key))
            };
            for key in node.overdue_taints.iter().filter(|key| !had(key)) {
                by_key.entry(*key).or_default().push(index);
            }
        }
        by_key.into_iter().map(|(key, nodes)| self.overdue_taint(pool, key, &nodes)).collect()
    }

    fn overdue_taint(&self, pool: &Match, key: Sym, nodes: &[usize]) -> Drift {
        let taints = nodes.iter().flat_map(|node| &self.current.node(*node).taints);
        let taints = taints.filter(|taint| taint.key == key).unique().cloned().collect_vec();
        let (what, advice, edit) = if key == *UNSCHEDULABLE {
            let advice = "finish the maintenance, and uncordon the nodes";
            ("still cordoned".to_owned(), advice, NodeEdit::Uncordon)
        } else {
            let advice = "mend the nodes, or the agent that is to lift the taint; lifting it by hand would send pods to nodes that cannot run them";
            let edit = NodeEdit::Taints { remove: taints.clone(), add: Vec::new() };
            (format!("taint {key} was never lifted"), advice, edit)
        };
        let what = format!("{what}  {}", describe::share(nodes.len(), pool.after.size()));
        let edits = nodes.iter().map(|node| (*node, edit.clone())).collect();
        Drift {
            after: json!(each(&taints).join(",")),
            remedy: Remedy { advice: advice.to_owned(), commands: Vec::new() },
            ..self.about(
                pool,
                Field::Taint(key),
                &what,
                PoolChange { edits, ..PoolChange::default() },
            )
        }
    }

    /// A pool may have the same labels as before, on other nodes. That matters to a pod that a volume holds in place.
    fn moved_labels(&self, pool: &Match, former: &FxHashMap<Sym, &Node>) -> Vec<Drift> {
        let mut by_key = BTreeMap::<Sym, Vec<(usize, Option<Sym>)>>::new();
        for (index, _) in pool.after.members().filter(|_| self.knows_machines()) {
            let node = self.current.node(index);
            let Some(then) = former.get(&node.name) else { continue };
            for key in then.labels.keys_differing_from(&node.labels).unique() {
                if self.selected.nodes.contains(&key)
                    && self.classifier.class(key) == LabelClass::Plain
                {
                    by_key.entry(key).or_default().push((index, then.labels.get(key)));
                }
            }
        }
        by_key.into_iter().map(|(key, nodes)| self.moved_label(pool, key, &nodes)).collect()
    }

    /// Only against a config-only baseline that says which workloads were misplaced already.
    fn newly_misplaced(&self) -> Vec<Misplaced> {
        let (baseline, current) = (self.baseline.cluster, self.current.cluster);
        if self.knows_machines() || !baseline.stranding.is_known {
            return Vec::new();
        }
        let mut found = misplaced(current);
        found.retain(|it| {
            baseline.workloads.contains_key(&it.workload)
                && !baseline.stranding.misplaced.contains(&it.workload)
                && self.classifier.class(it.unmet.key) == LabelClass::Plain
        });
        found
    }

    /// As `moved_labels`, where only the pods on a node tell what it had.
    fn labels_that_left(&self, pool: &Match, misplaced: &[Misplaced]) -> Vec<Drift> {
        let mut by_key = BTreeMap::<Sym, BTreeMap<usize, Option<Sym>>>::new();
        for Misplaced { node, unmet, .. } in misplaced {
            if self.current.node(*node).pool != pool.after.pool {
                continue;
            }
            let mut values = pool.before.variants.keys().map(|it| it.labels.get(unmet.key));
            if let Some(value) = values.find(|value| unmet.accepts(*value)) {
                by_key.entry(unmet.key).or_default().insert(*node, value);
            }
        }
        let drift = |(key, nodes)| self.moved_label(pool, key, &Vec::from_iter(nodes));
        by_key.into_iter().map(drift).collect()
    }

    /// `nodes` have the value that each had before.
    fn moved_label(&self, pool: &Match, key: Sym, nodes: &[(usize, Option<Sym>)]) -> Drift {
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for &(index, former) in nodes {
            let node = self.current.node(index);
            before.extend(former.map(|value| format!("{value} on {}", node.name)));
            after.extend(node.labels.get(key).map(|value| format!("{value} on {}", node.name)));
        }
        before.sort();
        after.sort();
        let edits =
            nodes.iter().map(|&(node, value)| (node, NodeEdit::Label(key, value))).collect_vec();
        let what = difference(&format!("label {key}"), &before, &after);
        Drift {
            before: json!(before),
            after: json!(after),
            remedy: self.remedy(pool.after.pool, super::PoolField::Label(key), &edits),
            ..self.about(
                pool,
                Field::Label(key),
                &what,
                PoolChange { edits, ..PoolChange::default() },
            )
        }
    }
}

/// By resource, the most that one node offers.
fn largest(group: &PoolNodes) -> BTreeMap<Sym, Quantity> {
    let amounts = group.variants.keys().flat_map(|variant| variant.allocatable.iter());
    amounts.into_grouping_map().max().into_iter().collect()
}

pub fn is_extended(resource: Sym) -> bool {
    resource.contains('/')
}

/// For a node of which only the extended resources are known.
pub fn boundless(extended: &Resources) -> Resources {
    let resources = [*CPU, *MEMORY, *EPHEMERAL_STORAGE, *PODS].into_iter().chain(extended.keys());
    resources.map(|resource| (resource, Quantity::from_units(BOUNDLESS))).collect()
}
