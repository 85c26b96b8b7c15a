//! One answer in full for a terminal: the sentence, what to do, the funnel, then scores or the wait.

use itertools::Itertools;

use super::{Answer, ExplainReport, Fix, Item, QueueName, Verdict, funnel, overview};
use crate::report::simulate::whereabouts;
use crate::report::{Document, Line, Page, Tone, View, count, some_of};

/// Items that share one answer.
pub(super) type Alike<'a> = &'a [Item];

pub fn text(document: &Document<ExplainReport>, view: View) -> String {
    let report = &document.body;
    let same = |a: &Item, b: &Item| std::sync::Arc::ptr_eq(&a.answer, &b.answer);
    let answers = report.items.chunk_by(same).collect_vec();
    let mut page = Page::new(view);
    let outage = super::down::headline(report);
    if let Some(headline) = &outage {
        banner(&mut page, Line::of(Tone::Error, "DOWN"), headline, report);
        super::down::draw(&mut page, report);
    } else if answers.len() != 1 {
        overview::draw(&mut page, report);
    }
    if (answers.len() == 1 && outage.is_none()) || view.verbose {
        answers.iter().for_each(|alike| draw(&mut page, alike, report));
    }
    if outage.is_none() {
        super::down::draw(&mut page, report);
    }
    page.blank();
    page.not_judged(&document.not_judged);
    page.caveats(&document.caveats);
    page.finish()
}

pub(super) fn banner(page: &mut Page, verdict: Line, headline: &str, report: &ExplainReport) {
    let under = Line::indent(verdict.width() + 2);
    page.banner(verdict, headline, &report.cluster.compared_with(report.baseline.as_ref()));
    if !report.edits.is_empty() {
        page.wrapped(under, format!("What if: {}", report.edits.join("; ")));
    }
}

fn draw(page: &mut Page, alike: Alike, report: &ExplainReport) {
    let answer = &*alike[0].answer;
    page.blank();
    banner(page, label(answer), &format!("{} {}", alike[0].workload, sentence(answer)), report);
    if alike.len() > 1 {
        let most = if page.view.verbose { usize::MAX } else { 2 };
        let others = some_of(alike[1..].iter().map(|it| it.workload.name), most);
        page.blank();
        page.hanging("The same holds for ", 2, format!("{others}."));
    }
    if let Some(first) = answer.pending_pods.first() {
        let (pods, namespace) = (answer.pending_pods.len(), alike[0].workload.namespace);
        page.blank();
        let lead = Line::of(Tone::Warning, format!("Pending now: {pods} of its pods. "));
        let hint = format!("For one beside the running ones: explain {namespace}/Pod/{first}");
        page.hanging(lead, 2, hint);
    }
    if let Some((stage, remedy)) = answer.refused_by.as_ref().zip(answer.remedy.as_ref()) {
        page.blank();
        page.hanging(Line::of(Tone::Strong, format!("To pass {stage}: ")), 2, format!("{remedy}."));
    }
    asked_node(page, answer);
    preemption(page, answer);
    if let Some(launch) = &answer.launch {
        page.blank();
        launch.draw(page, 0);
    }
    if answer.causes.is_some() {
        page.blank();
        blame(page, 0, answer, report);
    }
    fixes(page, answer);
    if let Some(spread) = answer.wording.spread.as_ref().filter(|_| answer.placed > 1) {
        page.blank();
        let lead = Line::of(Tone::Strong, format!("{} placed: ", answer.placed));
        page.hanging(lead, 2, whereabouts(spread, page));
    }
    if !answer.funnel.is_empty() {
        page.blank();
        page.wrapped("", Line::of(Tone::Strong, "Filters").plain(told_replica(answer)));
        funnel::draw(page, &answer.funnel, report.cluster.nodes);
    }
    if let Some(scoreboard) = &answer.wording.scoreboard {
        scoreboard.draw(page);
    }
    page.blank();
    observed(page, 0, answer);
    queue(page, 0, answer);
}

pub(super) fn label(answer: &Answer) -> Line {
    match answer.verdict {
        _ if answer.gets_new_node() => Line::of(Tone::Good, "NEW NODE"),
        Verdict::Schedulable => Line::of(Tone::Good, "FITS"),
        Verdict::Preempts => Line::of(Tone::Warning, "PREEMPTS"),
        Verdict::Pinned if answer.is_placed() => Line::of(Tone::Good, "PINNED"),
        Verdict::Unschedulable | Verdict::Pinned => Line::of(Tone::Error, "NO FIT"),
        Verdict::Refused => Line::of(Tone::Error, "REFUSED"),
        Verdict::Gated => Line::of(Tone::Warning, "GATED"),
        Verdict::NoScheduler => Line::of(Tone::Warning, "UNKNOWN"),
    }
}

/// What follows the subject's name.
fn sentence(answer: &Answer) -> String {
    let Answer { replicas, placed, wording, .. } = answer;
    if let Some(launch) = answer.launch.as_ref().filter(|it| it.is_coming()) {
        let now = match placed {
            0 => "fits on no node now".to_owned(),
            _ => format!("places {placed} of {replicas} pods now"),
        };
        return format!("{now}, and would get {}.", launch.summary);
    }
    let fate = match (answer.verdict, &answer.best[..], &answer.preemption) {
        (Verdict::Refused, ..) if *placed > 0 => {
            format!("gets {placed} of {replicas} pods admitted")
        }
        (Verdict::Refused, ..) => "would not be admitted".to_owned(),
        (Verdict::Gated, ..) => "is not tried yet".to_owned(),
        (Verdict::NoScheduler, ..) => "cannot be judged".to_owned(),
        (Verdict::Pinned, ..) if answer.is_placed() => {
            format!("skips the scheduler, and fits on {}", wording.nearest.unwrap_or_default())
        }
        _ if !answer.is_placed() && *placed > 0 => format!("places {placed} of {replicas} pods"),
        _ if !answer.is_placed() => match answer.nominated {
            Some(node) => format!("was promised {node}, but fits on no node now"),
            None => "fits on no node".to_owned(),
        },
        (.., Some(preemption)) => {
            let place = (*replicas < 2).then(|| format!(" from {}", preemption.node));
            let victims = count(wording.evictions.max(preemption.victims.len()), "pod");
            format!("fits only by evicting {victims}{}", place.unwrap_or_default())
        }
        _ if wording.per_node => {
            format!("fits on each of its {}", count(*replicas as usize, "node"))
        }
        (_, best, _) => {
            let choice = match best {
                [only] => only.to_string(),
                _ => format!("one of {} tied nodes", best.len()),
            };
            match replicas {
                0 => format!("has no replicas; one would go to {choice}"),
                1 => format!("would go to {choice}"),
                _ => format!("places all {replicas} pods; the first goes to {choice}"),
            }
        }
    };
    let fate = match answer.running_on {
        Some(node) => format!("runs on {node}; started again, it {fate}"),
        None if wording.running > 0 && *placed < wording.running as u32 => {
            format!("runs {}; started again, it {fate}", count(wording.running, "pod"))
        }
        None => fate,
    };
    match (&answer.reason, answer.verdict) {
        (None, _) => format!("{fate}."),
        (_, Verdict::Unschedulable) if wording.nearest.is_some() => {
            format!("{fate}. {}.", nearest_miss(answer))
        }
        (Some(reason), _) => format!("{fate}: {reason}."),
    }
}

/// The reason, with the node that it is about.
pub(super) fn nearest_miss(answer: &Answer) -> String {
    let lead = if answer.wording.has_own_node { "Stuck on" } else { "Closest is" };
    let node = answer.wording.nearest.unwrap_or_default();
    format!("{lead} {node}: {}", answer.reason.as_deref().unwrap_or_default())
}

fn told_replica(answer: &Answer) -> String {
    match (answer.wording.replica, answer.verdict) {
        (Some(name), _) => format!(", for {name}"),
        _ if answer.replicas < 2 || answer.wording.per_node => String::new(),
        (_, Verdict::Unschedulable) if answer.placed > 0 => ", for the first pod left over".into(),
        (_, Verdict::Preempts) => ", for the first pod that evicts".into(),
        _ => ", for the first pod".into(),
    }
}

fn asked_node(page: &mut Page, answer: &Answer) {
    let Some(node) = answer.nodes.first().filter(|_| answer.wording.asked) else { return };
    page.blank();
    if node.feasible {
        let standing = answer.wording.scoreboard.as_ref().and_then(|it| it.standing(node.name));
        let title = Line::of(Tone::Good, format!("{} passes every filter. ", node.name));
        return page.hanging("", 2, title.plain(standing.unwrap_or_default()));
    }
    let title = format!("{} fails {}", node.name, count(node.rejections.len(), "filter"));
    page.wrapped("", Line::of(Tone::Error, title));
    let column = node.rejections.iter().map(|it| it.plugin.len()).max().unwrap_or(0) + 4;
    for rejection in &node.rejections {
        page.wrapped(Line::indent(2).plain(rejection.plugin).pad_to(column), &rejection.detail);
    }
}

fn preemption(page: &mut Page, answer: &Answer) {
    let Some(preemption) = &answer.preemption else { return };
    let (own, theirs) = &preemption.priorities;
    let most = if page.view.verbose { usize::MAX } else { 6 };
    page.blank();
    let title = format!("With priority {own}, it evicts from {}", preemption.node);
    page.wrapped("", Line::of(Tone::Warning, title));
    for (victim, priority) in preemption.victims.iter().zip(theirs).take(most) {
        page.wrapped("  ", Line::from(victim).with(Tone::Dim, format!("  priority {priority}")));
    }
    if theirs.len() > most {
        page.line(Line::of(
            Tone::Dim,
            format!("  and {} more (-v lists them)", theirs.len() - most),
        ));
    }
    if !preemption.budgets.is_empty() {
        let budgets = some_of(&preemption.budgets, most);
        page.wrapped(
            "  ",
            Line::of(Tone::Error, format!("That breaks the disruption budget {budgets}.")),
        );
    }
}

pub(super) fn blame(page: &mut Page, indent: usize, answer: &Answer, report: &ExplainReport) {
    let Some(causes) = &answer.causes else { return };
    if causes.is_empty() {
        return page.wrapped(Line::indent(indent), "No drift from the baseline explains it.");
    }
    let most = if page.view.verbose { usize::MAX } else { 3 };
    let lead = || Line::indent(indent).with(Tone::Error, "Drift to blame: ");
    for change in report.drift.iter().filter(|it| causes.contains(&it.id)).take(most) {
        page.hanging(lead(), indent + 2, &change.summary);
    }
    if causes.len() > most {
        page.line(lead().plain(format!("{} more (-v lists them)", causes.len() - most)));
    }
}

fn fixes(page: &mut Page, answer: &Answer) {
    page.blank();
    if !answer.fixes.is_empty() {
        let title =
            if answer.fixes.len() == 1 { "This would work" } else { "Any of these would work" };
        page.line(Line::of(Tone::Strong, title).with(Tone::Dim, " (simulated)"));
    } else if answer.wording.sought_fixes && answer.verdict == Verdict::Unschedulable {
        page.line("No small change was found that would place it.");
    }
    for (index, Fix { summary, commands, .. }) in answer.fixes.iter().enumerate() {
        page.wrapped(format!("  {}. ", index + 1), summary);
        commands.iter().for_each(|it| page.line(Line::indent(5).with(Tone::Command, it)));
    }
}

pub(super) fn observed(page: &mut Page, indent: usize, answer: &Answer) {
    let Some(observed) = &answer.observed else { return };
    let mut say = |tone, lead: &str, text: &str| {
        page.hanging(Line::indent(indent).with(tone, lead), indent + 2, text);
    };
    if observed.agrees {
        return say(Tone::Strong, "The scheduler agrees: ", &observed.message);
    } else if answer.verdict == Verdict::NoScheduler {
        return say(Tone::Strong, "Its scheduler says: ", &observed.message);
    }
    say(Tone::Warning, "The scheduler disagrees: ", &observed.message);
    if let Some(message) = &answer.message {
        say(Tone::Strong, "Simulated: ", message);
    }
    let why =
        "The cluster has changed since its last try, or it runs something that is not simulated.";
    page.wrapped(Line::indent(indent), why);
}

pub(super) fn queue(page: &mut Page, indent: usize, answer: &Answer) {
    let Some(queue) = &answer.queue else { return };
    let state = match queue.name {
        QueueName::Active => {
            "active. It has not been tried yet; if this lasts, check the scheduler."
        }
        QueueName::Backoff => "backoff. It failed before, and is due for another try in seconds.",
        QueueName::Gated => "gated. It is not tried until its last gate is removed.",
        QueueName::Unschedulable => &{
            let (events, last) = queue.woken_by.split_at(queue.woken_by.len().max(2) - 1);
            let events =
                [events.join(", ")].into_iter().chain(last.iter().map(|it| it.to_string()));
            let events = events.format(" or ");
            format!("unschedulable. It is tried again after 5 minutes, or when {events}.")
        },
    };
    let lead = if answer.wording.waits { "Queue: " } else { "Queue it would be in: " };
    page.hanging(Line::indent(indent).with(Tone::Strong, lead), indent + 2, state);
}
