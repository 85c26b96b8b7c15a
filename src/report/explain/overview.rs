//! Many answers on one screen, grouped by reason.

use std::cmp::Reverse;

use itertools::Itertools;

use super::text::{banner, blame, label, nearest_miss, observed, queue};
use super::{Answer, ExplainReport, Item, Verdict};
use crate::report::{Line, Page, Tone, count, some_of};

const SCREEN_HEIGHT: usize = 36;

pub(super) fn draw(page: &mut Page, report: &ExplainReport) {
    let noun = match report.items.iter().all(|item| item.workload.kind == "Pod") {
        true => "pod",
        false => "workload",
    };
    headline(page, noun, report);
    let groups = report.items.iter().into_group_map_by(|item| {
        let answer = &item.answer;
        let asked = answer.nodes.first().filter(|_| answer.wording.asked);
        let on_node = asked.map(|node| node.rejections.iter().map(|it| &it.reason).collect_vec());
        let launch = answer.launch.as_ref().map(|it| (&it.reason, it.overdue));
        (answer.verdict, &answer.wording.gist, launch, disagrees(answer), &answer.causes, on_node)
    });
    let groups = groups.into_values().sorted_by_key(|items| {
        let answer = &items[0].answer;
        (answer.passes(), answer.verdict, Reverse(items.len()), items[0].workload)
    });
    let (mut shown, all) = (0, groups.len());
    for items in groups {
        let mut trial = Page::new(page.view);
        group(&mut trial, noun, &items, report);
        if shown > 0 && !page.view.verbose && page.height() + trial.height() >= SCREEN_HEIGHT {
            break;
        }
        group(page, noun, &items, report);
        shown += 1;
    }
    page.blank();
    if shown < all {
        page.line(format!("and {} (-v lists them)", count(all - shown, "more reason")));
    }
    if let Some(item) = report.items.iter().min_by_key(|it| it.answer.verdict)
        && !page.view.verbose
    {
        let hint = format!("For one in full: explain {}", item.workload);
        page.wrapped("", Line::of(Tone::Dim, hint));
    }
}

fn headline(page: &mut Page, noun: &str, report: &ExplainReport) {
    let those =
        |test: fn(&Answer) -> bool| report.items.iter().filter(|it| test(&it.answer)).count();
    let (verdict, mut headline) = match (those(|it| !it.passes()), report.items.len()) {
        (_, 0) => (Line::of(Tone::Good, "OK"), "no pod is Pending".to_owned()),
        (0, all) if those(Answer::gets_new_node) > 0 => {
            let waiting = those(Answer::gets_new_node);
            (
                Line::of(Tone::Good, "NEW NODE"),
                format!("{waiting} of {all} {noun}s would get a new node, judged alone"),
            )
        }
        (0, all) => {
            (Line::of(Tone::Good, "FITS"), format!("each of {all} {noun}s fits, judged alone"))
        }
        (some, all) => {
            (Line::of(Tone::Error, "NO FIT"), format!("{some} of {all} {noun}s cannot be placed"))
        }
    };
    if let some @ 1.. = those(disagrees) {
        headline += &format!("; the scheduler disagrees about {some}");
    }
    banner(page, verdict, &headline, report);
}

fn disagrees(answer: &Answer) -> bool {
    answer.verdict != Verdict::NoScheduler && answer.observed.as_ref().is_some_and(|it| !it.agrees)
}

/// The details are those of the first item.
fn group(page: &mut Page, noun: &str, items: &[&Item], report: &ExplainReport) {
    let answer = &*items[0].answer;
    let about = match answer.verdict {
        _ if !answer.is_placed() => format!(": {}", answer.wording.gist),
        Verdict::Preempts => ", by evicting others".to_owned(),
        Verdict::Pinned => ", without a scheduler".to_owned(),
        _ => String::new(),
    };
    page.blank();
    let title = Line::of(Tone::Strong, format!("{}{about}", count(items.len(), noun)));
    page.hanging(label(answer).plain("  "), 2, title);
    let most = if page.view.verbose { usize::MAX } else { 3 };
    page.wrapped("  ", some_of(items.iter().map(|item| item.workload), most));
    if items.iter().any(|item| item.answer.reason != answer.reason) {
        page.wrapped("  ", Line::of(Tone::Dim, "Their figures differ; these are the first's."));
    }
    let mut say = |lead: &str, text: &str| {
        page.hanging(Line::of(Tone::Strong, format!("  {lead}")), 4, text);
    };
    if answer.verdict == Verdict::Unschedulable && answer.wording.nearest.is_some() {
        say("", &nearest_miss(answer));
    }
    if let Some(node) = answer.nodes.first().filter(|_| answer.wording.asked) {
        let objections = node.rejections.iter().map(|it| &it.detail).join("; ");
        let verdict = if node.feasible { "it passes every filter" } else { &objections };
        say(&format!("On {}: ", node.name), verdict);
    }
    if let Some(preemption) = &answer.preemption {
        say("Evicts ", &format!("{} on {}", some_of(&preemption.victims, 2), preemption.node));
    }
    if let Some(fix) = answer.fixes.first() {
        say("Would work: ", &fix.summary);
    }
    if let Some(launch) = &answer.launch {
        launch.draw(page, 2);
    }
    blame(page, 2, answer, report);
    observed(page, 2, answer);
    if answer.is_placed() {
        queue(page, 2, answer);
    }
}
