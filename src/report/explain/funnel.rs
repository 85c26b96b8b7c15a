//! How many nodes each filter removed, and why.

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use crate::explain::Funnel;
use crate::model::Sym;
use crate::report::{Line, Page, Tone, count};

/// Rows past this many are merged, filter by filter, unless everything is asked for.
const MOST_ROWS: usize = 7;

/// The nodes that one filter was the first to turn down, for one reason.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Stage {
    plugin: &'static str,
    /// For people; its wording may change. Figures are those of the node that came closest.
    detail: String,
    nodes: usize,
    /// How many of them are in each pool.
    pools: BTreeMap<Sym, usize>,
    #[serde(skip)]
    is_closest: bool,
}

pub fn stages(funnel: &Funnel) -> Vec<Stage> {
    let stage = |stage: &crate::explain::Stage| Stage {
        plugin: stage.plugin.name(),
        detail: stage.detail.clone(),
        nodes: stage.nodes.len(),
        pools: stage.pools.clone(),
        is_closest: stage.nodes.first() == funnel.misses.first(),
    };
    funnel.stages.iter().map(stage).collect()
}

pub fn draw(page: &mut Page, stages: &[Stage], nodes: usize) {
    let digits = nodes.to_string().len() + 3;
    let column = digits + 4 + stages.iter().map(|it| it.plugin.len()).max().unwrap_or(0);
    let figure = |tone, text: String| Line::of(tone, format!("{text:>digits$}  "));
    page.line(figure(Tone::Strong, nodes.to_string()).plain(if nodes == 1 {
        "node"
    } else {
        "nodes"
    }));
    let filters = stages.chunk_by(|a, b| a.plugin == b.plugin).collect_vec();
    let rows = |each: usize| filters.iter().map(|it| it.len().min(each)).sum::<usize>();
    let each = match page.view.verbose {
        true => usize::MAX,
        false => (2..=MOST_ROWS).rev().find(|each| rows(*each) <= MOST_ROWS).unwrap_or(1),
    };
    for stages in filters {
        let lead = |nodes: usize| {
            figure(Tone::Removed, format!("-{nodes}")).plain(stages[0].plugin).pad_to(column)
        };
        let mut stages = stages.iter().sorted_by_key(|it| !it.is_closest).collect_vec();
        let rest =
            stages.split_off(if stages.len() > each { (each - 1).max(1) } else { stages.len() });
        for stage in stages {
            let pools = match stage.pools.keys().exactly_one() {
                Ok(only) => only.to_string(),
                Err(_) => tally(&stage.pools, page),
            };
            let pools = Line::of(Tone::Dim, format!(" [{pools}]"));
            page.wrapped(lead(stage.nodes), Line::from(&stage.detail).join(pools));
        }
        if !rest.is_empty() {
            let more = format!("{} (-v lists them)", count(rest.len(), "other reason"));
            page.line(lead(rest.iter().map(|it| it.nodes).sum()).with(Tone::Dim, more));
        }
    }
    let left = nodes - stages.iter().map(|stage| stage.nodes).sum::<usize>();
    page.line(
        figure(if left == 0 { Tone::Error } else { Tone::Good }, left.to_string()).plain("left"),
    );
}

/// `6 in apps, 3 in db, 5 in 4 others`: the largest first.
pub fn tally(counts: &BTreeMap<Sym, usize>, page: &Page) -> String {
    let largest = counts.iter().sorted_by_key(|(_, count)| std::cmp::Reverse(**count));
    let mut each = largest.map(|(name, count)| format!("{count} in {name}"));
    match counts.len() {
        many if many > 3 && !page.view.verbose => {
            let least = counts.values().sorted().take(many - 2).sum::<usize>();
            format!("{}, {least} in {} others", each.take(2).join(", "), many - 2)
        }
        _ => each.join(", "),
    }
}
