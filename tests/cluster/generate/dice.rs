//! Seeded chance, weighted by what a scenario is about.

use std::cell::RefCell;

use serde_json::Value;

/// An area of the scheduler's behaviour. A scenario dwells on a few and brushes against the rest,
/// since a cluster with everything at once rejects almost every pod for the first reason it meets.
#[derive(Clone, Copy, PartialEq)]
pub enum Theme {
    Resources,
    Nodes,
    Topology,
    Preemption,
    Volumes,
    Admission,
    Profiles,
}

impl Theme {
    pub const ALL: [Self; 7] = {
        use Theme::*;
        [Resources, Nodes, Topology, Preemption, Volumes, Admission, Profiles]
    };

    /// Of joining a scenario that is about something else. Preemption meets every filter in a way of
    /// its own, so it joins most often.
    fn odds(self) -> f64 {
        match self {
            Self::Preemption => 0.35,
            Self::Topology | Self::Profiles => 0.25,
            _ => 0.12,
        }
    }
}

pub struct Dice {
    rng: RefCell<fastrand::Rng>,
    themes: Vec<Theme>,
    /// The share of its odds that something outside the themes keeps.
    background: f64,
}

impl Dice {
    /// Any seven seeds in a row cover every theme.
    pub fn new(seed: u64) -> Self {
        let mut dice = Self::only(seed, &[Theme::ALL[seed as usize % Theme::ALL.len()]]);
        let more: Vec<_> =
            Theme::ALL.into_iter().filter(|theme| dice.chance(theme.odds())).collect();
        dice.themes.extend(more);
        dice.background = 0.1;
        dice
    }

    pub fn only(seed: u64, themes: &[Theme]) -> Self {
        Self {
            rng: fastrand::Rng::with_seed(seed).into(),
            themes: themes.to_vec(),
            background: 0.0,
        }
    }

    pub fn dwells_on(&self, theme: Theme) -> bool {
        self.themes.contains(&theme)
    }

    pub fn chance(&self, odds: f64) -> bool {
        self.rng.borrow_mut().f64() < odds
    }

    pub fn chance_in(&self, theme: Theme, odds: f64) -> bool {
        self.chance(if self.dwells_on(theme) { odds } else { odds * self.background })
    }

    /// Both ends are included.
    pub fn between(&self, low: usize, high: usize) -> usize {
        self.rng.borrow_mut().usize(low..=high)
    }

    pub fn pick<T: Clone>(&self, options: &[T]) -> T {
        options[self.between(0, options.len() - 1)].clone()
    }

    /// From `low` to `high` different options, in random order.
    pub fn some<T: Clone>(&self, options: &[T], low: usize, high: usize) -> Vec<T> {
        let mut shuffled = options.to_vec();
        self.rng.borrow_mut().shuffle(&mut shuffled);
        shuffled.truncate(self.between(low, high));
        shuffled
    }

    pub fn several(&self, low: usize, high: usize, make: impl FnMut(usize) -> Value) -> Value {
        (0..self.between(low, high)).map(make).collect()
    }

    /// One of the options, or null, which [`without_nulls`] later removes with its key.
    pub fn maybe<T: Clone + Into<Value>>(&self, odds: f64, options: &[T]) -> Value {
        self.chance(odds).then(|| self.pick(options)).into()
    }

    pub fn maybe_in(&self, theme: Theme, odds: f64, make: impl FnOnce() -> Value) -> Value {
        self.chance_in(theme, odds).then(make).into()
    }
}

pub fn without_nulls(value: Value) -> Value {
    let is_present = |value: &Value| !value.is_null();
    match value {
        Value::Array(items) => items.into_iter().filter(is_present).map(without_nulls).collect(),
        Value::Object(fields) => (fields.into_iter())
            .filter(|(_, value)| is_present(value))
            .map(|(key, value)| (key, without_nulls(value)))
            .collect(),
        other => other,
    }
}
