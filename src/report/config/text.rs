//! The `config` report for a terminal.

use itertools::Itertools;

use super::{ConfigReport, FromDefault, PluginAtPoint, ProfileEntry, SchedulerEntry};
use crate::drift::scheduler::{extender_in_words, parts_of_argument};
use crate::model::profile::Plugin;
use crate::model::scheduler::flags;
use crate::report::{Document, Line, Page, Tone, View, count, some_of};

/// Where values start: after the indent and the longest label.
const COLUMN: usize = 14;

pub fn text(document: &Document<ConfigReport>, view: View) -> String {
    let ConfigReport { cluster, version, schedulers } = &document.body;
    let mut page = Page::new(view);
    page.wrapped("", Line::of(Tone::Dim, format!("{cluster} ({version})")));
    // A file for a second scheduler is what was asked about, and the main one's defaults would bury it.
    let any_known = schedulers.iter().any(|scheduler| scheduler.known);
    for scheduler in schedulers {
        page.blank();
        process(&mut page, scheduler);
        if scheduler.known || !any_known || view.verbose {
            scheduler.profiles.iter().for_each(|each| profile(&mut page, each));
        }
    }
    page.blank();
    // Those two are said above, beside the scheduler concerned.
    let is_said = |code: &str| matches!(code, "assumed-config" | "unreadable-config");
    page.not_judged(&document.not_judged);
    page.caveats(&document.caveats.iter().filter(|it| !is_said(&it.code)).cloned().collect_vec());
    page.finish()
}

fn process(page: &mut Page, scheduler: &SchedulerEntry) {
    page.line(Line::of(
        Tone::Strong,
        if scheduler.main { "Main scheduler" } else { "Second scheduler" },
    ));
    row(
        page,
        "source",
        Line::of(if scheduler.known { Tone::Plain } else { Tone::Warning }, &scheduler.origin),
    );
    if let Some(advice) = &scheduler.advice {
        row(page, "to be sure", advice);
    }
    let (gates, others): (Vec<_>, Vec<_>) =
        scheduler.flags.iter().flatten().partition(|(name, _)| flags::gate(name).is_some());
    if !others.is_empty() {
        row(
            page,
            "flags",
            others.iter().map(|(name, value)| format!("--{name}={value}")).join(" "),
        );
    }
    if !gates.is_empty() {
        let gates =
            gates.iter().filter_map(|(name, on)| Some(format!("{}={on}", flags::gate(name)?)));
        row(page, "gates", some_of(gates, if page.view.verbose { usize::MAX } else { 6 }));
    }
    for complaint in scheduler.unknown_flags.iter().filter_map(|flag| flags::complaint(&flag.name))
    {
        page.wrapped(Line::of(Tone::Warning, "  warning").pad_to(COLUMN), complaint);
    }
    if page.view.verbose && !scheduler.settings.is_empty() {
        row(
            page,
            "settings",
            scheduler.settings.iter().map(|(name, value)| format!("{name}={value}")).join(", "),
        );
    }
    for extender in &scheduler.extenders {
        row(page, "extender", format!("{}: {}", extender.url_prefix, extender_in_words(extender)));
    }
    differences(
        page,
        scheduler.differences.iter().filter(|it| !it.field.starts_with("extenders/")),
    );
}

fn profile(page: &mut Page, profile: &ProfileEntry) {
    let verdict = match profile.differences.len() {
        0 => "the same as the default".to_owned(),
        number => format!("{} from the default", count(number, "difference")),
    };
    page.blank();
    page.wrapped(
        "",
        Line::of(Tone::Strong, format!("Profile {}", profile.name)).plain(format!(": {verdict}")),
    );
    differences(page, &profile.differences);
    for point in &profile.extension_points {
        let is_changed = |name| {
            profile.differences.iter().any(|it| it.field == format!("{}/{name}", point.name))
        };
        let names = point.plugins.iter().map(|it| plugin(it, is_changed(it.name)));
        let list = names.reduce(|list, next| list.plain(", ").join(next));
        row(page, point.name, list.unwrap_or_else(|| Line::of(Tone::Dim, "none")));
    }
    let mut label = "args";
    for (plugin, arguments) in &profile.args {
        for (name, value) in arguments {
            let parts = parts_of_argument(Plugin::named(plugin), name, value);
            // Spreading or packing is what most people come to find out.
            if !parts.is_empty() && (page.view.verbose || name == "scoringStrategy") {
                row(
                    page,
                    std::mem::take(&mut label),
                    format!("{plugin} {name}: {}", parts.join(", ")),
                );
            }
        }
    }
    if page.view.verbose || profile.percentage_of_nodes_to_score != 0 {
        let share = match profile.percentage_of_nodes_to_score {
            0 => "adapts to the cluster's size".to_owned(),
            percentage => {
                format!("stops at {percentage}% of the nodes, or at 100 nodes if that is more")
            }
        };
        row(page, "sampling", share);
    }
}

fn plugin(plugin: &PluginAtPoint, is_changed: bool) -> Line {
    let weight = plugin.weight.map(|weight| format!("×{weight}")).unwrap_or_default();
    let line = Line::of(
        if is_changed { Tone::Warning } else { Tone::Plain },
        format!("{}{weight}", plugin.name),
    );
    if plugin.in_tree { line } else { line.with(Tone::Dim, " (out-of-tree)") }
}

fn differences<'a>(page: &mut Page, differences: impl IntoIterator<Item = &'a FromDefault>) {
    let mut label = "  changed";
    for difference in differences {
        let lead = Line::of(Tone::Warning, std::mem::take(&mut label)).pad_to(COLUMN);
        page.hanging(lead, COLUMN + 2, &difference.summary);
        if let Some(hint) = &difference.hint {
            page.wrapped(Line::indent(COLUMN + 2), Line::of(Tone::Dim, hint));
        }
    }
}

fn row(page: &mut Page, label: &str, body: impl Into<Line>) {
    page.wrapped(Line::indent(2).with(Tone::Dim, label).pad_to(COLUMN), body);
}
