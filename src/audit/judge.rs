//! Runs the rules on one workload, and finds the causes of each that holds.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::rules::priority_inverted::{self, Ranking};
use super::rules::stranded::Outage;
use super::rules::{self, Check, EVICTED, MOVES, PLACEMENT, UNSCHEDULABLE, misplaced, no_room};
use super::{Emphasis, Finding, Placements, Rule};
use crate::drift::Drift;
use crate::model::Field;
use crate::sim::TieBreak;
use crate::trial::candidates::{self, Basis};
use crate::trial::crowding::Crowding;
use crate::trial::worlds::Undone;
use crate::trial::{Schedulability, Trial, Trials, causes, elastic, landing};

#[derive(Default)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    pub placements: Placements,
    /// Some finding lists every candidate, because narrowing them down took too long.
    pub over_budget: bool,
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
        judge.note(Rule::Misplaced, misplaced::message(after));
    }

    let now = landing::summary(after);
    let is_reached = !candidates.is_empty() || case.reach.loading(case).next().is_some();
    let before = if is_reached { landing::summary(&before) } else { now.clone() };
    let mut judgement = judge.judgement;
    judgement.placements = Placements { workload: case.workload.id, before, after: now };
    if matches!(after.schedulability, Schedulability::Unsimulated(_)) {
        judgement.unsimulated = worlds.own_drifts(case.workload).to_vec();
    }
    judgement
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
            (Some(finding), Some(outage)) => {
                Finding { message: format!("{}; {}", outage.effect(), finding.message), ..finding }
            }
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
            !drift.is_state || (drift.field == Field::Size && !drift.restores_elastic_nodes())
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
            self.note(Rule::NoRoom, no_room::message(self.after));
        }
    }

    fn check(&mut self, check: &Check, before: &Trial, candidates: &[usize]) {
        let finding = self.finding(check, before, candidates);
        self.judgement.findings.extend(finding);
    }

    /// The finding with its causes, if the rule holds.
    fn finding(&mut self, check: &Check, before: &Trial, candidates: &[usize]) -> Option<Finding> {
        let (case, worlds) = (self.trials.case, self.trials.case.worlds);
        let loads = check.basis == Basis::Placement && case.reach.loading(case).next().is_some();
        if (candidates.is_empty() && !loads) || !(check.holds)(before, self.after) {
            return None;
        }
        let mut candidates = candidates.to_vec();
        if loads {
            candidates.extend(case.reach.loading(case));
            candidates.sort_unstable();
            candidates.dedup();
        }
        if check.basis != Basis::Placement {
            candidates.retain(|drift| !case.reach.only_changes_scores(*drift));
        }
        let causes = self.causes(check, before, &self.shortlist(check, before, candidates));
        let blamed = causes.iter().map(|cause| &worlds.drifts[*cause]);

        let is_expected = match check.rule {
            Rule::Concentrated | Rule::Shifted => blamed.clone().all(is_bound_to_move_pods),
            // Which zone a smaller pool gives up is not known until it does.
            Rule::Narrowed => blamed.clone().all(is_proposed_size),
            // An autoscaler keeps its nodes full, so there any growth of an important workload preempts.
            Rule::Preempts => elastic::could_grow_instead_of_preempting(self.after),
            _ => false,
        };
        let is_rolled_out = check.rule != Rule::RolloutBlocked
            && blamed.clone().any(|drift| drift.edits_template_of(case.workload.id));
        let running_pods = match is_rolled_out {
            true => rules::rolled_out(check.rule, self.after),
            false => (check.running_pods)(self.after),
        };
        Some(Finding {
            running_pods,
            emphasis: match check.rule {
                Rule::Unverified => Emphasis::Raised,
                _ if is_expected => Emphasis::Expected,
                _ => Emphasis::Usual,
            },
            causes,
            ..Finding::about(case.workload, check.rule, (check.message)(before, self.after))
        })
    }

    /// Of many candidates, those that touch what decides the rule, provided that undoing them is enough.
    fn shortlist(&self, check: &Check, before: &Trial, candidates: Vec<usize>) -> Vec<usize> {
        let worlds = self.trials.case.worlds;
        if candidates.len() <= causes::FEW {
            return candidates;
        }
        let touches = |index: &usize| {
            candidates::touches(&worlds.drifts[*index], check.basis, before, self.after)
        };
        let likely = candidates.iter().copied().filter(touches).collect_vec();
        let is_enough = likely.len() < candidates.len()
            && !(check.holds)(before, &self.trials.get(&worlds.only(likely.iter().copied())));
        if is_enough { likely } else { candidates }
    }

    fn check_priority(&mut self, before: &Trial, ranking: &Ranking) {
        let Some(rivals) = ranking.rivals(before, self.after) else { return };
        let causes = rivals.causes(self.trials);
        self.judgement.findings.push(Finding {
            running_pods: priority_inverted::running_pods(self.after),
            causes,
            ..Finding::about(
                self.trials.case.workload,
                priority_inverted::RULE,
                rivals.message(before, self.after),
            )
        });
    }

    fn causes(&mut self, check: &Check, before: &Trial, candidates: &[usize]) -> Vec<usize> {
        let (trials, worlds) = (self.trials, self.trials.case.worlds);
        let counts_replicas = matches!(check.rule, Rule::Unschedulable | Rule::RolloutBlocked);
        let mut crowding = counts_replicas.then(|| Crowding::new(trials, candidates)).flatten();
        let mut answers = FxHashMap::default();
        let found = causes::find(candidates, |undone| {
            let undone = worlds.only(undone.iter().copied());
            let holds = || (check.holds)(before, &trials.get(&undone));
            match crowding.as_mut().and_then(|crowding| crowding.with(&undone)) {
                Some(crowd) => *answers.entry(crowd).or_insert_with(holds),
                None => holds(),
            }
        });
        self.judgement.over_budget |= found.is_err();
        found.unwrap_or_else(|_| candidates.to_vec())
    }

    fn note(&mut self, rule: Rule, message: Option<String>) {
        self.judgement.findings.extend(
            message.map(|message| Finding::about(self.trials.case.workload, rule, message)),
        );
    }
}

fn is_bound_to_move_pods(drift: &Drift) -> bool {
    drift.is_requests() || drift.is_allocatable() || drift.is_version() || drift.is_added_pool()
}

fn is_proposed_size(drift: &Drift) -> bool {
    drift.field == Field::Size && drift.origin.is_some()
}
