//! What a team has decided about its audits.

mod clusters;
mod file;
mod glob;
mod load;
pub mod noise;
mod parse;
mod pool_labels;
mod relevance;
mod resource_types;
mod rule;
mod schema;
mod workload_kinds;

use std::collections::BTreeMap;

use jiff::SignedDuration;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Labels, Sym, built_in};
use noise::Noise;

pub use clusters::FleetCluster;
pub use file::PolicyFile;
pub use glob::Glob;
pub use load::load;
pub use pool_labels::PoolLabel;
pub use relevance::{Listed, Relevance};
pub use resource_types::{AttributeClass, Attributes, TypeClass};
pub use rule::{FailOn, Rule, Severity};
pub use workload_kinds::{Apart, ContainerRule, CustomKind, Parent, PodEdit, PodGroup};

type Read = fn() -> PolicyFile;

/// The policies that `--policy` and `extends` know by name.
const BUILT_IN: [(&str, Read); 3] = [
    ("default", || built_in!("default")),
    ("strict", || built_in!("strict")),
    ("lenient", || built_in!("lenient")),
];

/// A resolved policy: `extends` followed, globs compiled. Its default is the built-in `default`.
#[derive(Clone, Debug)]
pub struct Policy {
    /// A built-in policy's name, or a file's.
    pub name: String,
    pub fail_on: FailOn,
    /// How long a pod may wait for a node, and a node may take to start.
    pub pending_grace: SignedDuration,
    /// A rule that is absent is off.
    pub severities: BTreeMap<Rule, Severity>,
    /// Labels that name a pool, tried in order before the providers' own.
    pub pool_labels: Vec<Sym>,
    /// Labels that name a workload's owner, tried in order on the workload and then on its namespace.
    pub owner_labels: Vec<Sym>,
    /// The fleet, by name.
    pub clusters: BTreeMap<String, FleetCluster>,
    pub elastic: Vec<Glob>,
    pub ignore: Vec<Glob>,
    /// From `--only`: if there are any, other drift is ignored.
    pub only: Vec<Glob>,
    pub noise: Noise,
    /// By out-of-tree plugin, the labels that a node must have. None at all means no effect.
    pub stand_ins: BTreeMap<Sym, Labels>,
    pub expectations: Vec<Expectation>,
    pub waivers: Vec<Waiver>,
    /// Beside the built-in ones.
    pub workload_kinds: Vec<CustomKind>,
    /// Beside those of `Relevance`.
    pub irrelevant_kinds: Vec<Glob>,
}

/// Findings that are known and accepted. They are still shown, and do not fail the audit.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    pub rule: Option<Rule>,
    /// A glob of NAMESPACE/KIND/NAME.
    pub workload: Option<Glob>,
    /// A glob of drift ids. A finding is waived only when each of its causes is.
    pub cause: Option<Glob>,
    /// Why, or where that is written down.
    #[schemars(length(min = 1))]
    pub reason: String,
    /// The last day, in UTC, on which it holds.
    #[schemars(with = "Option<String>", extend("format" = "date"))]
    pub until: Option<Date>,
}

/// Something that must hold whether or not anything drifted. One that matches nothing fails.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "file::Expect")]
pub enum Expectation {
    Workload(WorkloadExpectation),
    Pool(PoolExpectation),
}

#[derive(Clone, Debug)]
pub struct WorkloadExpectation {
    /// Matches `NS/KIND/NAME`.
    pub workload: Glob,
    /// The only pools that it may land on; empty for any.
    pub pools: Vec<Glob>,
    pub min_zones: Option<u32>,
    pub survives: Option<Outage>,
    /// It is eligible for every node.
    pub covers_all: bool,
}

#[derive(Clone, Debug)]
pub struct PoolExpectation {
    pub pool: Glob,
    /// The only workloads that may land on it.
    pub only: Vec<Glob>,
}

/// What is taken away, each in turn.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "camelCase")]
pub enum Outage {
    Zone,
    Node,
}

impl Default for Policy {
    fn default() -> Self {
        let blank = Self {
            name: String::new(),
            fail_on: FailOn::Never,
            pending_grace: SignedDuration::ZERO,
            severities: BTreeMap::new(),
            pool_labels: Vec::new(),
            owner_labels: Vec::new(),
            clusters: BTreeMap::new(),
            elastic: Vec::new(),
            ignore: Vec::new(),
            only: Vec::new(),
            noise: Noise::built_in(),
            stand_ins: BTreeMap::new(),
            expectations: Vec::new(),
            waivers: Vec::new(),
            workload_kinds: Vec::new(),
            irrelevant_kinds: Vec::new(),
        };
        let (name, read) = BUILT_IN[0];
        read().over(blank, name)
    }
}

impl Policy {
    /// One of the built-in policies, each of which builds on the default.
    pub fn named(name: &str) -> Option<Self> {
        let (_, read) = BUILT_IN.iter().find(|(known, _)| *known == name)?;
        Some(read().over(Self::default(), name))
    }

    /// Whether the policy calls this pool elastic. Karpenter's are, whatever it says.
    pub fn is_elastic(&self, pool: Sym) -> bool {
        Glob::any(&self.elastic, &pool)
    }

    pub fn ignores(&self, drift_id: &str) -> bool {
        Glob::any_names(&self.ignore, drift_id)
            || !(self.only.is_empty() || Glob::any_names(&self.only, drift_id))
    }
}

#[cfg(test)]
mod tests;
