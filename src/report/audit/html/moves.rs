//! The page's table of the workloads whose pods would land in other pools, or nowhere.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::filter::Filter;
use super::{escaped, within};
use crate::model::Sym;
use crate::report::audit::outline::Outline;
use crate::report::audit::{Finding, Placements};
use crate::report::count;

/// Past these the table says less, not more. The JSON report holds every cell.
const MOST_WORKLOADS: usize = 150;
const MOST_POOLS: usize = 10;
/// With more pools than this, their names stand upright so that every column is in view.
const ROOMY_POOLS: usize = 4;

/// Workloads by pools, with a bar for before and one for after. The worst come first.
pub fn moves(outline: &Outline, filter: &Filter) -> String {
    let report = outline.report;
    let mut worst = BTreeMap::new();
    for finding in report.findings.iter().filter(|finding| finding.workload.is_some()) {
        worst.entry(finding.workload).or_insert(finding);
    }
    let worst_of = |row: &Placements| worst.get(&Some(row.workload)).copied();
    let moved = report.workloads.iter().filter(|row| has_moved(row));
    let rows = (moved.clone())
        .sorted_by_key(|row| (worst_of(row).is_none(), worst_of(row).map(Finding::rank)))
        .take(MOST_WORKLOADS)
        .collect_vec();
    if rows.is_empty() {
        return String::new();
    }
    let (pools, other_pools) = busiest_pools(&rows);
    let other = (!other_pools.is_empty()).then(|| count(other_pools.len(), "other pool"));
    let head = pools
        .iter()
        .map(escaped)
        .chain(other)
        .map(|pool| format!("<th><span>{pool}</span></th>"))
        .join("");
    let body =
        rows.iter().map(|row| table_row(row, worst_of(row), filter, &pools, &other_pools)).join("");
    let class = if pools.len() > ROOMY_POOLS { "crowded" } else { "roomy" };
    let left_out = match moved.count() - rows.len() {
        0 => String::new(),
        more => format!(" The JSON report has the other {}.", count(more, "workload")),
    };
    format!(
        "<section class=\"moves\"><h2>Pods that would land elsewhere</h2>\
         <p>These workloads' replicas, placed again <i class=\"key before\"></i> with all drift undone and \
         <i class=\"key after\"></i> now.{left_out}</p>\
         <div><table class=\"{class}\"><thead><tr><th>workload</th><th>no node</th>{head}</tr></thead>\n\
         <tbody>{body}</tbody></table></div></section>\n"
    )
}

fn has_moved(row: &Placements) -> bool {
    row.before.pools != row.after.pools || row.before.pending() != row.after.pending()
}

/// The pools that get a column, by name, and those that share one. Pods lost count most.
fn busiest_pools(rows: &[&Placements]) -> (Vec<Sym>, Vec<Sym>) {
    let mut weights = BTreeMap::<Sym, (u64, usize, usize)>::new();
    for row in rows {
        for pool in row.before.pools.keys().chain(row.after.pools.keys()) {
            let [before, after] =
                [&row.before, &row.after].map(|it| it.pools.get(pool).unwrap_or(0));
            let (lost, moved, used) = weights.entry(pool).or_default();
            *lost += u64::from(before.saturating_sub(after));
            *moved += usize::from(before != after);
            *used += 1;
        }
    }
    let mut pools = weights
        .keys()
        .copied()
        .sorted_by_key(|pool| std::cmp::Reverse(weights[pool]))
        .collect_vec();
    let others = pools.split_off(pools.len().min(MOST_POOLS));
    pools.sort();
    (pools, others)
}

fn table_row(
    row: &Placements,
    worst: Option<&Finding>,
    filter: &Filter,
    pools: &[Sym],
    others: &[Sym],
) -> String {
    let sides = [&row.before, &row.after];
    let most = row.before.replicas.max(row.after.replicas).max(1);
    let landed = |pools: &[Sym]| {
        sides.map(|side| pools.iter().filter_map(|pool| side.pools.get(*pool)).sum())
    };
    let columns = pools.chunks(1).chain((!others.is_empty()).then_some(others));
    let cells = columns.map(|pools| cell("", landed(pools), most)).join("");
    let (class, rule) = worst.map(|it| (it.severity.to_string(), it.rule.id())).unwrap_or_default();
    format!(
        "<tr class=\"{class} {}\"><th><code>{}</code> {}</th>{}{cells}</tr>\n",
        filter.of_workload(row.workload),
        escaped(row.workload),
        within("b", rule),
        cell("pending", sides.map(|side| side.pending()), most),
    )
}

fn cell(class: &str, [before, after]: [u32; 2], most: u32) -> String {
    if before == 0 && after == 0 {
        return "<td></td>".to_owned();
    }
    let bar = |class, pods: u32| {
        let percent = (u64::from(pods) * 100).div_ceil(most.into()).min(100);
        format!("<i class=\"{class}\" style=\"width:{percent}%\"></i>")
    };
    let (moved, words) = if before == after {
        ("", after.to_string())
    } else {
        ("moved", format!("{before} → {after}"))
    };
    format!(
        "<td class=\"{class} {moved}\">{words}{}{}</td>",
        bar("before", before),
        bar("after", after)
    )
}
