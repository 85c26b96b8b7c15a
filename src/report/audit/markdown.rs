//! The audit as a pull-request comment.

use itertools::Itertools;

use super::outline::{Group, Outline, tally};
use super::{AuditDocument, Finding, Table};
use crate::report::{Remedy, caveat_sentence, count, printable, shorten};

/// GitHub refuses a comment of more than 65,536 characters. The rest is left for the last section.
const ROOM_FOR_GROUPS: usize = 30_000;
const ROOM_FOR_TABLE: usize = 12_000;
const MOST_GROUPS: usize = 10;
const MOST_ITEMS: usize = 10;
const MOST_COLUMNS: usize = 300;

pub fn markdown(document: &AuditDocument) -> String {
    let outline = Outline::of(document);
    let mark = if outline.report.passed { "✅" } else { "❌" };
    let mut blocks = vec![
        format!("## {mark} schedrift {}: {}", outline.verdict(), outline.headline()),
        format!("Read: {}", inert(&outline.sides())),
    ];
    blocks.extend(outline.report.for_people.table.as_ref().map(table));
    let mut used = 0;
    let fits = |block: &String| {
        used += block.len();
        used <= ROOM_FOR_GROUPS
    };
    let groups = outline.groups.iter().take(MOST_GROUPS).map(group).take_while(fits).collect_vec();
    let rest = &outline.groups[groups.len()..];
    blocks.extend(groups);
    if !rest.is_empty() {
        let more = count(rest.len(), "more cause");
        blocks.push(format!("**… and {more}: {}.** `schedrift audit -v` shows them.", tally(rest)));
    }
    for (heading, changes) in outline.other_changes() {
        let items = list(
            changes
                .iter()
                .map(|change| format!("{}: {}", code(&change.id), inert(&change.summary))),
        );
        let heading = super::escaped(heading);
        blocks.push(format!("<details><summary>{heading}</summary>\n\n{items}\n\n</details>"));
    }
    blocks.push(list(outline.waiver_complaints().iter().map(|complaint| inert(complaint))));
    blocks.extend(outline.ledger().as_deref().map(inert));
    let skipped = outline.not_judged.iter().map(|item| inert(&item.sentence()));
    blocks.push(list(skipped.map(|item| format!("**Not judged:** {item}"))));
    let caveats = outline.caveats.iter().map(|caveat| inert(&caveat_sentence(caveat, 2)));
    blocks.push(list(caveats.map(|caveat| format!("**Not verified:** {caveat}"))));
    blocks.iter().filter(|block| !block.is_empty()).join("\n\n") + "\n"
}

fn group(group: &Group) -> String {
    let mut blocks = vec![format!("### {}: {}", group.label(), inert(group.title()))];
    let causes = &group.causes[..group.causes.len().min(3)];
    for (index, cause) in causes.iter().enumerate() {
        let place =
            cause.location.as_ref().map(|place| format!(" at {}", code(&place.to_string())));
        let id = format!("{}{}", code(&cause.id), place.unwrap_or_default());
        let when = cause.circumstances(MOST_ITEMS).map(|when| format!("; {}", inert(&when)));
        let when = when.unwrap_or_default();
        blocks.push(match index {
            0 => format!("Drift {id}{when}"),
            _ => format!("With {id}: {}{when}", inert(&cause.summary)),
        });
    }
    if let more @ 1.. = group.causes.len() - causes.len() {
        blocks.push(format!("With {}.", count(more, "more change")));
    }
    blocks.push(list(group.findings.iter().map(|it| finding(it))));
    blocks.extend(group.remedies(causes.len()).iter().filter_map(remedy));
    blocks.join("\n\n")
}

fn finding(finding: &Finding) -> String {
    let workload = finding.workload.map(|id| format!(" {}", code(&id.to_string())));
    let whose = finding.whose(MOST_ITEMS).map(|whose| format!(" ({})", inert(&whose)));
    let waived = finding.waived.as_ref().map(|reason| format!("Waived: {reason}"));
    let message = format!("{}.", finding.message.trim_end_matches('.'));
    let story = [&message].into_iter().chain(&finding.running_pods).chain(&waived).join(" ");
    let (workload, whose) = (workload.unwrap_or_default(), whose.unwrap_or_default());
    format!("**{}**{workload}{whose}: {}", finding.rule, inert(&story))
}

fn table(table: &Table) -> String {
    // A bar ends a cell even inside a code span.
    let cell = |text: &String| inert(text).replace('|', r"\|");
    let mut text =
        format!("| {} |\n|{}", table.columns.join(" | "), "---|".repeat(table.columns.len()));
    for (index, (_, cells)) in table.rows.iter().enumerate() {
        if text.len() > ROOM_FOR_TABLE {
            return format!("{text}\n\n… and {} more", table.rows.len() - index);
        }
        text += &format!("\n| {} |", cells.iter().map(cell).join(" | "));
    }
    text
}

fn remedy(remedy: &Remedy) -> Option<String> {
    let lead_in = format!("**Remedy:** {}", inert(&remedy.lead_in()?));
    let script = remedy.commands.iter().map(|command| printable(command)).join("\n");
    let fence = backticks_around(&script, 3);
    Some(match script.len() {
        0 => lead_in,
        1..=2000 => format!("{lead_in}\n\n{fence}sh\n{script}\n{fence}"),
        _ => format!("{lead_in} `schedrift audit -v` shows the commands."),
    })
}

fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(MOST_ITEMS);
    let more = (more > 0).then(|| format!("… and {more} more"));
    items.take(MOST_ITEMS).chain(more).map(|item| format!("- {item}")).join("\n")
}

/// The text, with no effect on a forge. A command in backticks stays one code span.
fn inert(text: &str) -> String {
    let text = printable(text);
    let text = shorten(&text, MOST_COLUMNS);
    let quoted =
        text.split_once(" `").and_then(|(before, rest)| Some((before, rest.split_once('`')?)));
    let Some((before, (command, after))) = quoted.filter(|it| !it.1.0.trim().is_empty()) else {
        return inert_words(&text);
    };
    let after = inert(after);
    let gap = if after.is_empty() || after.starts_with(['.', ',', ';']) { "" } else { " " };
    format!("{} {}{gap}{after}", inert_words(before), code(command))
}

/// Puts each word that a forge could take for markup, a link, a mention or an emoji in a code span.
/// Backslashes would not do: they do not stop `@team` from notifying anyone.
fn inert_words(text: &str) -> String {
    let is_plain = |word: &str| {
        word.chars().all(|it| it.is_alphanumeric() || "-.,;:()/=%'+→…×".contains(it))
            && word.matches(':').count() < 2
            && !word.contains("//")
            && !word.to_lowercase().contains("www.")
    };
    text.split_whitespace()
        .map(|word| if is_plain(word) { word.to_owned() } else { code(word) })
        .join(" ")
}

fn code(text: &str) -> String {
    let text = printable(text);
    let text = shorten(&text, MOST_COLUMNS);
    let ticks = backticks_around(&text, 1);
    let gap = if text.contains('`') { " " } else { "" };
    format!("{ticks}{gap}{text}{gap}{ticks}")
}

/// A run of backticks longer than any in the text.
fn backticks_around(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_that_could_act_become_code() {
        assert_eq!(
            inert("3/3 → 0/3; needs disk=ssd:NoSchedule"),
            "3/3 → 0/3; needs disk=ssd:NoSchedule"
        );
        assert_eq!(
            inert("@team <b> [a](b) #12 :tada: http://a www.a.test a``b"),
            "`@team` `<b>` `[a](b)` `#12` `:tada:` `http://a` `www.a.test` ``` a``b ```"
        );
    }

    #[test]
    fn a_command_in_backticks_stays_whole() {
        assert_eq!(inert("run `helm template`, then `a b`."), "run `helm template`, then `a b`.");
        assert_eq!(inert("a `b`@team ``@team"), "a `b` `@team` ``` ``@team ```");
    }
}
