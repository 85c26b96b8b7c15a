//! The audit for a terminal: as much detail as fits one screen, or all of it with `-v`.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::outline::{Group, Outline, tally};
use super::{AuditDocument, Finding, Table};
use crate::policy::Rule;
use crate::report::{Change, Line, Page, Remedy, Tone, View, count, shorten, some_of};

const SCREEN_HEIGHT: usize = 40;
/// Where a cause starts, after its severity.
const CAUSE_COLUMN: usize = 9;

/// How many of each thing are shown before the rest are only counted.
#[derive(Clone, Copy)]
struct Detail {
    /// Groups with their findings and remedies.
    groups: usize,
    /// Groups after those, by title alone.
    titles: usize,
    /// Rules in a group.
    rules: usize,
    /// Findings of one rule in a group.
    findings: usize,
    /// Causes of a group, commands of a remedy, and complaints about waivers.
    items: usize,
    /// Columns of one piece of text.
    columns: usize,
}

pub fn text(document: &AuditDocument, view: View) -> String {
    let outline = Outline::of(document);
    let draw = |detail| Writer::new(&outline, view, detail).report();
    if view.verbose {
        return draw(Detail::ALL).finish();
    }
    // A table is shown whole, however long it is.
    let table = document.body.for_people.table.as_ref().map_or(0, |table| table.rows.len());
    let fitting = Detail::descending().map(draw).find(|it| it.height() <= SCREEN_HEIGHT + table);
    fitting.unwrap_or_else(|| draw(Detail::LEAST)).finish()
}

impl Detail {
    const ALL: Self = Self {
        groups: usize::MAX,
        titles: 0,
        rules: usize::MAX,
        findings: usize::MAX,
        items: usize::MAX,
        columns: usize::MAX,
    };
    const LEAST: Self =
        Self { groups: 1, titles: 2, rules: 2, findings: 1, items: 1, columns: 120 };

    /// Fewer workloads for each cause first, since every cause matters more than any one workload.
    fn descending() -> impl Iterator<Item = Self> {
        let most = Self { groups: 12, titles: 0, rules: 10, findings: 8, items: 3, columns: 320 };
        let fewer_findings = [8, 5, 3, 2, 1].map(|findings| Self { findings, ..most });
        let fewer_groups = (1..8).rev().map(move |groups| Self {
            groups,
            titles: 6,
            rules: 3,
            findings: 1,
            ..most
        });
        fewer_findings.into_iter().chain(fewer_groups)
    }
}

struct Writer<'a> {
    outline: &'a Outline<'a>,
    detail: Detail,
    page: Page,
    /// Where a workload starts, after its rule.
    workload_column: usize,
    /// The remedies that are shown already, by advice and commands.
    remedied: BTreeSet<(String, Vec<String>)>,
}

impl<'a> Writer<'a> {
    fn new(outline: &'a Outline, view: View, detail: Detail) -> Self {
        let shown = outline.groups.iter().take(detail.groups).flat_map(Group::by_rule);
        let workload_column = shown.map(|run| run[0].rule.id().len() + 4).max().unwrap_or_default();
        Self { outline, detail, page: Page::new(view), workload_column, remedied: BTreeSet::new() }
    }

    fn report(mut self) -> Page {
        self.verdict();
        if let Some(table) = &self.outline.report.for_people.table {
            self.table(table);
        }
        // The table tells of the risks, unless each workload is asked for.
        let is_in_table = |group: &Group| {
            !self.page.view.verbose && group.findings.iter().all(|it| it.risk.is_some())
        };
        let (in_table, groups): (Vec<_>, Vec<_>) =
            self.outline.groups.iter().partition(|group| is_in_table(group));
        let (detailed, rest) = groups.split_at(groups.len().min(self.detail.groups));
        let (titled, counted) = rest.split_at(rest.len().min(self.detail.titles));
        detailed.iter().for_each(|group| self.group(group));
        self.page.blank();
        titled.iter().for_each(|group| self.title_alone(group));
        if !counted.is_empty() {
            let more = format!(
                "… and {}: {}",
                count(counted.len(), "more cause"),
                tally(counted.iter().copied())
            );
            self.page.wrapped("", more);
        }
        if !rest.is_empty() || in_table.iter().any(|group| group.findings.len() > 2) {
            self.page.line(Line::of(Tone::Dim, "-v shows every cause, workload and remedy."));
        }
        self.page.blank();
        self.other_changes();
        self.waivers();
        if let Some(ledger) = self.outline.ledger() {
            self.page.hanging("", 2, ledger);
        }
        if let Some(next_step) = self.outline.next_step() {
            self.page.hanging("", 2, next_step);
        }
        self.page.not_judged(&self.outline.not_judged);
        if self.page.view.verbose {
            self.page.caveats(&self.outline.caveats);
        } else {
            self.page.caveats(&self.outline.telling_caveats());
        }
        self.page
    }

    fn verdict(&mut self) {
        let outline = self.outline;
        let tone = if outline.report.passed { Tone::Good } else { Tone::Error };
        self.page.banner(Line::of(tone, outline.verdict()), &outline.headline(), &outline.sides());
    }

    fn table(&mut self, table: &Table) {
        let head = (Tone::Dim, table.columns.iter().map(|name| name.to_uppercase()).collect());
        let rows = [&head].into_iter().chain(&table.rows).collect_vec();
        let width = |column: usize| rows.iter().map(|row| Line::from(&row.1[column]).width()).max();
        let widths = (0..table.columns.len()).filter_map(width).collect_vec();
        self.page.blank();
        for (index, (tone, cells)) in rows.iter().enumerate() {
            let Some((last, others)) = cells.split_last() else { continue };
            let rest = if index == 0 { Tone::Dim } else { Tone::Plain };
            let mut lead = Line::default();
            for (column, cell) in others.iter().enumerate() {
                let tone = if column == 0 { *tone } else { rest };
                lead = lead.join(Line::of(tone, cell).pad_to(widths[column] + 2));
            }
            self.page.wrapped(lead, Line::of(rest, last));
        }
    }

    /// How many names a list of clusters or workloads holds.
    fn most_named(&self) -> usize {
        if self.page.view.verbose { usize::MAX } else { 3 }
    }

    fn group(&mut self, group: &'a Group) {
        self.page.blank();
        if group.causes.is_empty() {
            self.page.wrapped(label(group), Line::of(Tone::Strong, group.title()));
        }
        let causes = &group.causes[..group.causes.len().min(self.detail.items)];
        for (index, cause) in causes.iter().enumerate() {
            let and = Line::of(Tone::Dim, "     and").pad_to(CAUSE_COLUMN);
            self.change(if index == 0 { label(group) } else { and }, Tone::Strong, cause);
        }
        if let more @ 1.. = group.causes.len() - causes.len() {
            self.page.line(Line::of(Tone::Dim, format!("     and {}", count(more, "more change"))));
        }
        group.by_rule().take(self.detail.rules).for_each(|run| self.findings(run, group));
        let also = by_rule_in_brief(group, self.detail.rules);
        if !also.is_empty() {
            self.page.wrapped("  also ", also);
        }
        group.remedies(self.detail.items).iter().for_each(|remedy| self.remedy(remedy));
    }

    fn title_alone(&mut self, group: &Group) {
        let effect = format!("  {} {}", group.worst_count(), group.worst().rule);
        let others =
            (group.causes.len() > 1).then(|| format!(", and {} more", group.causes.len() - 1));
        let tail = Line::from(others.unwrap_or_default()).with(Tone::Dim, effect);
        let room = self.page.view.width.saturating_sub(CAUSE_COLUMN + tail.width());
        let title = group.causes.first().map_or(group.title(), |cause| cause.brief_summary());
        self.page.line(label(group).plain(shorten(title, room)).join(tail));
    }

    /// With `-v`, the id too, which is what a policy and `--accept` match.
    fn change(&mut self, lead: Line, tone: Tone, change: &Change) {
        let hang = lead.width();
        self.page.wrapped(lead, Line::of(tone, shorten(&change.summary, self.detail.columns)));
        let id = self.page.view.verbose.then(|| format!("id {}", change.id));
        let place = change.location.as_ref().map(|location| format!("at {location}"));
        let nodes = (self.page.view.verbose && !change.nodes.is_empty())
            .then(|| format!("on {}", some_of(&change.nodes, usize::MAX)));
        for aside in
            [change.circumstances(self.most_named()), id, place, nodes].into_iter().flatten()
        {
            self.page.wrapped(Line::indent(hang), Line::of(Tone::Dim, aside));
        }
    }

    /// Findings of one rule and severity. Workloads with the same story share it.
    fn findings(&mut self, run: &[&Finding], group: &Group) {
        let mut lead = Line::indent(2).with(tone(run[0]), run[0].rule);
        let stories = stories(run);
        let shown = &stories[..stories.len().min(self.detail.findings)];
        for story in shown {
            self.story(std::mem::take(&mut lead).pad_to(self.workload_column), story, group);
        }
        if shown.len() < stories.len() {
            let noun = if run[0].workload.is_some() { "workload" } else { "finding" };
            let more = format!("… {} in all (-v lists them)", count(run.len(), noun));
            self.page.line(Line::indent(self.workload_column).with(Tone::Dim, more));
        }
    }

    fn story(&mut self, lead: Line, story: &[&Finding], group: &Group) {
        let (first, columns) = (story[0], self.detail.columns);
        let named = if self.page.view.verbose { usize::MAX } else { self.detail.findings.min(3) };
        let who = some_of(story.iter().filter_map(|finding| finding.workload), named);
        let whose = first.whose(self.most_named()).map(|whose| format!(" ({whose})"));
        let whose = Line::of(Tone::Dim, whose.unwrap_or_default());
        let message = shorten(&first.message, columns);
        let who = Line::of(Tone::Strong, who).join(whose.clone());
        let under = Line::indent(self.workload_column);
        if first.workload.is_none() {
            self.page.wrapped(lead, Line::from(message).join(whose));
        } else if lead.width() + who.width() + 2 + Line::from(&message).width()
            <= self.page.view.width
        {
            self.page.line(lead.join(who).plain("  ").plain(message));
        } else {
            self.page.wrapped(lead, who);
            self.page.wrapped(under.clone(), message);
        }
        let asides = [
            first.running_pods.as_ref().map(|fate| match story.len() {
                1 => fate.clone(),
                _ => format!("Each: {fate}"),
            }),
            first.remedy.map(|cure| format!("Cure: {cure}.")),
            first.waived.as_ref().map(|reason| format!("Waived: {reason}")),
            is_milder(first, group).then(|| format!("A {}.", first.severity)),
        ];
        for aside in asides.into_iter().flatten() {
            self.page.wrapped(under.clone(), Line::of(Tone::Dim, shorten(&aside, columns)));
        }
    }

    fn remedy(&mut self, remedy: &Remedy) {
        let Some(lead_in) = remedy.lead_in() else { return };
        if !self.remedied.insert((remedy.advice.clone(), remedy.commands.clone())) {
            return;
        }
        self.page.wrapped("  ", shorten(&lead_in, self.detail.columns));
        // Half a remedy is worse than none, so commands are shown whole or not at all.
        let commands = &remedy.commands;
        if commands.len() > self.detail.items
            || commands.iter().any(|it| it.len() > self.detail.columns)
        {
            let hint = format!("-v shows {}", count(commands.len(), "command"));
            self.page.line(Line::indent(4).with(Tone::Dim, hint));
        } else {
            commands.iter().for_each(|it| self.page.line(Line::indent(4).with(Tone::Command, it)));
        }
    }

    /// They are listed when there is little else to read.
    fn other_changes(&mut self) {
        let outline = self.outline;
        for (heading, changes) in outline.other_changes() {
            let is_calm = outline.report.passed && changes.len() <= self.detail.findings;
            if self.page.view.verbose || is_calm {
                self.page.line(format!("{heading}:"));
                changes
                    .iter()
                    .for_each(|change| self.change(Line::from("  - "), Tone::Plain, change));
                self.page.blank();
            } else {
                let them = if changes.len() == 1 { "it" } else { "them" };
                self.page.line(
                    Line::from(heading).with(Tone::Dim, format!(" (-v lists {them})")).plain("."),
                );
            }
        }
    }

    fn waivers(&mut self) {
        let complaints = self.outline.waiver_complaints();
        for complaint in complaints.iter().take(self.detail.items) {
            self.page.hanging("", 2, shorten(complaint, self.detail.columns));
        }
        if let more @ 1.. = complaints.len().saturating_sub(self.detail.items) {
            self.page
                .line(format!("{} expired or unused (-v lists them).", count(more, "more waiver")));
        }
    }
}

/// Such as `3 narrowed, 1 shifted`, for the rules after the first `shown`.
fn by_rule_in_brief(group: &Group, shown: usize) -> String {
    group.by_rule().skip(shown).map(|run| format!("{} {}", run.len(), run[0].rule)).join(", ")
}

/// Findings that read the same but for the workload. Who is down leads, and then the commonest story.
fn stories<'a>(run: &[&'a Finding]) -> Vec<Vec<&'a Finding>> {
    let story =
        |it: &&'a Finding| (&it.message, &it.running_pods, &it.waived, it.owner, &it.clusters);
    let rank = |same: &Vec<&'a Finding>| {
        (same[0].urgency.rank(), std::cmp::Reverse(same.len()), same[0].workload, story(&same[0]))
    };
    run.iter().copied().into_group_map_by(story).into_values().sorted_by_key(rank).collect()
}

/// Without colour, nothing else would tell a note from the failure that heads its group.
fn is_milder(finding: &Finding, group: &Group) -> bool {
    group.worst().fails && !finding.fails && finding.rule != Rule::Drift
}

fn label(group: &Group) -> Line {
    Line::of(tone(group.worst()), group.label()).pad_to(CAUSE_COLUMN)
}

fn tone(finding: &Finding) -> Tone {
    if finding.waived.is_some() { Tone::Dim } else { finding.severity.into() }
}
