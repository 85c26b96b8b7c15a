//! Runs the rules on one workload, and finds the causes of each that holds.

use itertools::Itertools;

use super::rules::priority_inverted::{self, Ranking};
use super::rules::stranded::Outage;
use super::rules::{
    Check, EVICTED, Harm, Luck, MARGINS, MISPLACED, MOVES, NO_ROOM, PLACEMENT, Standing,
    UNSCHEDULABLE, no_room,
};
use super::{Emphasis, Finding, Placements, Rule};
use crate::admit::pod::Doubt;
use crate::drift::Drift;
use crate::model::Field;
use crate::sim::TieBreak;
use crate::trial::candidates::Basis;
use crate::trial::worlds::Undone;
use crate::trial::{Schedulability, Trial, Trials, landing};

#[derive(Default)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    pub placements: Placements,
    /// Some finding lists every candidate, because narrowing them down took too long.
    pub over_budget: bool,
    /// Other workloads of the change take the room that it needs.
    pub is_crowded_out: bool,
    /// The policies that could not be evaluated for its pods.
    pub doubts: Vec<Doubt>,
    /// Drifts of its own whose effect on its placement was not simulated.
    pub unsimulated: Vec<usize>,
}

struct Judge<'t, 'a> {
    trials: &'a Trials<'a>,
    after: &'t Trial<'a>,
    judgement: Judgement,
}

pub fn judge<'a>(trials: &'a Trials<'a>, after: &'a Trial<'a>, ranking: &Ranking) -> Judgement {
    let (case, worlds) = (trials.case, trials.case.worlds);
    let mut judge = Judge { trials, after, judgement: Judgement::default() };
    let before = trials.get(&worlds.all);
    let candidates = case.reach.candidates(&before, after);

    let is_down = judge.check_whether_down(&before, &candidates);
    judge.check(EVICTED, &before, &candidates);
    if !is_down {
        judge.check_lesser_harms(&before, &candidates, ranking);
    }
    if judge.judgement.findings.is_empty() {
        judge.check_standing(MISPLACED, &before, Vec::new);
    }
    if judge.judgement.findings.is_empty() {
        judge.judgement.findings.extend(super::rules::crowded_since_baseline(case));
    }

    let now = landing::summary(after);
    let is_reached = !candidates.is_empty() || case.reach.loading(case).next().is_some();
    let before = if is_reached { landing::summary(&before) } else { now.clone() };
    let mut judgement = judge.judgement;
    judgement.placements = Placements { workload: case.workload.id, before, after: now };
    judgement.is_crowded_out = case.reach.together.is_crowded_out(case.workload, worlds);
    judgement.doubts = after.admitted().map(|pods| pods.doubts.clone()).unwrap_or_default();
    if matches!(after.schedulability, Schedulability::Unsimulated(_)) {
        judgement.unsimulated = worlds.own_drifts(case.workload).to_vec();
    }
    judgement
}

/// Whether any drift, or change of state, can make a difference to the workload.
pub fn can_notice<'a>(trials: &Trials<'a>, after: &Trial<'a>, ranking: &Ranking) -> bool {
    let before = trials.get(&trials.case.worlds.with_state);
    !trials.case.reach.for_placement(&before, after).is_empty()
        || ranking.rivals(&before, after).is_some()
}

/// The drifts that an audit blames, if it finds the workload `unschedulable`.
pub fn causes_of_unschedulable<'a>(trials: &'a Trials<'a>) -> Option<Vec<usize>> {
    let (case, worlds) = (trials.case, trials.case.worlds);
    let (before, after) = (trials.get(&worlds.all), trials.get(&worlds.only([])));
    let candidates = case.reach.candidates(&before, &after);
    let mut judge = Judge { trials, after: &after, judgement: Judgement::default() };
    Some(judge.unschedulable(&before, &candidates, Outage::of(case).as_ref())?.causes)
}

impl<'a> Judge<'_, 'a> {
    /// `unschedulable` and `stranded`, which make one finding where both hold.
    fn check_whether_down(&mut self, before: &Trial<'a>, candidates: &[usize]) -> bool {
        let outage = Outage::of(self.trials.case);
        let unschedulable = self.unschedulable(before, candidates, outage.as_ref());
        let finding = match (unschedulable, outage) {
            (Some(finding), Some(outage)) => Finding {
                message: format!("{}; {}", outage.down.effect(), finding.message),
                ..finding
            },
            (Some(finding), None) => finding,
            (None, Some(outage)) => outage.finding(self.trials, self.after),
            (None, None) => return false,
        };
        let is_down = finding.emphasis != Emphasis::Expected;
        self.judgement.findings.push(finding);
        is_down
    }

    /// Through drift, or else through state.
    fn unschedulable(
        &mut self,
        before: &Trial<'a>,
        candidates: &[usize],
        outage: Option<&Outage>,
    ) -> Option<Finding> {
        if let Some(finding) = self.finding(UNSCHEDULABLE, before, candidates) {
            return Some(finding);
        }
        let before = self.trials.get(&self.state_worth_undoing(outage)?);
        let candidates = self.trials.case.reach.candidates(&before, self.after);
        self.finding(UNSCHEDULABLE, &before, &candidates)
    }

    /// State changes all day, so it counts only against a workload that is down or would lose pods in a
    /// restart. A fixed pool's size also counts against one that not even empty nodes could hold.
    fn state_worth_undoing(&self, outage: Option<&Outage>) -> Option<Undone> {
        let (now, worlds) = (self.after, self.trials.case.worlds);
        if worlds.all == worlds.with_state
            || !(no_room::lacks_room(now) || landing::is_refused(now))
        {
            return None;
        }
        let running = worlds.running(now.case.workload.id).count() as u32;
        let loses_pods = now.outcomes().iter().all(|outcome| outcome.placed() < running);
        if loses_pods || outage.is_some_and(Outage::is_news) {
            return Some(worlds.with_state.clone());
        }
        let on_empty_nodes = |tie| landing::place(now, tie, |scheduler| scheduler.ignore_load());
        if TieBreak::BOTH.into_iter().any(|tie| on_empty_nodes(tie).placed() == now.wanted()) {
            return None;
        }
        let counts = |drift: &Drift| {
            !drift.is_state() || (drift.field == Field::Size && !drift.restores_elastic_nodes())
        };
        Some(worlds.only(worlds.drifts.iter().positions(counts)))
    }

    /// Where pods land matters only while nothing graver is to be said.
    fn check_lesser_harms(&mut self, before: &Trial<'a>, candidates: &[usize], ranking: &Ranking) {
        self.check_priority(before, ranking);
        for check in PLACEMENT {
            self.check(check, before, candidates);
        }
        if self.judgement.findings.is_empty() {
            for check in MOVES {
                self.check(check, before, candidates);
            }
        }
        let says_so = |it: &Finding| matches!(it.rule, Rule::Stranded | Rule::Unverified);
        if !self.judgement.findings.iter().any(says_so) {
            let reach = self.trials.case.reach;
            self.check_standing(NO_ROOM, before, || reach.for_placement(before, self.after));
        }
        if self.judgement.findings.is_empty() && self.trials.case.worlds.scenario.is_proposal {
            let lost =
                MARGINS.into_iter().find_map(|check| self.finding(check, before, candidates));
            self.judgement.findings.extend(lost);
        }
    }

    fn check(&mut self, check: &Check, before: &Trial, candidates: &[usize]) {
        let finding = self.finding(check, before, candidates);
        self.judgement.findings.extend(finding);
    }

    /// The finding with its causes, if the rule holds.
    fn finding(&mut self, check: &Check, before: &Trial, candidates: &[usize]) -> Option<Finding> {
        let (case, worlds) = (self.trials.case, self.trials.case.worlds);
        let loads = check.basis.reads_load() && case.reach.loading(case).next().is_some();
        if (candidates.is_empty() && !loads) || !(check.holds)(before, self.after) {
            return None;
        }
        let mut candidates = candidates.to_vec();
        if loads {
            candidates.extend(case.reach.loading(case));
            candidates.sort_unstable();
            candidates.dedup();
        }
        if !check.basis.reads_load() {
            candidates.retain(|drift| !case.reach.only_changes_scores(*drift));
        }
        let causes =
            self.causes(candidates, check.basis, before, |trial| (check.holds)(before, trial));
        let blamed = causes.iter().map(|cause| &worlds.drifts[*cause]).collect_vec();
        let finding = Finding {
            running_pods: self.running_pods(check, &blamed),
            emphasis: (check.emphasis)(self.after, &blamed),
            ..Finding::about(case.workload, check.rule, (check.message)(before, self.after))
        };
        Some(finding.caused_by(causes, worlds.drifts))
    }

    fn running_pods(&self, check: &Check, causes: &[&Drift]) -> Option<String> {
        let (id, scenario) = (self.trials.case.workload.id, self.trials.case.worlds.scenario);
        if let Some(count) = scenario.evictions.get(&id) {
            return Some(format!("Applying the change evicts {count} of its pods."));
        }
        let is_rolled_out = causes.iter().any(|drift| drift.edits_template_of(id));
        (if is_rolled_out { check.rolled_out } else { check.running_pods })(self.after)
    }

    /// Under a proposed change, such trouble either has causes among the `candidates` or is no news.
    fn check_standing(
        &mut self,
        standing: &Standing,
        before: &Trial,
        candidates: impl FnOnce() -> Vec<usize>,
    ) {
        let (case, worlds) = (self.trials.case, self.trials.case.worlds);
        if (standing.measure)(self.after, Luck::Best) == Harm::NONE {
            return;
        }
        let Some(message) = (standing.message)(self.after) else { return };
        let mut finding = Finding::about(case.workload, standing.rule, message);
        let is_worse = |trial: &Trial| Harm::grew(standing.measure, before, trial);
        if worlds.scenario.is_proposal && is_worse(self.after) {
            let causes = self.causes(candidates(), Basis::Placement, before, is_worse);
            finding = finding.caused_by(causes, worlds.drifts);
        } else {
            finding.emphasis = Emphasis::expected_if(worlds.scenario.is_proposal);
        }
        self.judgement.findings.push(finding);
    }

    fn check_priority(&mut self, before: &Trial, ranking: &Ranking) {
        let Some(rivals) = ranking.rivals(before, self.after) else { return };
        let (case, message) = (self.trials.case, rivals.message(before, self.after));
        let finding = Finding {
            running_pods: priority_inverted::running_pods(self.after),
            ..Finding::about(case.workload, priority_inverted::RULE, message)
        };
        self.judgement
            .findings
            .push(finding.caused_by(rivals.causes(self.trials), case.worlds.drifts));
    }

    fn causes(
        &mut self,
        candidates: Vec<usize>,
        basis: Basis,
        before: &Trial,
        holds: impl Fn(&Trial) -> bool,
    ) -> Vec<usize> {
        if candidates.is_empty() {
            return candidates;
        }
        let causes = self.trials.causes(candidates, basis, [before, self.after], holds);
        self.judgement.over_budget |= !causes.are_narrowed;
        causes.drifts
    }
}
