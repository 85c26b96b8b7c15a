//! The audit as one page, with no script and nothing to fetch.
//!
//! From the top: the verdict, the [`filter`], a card for each cause, the [`map`] of pools, the table of [`moves`],
//! and what was left unchecked.

mod filter;
mod map;
mod moves;

use std::fmt::Display;

use itertools::Itertools;

use super::outline::{Group, Outline, tally};
use super::{AuditDocument, Finding, Table};
use crate::report::{Change, Tone, caveat_sentence, count, moment, printable};
use filter::Filter;
pub use filter::with_filter;

const STYLE: &str = include_str!("style.css");

/// What shows before the rest is folded away.
const OPEN_GROUPS: usize = 6;
const OPEN_FINDINGS: usize = 4;
/// How many clusters a finding or a change names.
const MOST_NAMED: usize = 12;

pub fn html(document: &AuditDocument) -> String {
    let outline = Outline::of(document);
    let (report, filter) = (outline.report, Filter::of(&outline));
    let (verdict, headline) = (outline.verdict(), escaped(outline.headline()));
    let body = format!(
        r#"<header class="{tone}"><h1><span class="badge">{verdict}</span> {headline}</h1><p>{sides}</p>
<p>Audited <time datetime="{audited_at:.0}">{time}</time></p>
</header>
{table}{form}<main>
{causes}{maps}{moves}{others}</main>
<footer>schedrift {version}, policy {policy}</footer>
"#,
        tone = if report.passed { "good" } else { "error" },
        sides = escaped(outline.sides()),
        audited_at = report.for_people.audited_at,
        time = moment(report.for_people.audited_at),
        table = report.for_people.table.iter().map(table).join(""),
        form = filter.form(),
        causes = causes(&outline.groups, &filter),
        maps = report.for_people.maps.iter().map(|it| map::map(it, &filter)).join(""),
        moves = moves::moves(&outline, &filter),
        others = others(&outline),
        version = env!("CARGO_PKG_VERSION"),
        policy = escaped(&report.policy),
    );
    page(&format!("{verdict}: {headline}"), &filter.style(), &body)
}

/// A whole page around some markup. `style` adds to the rules that every page has.
pub fn page(title: &str, style: &str, body: &str) -> String {
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{STYLE}{style}</style>
</head>
<body>
{body}</body>
</html>
"#
    )
}

fn table(table: &Table) -> String {
    let row = |(tone, cells): &(Tone, Vec<String>)| {
        let class = match tone {
            Tone::Good => "good",
            Tone::Error => "error",
            Tone::Warning => "warning",
            Tone::Note => "note",
            _ => "",
        };
        let cells = cells.iter().map(|cell| format!("<td>{}</td>", escaped(cell))).join("");
        format!("<tr class=\"{class}\">{cells}</tr>\n")
    };
    let head = table.columns.iter().map(|name| format!("<th>{name}</th>")).join("");
    let rows = table.rows.iter().map(row).join("");
    format!(
        "<table class=\"overview\"><thead><tr>{head}</tr></thead>\n<tbody>{rows}</tbody></table>\n"
    )
}

fn causes(groups: &[Group], filter: &Filter) -> String {
    let (open, folded) = groups.split_at(groups.len().min(OPEN_GROUPS));
    let sections = |groups: &[Group]| groups.iter().map(|it| group(it, filter)).join("");
    let more = format!("{}: {}", count(folded.len(), "more cause"), tally(folded));
    sections(open) + &fold_findings(&more, &sections(folded))
}

fn group(group: &Group, filter: &Filter) -> String {
    let label = group.label();
    let mut body =
        format!("<h2><span class=\"badge\">{label}</span> {}</h2>", escaped(group.title()));
    for (index, cause) in group.causes.iter().enumerate() {
        if index > 0 {
            body += &format!("<h2><span class=\"and\">and</span> {}</h2>", escaped(&cause.summary));
        }
        body += &within("p", &origin(cause));
    }
    let rows = |findings: &[&Finding]| findings.iter().map(|it| finding(it, filter)).join("");
    for run in group.by_rule() {
        let (open, folded) = run.split_at(run.len().min(OPEN_FINDINGS));
        body += &rows(open);
        body += &fold_findings(&format!("{} more {}", folded.len(), run[0].rule), &rows(folded));
    }
    for remedy in group.remedies(usize::MAX) {
        body.extend(
            remedy.lead_in().map(|words| format!("<p class=\"remedy\">{}</p>", escaped(words))),
        );
        body += &within("pre", &remedy.commands.iter().map(escaped).join("\n"));
    }
    let classes = filter.of_findings(&group.findings);
    format!("<section class=\"cause {label} {classes}\">{body}</section>\n")
}

fn finding(finding: &Finding, filter: &Filter) -> String {
    let waived = finding.waived.as_ref().map(|reason| format!("Waived: {reason}"));
    let asides = finding.running_pods.iter().chain(&waived);
    let workload = within("code", &finding.workload.map(escaped).unwrap_or_default());
    let whose = within("small", &finding.whose(MOST_NAMED).map(escaped).unwrap_or_default());
    format!(
        "<div class=\"finding {} {}\"><b>{}</b>{}<span>{}{}</span></div>\n",
        finding.severity,
        filter.of_findings(&[finding]),
        finding.rule,
        within("div", &(workload + &whose)),
        escaped(&finding.message),
        asides.map(|aside| within("small", &escaped(aside))).join(""),
    )
}

fn others(outline: &Outline) -> String {
    let list =
        |items: Vec<String>| within("ul", &items.iter().map(|item| within("li", item)).join("\n"));
    let described = |it: &&Change| format!("{} {}", escaped(&it.summary), origin(it));
    let changes = (outline.other_changes()).map(|(heading, changes)| {
        fold(&escaped(heading), &list(changes.iter().map(described).collect()))
    });
    let caveats = outline
        .caveats
        .iter()
        .map(|it| format!("<b>Not verified:</b> {}", escaped(caveat_sentence(it, 10))));
    let skipped = outline
        .not_judged
        .iter()
        .map(|it| format!("<b>Not judged:</b> {}", escaped(it.sentence())));
    let waivers = outline.waiver_complaints().into_iter().chain(outline.ledger()).map(escaped);
    changes.chain([list(waivers.chain(skipped).chain(caveats).collect())]).join("")
}

/// When, by whom and where a change was made, and its id.
fn origin(change: &Change) -> String {
    let place = change.location.as_ref().map(|place| format!(" at {place}"));
    let id = escaped(change.id.clone() + &place.unwrap_or_default());
    let when = change.circumstances(MOST_NAMED).map(escaped).unwrap_or_default();
    format!("{} <span class=\"id\">{id}</span>", within("em", &when))
}

/// A fold that the filter opens, so that nothing which was asked for is out of sight.
fn fold_findings(summary: &str, markup: &str) -> String {
    fold(summary, markup).replacen("<details>", "<details class=\"more\">", 1)
}

/// Nothing, if there is nothing to fold.
fn fold(summary: &str, markup: &str) -> String {
    if markup.is_empty() {
        String::new()
    } else {
        format!("<details><summary>{summary}</summary>\n{markup}</details>\n")
    }
}

/// Nothing, if there is nothing to hold.
fn within(tag: &str, markup: &str) -> String {
    if markup.is_empty() { String::new() } else { format!("<{tag}>{markup}</{tag}>") }
}

pub fn escaped(text: impl Display) -> String {
    printable(&text.to_string())
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
