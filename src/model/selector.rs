//! Label selectors and node selector terms.

mod parse;

use std::fmt;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Labels, Sym, is_default};

/// Requirements that must all hold, sorted. None at all matches everything; an absent selector is `Option::None`.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
pub struct Selector(Vec<Requirement>);

/// One test of one label. `matchLabels` entries are `In` with one value.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Requirement {
    pub key: Sym,
    #[serde_with(skip_apply)]
    pub operator: Operator,
    pub values: Vec<Sym>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
)]
pub enum Operator {
    #[default]
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
}

/// One alternative of a node affinity. With no requirements it matches nothing.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NodeTerm {
    pub labels: Selector,
    /// Tests of `metadata.name`.
    pub fields: Selector,
}

impl Selector {
    pub fn from_labels(labels: &Labels) -> Self {
        labels.iter().map(|(key, value)| Requirement::equals(key, value)).collect()
    }

    pub fn requirements(&self) -> &[Requirement] {
        &self.0
    }

    pub fn keys(&self) -> impl Iterator<Item = Sym> + '_ {
        self.0.iter().map(|requirement| requirement.key)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.accepts(labels.get(requirement.key)))
    }

    pub fn and(&self, more: impl IntoIterator<Item = Requirement>) -> Self {
        self.0.iter().cloned().chain(more).collect()
    }
}

impl FromIterator<Requirement> for Selector {
    fn from_iter<I: IntoIterator<Item = Requirement>>(requirements: I) -> Self {
        let mut requirements: Vec<_> = requirements.into_iter().collect();
        for requirement in &mut requirements {
            requirement.values.sort();
            requirement.values.dedup();
        }
        requirements.sort();
        requirements.dedup();
        Self(requirements)
    }
}

impl Requirement {
    pub fn equals(key: Sym, value: Sym) -> Self {
        Self { key, operator: Operator::In, values: vec![value] }
    }

    /// Whether a label with this value, or an absent one, passes.
    pub fn accepts(&self, value: Option<Sym>) -> bool {
        let compared = || match self.values[..] {
            [bound] => Some(value?.parse::<i64>().ok()?.cmp(&bound.parse().ok()?)),
            _ => None,
        };
        match self.operator {
            Operator::In => value.is_some_and(|value| self.values.contains(&value)),
            Operator::NotIn => !value.is_some_and(|value| self.values.contains(&value)),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => compared().is_some_and(|order| order.is_gt()),
            Operator::Lt => compared().is_some_and(|order| order.is_lt()),
        }
    }
}

impl NodeTerm {
    /// The term that matches one node, as the DaemonSet controller writes it.
    pub fn naming(node: Sym) -> Self {
        let fields = Selector(vec![Requirement::equals("metadata.name".into(), node)]);
        Self { labels: Selector::default(), fields }
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.fields.is_empty()
    }
}

/// As kubectl's `-l` takes it.
impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (key, values) = (self.key, self.values.iter().join(","));
        match (self.operator, self.values.len()) {
            (Operator::In, 1) => write!(f, "{key}={values}"),
            (Operator::In, _) => write!(f, "{key} in ({values})"),
            (Operator::NotIn, 1) => write!(f, "{key}!={values}"),
            (Operator::NotIn, _) => write!(f, "{key} notin ({values})"),
            (Operator::Exists, _) => write!(f, "{key}"),
            (Operator::DoesNotExist, _) => write!(f, "!{key}"),
            (Operator::Gt, _) => write!(f, "{key}>{values}"),
            (Operator::Lt, _) => write!(f, "{key}<{values}"),
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.iter().join(","))
    }
}

impl fmt::Display for NodeTerm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.labels.0.iter().chain(&self.fields.0).join(","))
    }
}
