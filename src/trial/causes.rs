//! Which of the drifts that can reach a workload are to blame for a finding, found by asking again.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::candidates::{Basis, touches};
use super::crowding::Crowding;
use super::{Trial, Trials};

/// How many worlds one finding may ask about.
const BUDGET: usize = 300;
/// Up to this many candidates, each is tried alone. Beyond, halves that make no difference are dropped whole.
const FEW: usize = 8;

pub struct OverBudget;

pub struct Causes {
    /// Indices of drifts.
    pub drifts: Vec<usize>,
    /// False where too many act together to be told apart, so that every candidate is listed.
    pub are_narrowed: bool,
}

impl<'a> Trials<'a> {
    /// The candidates that are to blame for a harm. `holds` says whether a trial has it: `after` does, and `before`,
    /// in which they are all undone, does not.
    pub fn causes(
        &'a self,
        candidates: Vec<usize>,
        basis: Basis,
        [before, after]: [&Trial; 2],
        holds: impl Fn(&Trial) -> bool,
    ) -> Causes {
        let worlds = self.case.worlds;
        let mut candidates = candidates;
        // Of many, those that touch what decides the harm will do, provided that undoing them is enough.
        if candidates.len() > FEW {
            let is_likely = |index: &usize| touches(&worlds.drifts[*index], basis, before, after);
            let likely = candidates.iter().copied().filter(is_likely).collect_vec();
            if likely.len() < candidates.len()
                && !holds(&self.get(&worlds.only(likely.iter().copied())))
            {
                candidates = likely;
            }
        }
        let mut crowding =
            if basis == Basis::Room { Crowding::new(self, &candidates) } else { None };
        let mut answers = FxHashMap::default();
        let found = find(&candidates, |undone| {
            let undone = worlds.only(undone.iter().copied());
            let holds = || holds(&self.get(&undone));
            match crowding.as_mut().and_then(|crowding| crowding.with(&undone)) {
                Some(crowd) => *answers.entry(crowd).or_insert_with(holds),
                None => holds(),
            }
        });
        Causes { are_narrowed: found.is_ok(), drifts: found.unwrap_or(candidates) }
    }
}

/// `holds` says whether the finding remains with the given candidates undone: with none it does, with all it does not.
pub fn find(
    candidates: &[usize],
    holds: impl FnMut(&[usize]) -> bool,
) -> Result<Vec<usize>, OverBudget> {
    let known = [(Vec::new(), true), (candidates.to_vec(), false)].into_iter().collect();
    let mut search = Search { candidates, holds, known };
    let mut causes = each_that(candidates, |group| Ok(!search.holds_without(group)?))?;
    causes.extend(each_that(candidates, |group| search.holds_without(&search.all_but(group)))?);
    causes = causes.into_iter().sorted().dedup().collect();
    if search.holds_without(&causes)? {
        let rest = search.all_but(&causes);
        causes.extend(search.least_to_add(&causes, &rest)?);
        causes.sort_unstable();
    }
    Ok(causes)
}

/// The drifts that pass `test` by themselves.
pub fn each_that<E>(
    drifts: &[usize],
    mut test: impl FnMut(&[usize]) -> Result<bool, E>,
) -> Result<Vec<usize>, E> {
    let size = |group: &[usize]| if drifts.len() <= FEW { 1 } else { group.len().div_ceil(2) };
    let mut found = Vec::new();
    let mut groups = drifts.chunks(size(drifts)).rev().collect_vec();
    while let Some(group) = groups.pop() {
        match group {
            _ if !test(group)? => {}
            [drift] => found.push(*drift),
            _ => groups.extend(group.chunks(size(group)).rev()),
        }
    }
    Ok(found)
}

struct Search<'a, F> {
    candidates: &'a [usize],
    holds: F,
    known: FxHashMap<Vec<usize>, bool>,
}

type Answer = Result<bool, OverBudget>;

impl<F: FnMut(&[usize]) -> bool> Search<'_, F> {
    fn holds_without(&mut self, undone: &[usize]) -> Answer {
        let undone = undone.iter().copied().sorted().collect_vec();
        if self.known.len() > BUDGET {
            return Err(OverBudget);
        }
        Ok(*self.known.entry(undone).or_insert_with_key(|undone| (self.holds)(undone)))
    }

    fn all_but(&self, sorted: &[usize]) -> Vec<usize> {
        self.candidates
            .iter()
            .copied()
            .filter(|drift| sorted.binary_search(drift).is_err())
            .collect()
    }

    /// A minimal part of `rest` that removes the finding together with `undone`, as all of it does.
    fn least_to_add(&mut self, undone: &[usize], rest: &[usize]) -> Result<Vec<usize>, OverBudget> {
        if !self.holds_without(undone)? {
            return Ok(Vec::new());
        }
        if rest.len() <= 1 {
            return Ok(rest.to_vec());
        }
        let (first, second) = rest.split_at(rest.len() / 2);
        let from_second = self.least_to_add(&[undone, first].concat(), second)?;
        let from_first = self.least_to_add(&[undone, &from_second].concat(), first)?;
        Ok([from_first, from_second].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The causes of a finding that holds when all the drifts of any one of `ways` are in force.
    fn causes(drifts: usize, ways: &[&[usize]]) -> Option<Vec<usize>> {
        let holds = |undone: &[usize]| {
            ways.iter().any(|way| way.iter().all(|drift| !undone.contains(drift)))
        };
        find(&(0..drifts).collect_vec(), holds).ok()
    }

    #[test]
    fn lists_drifts_that_are_needed_or_enough_and_no_others() {
        for drifts in [6, 500] {
            assert_eq!(causes(drifts, &[&[3]]), Some(vec![3]));
            assert_eq!(causes(drifts, &[&[1, 4]]), Some(vec![1, 4]));
            assert_eq!(causes(drifts, &[&[0], &[5]]), Some(vec![0, 5]));
        }
    }

    #[test]
    fn extends_the_list_until_undoing_it_is_enough() {
        for drifts in [6, 500] {
            let found = causes(drifts, &[&[0], &[1, 2], &[3, 4]]).unwrap();
            assert!(matches!(found[..], [0, 1 | 2, 3 | 4]), "{found:?}");
        }
    }

    #[test]
    fn gives_up_past_its_budget() {
        let all = (0..1000).collect_vec();
        assert_eq!(causes(1000, &[&all]), None);
    }
}
