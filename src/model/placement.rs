//! What a pod says about where it may run: tolerations, affinities and spread constraints.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Effect, NodeTerm, Selector, Sym, Taint, is_default};

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Toleration {
    /// Empty matches every key.
    pub key: Sym,
    pub operator: TolerationOperator,
    pub value: Sym,
    /// Absent matches every effect.
    pub effect: Option<Effect>,
    pub seconds: Option<i64>,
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
pub enum TolerationOperator {
    #[default]
    Equal,
    Exists,
    /// Behind a feature gate that is off in every known version, so it tolerates nothing.
    Gt,
    /// As `Gt`.
    Lt,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NodeAffinity {
    /// Any one term must match. Present but empty matches nothing.
    pub required: Option<Vec<NodeTerm>>,
    pub preferred: Vec<Weighted<NodeTerm>>,
}

/// Pod affinity or anti-affinity.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PodAffinity {
    pub required: Vec<PodTerm>,
    pub preferred: Vec<Weighted<PodTerm>>,
}

#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(deny_unknown_fields)]
pub struct Weighted<T> {
    pub weight: i32,
    pub term: T,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PodTerm {
    pub topology_key: Sym,
    /// Absent matches no pod.
    pub selector: Option<Selector>,
    pub namespaces: Vec<Sym>,
    pub namespace_selector: Option<Selector>,
    pub match_label_keys: Vec<Sym>,
    pub mismatch_label_keys: Vec<Sym>,
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SpreadConstraint {
    pub topology_key: Sym,
    pub max_skew: i32,
    #[serde_with(skip_apply)]
    pub when_unsatisfiable: WhenUnsatisfiable,
    /// Absent matches no pod.
    pub selector: Option<Selector>,
    /// Absent where the API's default, 1, applies.
    pub min_domains: Option<i32>,
    /// `nodeAffinityPolicy: Ignore`.
    pub ignore_node_affinity: bool,
    /// `nodeTaintsPolicy: Honor`.
    pub honor_taints: bool,
    pub match_label_keys: Vec<Sym>,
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
pub enum WhenUnsatisfiable {
    #[default]
    DoNotSchedule,
    ScheduleAnyway,
}

impl Toleration {
    pub fn of_key(key: Sym, effect: Option<Effect>) -> Self {
        Self { key, operator: TolerationOperator::Exists, effect, ..Self::default() }
    }

    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.effect.is_none_or(|effect| effect == taint.effect)
            && (self.key == taint.key || self.key.is_empty())
            && match self.operator {
                TolerationOperator::Equal => self.value == taint.value,
                TolerationOperator::Exists => true,
                TolerationOperator::Gt | TolerationOperator::Lt => false,
            }
    }
}

impl PodAffinity {
    pub fn terms(&self) -> impl Iterator<Item = &PodTerm> {
        self.required.iter().chain(self.preferred.iter().map(|preferred| &preferred.term))
    }
}

impl NodeAffinity {
    pub fn terms(&self) -> impl Iterator<Item = &NodeTerm> {
        self.required.iter().flatten().chain(self.preferred.iter().map(|preferred| &preferred.term))
    }
}

impl SpreadConstraint {
    pub fn is_hard(&self) -> bool {
        self.when_unsatisfiable == WhenUnsatisfiable::DoNotSchedule
    }
}

/// As `kubectl describe` shows it, with `*` for any key.
impl fmt::Display for Toleration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.key.is_empty() { "*" } else { &self.key })?;
        match self.operator {
            TolerationOperator::Exists => {}
            TolerationOperator::Equal => write!(f, "={}", self.value)?,
            TolerationOperator::Gt => write!(f, ">{}", self.value)?,
            TolerationOperator::Lt => write!(f, "<{}", self.value)?,
        }
        if let Some(effect) = self.effect {
            write!(f, ":{effect:?}")?;
        }
        self.seconds.map_or(Ok(()), |seconds| write!(f, " for {seconds}s"))
    }
}
