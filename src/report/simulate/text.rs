//! A simulation for a terminal: the verdict, what goes wrong, what lands where, and how full the pools get.

use itertools::Itertools;

use super::{Budget, Effect, Fill, Item, Origin, SimulateReport, Spread};
use crate::model::Sym;
use crate::report::explain::funnel::{self, tally};
use crate::report::{Document, Line, Page, Tone, View, count, some_of};

const SCREEN_HEIGHT: usize = 40;

pub fn text(document: &Document<SimulateReport>, view: View) -> String {
    let draw = |most| {
        let mut screen = Screen { page: Page::new(view), most, is_partial: document.is_partial() };
        screen.report(&document.body);
        screen.page.blank();
        screen.page.not_judged(&document.not_judged);
        screen.page.caveats(&document.caveats);
        screen.page
    };
    let limits = if view.verbose { &[][..] } else { &[24, 12, 8, 6, 4, 3, 2][..] };
    let fitting = limits.iter().map(|most| draw(*most)).find(|it| it.height() <= SCREEN_HEIGHT);
    fitting.unwrap_or_else(|| draw(if view.verbose { usize::MAX } else { 1 })).finish()
}

struct Screen {
    page: Page,
    /// The most entries in one section.
    most: usize,
    /// Something that was handed in was not judged.
    is_partial: bool,
}

impl Screen {
    fn report(&mut self, report: &SimulateReport) {
        self.banner(report);
        if let Some(roll) = &report.roll {
            roll.draw(&mut self.page, self.most);
        }
        if let Some(shrink) = &report.shrink {
            shrink.draw(&mut self.page, self.most);
        }
        self.pending(&report.items);
        self.section(Tone::Warning, "Disruption budgets", &report.budgets, |page, budget| {
            entry(page, &budget.budget, &budget_effect(budget));
        });
        self.section(
            Tone::Warning,
            "Lost: no controller brings them back",
            &report.lost,
            |page, it| {
                entry(page, &it.pod, &format!("was on {}", it.node));
            },
        );
        let preemptions = report.preemptions.iter().into_group_map_by(|it| it.by);
        let order = report.preemptions.iter().map(|it| it.by).unique().collect_vec();
        self.section(Tone::Warning, "Preemptions", &order, |page, by| {
            let victims = preemptions[by].iter().map(|it| format!("{} on {}", it.victim, it.node));
            let most = if page.view.verbose { usize::MAX } else { 2 };
            entry(page, by, &format!("evicts {}", some_of(victims, most)));
        });
        self.new_nodes(report);
        self.placed(report);
        for fill in report.fills.iter().take(self.most) {
            self.fill(fill, report.cluster.nodes + report.new_nodes.len());
        }
        self.and_more(report.fills.len());
        super::pools::draw(&mut self.page, &report.pools, self.most);
        let waiting = unplaced(&report.already_pending);
        if waiting > 0 {
            self.page.blank();
            let pods = count(waiting, "other pod");
            self.page.wrapped(
                "",
                format!("Pending before, and still: {pods} (explain --pending says why)."),
            );
        }
    }

    fn banner(&mut self, report: &SimulateReport) {
        let wanted: usize = report.items.iter().map(|item| item.replicas as usize).sum();
        let is_blocked = report.budgets.iter().any(|budget| budget.effect == Effect::Blocks);
        let may_block = report.budgets.iter().any(|budget| budget.effect == Effect::MayBlock);
        let placements = match (unplaced(&report.items), wanted) {
            (_, 0) => None,
            (0, 1) => Some("the pod finds a node".to_owned()),
            (0, all) => Some(format!("all {all} pods find a node")),
            (1, 1) => Some("the pod stays Pending".to_owned()),
            (1, all) => Some(format!("1 of {all} pods stays Pending")),
            (some, all) => Some(format!("{some} of {all} pods stay Pending")),
        };
        let nonzero = |number: usize, what: &str| {
            (number > 0).then(|| format!("{} {what}", count(number, "pod")))
        };
        let rescued = report.already_pending.iter().map(|item| item.placed as usize).sum();
        let fills =
            report.fills.iter().map(|it| format!("room for {} more of {}", it.more, it.workload));
        let parts = [
            report.roll.as_ref().map(|roll| roll.headline()),
            report.shrink.as_ref().map(|shrink| shrink.headline()),
            placements,
            (!report.new_nodes.is_empty()).then(|| count(report.new_nodes.len(), "new node")),
            is_blocked.then(|| "a budget blocks the drain".to_owned()),
            nonzero(report.preemptions.len(), "preempted"),
            nonzero(report.lost.len(), "lost"),
            nonzero(rescued, "no longer Pending"),
        ];
        let parts = parts.into_iter().flatten().chain(fills.take(2)).join("; ");
        let verdict = match report.passed {
            false if is_blocked && unplaced(&report.items) == 0 => Line::of(Tone::Error, "BLOCKED"),
            false if self.is_partial && report.items.iter().all(|it| it.placed >= it.replicas) => {
                Line::of(Tone::Warning, "PARTIAL")
            }
            false => Line::of(Tone::Error, "PENDING"),
            true if may_block || !report.lost.is_empty() => Line::of(Tone::Warning, "CAUTION"),
            true => Line::of(Tone::Good, "OK"),
        };
        let under = Line::indent(verdict.width() + 2);
        let headline = if parts.is_empty() { "no pod has to move" } else { &parts };
        self.page.banner(verdict, headline, &report.cluster.compared_with(None));
        if !report.edits.is_empty() {
            self.page.wrapped(under, format!("What if: {}", report.edits.join("; ")));
        }
    }

    fn section<T>(&mut self, tone: Tone, title: &str, all: &[T], draw: impl Fn(&mut Page, &T)) {
        if !all.is_empty() {
            self.page.blank();
            self.page.line(Line::of(tone, title));
            all.iter().take(self.most).for_each(|it| draw(&mut self.page, it));
            self.and_more(all.len());
        }
    }

    fn and_more(&mut self, all: usize) {
        if all > self.most {
            let more = format!("  and {} more (-v lists them)", all - self.most);
            self.page.line(Line::of(Tone::Dim, more));
        }
    }

    fn pending(&mut self, items: &[Item]) {
        let stuck = items.iter().filter(|item| !item.pending.is_empty());
        let stuck = stuck.sorted_by_key(|item| item.placed > 0 || item.untouched > 0).collect_vec();
        self.section(Tone::Error, "Pending", &stuck, |page, item| {
            let waiting = item.replicas - item.placed;
            let elsewhere = if item.origin == Origin::Scaled { 0 } else { item.untouched };
            let share =
                format!("{waiting} of {}", count((item.replicas + elsewhere) as usize, "pod"));
            entry(page, item.workload, &share);
            let most = if page.view.verbose { usize::MAX } else { 2 };
            for pending in item.pending.iter().unique_by(|it| &it.reason).take(most) {
                page.wrapped(Line::indent(4), &pending.reason);
            }
        });
    }

    fn new_nodes(&mut self, report: &SimulateReport) {
        let pools = report.new_nodes.iter().into_group_map_by(|node| node.pool);
        let pools = pools.into_iter().sorted_by_key(|(pool, _)| *pool).collect_vec();
        self.section(Tone::Good, "An autoscaler adds", &pools, |page, (pool, nodes)| {
            let types = some_of(nodes.iter().filter_map(|it| it.instance_type).sorted().dedup(), 3);
            let zones = some_of(nodes.iter().filter_map(|it| it.zone).sorted().dedup(), 3);
            let details = [(" of type ", types), (" in ", zones)];
            let details = details.iter().filter(|(_, names)| !names.is_empty());
            let details = details.map(|(lead, names)| format!("{lead}{names}")).join("");
            entry(
                page,
                format!("pool {pool}"),
                &format!("{}{details}", count(nodes.len(), "node")),
            );
        });
    }

    fn placed(&mut self, report: &SimulateReport) {
        let all = report.items.iter().chain(&report.already_pending);
        let placed = all.filter(|item| item.placed > 0).collect_vec();
        let moves = placed.iter().flat_map(|item| &item.moves).filter(|it| it.to.is_some());
        let shows_moves = moves.count() <= self.most;
        self.section(Tone::Good, "Placed", &placed, |page, item| {
            let note = match item.origin {
                Origin::Preempted => " after preemption",
                Origin::Pending => ", Pending before",
                _ => "",
            };
            let pods = count(item.placed as usize, "pod");
            entry(
                page,
                item.workload,
                &format!("{pods}{note}: {}", whereabouts(&item.spread, page)),
            );
            for (moved, to) in item.moves.iter().filter_map(|it| Some((it, it.to?))) {
                if shows_moves {
                    let lead = Line::indent(4).with(Tone::Dim, moved.pod).plain("  ");
                    page.hanging(lead, 6, Line::of(Tone::Dim, format!("{} → {to}", moved.from)));
                }
            }
        });
    }

    fn fill(&mut self, fill: &Fill, nodes: usize) {
        self.page.blank();
        let total = fill.replicas as usize + fill.more;
        let title = format!("{} can grow from {} to {total}", fill.workload, fill.replicas);
        self.page.wrapped("", Line::of(Tone::Strong, title));
        if fill.more > 0 {
            self.page.wrapped(
                "  ",
                format!("{} more: {}", fill.more, whereabouts(&fill.spread, &self.page)),
            );
        }
        self.page.wrapped("  The next one: ", &fill.reason);
        if !fill.funnel.is_empty() {
            funnel::draw(&mut self.page, &fill.funnel, nodes);
        }
    }
}

fn entry(page: &mut Page, name: impl std::fmt::Display, about: &str) {
    page.hanging("  ", 4, Line::of(Tone::Strong, name).plain("  ").plain(about));
}

fn unplaced(items: &[Item]) -> usize {
    items.iter().map(|item| item.replicas.saturating_sub(item.placed) as usize).sum()
}

/// By pool, then by zone.
pub(in crate::report) fn whereabouts(spread: &Spread, page: &Page) -> String {
    let pools = match spread.pools.keys().exactly_one() {
        Ok(only) => format!("pool {only}"),
        Err(_) => tally(&spread.pools, page),
    };
    match (spread.nodes.keys().exactly_one(), spread.zones.is_empty()) {
        (Ok(node), _) => format!(
            "{node} ({})",
            [pools].into_iter().chain(spread.zones.keys().map(Sym::to_string)).join(", ")
        ),
        (_, true) => pools,
        (_, false) => format!("{pools}; {}", tally(&spread.zones, page)),
    }
}

fn budget_effect(budget: &Budget) -> String {
    let (allowed, pods) =
        (count(budget.allowed as usize, "disruption"), count(budget.pods.len(), "pod"));
    let stranded = format!(
        "it allows {allowed}, and {} of its {pods} to evict cannot come back",
        budget.unplaced
    );
    match budget.effect {
        _ if budget.overlaps => {
            "blocks the drain: a pod under two budgets cannot be evicted".to_owned()
        }
        Effect::Blocks if budget.allowed == 0 => {
            format!("blocks the drain: it allows no disruption, and {pods} must go")
        }
        Effect::Blocks => format!("blocks the drain: {stranded}"),
        Effect::MayBlock => format!("may block the drain: {stranded}"),
        Effect::Slows => format!("slows the drain: its {pods} go {} at a time", budget.allowed),
    }
}
