//! The values that a node label may take, as a NodePool's requirements state them.

use std::fmt;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Operator, Requirement, Sym, is_default};

/// Some values, or all but some. An empty set means that the label is absent.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ValueSet {
    /// It holds every value but those listed.
    all_but: bool,
    values: Vec<Sym>,
    /// With a bound, it holds only whole numbers.
    at_least: Option<i64>,
    at_most: Option<i64>,
}

impl ValueSet {
    pub const ANY: Self = Self { all_but: true, values: Vec::new(), at_least: None, at_most: None };

    pub fn of(values: impl IntoIterator<Item = Sym>) -> Self {
        Self { values: values.into_iter().sorted().dedup().collect(), ..Self::default() }
    }

    pub fn all_but(values: impl IntoIterator<Item = Sym>) -> Self {
        Self { all_but: true, ..Self::of(values) }
    }

    pub fn between(at_least: Option<i64>, at_most: Option<i64>) -> Self {
        Self { at_least, at_most, ..Self::ANY }
    }

    pub fn passing(test: &Requirement) -> Self {
        let values = test.values.iter().copied();
        let bound = test.values.first().and_then(|value| value.parse::<i64>().ok());
        match (test.operator, bound) {
            (Operator::In, _) => Self::of(values),
            (Operator::NotIn, _) => Self::all_but(values),
            (Operator::Exists, _) => Self::ANY,
            (Operator::Gt, Some(bound)) => Self::between(Some(bound.saturating_add(1)), None),
            (Operator::Lt, Some(bound)) => Self::between(None, Some(bound.saturating_sub(1))),
            (Operator::DoesNotExist | Operator::Gt | Operator::Lt, _) => Self::default(),
        }
    }

    pub fn contains(&self, value: Sym) -> bool {
        if self.values.contains(&value) == self.all_but {
            return false;
        }
        if self.at_least.is_none() && self.at_most.is_none() {
            return true;
        }
        value.parse().is_ok_and(|number: i64| {
            self.at_least.is_none_or(|least| least <= number)
                && self.at_most.is_none_or(|most| number <= most)
        })
    }

    /// Whether a node with this value of the label passes, or one without the label.
    pub fn admits(&self, value: Option<Sym>) -> bool {
        value.map_or_else(|| self.admits_absence(), |value| self.contains(value))
    }

    /// True of `NotIn` and `DoesNotExist`.
    pub fn admits_absence(&self) -> bool {
        self.all_but != self.values.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        !self.all_but && self.values.is_empty()
    }

    /// Its values, unless it holds all but some.
    pub fn listed(&self) -> Option<&[Sym]> {
        (!self.all_but).then_some(&self.values)
    }

    pub fn intersection(&self, other: &Self) -> Self {
        if let Some(listed) = self.listed().or(other.listed()) {
            let both = listed.iter().filter(|it| self.contains(**it) && other.contains(**it));
            return Self::of(both.copied());
        }
        let at_most = [self.at_most, other.at_most].into_iter().flatten().min();
        let range = Self::between(self.at_least.max(other.at_least), at_most);
        if range.at_least.zip(range.at_most).is_some_and(|(least, most)| least > most) {
            return Self::default();
        }
        let excluded = self.values.iter().chain(&other.values).filter(|it| range.contains(**it));
        Self { values: excluded.copied().sorted().dedup().collect(), ..range }
    }

    /// The smallest widening that holds `value`, where there is a plain one.
    pub fn with(&self, value: Sym) -> Option<Self> {
        let others = self.values.iter().copied().filter(|it| *it != value);
        let widened = match self.all_but {
            true => Self { values: others.collect(), ..self.clone() },
            false => Self::of(others.chain([value])),
        };
        widened.contains(value).then_some(widened)
    }

    /// The least and the greatest number in it, where it has such.
    pub fn range(&self) -> (Option<i64>, Option<i64>) {
        let Some(listed) = self.listed() else { return (self.at_least, self.at_most) };
        let numbers = listed.iter().filter_map(|value| value.parse::<i64>().ok());
        (numbers.clone().min(), numbers.max())
    }

    /// One of its values. Where any would do, that is a number.
    pub fn example(&self) -> Option<Sym> {
        if let Some(listed) = self.listed() {
            return listed.first().copied();
        }
        let first = self.at_least.unwrap_or(0);
        let numbers = (0..=self.values.len() as i64).map(|step| first.saturating_add(step));
        numbers.map(|number| Sym::from(number.to_string())).find(|value| self.contains(*value))
    }
}

/// With the operators of a NodePool: `In a,b`, `Gte 5 and NotIn 7`.
impl fmt::Display for ValueSet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let operator = if self.all_but { "NotIn" } else { "In" };
        let parts = [
            self.at_least.map(|least| format!("Gte {least}")),
            self.at_most.map(|most| format!("Lte {most}")),
            (!self.values.is_empty())
                .then(|| format!("{operator} {}", self.values.iter().join(","))),
        ];
        match parts.into_iter().flatten().join(" and ") {
            none if none.is_empty() => {
                f.write_str(if self.all_but { "Exists" } else { "DoesNotExist" })
            }
            parts => f.write_str(&parts),
        }
    }
}
