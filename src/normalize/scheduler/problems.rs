//! Gathers everything that is wrong with a configuration, each with its field path, so that one run shows it all.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::words::{Words, say};
use crate::model::scheduler::Scheduler;

#[derive(Debug, thiserror::Error)]
#[error("{origin}: {}", match &problems[..] {
    [only] => only.clone(),
    many => format!("{} problems in the scheduler configuration\n{}", many.len(), many.join("\n")),
})]
pub struct Invalid {
    origin: String,
    problems: Vec<String>,
}

#[derive(Default)]
pub struct Problems {
    errors: Vec<String>,
    warnings: Vec<String>,
    /// The configuration may be for another version than the one at hand.
    pub lenient: bool,
}

impl Invalid {
    pub(super) fn rivals(first: &Scheduler, second: &Scheduler) -> Self {
        let shared =
            second.profile_names().filter(|name| first.profile_names().contains(name)).join(", ");
        let problem = format!(
            "the scheduler profile {shared} is configured differently in {first}; give only one of the two"
        );
        Self { origin: second.to_string(), problems: vec![problem] }
    }

    pub fn first_problem(&self) -> String {
        self.problems
            .first()
            .and_then(|problem| problem.lines().next())
            .unwrap_or_default()
            .to_owned()
    }
}

impl Problems {
    pub fn lenient() -> Self {
        Self { lenient: true, ..Self::default() }
    }

    pub fn error(&mut self, path: &str, message: impl Into<Words>) {
        self.errors.push(at(path, message));
    }

    pub fn warn(&mut self, path: &str, message: impl Into<Words>) {
        self.warnings.push(at(path, message));
    }

    /// What this version would refuse and another may accept.
    pub fn dated(&mut self, path: &str, message: impl Into<Words>) {
        if self.lenient { self.warn(path, message) } else { self.error(path, message) }
    }

    pub fn require(&mut self, holds: bool, path: &str, message: impl Into<Words>) {
        if !holds {
            self.error(path, message);
        }
    }

    pub fn within(&mut self, path: &str, value: impl Into<i64>, range: RangeInclusive<i64>) {
        let (value, (least, most)) = (value.into(), range.into_inner());
        if most == i64::MAX {
            self.require(value >= least, path, say!("must be at least {}", least));
        } else {
            let holds = (least..=most).contains(&value);
            self.require(holds, path, say!("must be from {} to {}", least, most));
        }
    }

    /// The warnings, if there were no errors.
    pub fn finish(self, origin: &str) -> Result<Vec<String>, Invalid> {
        if self.errors.is_empty() {
            Ok(self.warnings.iter().map(|warning| format!("{origin}: {warning}")).collect())
        } else {
            Err(Invalid { origin: origin.to_owned(), problems: self.errors })
        }
    }
}

fn at(path: &str, message: impl Into<Words>) -> String {
    let message = message.into();
    if path.is_empty() { message.to_string() } else { format!("{path}: {message}") }
}
