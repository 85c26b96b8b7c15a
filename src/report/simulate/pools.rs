//! The table of how full each pool is, before and after.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Pool, Share, Usage};
use crate::model::Sym;
use crate::model::well_known::{CPU, MEMORY, PODS};
use crate::report::{Line, Page, Tone, shorten};

/// As many as fit beside the other columns. A GPU matters more than pod slots.
const MOST_EXTENDED: usize = 2;

/// The pools that change, and the total of all where there are several.
pub(super) fn draw(page: &mut Page, pools: &[Pool], most: usize) {
    let mut changed =
        pools.iter().filter(|it| page.view.verbose || it.before != it.after).collect_vec();
    if changed.is_empty() {
        return;
    }
    if changed.len() > most {
        changed.sort_by_key(|pool| {
            Reverse(percent(&pool.after, *CPU).max(percent(&pool.after, *MEMORY)))
        });
    }
    let total = Pool {
        name: "all pools".into(),
        before: sum(pools.iter().map(|pool| &pool.before)),
        after: sum(pools.iter().map(|pool| &pool.after)),
    };
    let resources = columns(&changed);
    let header = ["Pools", "nodes", "empty"].map(str::to_owned).into_iter();
    let header =
        header.chain(resources.iter().map(|it| shorten(it, 16).into_owned())).collect_vec();
    let shown = changed.iter().copied().take(most).chain((pools.len() > 1).then_some(&total));
    let room = page.view.width.saturating_sub(11 * (resources.len() + 2) + 4).max(9);
    let rows = shown.map(|pool| cells(pool, &resources, room)).collect_vec();

    let width = |column: usize| {
        rows.iter().chain([&header]).map(|row| Line::from(&row[column]).width()).max()
    };
    let widths = (0..header.len()).filter_map(width).collect_vec();
    let line = |cells: &[String], [first, rest]: [Tone; 2]| {
        let (mut line, mut start) = (Line::default(), 0);
        for (column, cell) in cells.iter().enumerate() {
            line = line.pad_to(start).with(if column == 0 { first } else { rest }, cell);
            start += widths[column] + 2;
        }
        line
    };
    page.blank();
    page.line(line(&header, [Tone::Strong, Tone::Dim]));
    rows.iter().for_each(|row| page.line(line(row, [Tone::Plain; 2])));
    if changed.len() > most {
        page.line(Line::of(
            Tone::Dim,
            format!("  and {} more (-v lists them)", changed.len() - most),
        ));
    }
}

fn columns(pools: &[&Pool]) -> Vec<Sym> {
    let usages = || pools.iter().flat_map(|pool| [&pool.before, &pool.after]);
    let extended = usages()
        .flat_map(|usage| usage.resources.keys().copied())
        .filter(|it| it.contains('/'))
        .unique();
    let is_used = |resource: &Sym| {
        usages().any(|usage| usage.resources.get(resource).is_some_and(|it| it.requested > 0))
    };
    let mut more = extended
        .sorted_by_key(|it| !is_used(it))
        .filter(|it| is_used(it) || it.ends_with("/gpu"))
        .take(MOST_EXTENDED)
        .collect_vec();
    more.extend(more.is_empty().then_some(*PODS));
    [*CPU, *MEMORY].into_iter().chain(more).collect()
}

fn cells(Pool { name, before, after }: &Pool, resources: &[Sym], room: usize) -> Vec<String> {
    let change = |cell: &dyn Fn(&Usage) -> String| match (cell(before), cell(after)) {
        (before, after) if before == after => after,
        (before, after) => format!("{before} → {after}"),
    };
    let shares = resources.iter().map(|it| {
        change(&|usage| percent(usage, *it).map_or("-".to_owned(), |it| format!("{it}%")))
    });
    let counts =
        [change(&|usage| usage.nodes.to_string()), change(&|usage| usage.empty.to_string())];
    [format!("  {}", shorten(name, room))].into_iter().chain(counts).chain(shares).collect()
}

fn sum<'a>(usages: impl Iterator<Item = &'a Usage>) -> Usage {
    let mut total = Usage::default();
    for usage in usages {
        (total.nodes, total.empty) = (total.nodes + usage.nodes, total.empty + usage.empty);
        for (name, share) in &usage.resources {
            let sum =
                total.resources.entry(*name).or_insert(Share { requested: 0, allocatable: 0 });
            sum.requested = sum.requested.saturating_add(share.requested);
            sum.allocatable = sum.allocatable.saturating_add(share.allocatable);
        }
    }
    total
}

fn percent(usage: &Usage, resource: Sym) -> Option<i128> {
    let share = usage.resources.get(&resource)?;
    Some(i128::from(share.requested) * 100 / i128::from(share.allocatable))
}
