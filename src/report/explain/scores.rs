//! The top nodes' scores by plugin, and what decided between the first two.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::explain::Specifics;
use crate::model::Sym;
use crate::model::profile::Point;
use crate::report::{Line, Page, Tone, count, some_of};
use crate::sim::NodeId;

/// As many as fit beside the longest plugin name in 80 columns.
const COLUMNS: usize = 3;
const BAR: usize = 8;
const CELL: usize = BAR + 7;

pub struct Scoreboard {
    /// Each with the most that it can give.
    plugins: Vec<(&'static str, i64)>,
    /// The highest total first.
    ranks: Vec<Rank>,
    feasible: usize,
}

/// One node, which stands for all that have its total.
struct Rank {
    /// 1, plus the number of nodes that score higher.
    place: usize,
    node: Sym,
    whereabouts: String,
    tied: Vec<Sym>,
    total: i64,
    scores: Vec<i64>,
}

impl Scoreboard {
    /// `notable` is shown however low it scores. `None` if no node is feasible.
    pub fn of(specifics: &Specifics, notable: Option<NodeId>) -> Option<Self> {
        let (world, verdicts) = (specifics.world(), &specifics.examination.nodes);
        let mut feasible = verdicts.iter().positions(|it| it.is_feasible()).collect_vec();
        feasible.sort_by_cached_key(|id| (Reverse(verdicts[*id].total()), Some(*id) != notable));
        let enabled = world.profile_for(&specifics.pod.spec)?.at(Point::Score);
        let scoring = verdicts[*feasible.first()?].scores.iter().map(|(plugin, _)| {
            let weight = enabled.iter().find(|it| it.plugin == *plugin).map_or(1, |it| it.weight);
            (plugin.name(), 100 * i64::from(weight))
        });
        let (mut place, mut ranks) = (1, Vec::new());
        for tier in feasible.chunk_by(|a, b| verdicts[*a].total() == verdicts[*b].total()) {
            let (node, verdict) = (world.nodes.get(tier[0]), &verdicts[tier[0]]);
            if ranks.len() < COLUMNS || Some(tier[0]) == notable {
                ranks.truncate(COLUMNS - 1);
                ranks.push(Rank {
                    place,
                    node: node.name,
                    whereabouts: [node.pool.name].into_iter().chain(node.zone()).join(", "),
                    tied: tier[1..].iter().map(|id| world.nodes.get(*id).name).collect(),
                    total: verdict.total(),
                    scores: verdict.scores.iter().map(|(_, score)| *score).collect(),
                });
            }
            place += tier.len();
        }
        Some(Self { plugins: scoring.collect(), ranks, feasible: feasible.len() })
    }

    /// How a feasible node that was asked about stands.
    pub fn standing(&self, node: Sym) -> Option<String> {
        let (first, rank) = (&self.ranks[0], self.ranks.iter().find(|it| it.node == node)?);
        Some(match (rank.place, rank.tied.len()) {
            (1, 0) => "It has the top score.".to_owned(),
            (1, tied) => format!("It ties for the top score with {}.", count(tied, "other node")),
            (place, _) => {
                format!("It is #{place} of {}: {}", self.feasible, self.lead(first, rank))
            }
        })
    }

    pub fn draw(&self, page: &mut Page) {
        // The real scheduler does not score a node that has no rival.
        if self.feasible < 2 {
            return;
        }
        page.blank();
        page.line(Line::of(Tone::Strong, "Scores"));
        let digits = self.ranks.last().map_or(1, |it| it.place.to_string().len());
        for rank in &self.ranks {
            let lead = format!("  #{:<digits$}  {}  ", rank.place, rank.total);
            let most = if page.view.verbose { usize::MAX } else { 1 };
            let tied = (!rank.tied.is_empty())
                .then(|| format!(", tied with {}", some_of(&rank.tied, most)));
            let about = format!(" ({}){}", rank.whereabouts, tied.unwrap_or_default());
            page.wrapped(lead, Line::of(Tone::Strong, rank.node).plain(about));
        }
        self.table(page);
        let first = &self.ranks[0];
        let tie = (!first.tied.is_empty()).then(|| {
            format!("The scheduler picks one of the {} tied nodes at random.", first.tied.len() + 1)
        });
        let lead = self.ranks.get(1).map(|second| self.lead(first, second));
        page.wrapped("  ", tie.into_iter().chain(lead).join(" "));
    }

    fn table(&self, page: &mut Page) {
        let differs = |at: &usize| !self.ranks.iter().map(|it| it.scores[*at]).all_equal();
        let shows_all = page.view.verbose || self.ranks.len() == 1;
        let (rows, equal): (Vec<_>, Vec<_>) =
            (0..self.plugins.len()).partition(|at| shows_all || differs(at));
        let names = rows.iter().map(|at| self.plugins[*at].0.len()).max().unwrap_or(0) + 3;
        let has_bars = names + self.ranks.len() * CELL <= page.view.width;
        let column = |index: usize| names + index * if has_bars { CELL } else { 7 };
        let places = self.ranks.iter().enumerate();
        page.line(places.fold(Line::default(), |line, (index, rank)| {
            line.pad_to(column(index)).with(Tone::Dim, format!("{:>4}", format!("#{}", rank.place)))
        }));
        for at in rows {
            let (name, most) = self.plugins[at];
            let cells = self.ranks.iter().map(|rank| rank.scores[at]).enumerate();
            page.line(cells.fold(Line::indent(2).plain(name), |line, (index, score)| {
                let bar = if has_bars { bar(score, most) } else { String::new() };
                line.pad_to(column(index)).plain(format!("{score:>4} ")).with(Tone::Note, bar)
            }));
        }
        let equal = equal.into_iter().map(|at| (self.plugins[at].0, self.ranks[0].scores[at]));
        let equal = equal.filter(|it| it.1 != 0).map(|(name, score)| format!("{name} {score}"));
        let equal = equal.collect_vec().join(", ");
        if !equal.is_empty() {
            page.hanging("  ", 4, Line::of(Tone::Dim, format!("The same for each: {equal}")));
        }
    }

    fn lead(&self, first: &Rank, second: &Rank) -> String {
        let gaps = self.plugins.iter().zip(first.scores.iter().zip(&second.scores));
        let gaps = gaps.map(|((name, _), (ours, theirs))| (ours - theirs, name));
        let gaps = gaps.filter(|it| it.0 != 0).sorted_by_key(|it| Reverse(it.0));
        let gaps = gaps.map(|(gap, name)| format!("{name} {gap:+}")).join(", ");
        format!("{} beats {} by {}: {gaps}.", first.node, second.node, first.total - second.total)
    }
}

/// The share of what the plugin can give, in eighths of a column.
fn bar(score: i64, most: i64) -> String {
    let eighths = (score.clamp(0, most) * 8 * BAR as i64 / most.max(1)) as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}
