//! The audit as one page, with no script and nothing to fetch.

use std::collections::BTreeMap;
use std::fmt::Display;

use itertools::Itertools;

use super::outline::{Group, Outline};
use super::{AuditDocument, Finding, Placements};
use crate::model::Sym;
use crate::report::{Change, caveat_sentence, count, printable};

pub const STYLE: &str = include_str!("style.css");

/// What shows before the rest is folded away.
const OPEN_GROUPS: usize = 6;
const OPEN_FINDINGS: usize = 4;
/// Past these the picture says less, not more. The JSON report holds every cell.
const MOST_WORKLOADS: usize = 150;
const MOST_POOLS: usize = 10;
/// With more pools than this, their names stand upright so that every column is in view.
const ROOMY_POOLS: usize = 4;

pub fn html(document: &AuditDocument) -> String {
    let outline = Outline::of(document);
    let (verdict, headline) = (outline.verdict(), escaped(outline.headline()));
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{verdict}: {headline}</title>
<style>
{style}</style>
</head>
<body>
<header class="{verdict}"><h1><span class="badge">{verdict}</span> {headline}</h1><p>{sides}</p></header>
{causes}{others}{picture}<footer>schedrift {version}, policy {policy}</footer>
</body>
</html>
"#,
        style = STYLE,
        sides = escaped(outline.sides()),
        causes = causes(&outline.groups),
        others = others(&outline),
        picture = picture(&outline),
        version = env!("CARGO_PKG_VERSION"),
        policy = escaped(&outline.report.policy),
    )
}

fn causes(groups: &[Group]) -> String {
    let (open, folded) = groups.split_at(groups.len().min(OPEN_GROUPS));
    let sections = |groups: &[Group]| groups.iter().map(group).join("");
    let more = format!("{}: {}", count(folded.len(), "more cause"), super::outline::tally(folded));
    sections(open) + &fold(&more, &sections(folded))
}

fn group(group: &Group) -> String {
    let label = group.label();
    let mut body =
        format!("<h2><span class=\"badge\">{label}</span> {}</h2>", escaped(group.title()));
    for (index, cause) in group.causes.iter().enumerate() {
        if index > 0 {
            body += &format!("<h2><span class=\"and\">and</span> {}</h2>", escaped(&cause.summary));
        }
        body += &format!("<p class=\"id\">{}</p>", id_and_place(cause));
    }
    for run in group.by_rule() {
        let (open, folded) = run.split_at(run.len().min(OPEN_FINDINGS));
        body += &findings(open);
        body += &fold(&format!("{} more {}", folded.len(), run[0].rule), &findings(folded));
    }
    for remedy in group.causes.iter().map(|cause| &cause.remedy).filter(|_| group.needs_remedy()) {
        body.extend(
            remedy.lead_in().map(|words| format!("<p class=\"remedy\">{}</p>", escaped(words))),
        );
        body += &within("pre", &remedy.commands.iter().map(escaped).join("\n"));
    }
    format!("<section class=\"cause {label}\">{body}</section>\n")
}

fn findings(findings: &[&Finding]) -> String {
    let row = |finding: &&Finding| {
        let waived = finding.waived.as_ref().map(|reason| format!("Waived: {reason}"));
        let asides = finding.running_pods.iter().chain(&waived);
        format!(
            "<div class=\"finding {}\"><b>{}</b>{}<span>{}{}</span></div>\n",
            finding.severity,
            finding.rule,
            within("code", &finding.workload.map(escaped).unwrap_or_default()),
            escaped(&finding.message),
            asides.map(|aside| within("small", &escaped(aside))).join(""),
        )
    };
    findings.iter().map(row).join("")
}

fn others(outline: &Outline) -> String {
    let list =
        |items: Vec<String>| within("ul", &items.iter().map(|item| within("li", item)).join("\n"));
    let described = |it: &&Change| {
        format!("{} <span class=\"id\">{}</span>", escaped(&it.summary), id_and_place(it))
    };
    let changes = (outline.other_changes())
        .map(|(heading, changes)| fold(&heading, &list(changes.iter().map(described).collect())));
    let caveats = outline
        .caveats
        .iter()
        .map(|it| format!("<b>Not verified:</b> {}", escaped(caveat_sentence(it, 10))));
    let skipped = outline
        .not_judged
        .iter()
        .map(|it| format!("<b>Not judged:</b> {}", escaped(it.sentence())));
    let waivers = outline.waiver_complaints().into_iter().map(escaped);
    changes.chain([list(waivers.chain(skipped).chain(caveats).collect())]).join("")
}

/// Workloads by pools, with a bar for before and one for after. The worst come first.
fn picture(outline: &Outline) -> String {
    let report = outline.report;
    let mut worst = BTreeMap::new();
    for finding in report.findings.iter().filter(|finding| finding.workload.is_some()) {
        worst.entry(finding.workload).or_insert(finding);
    }
    let worst_of = |row: &Placements| worst.get(&Some(row.workload)).copied();
    let rows = (report.workloads.iter())
        .sorted_by_key(|row| {
            (worst_of(row).is_none(), worst_of(row).map(Finding::rank), row.before == row.after)
        })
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
        rows.iter().map(|row| picture_row(row, worst_of(row), &pools, &other_pools)).join("");
    let class = if pools.len() > ROOMY_POOLS { "crowded" } else { "roomy" };
    let left_out = match report.workloads.len() - rows.len() {
        0 => String::new(),
        more => format!(" The JSON report has the other {}.", count(more, "workload")),
    };
    format!(
        "<section class=\"picture\"><h2>Where the pods would land</h2>\
         <p>Each workload's replicas, placed again <i class=\"key before\"></i> with all drift undone and \
         <i class=\"key after\"></i> now.{left_out}</p>\
         <div><table class=\"{class}\"><thead><tr><th>workload</th><th>no node</th>{head}</tr></thead>\n\
         <tbody>{body}</tbody></table></div></section>\n"
    )
}

/// The pools that get a column, by name, and those that share one. Pods lost count most.
fn busiest_pools(rows: &[&Placements]) -> (Vec<Sym>, Vec<Sym>) {
    let mut weights = BTreeMap::<Sym, (u64, usize, usize)>::new();
    for row in rows {
        for pool in row.before.pools.keys().chain(row.after.pools.keys()) {
            let [before, after] =
                [&row.before, &row.after].map(|it| it.pools.get(pool).unwrap_or(&0));
            let (lost, moved, used) = weights.entry(*pool).or_default();
            *lost += u64::from(before.saturating_sub(*after));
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

fn picture_row(row: &Placements, worst: Option<&Finding>, pools: &[Sym], others: &[Sym]) -> String {
    let sides = [&row.before, &row.after];
    let most = row.before.replicas.max(row.after.replicas).max(1);
    let landed = |pools: &[Sym]| {
        sides.map(|side| pools.iter().filter_map(|pool| side.pools.get(pool)).sum())
    };
    let columns = pools.chunks(1).chain((!others.is_empty()).then_some(others));
    let cells = columns.map(|pools| cell("", landed(pools), most)).join("");
    let (class, rule) = worst.map(|it| (it.severity.to_string(), it.rule.id())).unwrap_or_default();
    format!(
        "<tr class=\"{class}\"><th><code>{}</code> {}</th>{}{cells}</tr>\n",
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

fn id_and_place(change: &Change) -> String {
    let place = change.location.as_ref().map(|place| format!(" at {place}"));
    escaped(change.id.clone() + &place.unwrap_or_default())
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
