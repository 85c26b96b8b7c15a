//! Runs the rules on one workload, and finds the causes of each that holds.

use itertools::Itertools;

use super::rules::priority_inverted::{self, Ranking};
use super::rules::{Check, EVICTED, MOVES, PLACEMENT, UNSCHEDULABLE, misplaced, no_room};
use super::{Emphasis, Finding, Placements, Rule};
use crate::drift::Drift;
use crate::trial::candidates::Basis;
use crate::trial::{Schedulability, Trial, Trials};
use crate::trial::{candidates, causes, landing};

#[derive(Default)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    pub placements: Placements,
    /// Some finding lists every candidate, because narrowing them down took too long.
    pub over_budget: bool,
    /// Drifts of its own whose effect on its placement was not simulated.
    pub unsimulated: Vec<usize>,
}

struct Judge<'a> {
    trials: &'a Trials<'a>,
    after: &'a Trial<'a>,
    judgement: Judgement,
}

pub fn judge<'a>(trials: &'a Trials<'a>, after: &'a Trial<'a>, ranking: &Ranking) -> Judgement {
    let (case, worlds) = (trials.case, trials.case.worlds);
    let mut judge = Judge { trials, after, judgement: Judgement::default() };
    let before = trials.get(&worlds.all);
    let candidates = case.reach.candidates(&before, after);
    let is_reached = !candidates.is_empty() || !case.reach.resizing().is_empty();
    let stranded = is_reached && judge.check(UNSCHEDULABLE, &before, &candidates);
    let stranded = stranded || judge.check_former_sizes();
    if is_reached {
        judge.check(EVICTED, &before, &candidates);
    }
    if !stranded {
        judge.check_priority(&before, ranking);
        for checks in [&PLACEMENT[..], &MOVES].into_iter().filter(|_| is_reached) {
            checks.iter().for_each(|check| _ = judge.check(check, &before, &candidates));
            if !judge.judgement.findings.is_empty() {
                break;
            }
        }
        judge.note(Rule::NoRoom, no_room::message(after));
    }
    if judge.judgement.findings.is_empty() {
        judge.note(Rule::Misplaced, misplaced::message(after));
    }
    let now = landing::summary(after);
    let before = if is_reached { landing::summary(&before) } else { now.clone() };
    let unsimulated = matches!(after.schedulability, Schedulability::Unsimulated(_));
    Judgement {
        placements: Placements { workload: case.workload.id, before, after: now },
        unsimulated: if unsimulated {
            worlds.own_drifts(case.workload).to_vec()
        } else {
            Vec::new()
        },
        ..judge.judgement
    }
}

impl Judge<'_> {
    /// Records the finding if the rule holds.
    fn check(&mut self, check: &Check, before: &Trial, candidates: &[usize]) -> bool {
        let resizing =
            self.trials.case.reach.resizing().iter().filter(|_| check.basis == Basis::Placement);
        let candidates = candidates.iter().merge(resizing).copied().dedup().collect_vec();
        if candidates.is_empty() || !(check.holds)(before, self.after) {
            return false;
        }
        let holds = |trial: &Trial| (check.holds)(before, trial);
        let causes = self.causes(&self.shortlist(check, before, candidates), holds);
        let is_expected = |drift: &Drift| {
            drift.is_requests()
                || drift.is_allocatable()
                || drift.is_version()
                || drift.is_added_pool()
        };
        let only_moves = matches!(check.rule, Rule::Concentrated | Rule::Shifted);
        let expected = only_moves
            && causes.iter().all(|cause| is_expected(&self.trials.case.worlds.drifts[*cause]));
        self.judgement.findings.push(Finding {
            running_pods: (check.running_pods)(self.after),
            causes,
            emphasis: if expected { Emphasis::Expected } else { Emphasis::Usual },
            ..Finding::about(
                self.trials.case.workload,
                check.rule,
                (check.message)(before, self.after),
            )
        });
        true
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

    /// Pools shrink and grow all day, so their former sizes count only against a workload that not even empty nodes could hold.
    fn check_former_sizes(&mut self) -> bool {
        let worlds = self.trials.case.worlds;
        if worlds.all.is_full() || !no_room::lacks_room(self.after) {
            return false;
        }
        let on_empty_nodes = landing::place(self.after, |scheduler| scheduler.ignore_load());
        if on_empty_nodes.iter().any(|outcome| outcome.placed() == self.after.wanted()) {
            return false;
        }
        let before = self.trials.get(&worlds.only(0..worlds.drifts.len()));
        self.check(UNSCHEDULABLE, &before, &self.trials.case.reach.candidates(&before, self.after))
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

    fn causes(&mut self, candidates: &[usize], holds: impl Fn(&Trial) -> bool) -> Vec<usize> {
        let worlds = self.trials.case.worlds;
        let found = causes::find(candidates, |undone| {
            holds(&self.trials.get(&worlds.only(undone.iter().copied())))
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
