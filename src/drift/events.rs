//! Events: one thing that happened, which shows as several drifts.
//!
//! A zone that fails leaves a drift in each pool that had nodes there, and a pool that the cloud keeps as a node
//! group for each zone is edited in all of them. The drifts keep their ids, which policies and waivers match.
//! Reports for people tell of the event instead.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::objects::leaves;
use super::{Drift, Subject, Undo};
use crate::model::well_known::{NOT_READY, UNREACHABLE, UNSCHEDULABLE};
use crate::model::words::{count, named};
use crate::model::{Cluster, Field, Kind, Node, Sym};

pub struct Event {
    /// One line for people, as a drift has.
    pub summary: String,
    /// What to do, where that is not what its first drift advises.
    pub advice: Option<String>,
    /// Indices into the drifts.
    pub drifts: Vec<usize>,
}

/// No drift is part of two. A change that is only proposed is told edit by edit, each at its line.
pub fn events(drifts: &[Drift], current: &Cluster) -> Vec<Event> {
    let mut by_zone = BTreeMap::<Sym, Vec<usize>>::new();
    let mut by_pool = BTreeMap::<(Sym, String), Vec<usize>>::new();
    for (index, drift) in drifts.iter().enumerate().filter(|(_, drift)| !drift.is_proposed()) {
        if let Some(zone) = zone_lost_by(drift, current) {
            by_zone.entry(zone).or_default().push(index);
        } else if let Some(pool) = pool_of_group(drift, current) {
            by_pool.entry((pool, drift.field.to_string())).or_default().push(index);
        }
    }
    let zones = by_zone.into_iter().filter_map(|(zone, own)| lost_zone(zone, own, drifts, current));
    let pools = by_pool.into_iter().filter(|(_, own)| own.len() > 1);
    zones.chain(pools.map(|((pool, _), own)| edited_pool(pool, own, drifts))).collect()
}

/// How a node that takes no pods is out of service, such as `unreachable`.
pub fn outage_of(node: &Node) -> Option<&'static str> {
    let has = |key: Sym| node.taints.iter().any(|taint| taint.key == key);
    if has(*UNREACHABLE) {
        Some("unreachable")
    } else if has(*NOT_READY) {
        Some("not ready")
    } else {
        node.cordoned.then_some("cordoned")
    }
}

/// The zone of all the nodes that the drift takes away or out of service, if they are in one.
fn zone_lost_by(drift: &Drift, current: &Cluster) -> Option<Sym> {
    let Undo::Pool(change) = &drift.change else { return None };
    let nodes = match drift.field {
        Field::Taint(key) if [*UNREACHABLE, *NOT_READY, *UNSCHEDULABLE].contains(&key) => {
            change.edits.iter().filter_map(|(index, _)| current.nodes.get(*index)).collect_vec()
        }
        Field::Zones | Field::Size | Field::Exists => change.restored.iter().collect(),
        _ => return None,
    };
    nodes.iter().map(|node| node.zone()).all_equal_value().ok()?
}

/// An event if most of the zone's nodes are out of service while others work, or several pools have none left in it.
fn lost_zone(zone: Sym, own: Vec<usize>, drifts: &[Drift], current: &Cluster) -> Option<Event> {
    let (inside, outside): (Vec<_>, Vec<_>) =
        current.nodes.iter().partition(|node| node.zone() == Some(zone));
    let outages = inside.iter().filter_map(|node| outage_of(node)).collect_vec();
    let pools: BTreeSet<_> = own.iter().filter_map(|index| drifts[*index].pool()).collect();
    if outside.iter().all(|node| outage_of(node).is_some()) {
        return None;
    }
    let what = if inside.is_empty() && pools.len() > 1 {
        "no node is left".to_owned()
    } else if outages.len() * 2 > inside.len() {
        let verb = if inside.len() == 1 { "is" } else { "are" };
        let how = outages.iter().sorted().dedup().join(" or ");
        format!("{} of {} {verb} {how}", outages.len(), count(inside.len(), "node"))
    } else {
        return None;
    };
    let advice = if !outages.is_empty() && outages.iter().all(|how| *how == "cordoned") {
        format!("finish the maintenance in {zone}, and uncordon its nodes")
    } else {
        format!("bring back the nodes of {zone}; see your provider's status for that zone")
    };
    let summary = format!("zone {zone}: {what}  ({})", named("pool", pools));
    Some(Event { summary, advice: Some(advice), drifts: own })
}

/// The pool whose nodes come from the node group that drifted.
fn pool_of_group(drift: &Drift, current: &Cluster) -> Option<Sym> {
    let Subject::Object(kind, id) = drift.subject else { return None };
    let is_group = kind == Kind::AutoscalerGroup || kind.is_machine_set();
    if !is_group || drift.field == Field::Exists {
        return None;
    }
    let mut pools = current.pools.iter();
    pools.find(|(_, pool)| pool.groups.contains_key(&id.name)).map(|(name, _)| *name)
}

/// Such as `pool web: maxSize  6 → 1  (in each of 3 node groups)`.
fn edited_pool(pool: Sym, own: Vec<usize>, drifts: &[Drift]) -> Event {
    let edits = own.iter().map(|index| edit_in_words(&drifts[*index])).unique().collect_vec();
    let each = if edits.len() == 1 { "each of " } else { "" };
    let (field, groups) = (drifts[own[0]].field, count(own.len(), "node group"));
    let summary = format!("pool {pool}: {field}  {}  (in {each}{groups})", edits.join(", "));
    Event { summary, advice: None, drifts: own }
}

fn edit_in_words(drift: &Drift) -> String {
    let in_words = |value| match leaves(value).join(" ") {
        words if words.is_empty() => "none".to_owned(),
        words => words,
    };
    format!("{} → {}", in_words(&drift.before), in_words(&drift.after))
}
