//! The page's map of a cluster: a row for each pool, and in it a box for each zone.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::filter::Filter;
use super::{escaped, fold, fold_findings, within};
use crate::model::{Sym, WorkloadId};
use crate::report::audit::pool_map::{Part, PoolMap, Use};
use crate::report::count;

/// What shows before the rest is folded away.
const OPEN_POOLS: usize = 8;
const OPEN_WORKLOADS: usize = 4;
/// Keeps the page of a very large cluster small. The findings name every workload.
const MOST_WORKLOADS: usize = 30;
/// Up to this many zones each have a column.
const FEW_ZONES: usize = 5;
/// The share of a resource from which a part counts as full.
const FULL: i128 = 90;

type Parts = BTreeMap<Option<Sym>, Part>;

/// Pools in trouble come first.
pub fn map(map: &PoolMap, filter: &Filter) -> String {
    // From a source without pods, every bar would say 0%.
    let tells = |part: &Part| part.is_troubled() || part.is_used();
    if !map.pools.values().flat_map(Parts::values).any(tells) {
        return String::new();
    }
    let zones: BTreeSet<_> = map.pools.values().flat_map(Parts::keys).copied().collect();
    let pools = map.pools.iter().sorted_by_key(|(_, parts)| !parts.values().any(Part::is_troubled));
    let rows = pools.map(|(name, parts)| pool(name, parts, &zones, filter)).collect_vec();
    let (open, folded) = rows.split_at(rows.len().min(OPEN_POOLS));
    let mut body =
        "<p>What pods request of each pool, and where those of the harmed workloads are.</p>\n"
            .to_owned();
    if !map.waiting.is_empty() {
        let pods = count(map.waiting.values().sum(), "pod");
        let waiting = workloads(&map.waiting, filter);
        body +=
            &row("no node", 1, &format!("<div class=\"part out\"><h4>{pods}</h4>{waiting}</div>"));
    }
    body += &(open.concat() + &fold(&count(folded.len(), "more pool"), &folded.concat()));
    match &map.cluster {
        Some(name) => fold(
            &format!("Pools of {}, by zone", escaped(name)),
            &format!("<div class=\"map\">{body}</div>"),
        ),
        None => format!("<section class=\"map\"><h2>Pools by zone</h2>{body}</section>\n"),
    }
}

fn pool(name: &str, parts: &Parts, zones: &BTreeSet<Option<Sym>>, filter: &Filter) -> String {
    let in_zone = |zone: &Option<Sym>| match parts.get(zone) {
        Some(own) => part(*zone, own, filter),
        // It keeps the columns in line.
        None if zones.len() <= FEW_ZONES => "<div></div>".to_owned(),
        None => String::new(),
    };
    row(name, zones.len(), &zones.iter().map(in_zone).join(""))
}

fn row(name: &str, zones: usize, boxes: &str) -> String {
    let few = if zones <= FEW_ZONES { " few" } else { "" };
    let name = escaped(name);
    format!(
        "<div class=\"pool\"><h3>{name}</h3><div class=\"zones{few}\" style=\"--zones:{zones}\">{boxes}</div></div>\n"
    )
}

fn part(zone: Option<Sym>, part: &Part, filter: &Filter) -> String {
    let zone = zone.map_or("no zone".to_owned(), escaped);
    let mut nodes = count(part.nodes, "node");
    if let Some(before) = part.nodes_before.filter(|before| *before != part.nodes) {
        nodes += &format!(", was {before}");
    }
    let outages = part.outages.iter().map(|(how, nodes)| format!("{nodes} {how}")).join(", ");
    let is_out = part.outages.values().sum::<usize>() == part.nodes;
    format!(
        "<div class=\"part{}\"><h4>{zone} <span>{nodes}</span></h4>{}{}{}{}</div>",
        if is_out { " out" } else { "" },
        within("strong", &outages),
        gauge("cpu", part.cpu),
        gauge("memory", part.memory),
        workloads(&part.harmed, filter),
    )
}

fn gauge(resource: &str, amounts: Use) -> String {
    let Some(percent) = amounts.percent() else { return String::new() };
    let (class, width) = (if percent >= FULL { "use full" } else { "use" }, percent.min(100));
    let bar = format!("<i><i style=\"width:{width}%\"></i></i>");
    format!("<div class=\"{class}\"><span>{resource}</span>{bar}<span>{percent}%</span></div>")
}

/// The worst harmed first, and of those the ones with the most pods here.
fn workloads(pods: &BTreeMap<WorkloadId, usize>, filter: &Filter) -> String {
    let item = |(id, pods): (&WorkloadId, &usize)| {
        let severity = filter.worst_of(*id).map(|it| it.to_string()).unwrap_or_default();
        let (classes, name) =
            (filter.of_workload(*id), escaped(format!("{}/{}", id.namespace, id.name)));
        format!("<li class=\"{severity} {classes}\">{name} <b>×{pods}</b></li>")
    };
    let sorted = pods.iter().sorted_by_key(|(id, pods)| Reverse((filter.worst_of(**id), **pods)));
    let mut items = sorted.take(MOST_WORKLOADS).map(item).collect_vec();
    if pods.len() > MOST_WORKLOADS {
        items.push(format!("<li>and {} more</li>", pods.len() - MOST_WORKLOADS));
    }
    let (open, folded) = items.split_at(items.len().min(OPEN_WORKLOADS));
    let more = format!("{} more", pods.len() - open.len());
    within("ul", &open.concat()) + &fold_findings(&more, &within("ul", &folded.concat()))
}
